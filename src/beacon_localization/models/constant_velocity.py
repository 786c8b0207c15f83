"""Motion where there are no wheels: a steady velocity and turn rate, pushed by white noise."""

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Linear
from .viewpoint import Values

TURN_SECONDS, TURN_RATE_SIGMA = 2.0, 0.6
"""s and rad/s: how long a robot's turns last, and how fast they are."""


def constant_velocity(seconds: Values, turning: bool = True) -> Linear:
    """States: x, y, yaw, and their rates. The turn rate decays, and moves the yaw if `turning`."""
    matrix = np.tile(np.eye(6), (*np.shape(seconds), 1, 1))
    matrix[..., 0, 3] = matrix[..., 1, 4] = seconds
    matrix[..., 5, 5] = kept = np.exp(-seconds / TURN_SECONDS)
    matrix[..., 2, 5] = turning * TURN_SECONDS * (1.0 - kept)
    return Linear(matrix)


def coasting_noise(seconds: Values, acceleration_variance: Array, turning: bool = True) -> Array:
    """Q = q [[t³/3, t²/2], [t²/2, t]] on each axis; for the yaw, that of Singer's model."""
    speed = acceleration_variance * seconds
    noise = np.zeros((*speed.shape, 6, 6))
    for axis in (0, 1):
        noise[..., axis, axis] = speed * seconds**2 / 3
        noise[..., axis, axis + 3] = noise[..., axis + 3, axis] = speed * seconds / 2
        noise[..., axis + 3, axis + 3] = speed
    time, variance = seconds / TURN_SECONDS, TURN_RATE_SIGMA**2
    lost = -np.expm1(-time)
    noise[..., 5, 5] = variance * lost * (2.0 - lost)
    noise[..., 2, 5] = noise[..., 5, 2] = turning * variance * TURN_SECONDS * lost**2
    noise[..., 2, 2] = turning * variance * TURN_SECONDS**2 * (2.0 * (time - lost) - lost**2)
    return noise
