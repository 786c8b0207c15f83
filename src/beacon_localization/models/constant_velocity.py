"""Motion where there are no wheels: a steady velocity and turn rate, pushed by white noise."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Linear
from .viewpoint import Values

TURN_SECONDS, TURN_RATE_SIGMA = 2.0, 0.6
"""s and rad/s: how long a robot's turns last, and how fast they are."""


@dataclass
class Affine(Linear):
    """y = A x + b."""

    offset: Array

    def linearize(self, x: Array) -> tuple[Array, Array]:
        value, jacobian = super().linearize(x)
        return value + self.offset, jacobian


def constant_velocity(seconds: Values, turning: bool = True) -> Linear:
    """States: x, y, yaw, and their rates. The turn rate decays, and moves the yaw if `turning`."""
    matrix = np.tile(np.eye(6), (*np.shape(seconds), 1, 1))
    matrix[..., 0, 3] = matrix[..., 1, 4] = seconds
    matrix[..., 5, 5] = kept = np.exp(-seconds / TURN_SECONDS)
    matrix[..., 2, 5] = turning * TURN_SECONDS * (1.0 - kept)
    return Linear(matrix)


def steered(
    model: Linear, noise: Array, seconds: Values, rate: Values, variance: Values
) -> tuple[Affine, Array]:
    """The same where a gyro gives the turn `rate`, unless that is NaN. The velocity turns too.

    `variance` is the heading's, for each second.
    """
    known, turn = np.isfinite(rate), np.nan_to_num(rate) * seconds
    matrix, offset = model.matrix.copy(), np.zeros(model.matrix.shape[:-1])
    matrix[..., 3, 3] = matrix[..., 4, 4] = np.cos(turn)
    matrix[..., 3, 4], matrix[..., 4, 3] = -np.sin(turn), np.sin(turn)
    matrix[..., 5] *= ~known[..., None]
    offset[..., 2], offset[..., 5] = turn, np.nan_to_num(rate)
    own = noise.copy()
    own[..., 2, 5] = own[..., 5, 2] = 0.0
    own[..., 2, 2], own[..., 5, 5] = variance * seconds, variance
    return Affine(matrix, offset), np.where(known[..., None, None], own, noise)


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
