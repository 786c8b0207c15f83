"""A wheeled robot's step, with the wheels' systematic and random errors."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Model
from ..geometry import Pose, arc
from .viewpoint import Values

SCRUB_RADIUS = 0.2
"""Turning on the spot shifts the base as much as rolling this many metres a radian does."""


def wheel_step(left: float, right: float, radius: float, separation: float) -> Pose:
    """The step made when the wheels turn by these angles."""
    return arc(radius * (left + right) / 2, radius * (right - left) / separation)


@dataclass
class DifferentialDrive(Model):
    """The pose after an odometry step. The true turn is

        turn scale · turn + drift per metre · distance + drift per second · time in motion,

    and the step is scaled, and bent by half of what was added to the turn.

    States: x, y, yaw | wheel scale | turn scale, drift per metre, drift per second.
    """

    shift: Values
    """Complex: forward + i · left."""
    turn: Values
    seconds: Values

    angles = (2,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        distance = self.shift.real
        turn = x[..., 4] * self.turn + x[..., 5] * distance + x[..., 6] * self.seconds
        unscaled = np.exp(1j * (x[..., 2] + 0.5 * (turn - self.turn))) * self.shift
        move = unscaled * x[..., 3]
        value = x[..., :3].copy()
        value[..., 0] += move.real
        value[..., 1] += move.imag
        value[..., 2] += turn
        jacobian = np.zeros((*x.shape[:-1], 3, 7))
        jacobian[..., 0, 0] = jacobian[..., 1, 1] = jacobian[..., 2, 2] = 1.0
        jacobian[..., 0, 2], jacobian[..., 1, 2] = -move.imag, move.real
        jacobian[..., 0, 3], jacobian[..., 1, 3] = unscaled.real, unscaled.imag
        of_yaw = jacobian[..., 2:, 4:]
        of_yaw[..., 0, 0], of_yaw[..., 0, 1], of_yaw[..., 0, 2] = self.turn, distance, self.seconds
        jacobian[..., :2, 4:] = 0.5 * jacobian[..., :2, 2:3] * of_yaw
        return value, jacobian


def step_noise(heading: Array, rolled: Values, turned: Values, variances: Array) -> Array:
    """Q, in proportion to the motion: none while parked, and the same at any message rate.

    `variances` (..., 4): forward from distance, shift in any direction from distance, turn from
    turn, and turn from distance.
    """
    cos, sin = np.cos(heading), np.sin(heading)
    forward = variances[..., 0] * rolled
    shift = variances[..., 1] * (rolled + SCRUB_RADIUS * turned)
    noise = np.zeros((*heading.shape, 3, 3))
    noise[..., 0, 0] = shift + forward * cos * cos
    noise[..., 1, 1] = shift + forward * sin * sin
    noise[..., 0, 1] = noise[..., 1, 0] = forward * cos * sin
    noise[..., 2, 2] = variances[..., 2] * turned + variances[..., 3] * rolled
    return noise
