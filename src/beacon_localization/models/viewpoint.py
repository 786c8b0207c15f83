"""Where a sensor was when it measured, relative to the pose in the state.

Points of the plane are complex numbers here and in the sensor models: turning is a product, which
keeps a model to a handful of array operations.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..estimation.gaussian import Array

Values = Any
"""One number, or an array of them for many measurements at once."""


class Placement(NamedTuple):
    position: Array
    heading: Array
    by_yaw: Array
    """∂position/∂yaw, and next ∂position/∂time offset."""
    by_time: Array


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
        arm = np.exp(1j * step[1]) * mount[0]
        rate = -(velocity[0] + 1j * velocity[1] * arm)
        yaw = step[1] + mount[1] + velocity[1] * time_offset
        return Viewpoint(step[0] + arm - rate * time_offset, rate, yaw, -velocity[1])

    def place(self, x: Array) -> Placement:
        """The sensor in the map, from the states x, y, yaw, τ."""
        turn = np.exp(1j * x[..., 2])
        by_time = turn * self.lever_rate
        arm = turn * self.lever + by_time * x[..., 3]
        heading = x[..., 2] + (self.yaw + self.yaw_rate * x[..., 3])
        return Placement(x[..., 0] + 1j * x[..., 1] + arm, heading, 1j * arm, by_time)
