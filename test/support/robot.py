"""A robot that plays a drive to our nodes over DDS."""

import math

import pytest

import numpy as np

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from sensor_msgs.msg import LaserScan as ScanMessage
from sensor_msgs.msg import Range as RangeMessage
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from beacon_localization.events import LaserScan, Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.messages import sensors
from beacon_localization.messages.fields import planar, set_header, set_planar, stamp_of
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.range_calibration import RangeCalibrationNode
from beacon_localization.nodes.shell import LATCHED

SHIFTED = Pose(5.0, -2.0, 1.0)
PAUSE_SECONDS = 20.0
SHARED = {"calibration", "use_sim_time"}


def transform(stamp, parent, child, pose):
    link = TransformStamped(child_frame_id=child)
    set_header(link, stamp, parent)
    set_planar(link.transform.translation, link.transform.rotation, pose)
    return TFMessage(transforms=[link])


class Robot:
    """`mode` says how it reports its wheels. Given a site, it starts our nodes in this process."""

    def __init__(self, graph, site=None, mode="odom and tf", name="", **parameters):
        self.graph, self.mode, self.prefix = graph, mode, f"{name}/" if name else ""
        self.qos, self.alter = 100, lambda odometry: None
        if site:
            shared = {key: parameters[key] for key in parameters.keys() & SHARED}
            self.calibrator = graph.start(RangeCalibrationNode, f"/{name}", **shared)
            self.node = graph.start(LocalizationNode, f"/{name}", site=site, **parameters)
        self.poses = graph.listen(PoseWithCovarianceStamped, f"{self.prefix}pose")
        self.flags = graph.listen(Bool, f"{self.prefix}localized", LATCHED)
        self.tf = graph.listen(TFMessage, "/tf")
        self._last, self._angles = Pose(), np.zeros(2)
        graph.spin(0.3)

    def send(self, event):
        publish, prefix = self.graph.publish, self.prefix
        if isinstance(event, Range):
            message = RangeMessage(range=event.distance)
            set_header(message, event.stamp, event.beacon)
            publish(f"{prefix}ranges", message, self.qos)
        elif isinstance(event, LaserScan):
            message = ScanMessage(ranges=event.ranges.tolist(), angle_increment=event.angle_step)
            message.range_max, message.scan_time = event.max_range, event.period
            set_header(message, event.stamp, "")
            publish(f"{prefix}{event.lidar or 'scan'}", message, self.qos)
        elif self.mode == "joint_states":
            step, self._last = self._last.to(event.pose).wrapped(), event.pose
            self._angles += (step.x + np.array([-0.5, 0.5]) * 0.287 * step.yaw) / 0.033
            names = [f"{prefix}wheel_right_joint", f"{prefix}wheel_left_joint"]
            message = JointState(name=names, position=self._angles[::-1].tolist())
            set_header(message, event.stamp, "")
            publish(f"{prefix}joint_states", message, self.qos)
        elif self.mode != "no wheels":
            message = OdometryMessage(child_frame_id=f"{prefix}base_footprint")
            set_header(message, event.stamp, f"{prefix}odom")
            set_planar(message.pose.pose.position, message.pose.pose.orientation, event.pose)
            self.alter(message)
            publish(f"{prefix}odom", message, self.qos)
            if "tf" in self.mode:
                pose = SHIFTED.then(event.pose) if "other" in self.mode else event.pose
                publish(
                    "/tf", transform(event.stamp, f"{prefix}odom", message.child_frame_id, pose)
                )

    def play(self, events):
        for event in events:
            self.send(event)
            if isinstance(event, Odometry):
                self.graph.drain()
        self.graph.spin(0.2)
        self.graph.drain()

    def play_in_step(self, events):
        """For nodes in other processes: wait for the pose at each odometry stamp.

        A node that answered the last one is given time to sit out a pause. One that has no fix
        yet sends nothing, and is given only what a robot would give it.
        """
        answered = False
        for event in events:
            self.send(event)
            if isinstance(event, Odometry):
                answered = self.graph.spin(
                    PAUSE_SECONDS if answered else 0.05,
                    lambda at=event.stamp: self.poses and stamp_of(self.poses[-1]) > at - 1e-3,
                )

    def tick(self, stamp):
        self.graph.publish("/clock", Clock(clock=Time(nanoseconds=round(stamp * 1e9)).to_msg()))

    def pose(self):
        return sensors.odometry(self.poses[-1]).pose

    def links(self, parent, child):
        return [
            (stamp_of(link), planar(link.transform.translation, link.transform.rotation))
            for message in self.tf
            for link in message.transforms
            if (link.header.frame_id, link.child_frame_id) == (parent, child)
        ]


def assert_near(pose, trip, metres=0.25):
    assert math.dist(pose[:2], trip.truth[-1, 1:3]) < metres
