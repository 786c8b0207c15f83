"""What the localization node publishes for rviz. Nothing is drawn where nobody looks."""

import array
import math
from collections import deque
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.serialization import serialize_message
from visualization_msgs.msg import MarkerArray

from ..geometry import SAME_PLACE, Pose
from ..localizer.estimate import Estimate, Status
from ..messages.fields import Message, set_header, set_planar
from ..pipeline.localization import LocalizationStage
from . import rviz
from .rviz_config import View
from .shell import LATCHED, Shell

PATH_SPACING = 0.05
"""m. A map's cell; finer would not show."""
LONGEST_STROKE = 1.0
"""m. No robot drives so far between two poses: it has been carried."""
ROBOT_SECONDS = 0.19
"""s between drawings of the robot."""
BYTES_A_SECOND = 200_000
"""The site and the map are sent again at about this rate, since rviz's Reset forgets them."""


class _Backdrop:
    """A latched picture that is made again only when what it shows has changed."""

    def __init__(self, publisher: Any) -> None:
        self._publisher, self._data, self._credit = publisher, b"", 0
        self._shown: tuple[object, ...] | None = None

    def show(self, shown: tuple[object, ...], draw: Callable[[], Message]) -> None:
        """Called once a second."""
        if not self._publisher.get_subscription_count():
            return
        self._credit += BYTES_A_SECOND
        if shown != self._shown:
            self._shown, self._data = shown, serialize_message(draw())
        elif self._credit < len(self._data):
            return
        self._publisher.publish(self._data)
        self._credit = 0


class Display:
    def __init__(self, node: Shell[Any], stage: LocalizationStage) -> None:
        self._stage, self._frame = stage, stage.settings.map_frame
        self._paths = node.create_publisher(Path, "path", 1)
        self._circles = node.create_publisher(MarkerArray, "ranges/markers", 1)
        self._robots = node.create_publisher(MarkerArray, "localization/markers", 1)
        self._site = _Backdrop(node.create_publisher(MarkerArray, "site/markers", LATCHED))
        self._map = _Backdrop(node.create_publisher(OccupancyGrid, "site/map", LATCHED))
        self._trail: deque[tuple[float, Pose]] = deque(maxlen=stage.settings.path_length)
        self._drawn, self._broken, self._watched = -math.inf, False, False
        self._view: tuple[int, View] | None = None
        self._state = Status.STARTING, str(Status.STARTING)

    def estimate(self, estimate: Estimate) -> None:
        self._extend_path(estimate)
        if self._watched and abs(estimate.stamp - self._drawn) > ROBOT_SECONDS:
            if estimate.status is not self._state[0]:
                self._state = estimate.status, f"{estimate.status}: {estimate.reason}".rstrip(": ")
            self._drawn = estimate.stamp
            self._draw_robot()

    def every_second(self, status: Status, summary: str) -> None:
        stage, self._state = self._stage, (status, summary)
        site, suspects = stage.site, stage.localizer.suspects()
        self._watched = bool(self._robots.get_subscription_count())
        if self._watched:
            self._draw_robot()
        self._site.show((id(site), suspects), lambda: rviz.site(site, self._frame, suspects))
        if stage.has_map:
            self._map.show((site.map,), self._grid)
        if stage.latest and self._paths.get_subscription_count():
            path = Path(poses=[self._stamped(*point) for point in self._trail])
            set_header(path, stage.latest.stamp, self._frame)
            self._paths.publish(path)
        if stage.latest and self._circles.get_subscription_count():
            self._circles.publish(rviz.circles(self._frame, stage.localizer.circles()))

    def _extend_path(self, estimate: Estimate) -> None:
        """Only by what is tracked. Where the robot is found elsewhere, the path begins again."""
        if not (estimate.localized or estimate.status is Status.TRACKING):
            self._broken = True
            return
        stamp, last = self._trail[-1] if self._trail else (math.inf, estimate.pose)
        apart = math.dist(last[:2], estimate.pose[:2])
        if estimate.stamp < stamp or apart > (SAME_PLACE if self._broken else LONGEST_STROKE):
            self._trail.clear()
        if apart > PATH_SPACING or not self._trail:
            self._trail.append((estimate.stamp, estimate.pose))
        self._broken = False

    def _draw_robot(self) -> None:
        stage, localizer = self._stage, self._stage.localizer
        if not self._view or self._view[0] != id(stage.site):
            self._view = id(stage.site), View.of(stage.site)
        status, summary = self._state
        words = [summary, *(text for text in localizer.faults() if text not in summary)]
        rivals = localizer.rivals() if stage.latest else []
        self._robots.publish(
            rviz.robot(self._frame, self._view[1], status, words, stage.latest, rivals)
        )

    def _stamped(self, stamp: float, pose: Pose) -> Message:
        set_header(point := PoseStamped(), stamp, self._frame)
        set_planar(point.pose.position, point.pose.orientation, pose)
        return point

    def _grid(self) -> Message:
        grid, message = self._stage.site.map, OccupancyGrid()
        assert grid
        message.header.frame_id, info = self._frame, message.info
        (info.height, info.width), info.resolution = grid.cells.shape, grid.resolution
        set_planar(info.origin.position, info.origin.orientation, grid.origin)
        message.data = array.array("b", grid.cells.tobytes())
        return message
