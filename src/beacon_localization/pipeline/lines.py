"""Scans in, segments out."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from ..events import Odometry
from ..geometry import Pose
from ..messages import sensors
from ..messages.fields import Message, frame_of
from ..messages.frames import FrameTree
from ..perception.lines import Segments, extract
from ..perception.scan import returns_of
from ..settings import LineSettings

MAX_SPEED, MAX_TURN_RATE = 5.0, 6.0
"""Anything faster is a jump of the odometry."""


class LineStage:
    """`decode` turns what `add_odometry` was given into a message, for the few that are needed."""

    def __init__(
        self,
        settings: LineSettings,
        frames: FrameTree,
        decode: Callable[[Any], Message] = lambda message: message,
    ) -> None:
        self._settings, self._frames = settings, frames
        self._recent: deque[tuple[float, Any]] = deque(maxlen=4)
        self._decode = decode

    def add_odometry(self, message: Any, arrival: float) -> None:
        if not self._recent or abs(arrival - self._recent[-1][0]) > 0.03:
            self._recent.append((arrival, message))

    def extract(self, message: Message, arrival: float) -> Segments:
        """In the scanner's frame at the scan's first beam."""
        scan = sensors.scan(message)
        velocity = self._velocity(frame_of(message), arrival) if scan.beam_seconds else None
        returns = returns_of(scan, velocity)
        return extract(returns, self._settings.max_segments, self._settings.tolerance)

    def _velocity(self, frame: str, arrival: float) -> Pose | None:
        """The scanner's own. By arrival, so that it holds whatever the two clocks say."""
        if len(self._recent) < 2 or abs(arrival - self._recent[-1][0]) > 0.5:
            return None
        first, last = self._decode(self._recent[0][1]), self._decode(self._recent[-1][1])
        mount = self._frames.mount(frame, last.child_frame_id.lstrip("/"))
        before, after = sensors.odometry(first), sensors.odometry(last)
        if mount is None or not _usable(before, after):
            return None
        seconds, scanner = after.stamp - before.stamp, mount.planar()
        x, y, turn = before.pose.then(scanner).to(after.pose.then(scanner)).wrapped()
        if math.hypot(x, y) > MAX_SPEED * seconds or abs(turn) > MAX_TURN_RATE * seconds:
            return None
        upright = math.copysign(1.0, mount.rotation[2, 2])
        return Pose(x / seconds, upright * y / seconds, upright * turn / seconds)


def _usable(before: Odometry, after: Odometry) -> bool:
    return 0.0 < after.stamp - before.stamp < 1.0 and math.isfinite(sum(before.pose + after.pose))
