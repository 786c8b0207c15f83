"""The last stretch of the robot's own motion, as its wheels and its gyro reported it."""

import cmath
import math
from collections import deque

import numpy as np

from ...estimation.gaussian import median
from ...geometry import Pose
from ..motion.odometry import MAX_RATE, Step
from .testimony import (
    LONGEST_WINDOW,
    WINDOW_METRES,
    WINDOW_SECONDS,
    Drive,
    Testimony,
    is_alike,
    turn_cause,
)

NODE_SECONDS = 0.19
"""s. Steps are joined into stretches this long, over which a path is as good as straight."""
TURNING, ENOUGH_TURN = 0.1, 0.7
"""rad/s, and rad. The gyro is judged against the wheels over the latest so much turning."""
ABSURD = 20.0
"""No wheels are wrong by such a factor."""


class Window:
    def __init__(self, wheel_separation: float) -> None:
        self._separation = wheel_separation
        self._nodes: deque[tuple[float, complex, float, float, float, bool]] = deque()
        self._shift, self._wheels, self._gyro, self._raw = 0j, 0.0, 0.0, 0.0
        self._stamp = self._closed = -math.inf
        self._metres = 0.0

    def add(self, step: Step, stalled: bool, site_in_doubt: bool) -> None:
        if step.stamp <= self._stamp:
            return
        self._stamp = step.stamp
        if step.source is None:
            self.clear()
            return
        self._shift += step.shift * cmath.rect(1.0, self._wheels)
        self._wheels += step.turn if step.wheel_turn is None else step.wheel_turn
        self._gyro += step.turn
        self._raw += step.gyro_rate * step.seconds
        if step.stamp - self._closed > NODE_SECONDS:
            node = step.stamp, self._shift, self._wheels, self._gyro, self._raw, stalled
            self._nodes.append(node)
            self._closed, self._shift, self._wheels, self._gyro, self._raw = step.stamp, 0j, 0, 0, 0
            self._trim(step.stamp, LONGEST_WINDOW if site_in_doubt else WINDOW_SECONDS)

    def _trim(self, now: float, longest: float) -> None:
        nodes = self._nodes
        self._metres += abs(nodes[-1][1])
        while (age := now - nodes[0][0]) > WINDOW_SECONDS:
            _, shift, turn, *_ = nodes[0]
            if (shift or turn) and self._metres < WINDOW_METRES and age < longest:
                return
            self._metres -= abs(nodes.popleft()[1])

    def clear(self) -> None:
        self._nodes.clear()
        self._metres = 0.0

    def drive(self, since: float, pose: Pose) -> tuple[Drive, list[Testimony]] | None:
        """With what the gyro says of the wheels."""
        if len(self._nodes) < 5:
            return None
        stamps, shifts, wheels, gyro, raw, stalled = map(np.array, zip(*self._nodes, strict=True))
        turns = {"wheels": wheels.astype(float)} | ({"imu": gyro} if (gyro != wheels).any() else {})
        drive = Drive(stamps, shifts, turns, stalled, since, pose, self._separation)
        if np.isnan(raw).all():
            return drive, []
        # A robot that is turned by hand, or stalls, has no faulty sensor.
        both = np.maximum(np.abs(wheels), np.abs(raw)) * ((shifts != 0) | (wheels != 0)) * ~stalled
        turning = np.flatnonzero(both > TURNING * NODE_SECONDS)
        if np.abs(both[turning]).sum() < ENOUGH_TURN:
            return drive, []
        latest = turning[np.cumsum(np.minimum(both[turning], 0.1)[::-1])[::-1] < 2 * ENOUGH_TURN]
        angles = np.arctan(raw[latest] / (wheels[latest] + 1e-9))
        ratio = math.tan(median(np.where(angles < -1.4, angles + math.pi, angles)))
        causes = turn_cause("imu", 1 / (ratio or 1e-9), drive), turn_cause("wheels", ratio, drive)
        if abs(ratio) > ABSURD and abs(raw[latest]).max() > MAX_RATE * NODE_SECONDS / 3:
            return drive, [Testimony("imu", "", "turn", causes[0])]
        alone = [Testimony("imu", "", "turn")] * is_alike(ratio)
        return drive, [
            *alone,
            Testimony("imu", "wheels", "turn", *(() if is_alike(ratio) else causes)),
        ]
