"""Odometry, wheel angles and the gyro, joined into one stream of steps."""

import math

from ...events import Odometry, WheelAngles
from ...geometry import Pose
from ...models.differential_drive import wheel_step
from ...settings import LocalizationSettings
from ..log import Log
from .gyro import GyroHeading
from .odometry import CREEP, MIN_STEP_SECONDS, JumpFilter, Step

STILL_SPEED = 0.001
"""m/s. Slower wheels stand still."""
ANGLE_JUMP, MAX_RIM_SPEED = 0.2, 10.0
"""m and m/s, of both wheels together. Angles that change by more have been reset."""


class Wheels:
    def __init__(self, settings: LocalizationSettings, log: Log) -> None:
        self.gyro = GyroHeading()
        self.pose = Pose()
        """The latest pose in the odom frame, as reported."""
        self._settings, self._log = settings, log
        self._jumps = JumpFilter()
        self._angles: WheelAngles | None = None
        self._pending = Pose()
        self._caught_up: Pose | None = None
        self._yaw = 0.0
        self._stamp = self._stepped = -math.inf

    def add(self, event: Odometry | WheelAngles) -> Step | None:
        """The motion since the last step, once enough time has passed for another."""
        if event.stamp <= self._stamp:
            self._log.count("wheels", "late or repeated")
            return None
        self._stamp = event.stamp
        self.pose = Pose(*event.pose) if isinstance(event, Odometry) else self._roll(event)
        step, jumped = self._jumps.step(event.stamp, self.pose)
        if jumped:
            self._caught_up = self._jumps.caught_up
            self._log.count("wheels", "jump")
        self._pending = self._pending.then(step)
        self._yaw += step.yaw
        seconds = event.stamp - self._stepped
        if seconds < MIN_STEP_SECONDS:
            return None
        (forward, left, turn), self._pending = self._pending, Pose()
        self._stepped, shift = event.stamp, complex(forward, left)
        if math.isinf(seconds):
            return Step(event.stamp, 0.0, 0j, 0.0, "steering", self.pose)
        parked = abs(shift) < STILL_SPEED * seconds and abs(turn) < CREEP * seconds
        by_gyro = self.gyro.turn(event.stamp, seconds, self._yaw, parked)
        caught_up, self._caught_up = self._caught_up, None
        turn = 0.0 if parked and seconds < 1 else turn
        rate = self.gyro.rate(event.stamp)
        made = Step(event.stamp, seconds, shift, turn, "steering", self.pose, None, rate, caught_up)
        return (
            made if by_gyro is None else made._replace(turn=by_gyro, source="gyro", wheel_turn=turn)
        )

    def _roll(self, angles: WheelAngles) -> Pose:
        last, self._angles = self._angles or angles, angles
        self.gyro.independent = True
        left, right = angles.left - last.left, angles.right - last.right
        radius, separation = self._settings.wheel_radius, self._settings.wheel_separation
        if (abs(left) + abs(right)) * radius > ANGLE_JUMP + MAX_RIM_SPEED * (
            angles.stamp - last.stamp
        ):
            self._log.count("wheels", "jump")
            return self.pose
        return self.pose.then(wheel_step(left, right, radius, separation)).wrapped()
