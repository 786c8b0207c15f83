"""A wheeled robot's step, with the wheels' systematic and random errors."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, entries, unpack
from ..estimation.model import Model
from ..geometry import Pose, arc
from .viewpoint import Values, turned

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
        east, north, yaw, scale, *turning = unpack(x)
        unscaled, turn = self.bent(yaw, *turning)
        move = unscaled * scale
        value, jacobian = np.empty((*x.shape[:-1], 3)), np.zeros((*x.shape[:-1], 3, 7))
        pose = entries(value)
        pose[0], pose[1], pose[2] = east + move.real, north + move.imag, yaw + turn
        by = entries(entries(jacobian))
        by[0, 0] = by[1, 1] = by[2, 2] = 1.0
        by[0, 2], by[1, 2] = -move.imag, move.real
        by[0, 3], by[1, 3] = unscaled.real, unscaled.imag
        bend = 0.5j * move
        for state, slope in ((4, self.turn), (5, self.shift.real), (6, self.seconds)):
            bent = bend * slope
            by[0, state], by[1, state], by[2, state] = bent.real, bent.imag, slope
        return value, jacobian

    def bent(
        self, yaw: Values, turn_scale: Values, per_metre: Values, per_second: Values
    ) -> tuple[Values, Values]:
        """The shift from this heading, before it is scaled, and the true turn."""
        turn = turn_scale * self.turn + per_metre * self.shift.real + per_second * self.seconds
        return turned(yaw + 0.5 * (turn - self.turn)) * self.shift, turn


def step_noise(heading: Values, rolled: Values, swung: Values, variances: Array) -> Array:
    """Q, in proportion to the motion: none while parked, and the same at any message rate.

    `variances` (..., 4): forward from distance, shift in any direction from distance, turn from
    turn, and turn from distance.
    """
    cos, sin = np.cos(heading), np.sin(heading)
    forward, shift, turn = step_variances(rolled, swung, unpack(variances))
    noise = np.zeros((*cos.shape, 3, 3))
    noise[..., 0, 0] = shift + forward * cos * cos
    noise[..., 1, 1] = shift + forward * sin * sin
    noise[..., 0, 1] = noise[..., 1, 0] = forward * cos * sin
    noise[..., 2, 2] = turn
    return noise


def step_variances(rolled: Values, swung: Values, terms: Values) -> tuple[Values, Values, Values]:
    """Forward, in any direction, and of the turn."""
    along, anywhere, from_turn, from_distance = terms
    shift = anywhere * (rolled + SCRUB_RADIUS * swung)
    return along * rolled, shift, from_turn * swung + from_distance * rolled
