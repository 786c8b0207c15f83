"""The IMU's turn in place of the wheels', where the odometry's heading is not already its own."""

import math
from collections import deque

from ...estimation.gaussian import wrap
from ...events import Gyro
from .odometry import MAX_RATE

STALE_SECONDS = 0.3
"""s. A longer gap cannot be integrated over."""
PARTED = 0.03
"""rad. Two headings that come this far apart are from two sensors."""
FAST_TURN = 0.3
"""rad/s. In a faster turn, a small delay between the two would look like a difference."""
MAX_BIAS = 0.05
"""rad/s. A parked robot whose gyro says more is being turned by hand."""
BIAS_MEMORY = 30.0
"""s of standing still. The bias drifts with temperature."""


class GyroHeading:
    """Integrates the yaw rate. It replaces the odometry's turn and is never added to it."""

    def __init__(self) -> None:
        self.independent = False
        self._last: Gyro | None = None
        self._heard = Gyro(-math.inf, math.nan, math.nan)
        self._recent: deque[Gyro] = deque(maxlen=400)
        self._integral = 0.0
        self._taken: float | None = None
        self._bias, self._parked_seconds = 0.0, 0.0
        self._first_gap: float | None = None

    def add(self, reading: Gyro) -> bool:
        """False for a reading that is refused."""
        last, self._heard = self._last, reading
        self._recent.append(reading)
        if not abs(reading.rate) < MAX_RATE or (last and reading.stamp <= last.stamp):
            return False
        if last and reading.stamp - last.stamp < STALE_SECONDS:
            self._integral += (reading.stamp - last.stamp) * (reading.rate + last.rate) / 2
        else:
            self._taken = None
        self._last = reading
        return True

    def mean_rate(self, start: float, end: float) -> float:
        """Over this time, for a robot with no wheels, with refused readings too. NaN for none."""
        rates = [own.rate for own in self._recent if start < own.stamp <= end]
        return sum(rates) / len(rates) if rates else self.rate(end)

    def rate(self, stamp: float) -> float:
        """The latest reading, also where it was refused; NaN where there is none."""
        return self._heard.rate if abs(stamp - self._heard.stamp) < STALE_SECONDS else math.nan

    def turn(self, stamp: float, seconds: float, wheel_yaw: float, parked: bool) -> float | None:
        """The turn since the last call, or None where the odometry's own should stand."""
        last = self._last
        if last is None or abs(stamp - last.stamp) > STALE_SECONDS or seconds > STALE_SECONDS:
            self._taken = None
            return None
        ahead = last.rate * (stamp - last.stamp)
        taken, self._taken = self._taken, self._integral + ahead
        if abs(last.rate) < FAST_TURN:
            own = last.heading if math.isfinite(last.heading) else self._integral
            self._compare(own + ahead - wheel_yaw)
        if taken is None:
            return None
        turn = self._taken - taken
        if parked and abs(turn) < MAX_BIAS * seconds:
            self._parked_seconds = min(self._parked_seconds + seconds, BIAS_MEMORY)
            self._bias += (turn - self._bias * seconds) / (self._parked_seconds + 0.5)
            return 0.0 if self.independent else None
        return turn - self._bias * seconds if self.independent else None

    def _compare(self, gap: float) -> None:
        if self._first_gap is None:
            self._first_gap = gap
        self.independent |= abs(wrap(gap - self._first_gap)) > PARTED
