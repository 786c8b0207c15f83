"""Where the odometry has lately been, to place each measurement at its own stamp."""

import bisect
import cmath

from ...geometry import Pose
from ...models.viewpoint import Viewpoint
from .odometry import MAX_EXTRAPOLATION, Step

HISTORY_SECONDS = 6.0
"""s. Covers the oldest reading that a fix is made from, and its time offset."""
VELOCITY_SECONDS = 0.1
"""s. Velocities are taken over this long to either side, which smooths 20 Hz odometry."""


class OdometryHistory:
    """Steps, summed in a frame of its own."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._points: list[complex] = []
        self._yaws: list[float] = []

    def __deepcopy__(self, _: object) -> "OdometryHistory":
        twin = OdometryHistory()
        twin._stamps, twin._points, twin._yaws = self._stamps[:], self._points[:], self._yaws[:]
        return twin

    def extend(self, step: Step) -> None:
        point, yaw = (self._points[-1], self._yaws[-1]) if self._stamps else (0j, 0.0)
        self._stamps.append(step.stamp)
        self._points.append(point + cmath.rect(1.0, yaw) * step.shift)
        self._yaws.append(yaw + step.turn)
        stale = bisect.bisect(self._stamps, step.stamp - HISTORY_SECONDS) - 1
        if stale > 50:  # In batches, since each deletion moves the whole list.
            del self._stamps[:stale], self._points[:stale], self._yaws[:stale]

    @property
    def newest(self) -> float:
        return self._stamps[-1] if self._stamps else 0.0

    def since(self, stamp: float) -> Pose:
        """The step from the newest pose to the one at `stamp`."""
        point, yaw = self._at(stamp)
        return Pose(point.real, point.imag, yaw)

    def viewpoint(self, stamp: float, time_offset: float, mount: Pose) -> Viewpoint:
        """A sensor at `mount`, at `stamp` on its own clock, from the newest pose."""
        moment = stamp - time_offset
        (before, yaw_before), (after, yaw_after) = (
            self._at(moment - VELOCITY_SECONDS),
            self._at(moment + VELOCITY_SECONDS),
        )
        span = 2 * VELOCITY_SECONDS
        velocity = (after - before) / span, (yaw_after - yaw_before) / span
        arm = complex(mount.x, mount.y), mount.yaw
        return Viewpoint.along(self._at(moment), velocity, arm, time_offset)

    def _at(self, stamp: float) -> tuple[complex, float]:
        stamps, points, yaws = self._stamps, self._points, self._yaws
        if len(stamps) < 2:
            return 0j, 0.0
        stamp = min(max(stamp, stamps[0]), stamps[-1] + MAX_EXTRAPOLATION)
        last = min(bisect.bisect(stamps, stamp), len(stamps) - 1)
        first = last - 1
        if stamp > stamps[-1]:
            first = max(bisect.bisect(stamps, stamps[-1] - VELOCITY_SECONDS) - 1, 0)
        share = (stamp - stamps[first]) / (stamps[last] - stamps[first])
        point = points[first] + share * (points[last] - points[first])
        yaw = yaws[first] + share * (yaws[last] - yaws[first])
        return (point - points[-1]) * cmath.rect(1.0, -yaws[-1]), yaw - yaws[-1]
