"""The odometry's path, freed of jumps, with a short history to look measurements up in."""

import bisect
import cmath
import math
from typing import NamedTuple

from ..estimation.gaussian import wrap
from ..geometry import Pose
from ..models.differential_drive import SCRUB_RADIUS
from ..models.viewpoint import Viewpoint

HISTORY_SECONDS = 6.0
MIN_STEP_SECONDS = 0.025
"""Faster odometry is thinned, never to under 20 Hz."""
VELOCITY_SECONDS = 0.1
"""Velocities are taken over this long to either side."""
MAX_EXTRAPOLATION = 0.5


class Step(NamedTuple):
    """Motion since the last step. With no wheels, only time passes."""

    stamp: float
    seconds: float
    shift: complex = 0j
    turn: float = 0.0
    steered_by: str | None = None
    """The block that calibrates the turn; None without wheels."""
    odometry: Pose | None = None
    """The pose in the odom frame, as reported."""

    @property
    def moving_seconds(self) -> float:
        """Capped, so that a step of the clock is not taken for an hour of drift."""
        seconds = min(self.seconds, 0.5)
        return seconds if self.travel > 0.004 * seconds else 0.0

    @property
    def travel(self) -> float:
        return abs(self.shift) + SCRUB_RADIUS * abs(self.turn)


class JumpFilter:
    """Turns reported poses into steps. One that no robot could make continues the last motion.

    If the poses then return to their old track it was a glitch, and the guess is put right.
    """

    def __init__(self) -> None:
        self._last: tuple[float, Pose] | None = None
        self._sound: tuple[float, Pose] | None = None
        self._guessed = self._velocity = self._reported_velocity = Pose()

    def step(self, stamp: float, pose: Pose) -> tuple[Pose, bool]:
        """The step up to this pose, and whether it stands in for a jump."""
        last, self._last = self._last, (stamp, pose)
        if last is None:
            return Pose(), False
        seconds, step = stamp - last[0], last[1].to(pose).wrapped()
        before, self._reported_velocity = (
            self._reported_velocity,
            _scaled(step, 1.0 / max(seconds, 0.01)),
        )
        if _continues(step, self._velocity, seconds):
            self._velocity = self._reported_velocity
        elif self._sound and (whole := self._since_sound(stamp, pose)):
            step = self._guessed.to(whole)
        elif _continues(step, before, seconds, tolerance=0.3):  # Twice is the new speed.
            self._velocity = self._reported_velocity
        else:
            step = _scaled(self._velocity, min(seconds, MAX_EXTRAPOLATION))
            self._guessed = self._guessed.then(step)
            return step, True
        self._sound, self._guessed = self._last, Pose()
        return step, False

    def _since_sound(self, stamp: float, pose: Pose) -> Pose | None:
        assert self._sound
        seconds, step = stamp - self._sound[0], self._sound[1].to(pose).wrapped()
        return step if seconds < 1.0 and _continues(step, self._velocity, seconds) else None


def _scaled(step: Pose, factor: float) -> Pose:
    return Pose(step.x * factor, step.y * factor, step.yaw * factor)


def _continues(step: Pose, velocity: Pose, seconds: float, tolerance: float = 2.5) -> bool:
    """`tolerance` is in steps: some drivers report two or three steps' motion at once."""
    speed = math.hypot(velocity.x, velocity.y)
    slip = math.hypot(step.x - velocity.x * seconds, step.y - velocity.y * seconds)
    twist = abs(wrap(step.yaw - velocity.yaw * seconds))
    plausible = speed < 15.0 and abs(velocity.yaw) < 15.0
    reach = 0.05 + seconds * (0.5 + tolerance * speed + min(2.0 * seconds, 5.0))
    return plausible and slip < reach and twist < 0.15 + 6.0 * seconds


class Trail:
    """Where the odometry has been lately, in a frame of its own."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._points: list[complex] = []
        self._yaws: list[float] = []

    def __deepcopy__(self, _: object) -> "Trail":
        twin = Trail()
        twin._stamps, twin._points, twin._yaws = self._stamps[:], self._points[:], self._yaws[:]
        return twin

    def extend(self, step: Step) -> None:
        point, yaw = (self._points[-1], self._yaws[-1]) if self._stamps else (0j, 0.0)
        self._stamps.append(step.stamp)
        self._points.append(point + cmath.rect(1.0, yaw) * step.shift)
        self._yaws.append(yaw + step.turn)
        stale = bisect.bisect(self._stamps, step.stamp - HISTORY_SECONDS) - 1
        if stale > 50:
            del self._stamps[:stale], self._points[:stale], self._yaws[:stale]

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
