"""With no wheels to check it against, a gyro is used only once the other sensors have borne it
out."""

import math
from collections import deque

from ...estimation.gaussian import wrap
from ..filter.filter import Filter
from ..motion.odometry import MAX_RATE, Step
from .testimony import WINDOW_SECONDS, Testimony, gyro_cause, is_alike

ENOUGH_TURN, KNOWN = 1.0, 0.25
"""rad. So much turning shows a ratio, where the heading's sigma is under the second."""


class LoneGyro:
    def __init__(self) -> None:
        self._proven, self._takeovers = False, -1
        self._yaw = self._turned = self._measured = 0.0
        self._start = -math.inf
        self._ratios: deque[float] = deque(maxlen=1)

    def vetted(self, step: Step, belief: Filter) -> Step:
        """The step, without the gyro's rate unless that is proven."""
        if step.source or not belief.started or math.isnan(step.gyro_rate):
            return step
        mean, covariance = belief.state.belief
        yaw, known = mean.item(0, 2), covariance.item(0, 2, 2) < KNOWN**2
        if belief.takeovers != self._takeovers or not known:
            self._proven, self._takeovers, self._start = False, belief.takeovers, -math.inf
        if not self._proven:
            self._compare(step, yaw)
        usable = self._proven and abs(step.gyro_rate) < MAX_RATE
        return step if usable else step._replace(gyro_rate=math.nan)

    def testify(self) -> list[Testimony]:
        """As it has not been used, a faulty one has spoilt nothing, and merely shows no motion."""
        causes = ["" if is_alike(ratio) else gyro_cause(ratio) for ratio in self._ratios]
        self._ratios.clear()
        return [Testimony("imu", "", "motion", cause) for cause in causes]

    def _compare(self, step: Step, yaw: float) -> None:
        self._turned += wrap(yaw - self._yaw)
        self._yaw, enough = yaw, abs(self._turned) > ENOUGH_TURN
        fresh = step.stamp - self._start < WINDOW_SECONDS
        if fresh and enough:
            self._ratios.append(ratio := self._turned / (self._measured or 1e-9))
            self._proven = is_alike(ratio)
        if enough or not fresh:
            self._start, self._turned, self._measured = step.stamp, 0.0, 0.0
        self._measured += step.gyro_rate * step.seconds
