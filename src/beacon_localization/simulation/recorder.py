"""Records a Gazebo run: a bag of what the robot sensed, and beside it the poses and the truth."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan, Range
from std_msgs.msg import Bool, Float32, String
from tf2_msgs.msg import TFMessage

from ..estimation.gaussian import Array
from ..files.bag_writer import BagWriter
from ..geometry import Pose
from ..messages import sensors
from ..messages.fields import Message
from ..nodes.shell import LATCHED

EVERYTHING = QoSProfile(depth=500)
AS_HEARD = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
"""As the nodes subscribe. After one lost packet, a reliable topic lags the others by seconds."""
TOPICS: dict[str, dict[str, Any]] = {
    "ranges": {"/ranges": Range, "/ranges/with_powers": PointStamped},
    "wheels": {"/odom": Odometry, "/joint_states": JointState},
    "imu": {"/imu": Imu},
    "markers": {"/camera/image_raw": Image, "/camera/camera_info": CameraInfo},
    "walls": {"/scan": LaserScan},
    "map": {"/scan": LaserScan},
    "fixes": {},  # None are simulated.
}


class Recorder(Node):
    def __init__(self, bag: BagWriter, used: tuple[str, ...]) -> None:
        super().__init__("recorder")
        self.time = self.progress = 0.0
        self.scanning = False
        self.tracks: dict[str, list[tuple[float, Pose, Array]]] = {
            "pose": [],
            "ground_truth": [],
            "odom": [],
        }
        self.localized: list[bool] = []
        """The flag as each pose came."""
        self._bag, self._flag = bag, False
        for topic, kind in dict(pair for name in used for pair in TOPICS[name].items()).items():
            self._record(topic, kind, EVERYTHING if kind is Image else AS_HEARD)
        self._record("/tf_static", TFMessage, LATCHED)
        self._record("/calibration", String, LATCHED)
        for topic, kind in (
            ("pose", PoseWithCovarianceStamped),
            ("ground_truth", Odometry),
            ("odom", Odometry),
        ):
            self.create_subscription(kind, topic, partial(self._track, topic), EVERYTHING)
        self.create_subscription(Bool, "localized", self._note_flag, LATCHED)
        self.create_subscription(Clock, "/clock", self._tick, 10)
        self.create_subscription(Float32, "simulation/progress", self._advance, 10)
        self.create_subscription(LaserScan, "scan", self._note_scan, 1, raw=True)

    def _record(self, topic: str, kind: Any, qos: QoSProfile) -> None:
        name = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"

        def write(data: Any) -> None:
            # Each message a microsecond after the last, so that the bag keeps their order.
            self.time += 1e-6
            self._bag.write_serialized(topic, name, self.time, data)

        self.create_subscription(kind, topic, write, qos, raw=True)

    def _track(self, topic: str, message: Message) -> None:
        self.tracks[topic].append((*sensors.odometry(message), sensors.planar_covariance(message)))
        if topic == "pose":
            self.localized.append(self._flag)

    def _note_flag(self, message: Message) -> None:
        self._flag = message.data

    def _tick(self, message: Message) -> None:
        self.time = max(self.time, message.clock.sec + message.clock.nanosec * 1e-9)

    def _advance(self, message: Message) -> None:
        self.progress = message.data

    def _note_scan(self, _: object) -> None:
        self.scanning = True
