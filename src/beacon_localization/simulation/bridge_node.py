"""Gazebo to ROS and back, for the TurtleBot3's topics, where ros_gz_bridge is not installed."""

import array
import importlib
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gz
from geometry_msgs.msg import TransformStamped, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan
from tf2_msgs.msg import TFMessage

from ..geometry import Pose
from ..messages.fields import Message, planar, set_header, set_planar
from ..nodes.shell import Shell, spin
from ..settings import Settings, parameter
from .robot import BASE

CLOCK_SECONDS, JOINT_SECONDS = 0.025, 0.05
"""Gazebo sends both at every physics step."""


@dataclass(frozen=True)
class BridgeSettings(Settings):
    node = "gazebo_bridge"

    odometry: str = parameter(
        "wheels",
        "Where odom's heading comes from: wheels, or imu as on a real TurtleBot3.",
        ("wheels", "imu"),
    )


def gazebo_module(library: str, part: str = "") -> Any:
    """Gazebo puts its release's number in each module's name."""
    names = [
        found.name for found in pkgutil.iter_modules(gz.__path__) if found.name.startswith(library)
    ]
    return importlib.import_module(f"gz.{max(names, default=library)}{part}")


def seconds(time: Any) -> float:
    return time.sec + time.nsec * 1e-9


class BridgeNode(Shell[BridgeSettings]):
    def __init__(self) -> None:
        super().__init__(BridgeSettings)
        self._gazebo = gazebo_module("transport").Node()
        self._sent: dict[str, float] = {}
        self._yaw, self._rate, self._imu_stamp = 0.0, 0.0, 0.0
        self._wheels, self._odometry = Pose(), Pose()
        self._transforms = self.create_publisher(TFMessage, "/tf", 100)
        self._topics: list[str] = []
        self._forward("/clock", Clock, "clock.Clock", self._clock_message)
        self._forward("odom", Odometry, "odometry.Odometry", self._odom)
        self._forward("ground_truth", Odometry, "odometry.Odometry", self._truth)
        self._forward("joint_states", JointState, "model.Model", self._joints)
        self._forward("imu", Imu, "imu.IMU", self._imu)
        self._forward("scan", LaserScan, "laserscan.LaserScan", self._scan, "simulation/snapshot")
        self._forward("camera/image_raw", Image, "image.Image", self._image)
        self._forward("camera/camera_info", CameraInfo, "camera_info.CameraInfo", self._camera_info)
        self._twist = gazebo_module("msgs", ".twist_pb2").Twist
        self._commands = self._gazebo.advertise("/cmd_vel", self._twist)
        self.listen(TwistStamped, "simulation/cmd_vel", self._command)

    def destroy_node(self) -> None:
        for topic in self._topics:
            self._gazebo.unsubscribe(topic)
        super().destroy_node()

    def _forward(
        self,
        topic: str,
        kind: Any,
        source: str,
        fill: Callable[[Any, Message], bool | None],
        renamed: str = "",
    ) -> None:
        """`fill` returns False to skip a message."""
        publisher, message = self.create_publisher(kind, renamed or topic, 50), kind()

        def receive(original: Any) -> None:
            if fill(original, message) is not False:
                publisher.publish(message)

        module, name = source.split(".")
        self._topics.append(f"/{topic.lstrip('/')}")
        self._gazebo.subscribe(
            getattr(gazebo_module("msgs", f".{module}_pb2"), name), self._topics[-1], receive
        )

    def _due(self, name: str, stamp: float, interval: float) -> bool:
        if 0.0 <= stamp - self._sent.get(name, -math.inf) < interval - 1e-6:
            return False
        self._sent[name] = stamp
        return True

    def _command(self, message: Message) -> None:
        twist = self._twist()
        twist.linear.x, twist.angular.z = message.twist.linear.x, message.twist.angular.z
        self._commands.publish(twist)

    def _clock_message(self, source: Any, message: Message) -> bool:
        message.clock.sec, message.clock.nanosec = source.sim.sec, source.sim.nsec
        return self._due("clock", seconds(source.sim), CLOCK_SECONDS)

    def _truth(self, source: Any, message: Message) -> None:
        pose = planar(source.pose.position, source.pose.orientation)
        self._fill_odometry(source, message, "map", pose)

    def _odom(self, source: Any, message: Message) -> None:
        stamp, wheels = (
            seconds(source.header.stamp),
            planar(source.pose.position, source.pose.orientation),
        )
        step, self._wheels = self._wheels.to(wheels), wheels
        self._odometry = self._odometry.then(step)
        if self.settings.odometry == "imu":
            self._odometry = self._odometry._replace(
                yaw=self._yaw + self._rate * (stamp - self._imu_stamp)
            )
        self._fill_odometry(source, message, "odom", self._odometry)
        link = TransformStamped(header=message.header, child_frame_id=BASE)
        set_planar(link.transform.translation, link.transform.rotation, self._odometry)
        self._transforms.publish(TFMessage(transforms=[link]))

    def _fill_odometry(self, source: Any, message: Message, frame: str, pose: Pose) -> None:
        set_header(message, seconds(source.header.stamp), frame)
        message.child_frame_id = BASE
        set_planar(message.pose.pose.position, message.pose.pose.orientation, pose)
        message.twist.twist.linear.x = source.twist.linear.x
        message.twist.twist.angular.z = source.twist.angular.z

    def _joints(self, source: Any, message: Message) -> bool:
        if not self._due("joints", seconds(source.header.stamp), JOINT_SECONDS):
            return False
        set_header(message, seconds(source.header.stamp), "base_link")
        message.name = [joint.name for joint in source.joint]
        message.position = [joint.axis1.position for joint in source.joint]
        return True

    def _imu(self, source: Any, message: Message) -> None:
        """The orientation is the integrated gyro, as a real IMU's is, and never Gazebo's truth."""
        stamp, rate = seconds(source.header.stamp), source.angular_velocity.z
        self._yaw += (rate + self._rate) / 2 * min(max(stamp - self._imu_stamp, 0.0), 0.5)
        self._rate, self._imu_stamp = rate, stamp
        set_header(message, stamp, "imu_link")
        message.orientation.z, message.orientation.w = (
            math.sin(self._yaw / 2),
            math.cos(self._yaw / 2),
        )
        for name in ("angular_velocity", "linear_acceleration"):
            ours, theirs = getattr(message, name), getattr(source, name)
            ours.x, ours.y, ours.z = theirs.x, theirs.y, theirs.z

    def _scan(self, source: Any, message: Message) -> None:
        set_header(message, seconds(source.header.stamp), "base_scan")
        message.angle_min, message.angle_max = source.angle_min, source.angle_max
        message.angle_increment = source.angle_step
        message.range_min, message.range_max = source.range_min, source.range_max
        message.ranges = array.array("f", source.ranges)

    def _image(self, source: Any, message: Message) -> None:
        set_header(message, seconds(source.header.stamp), "camera_rgb_frame")
        message.height, message.width, message.step = source.height, source.width, source.step
        message.encoding, message.data = "rgb8", array.array("B", source.data)

    def _camera_info(self, source: Any, message: Message) -> None:
        set_header(message, seconds(source.header.stamp), "camera_rgb_frame")
        message.height, message.width = source.height, source.width
        message.distortion_model, message.d = "plumb_bob", list(source.distortion.k)
        message.k, message.p = list(source.intrinsics.k), list(source.projection.p)


def main() -> None:
    spin(BridgeNode)


if __name__ == "__main__":
    main()
