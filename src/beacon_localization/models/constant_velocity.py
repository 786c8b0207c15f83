"""Motion where there are no wheels: a steady velocity, pushed by white acceleration."""

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Linear
from .viewpoint import Values

TURN_VARIANCE = 0.5
"""How fast the heading is forgotten, in rad² a second."""


def constant_velocity(seconds: Values) -> Linear:
    """States: x, y, yaw, velocity x, y."""
    matrix = np.tile(np.eye(5), (*np.shape(seconds), 1, 1))
    matrix[..., 0, 3] = matrix[..., 1, 4] = seconds
    return Linear(matrix)


def coasting_noise(seconds: Values, acceleration_variance: Array) -> Array:
    """Q = q [[t³/3, t²/2], [t²/2, t]] on each axis."""
    speed = acceleration_variance * seconds
    noise = np.zeros((*speed.shape, 5, 5))
    for axis in (0, 1):
        noise[..., axis, axis] = speed * seconds**2 / 3
        noise[..., axis, axis + 3] = noise[..., axis + 3, axis] = speed * seconds / 2
        noise[..., axis + 3, axis + 3] = speed
    noise[..., 2, 2] = TURN_VARIANCE * seconds
    return noise
