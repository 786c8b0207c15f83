"""Where a sensor was when it measured, relative to the pose in the state.

Points of the plane are complex numbers here and in the sensor models: turning is a product, which
keeps a model to a handful of array operations.
"""

from __future__ import annotations

import cmath
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Model

Values = Any
"""One number, or an array of them for many measurements at once."""


def turned(angle: Values) -> Values:
    """The unit vector at this angle. A plain number stays one."""
    return cmath.rect(1.0, angle) if type(angle) is float else np.exp(1j * angle)


class Placement(NamedTuple):
    position: Array
    heading: Array
    arm: Array
    """From the base to the sensor. Times i, it is ∂position/∂yaw."""
    by_time: Array
    """∂position/∂time offset."""


class Viewpoint(NamedTuple):
    """The sensor's pose in the base frame, as a straight line in the stream's time offset τ."""

    lever: Values = 0j
    lever_rate: Values = 0j
    yaw: Values = 0.0
    yaw_rate: Values = 0.0

    @staticmethod
    def along(
        step: tuple[Values, Values],
        velocity: tuple[Values, Values],
        mount: tuple[Values, Values],
        time_offset: float,
    ) -> Viewpoint:
        """Each pair is a point and an angle. `step` leads to where the base was at `time_offset`.

        A larger offset means an earlier moment on the odometry's clock.
        """
        arm = turned(step[1]) * mount[0]
        rate = -(velocity[0] + 1j * velocity[1] * arm)
        yaw = step[1] + mount[1] + velocity[1] * time_offset
        return Viewpoint(step[0] + arm - rate * time_offset, rate, yaw, -velocity[1])

    def place(self, east: Values, north: Values, yaw: Values, time_offset: Values) -> Placement:
        """The sensor in the map, from these four states."""
        turn = turned(yaw)
        by_time = turn * self.lever_rate
        arm = turn * self.lever + by_time * time_offset
        heading = yaw + (self.yaw + self.yaw_rate * time_offset)
        return Placement(east + 1j * north + arm, heading, arm, by_time)


@dataclass
class SensorModel(Model):
    """A model whose first states are x, y, yaw and the sensor's time offset.

    The filter sets `viewpoint`. The smoother stacks a subclass's other fields along a new first
    axis, to evaluate all of a sensor's readings at once.
    """

    viewpoint: Viewpoint = field(default=Viewpoint(), kw_only=True)

    def of_leader(self) -> SensorModel:
        """Where the fields differ between hypotheses, the model that the leader used."""
        return self
