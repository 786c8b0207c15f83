"""What the localization node publishes."""

import math

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Bool

from ..geometry import Mount
from ..localizer.estimate import Estimate
from ..messages.fields import set_header, set_planar, set_spatial
from ..messages.sensors import spatial_covariance
from ..pipeline.docks import DockSighting
from ..pipeline.localization import LocalizationStage
from .shell import LATCHED

FAREWELL_SECONDS = 3.5
"""Over Fast DDS's 3 s between resends, and under the 5 s that ros2 launch gives a node to end."""


class Outputs:
    """Messages are kept and refilled: building one costs more than a filter step."""

    def __init__(self, node: Node, stage: LocalizationStage) -> None:
        self._stage, self._frame = stage, stage.settings.map_frame
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "pose", 50)
        self._odometries = node.create_publisher(Odometry, "odometry/global", 50)
        self._flags = node.create_publisher(Bool, "localized", LATCHED)
        self._docks = node.create_publisher(PoseStamped, "detected_dock_pose", 10)
        self._pose, self._odometry = PoseWithCovarianceStamped(), Odometry()
        self._odometry.header, self._odometry.pose = self._pose.header, self._pose.pose
        self._localized: bool | None = None
        self.localized(False)

    @property
    def is_awaited(self) -> bool:
        """Whether anyone takes each pose."""
        return any(
            own.get_subscription_count() for own in (self._poses, self._odometries, self._docks)
        )

    def localized(self, flag: bool) -> None:
        if flag != self._localized:
            self._localized = flag
            self._flags.publish(Bool(data=flag))

    def close(self) -> None:
        """Subscribers keep the last flag that they heard, so see that it is false."""
        self.localized(False)
        self._flags.wait_for_all_acked(Duration(seconds=FAREWELL_SECONDS))

    def estimate(self, estimate: Estimate) -> None:
        with_twist = self._odometries.get_subscription_count()
        if with_twist or self._poses.get_subscription_count():
            message, pose = self._pose, self._pose.pose.pose
            set_header(message, estimate.stamp, self._frame)
            set_planar(pose.position, pose.orientation, estimate.pose)
            message.pose.covariance = spatial_covariance(estimate.covariance)
            self._poses.publish(message)
        self.localized(estimate.localized)
        if with_twist:
            self._publish_odometry()

    def dock(self, seen: DockSighting) -> None:
        """With z into the marker and y up, as nav2_bringup's parameter file expects."""
        message, (x, y, facing) = PoseStamped(), seen.pose
        height = self._stage.site.markers[seen.marker].position[2]
        set_header(message, seen.stamp, self._stage.base_frame)
        mount = Mount.from_offset((x, y, height, math.pi / 2, 0.0, facing - math.pi / 2))
        set_spatial(message.pose.position, message.pose.orientation, mount)
        self._docks.publish(message)

    def _publish_odometry(self) -> None:
        message, stage = self._odometry, self._stage
        velocity, covariance = stage.localizer.velocity()
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        message.twist.covariance = spatial_covariance(covariance)
        message.child_frame_id = stage.base_frame
        self._odometries.publish(message)
