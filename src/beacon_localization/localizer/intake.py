"""Checks each event, puts it on one clock, and drops repeats."""

import math
from collections.abc import Sequence

from ..errors import InputError
from ..events import Gyro, Motion, Observation, Odometry, WheelAngles
from ..settings import LocalizationSettings
from .log import Log
from .motion.odometry import Step
from .motion.wheels import Wheels
from .sensors.sensor import Sensor
from .time.clocks import MAX_LATE, Clocks
from .time.ordering import Sensed

REMEMBERED = 2000
"""Events. Enough to cover the oldest repeat that could still be accepted."""
MAX_COORDINATE, MAX_WHEEL_ANGLE = 1e8, 1e10
"""m and rad. Beyond these, a double no longer holds a step."""


class Intake:
    def __init__(self, settings: LocalizationSettings, sensors: Sequence[Sensor], log: Log) -> None:
        self.wheels, self.clocks, self._log = Wheels(settings, log), Clocks(log), log
        self._indices = {sensor.event: index for index, sensor in enumerate(sensors)}
        self._seen: dict[tuple[int, str, int], None] = {}

    def check(
        self, event: Motion | Observation, arrival: float, sensors: Sequence[Sensor], now: float
    ) -> Step | Sensed | None:
        """None for what is dropped, which is counted, and for motion that makes no step yet."""
        if isinstance(event, Motion):
            return self._check_motion(event, arrival, now)
        if (index := self._indices.get(type(event))) is None:
            raise InputError(
                f"no sensor takes events of the type {type(event).__name__} in this site"
            )
        sensor = sensors[index]
        stream, checked = sensor.spec.stream, sensor.check(event, self._log)
        if isinstance(checked, str):
            self._log.count(stream, checked)
            return None
        stamp, link_id = self.clocks.align(stream, checked.stamp, arrival), sensor.link_id(checked)
        if stamp is None or stamp < now - MAX_LATE:
            self._log.count(stream, "too late or too early")
        elif self._is_repeat((index, link_id, int(stamp / sensor.spec.least_period))):
            self._log.count(stream, "repeated")
        else:
            return Sensed(stamp, index, link_id, checked._replace(stamp=stamp))
        return None

    def with_gyro(self, step: Step) -> Step:
        """A step of the wheels has the gyro in it already."""
        if step.source:
            return step
        rate = self.wheels.gyro.mean_rate(step.stamp - step.seconds, step.stamp)
        return step._replace(gyro_rate=rate)

    def _check_motion(self, event: Motion, arrival: float, now: float) -> Step | None:
        stream = "imu" if isinstance(event, Gyro) else "wheels"
        if not _is_sound(event):
            self._log.count(stream, "invalid")
        elif (stamp := self.clocks.align(stream, event.stamp, arrival)) is None:
            self._log.count(stream, "off the clock")
        elif isinstance(event, Gyro):
            used = self.wheels.gyro.add(event._replace(stamp=stamp))
            self._log.count(stream, "used" if used else "invalid")
        else:
            step = self.wheels.add(event._replace(stamp=stamp))
            if step is None or step.stamp > now:
                return step
            self._log.count(stream, "late or repeated")
        return None

    def _is_repeat(self, key: tuple[int, str, int]) -> bool:
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > 2 * REMEMBERED:
            self._seen = dict.fromkeys(list(self._seen)[REMEMBERED:])
        return False


def _is_sound(event: Motion) -> bool:
    if isinstance(event, Odometry):
        return all(abs(value) < MAX_COORDINATE for value in event.pose)
    if isinstance(event, WheelAngles):
        return abs(event.left) < MAX_WHEEL_ANGLE and abs(event.right) < MAX_WHEEL_ANGLE
    return math.isfinite(event.rate)
