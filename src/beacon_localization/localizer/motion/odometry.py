"""The odometry as steps, freed of jumps."""

import cmath
import math
from typing import NamedTuple

from ...estimation.gaussian import wrap
from ...geometry import Pose
from ...models.differential_drive import SCRUB_RADIUS

MIN_STEP_SECONDS = 0.025
"""s. Faster odometry is thinned, never to under 20 Hz."""
MAX_EXTRAPOLATION = 0.5
"""s. No velocity is taken to hold for longer, so a step of the clock is no hour of driving."""
CREEP = 0.004
"""m/s or rad/s. Anything slower is a gyro's drift or an encoder's jitter."""
MAX_RATE = 15.0
"""m/s or rad/s. No indoor robot is faster."""
GLITCH_SECONDS = 1.0
"""s. Poses that return to their old track within this time were a glitch, and no reset."""
JITTER, TURN_JITTER = 0.05, 0.15
"""m and rad. What any step may differ by from the last velocity's, however short its time."""
SPEED_CHANGE, TURN_RATE_CHANGE = 0.5, 6.0
"""m/s and rad/s. How far the rates may change from one message to the next."""
ACCELERATION, MAX_SPEED_CHANGE = 2.0, 5.0
"""m/s² and m/s. What adds to the first over a gap in the messages, and its limit."""
BUNCHED_STEPS, SAME_SPEED = 2.5, 0.3
"""In steps. Some drivers report two or three at once; two that are this alike are a new speed."""
HANG_SECONDS, HANG_SPEED, HANG_TURN_RATE = 3.0, 2.0, 3.0
"""s, m/s and rad/s. How long a driver may hang, and how fast the robot may go meanwhile."""


class Step(NamedTuple):
    """Motion since the last step. With no wheels, only time passes."""

    stamp: float
    seconds: float
    shift: complex = 0j
    turn: float = 0.0
    source: str | None = None
    """What measured the turn, which picks the motion model: "steering", "gyro", or None."""
    odometry: Pose | None = None
    """The pose in the odom frame, as reported."""
    wheel_turn: float | None = None
    """The odometry's own turn, where the gyro's has replaced it."""
    gyro_rate: float = math.nan
    """The gyro's latest reading, however wild."""
    caught_up: Pose | None = None
    """A jump that ended a standstill. The robot may have gone so far while its odometry hung."""

    @property
    def moving_seconds(self) -> float:
        seconds = min(self.seconds, MAX_EXTRAPOLATION)
        return seconds if self.travel > CREEP * seconds else 0.0

    @property
    def travel(self) -> float:
        return abs(self.shift) + SCRUB_RADIUS * abs(self.turn)

    def then(self, later: "Step") -> "Step":
        """Both as one."""
        shift = self.shift + cmath.rect(1.0, self.turn) * later.shift
        seconds, turn = self.seconds + later.seconds, self.turn + later.turn
        return Step(later.stamp, seconds, shift, turn, later.source)


class JumpFilter:
    """Turns reported poses into steps. One that no robot could make continues the last motion.

    If the poses then return to their old track it was a glitch, and the guess is put right.
    """

    def __init__(self) -> None:
        self._last: tuple[float, Pose] | None = None
        self._sound: tuple[float, Pose] | None = None
        self._guessed = self._velocity = self._reported_velocity = Pose()
        self._moved = -math.inf
        self.caught_up: Pose | None = None
        """The last step, where it was a jump out of a short, exact standstill."""

    def step(self, stamp: float, pose: Pose) -> tuple[Pose, bool]:
        """The step up to this pose, and whether it stands in for a jump."""
        last, self._last = self._last, (stamp, pose)
        self.caught_up = None
        if last is None:
            return Pose(), False
        seconds, step = stamp - last[0], last[1].to(pose).wrapped()
        hung, self._moved = stamp - self._moved, stamp if any(step) else self._moved
        before, self._reported_velocity = (
            self._reported_velocity,
            _scaled(step, 1.0 / max(seconds, 0.01)),
        )
        if _continues(step, self._velocity, seconds):
            self._velocity = self._reported_velocity
        elif self._sound and (whole := self._since_sound(stamp, pose)):
            step = self._guessed.to(whole)
        elif _continues(step, before, seconds, SAME_SPEED):
            self._velocity = self._reported_velocity
        else:
            # A pose of zero is a restart.
            if any(pose) and not any(before) and hung < HANG_SECONDS:
                far, fast = math.hypot(*step[:2]) / hung, abs(step.yaw) / hung
                self.caught_up = step if far < HANG_SPEED and fast < HANG_TURN_RATE else None
            step = _scaled(self._velocity, min(seconds, MAX_EXTRAPOLATION))
            self._guessed = self._guessed.then(step)
            return step, True
        self._sound, self._guessed = self._last, Pose()
        return step, False

    def _since_sound(self, stamp: float, pose: Pose) -> Pose | None:
        assert self._sound
        seconds, step = stamp - self._sound[0], self._sound[1].to(pose).wrapped()
        return (
            step if seconds < GLITCH_SECONDS and _continues(step, self._velocity, seconds) else None
        )


def _scaled(step: Pose, factor: float) -> Pose:
    return Pose(step.x * factor, step.y * factor, step.yaw * factor)


def _continues(step: Pose, velocity: Pose, seconds: float, steps: float = BUNCHED_STEPS) -> bool:
    speed = math.hypot(velocity.x, velocity.y)
    slip = math.hypot(step.x - velocity.x * seconds, step.y - velocity.y * seconds)
    twist = abs(wrap(step.yaw - velocity.yaw * seconds))
    plausible = speed < MAX_RATE and abs(velocity.yaw) < MAX_RATE
    change = SPEED_CHANGE + steps * speed + min(ACCELERATION * seconds, MAX_SPEED_CHANGE)
    turn_reach = TURN_JITTER + TURN_RATE_CHANGE * seconds
    return plausible and slip < JITTER + seconds * change and twist < turn_reach
