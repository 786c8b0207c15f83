"""What the localization node publishes."""

import math
from collections import deque

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry, Path
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Bool
from visualization_msgs.msg import MarkerArray

from ..geometry import Mount
from ..localizer.estimate import Estimate
from ..messages.fields import set_header, set_planar, set_spatial
from ..messages.sensors import spatial_covariance
from ..pipeline.docks import DockSighting
from ..pipeline.localization import LocalizationStage
from . import rviz
from .shell import LATCHED

PATH_SPACING = 0.05
"""m. A map's cell; finer would not show."""
FAREWELL_SECONDS = 3.5
"""Over Fast DDS's 3 s between resends, and under the 5 s that ros2 launch gives a node to end."""


class Outputs:
    """Messages are kept and refilled: building one costs more than a filter step."""

    def __init__(self, node: Node, stage: LocalizationStage) -> None:
        self._stage, self._frame = stage, stage.settings.map_frame
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "pose", 50)
        self._odometries = node.create_publisher(Odometry, "odometry/global", 50)
        self._paths = node.create_publisher(Path, "path", 1)
        self._flags = node.create_publisher(Bool, "localized", LATCHED)
        self._circles = node.create_publisher(MarkerArray, "ranges/markers", 1)
        self._docks = node.create_publisher(PoseStamped, "detected_dock_pose", 10)
        self._site = node.create_publisher(MarkerArray, "site/markers", LATCHED)
        self._site.publish(rviz.site(stage.site, self._frame))
        self._pose, self._odometry = PoseWithCovarianceStamped(), Odometry()
        self._odometry.header, self._odometry.pose = self._pose.header, self._pose.pose
        self._trail: deque[PoseStamped] = deque(maxlen=stage.settings.path_length)
        self._last: Estimate | None = None
        self._localized: bool | None = None
        self.localized(False)

    def localized(self, flag: bool) -> None:
        if flag != self._localized:
            self._localized = flag
            self._flags.publish(Bool(data=flag))

    def close(self) -> None:
        """Subscribers keep the last flag that they heard, so see that it is false."""
        self.localized(False)
        self._flags.wait_for_all_acked(Duration(seconds=FAREWELL_SECONDS))

    def estimate(self, estimate: Estimate) -> None:
        message, pose = self._pose, self._pose.pose.pose
        set_header(message, estimate.stamp, self._frame)
        set_planar(pose.position, pose.orientation, estimate.pose)
        message.pose.covariance = spatial_covariance(estimate.covariance)
        self._poses.publish(message)
        self.localized(estimate.localized)
        last, self._last = self._last, estimate
        if last and estimate.stamp < last.stamp:
            self._trail.clear()
        if self._odometries.get_subscription_count():
            self._publish_odometry()
        newest = self._trail[-1].pose.position if self._trail else None
        if not newest or math.dist((newest.x, newest.y), estimate.pose[:2]) > PATH_SPACING:
            self._trail.append(point := PoseStamped())
            set_header(point, estimate.stamp, self._frame)
            set_planar(point.pose.position, point.pose.orientation, estimate.pose)

    def dock(self, seen: DockSighting) -> None:
        """In a marker's own axes, z out of its face and y up, as Nav2's defaults expect."""
        message, (x, y, facing) = PoseStamped(), seen.pose
        height = self._stage.site.markers[seen.marker].position[2]
        set_header(message, seen.stamp, self._stage.base_frame)
        mount = Mount.from_offset((x, y, height, math.pi / 2, 0.0, facing + math.pi / 2))
        set_spatial(message.pose.position, message.pose.orientation, mount)
        self._docks.publish(message)

    def pictures(self) -> None:
        """The path and the range circles, where anyone looks."""
        if self._last and self._paths.get_subscription_count():
            self._paths.publish(Path(header=self._pose.header, poses=list(self._trail)))
        if self._last and self._circles.get_subscription_count():
            self._circles.publish(rviz.circles(self._frame, self._stage.localizer.circles()))

    def _publish_odometry(self) -> None:
        message, stage = self._odometry, self._stage
        velocity, covariance = stage.localizer.velocity()
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        message.twist.covariance = spatial_covariance(covariance)
        message.child_frame_id = stage.base_frame
        self._odometries.publish(message)
