"""The slant range from the robot's antenna to a beacon."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Model
from .viewpoint import Values, Viewpoint


@dataclass
class BeaconRange(Model):
    """r = scale · ‖antenna - beacon‖ + offset + the beacon's own offset + its slow error.

    States: x, y, yaw | time offset, scale, offset | own offset, survey error of x, y and rise² |
    slow error. The rise is squared because the range has no slope in it at the antenna's height.
    """

    viewpoint: Viewpoint
    beacon: Values
    rise: Values
    """The beacon's height above the antenna."""
    own_scale: Values = 0.0
    """How far this beacon's stored scale lies from the common one."""

    def linearize(self, x: Array) -> tuple[Array, Array]:
        antenna = self.viewpoint.place(x)
        away = antenna.position - (self.beacon + x[..., 7] + 1j * x[..., 8])
        slant = np.sqrt(np.maximum(np.abs(away) ** 2 + (self.rise**2 + x[..., 9]), 1e-6))
        scale = x[..., 4] + self.own_scale
        gain = scale / slant
        gradient = away.conj() * gain  # The range changes by Re(gradient · movement).
        jacobian = np.ones((*x.shape[:-1], 1, 11))
        row = jacobian[..., 0, :]
        row[..., 0], row[..., 1] = gradient.real, -gradient.imag
        row[..., 2] = (gradient * antenna.by_yaw).real
        row[..., 3] = (gradient * antenna.by_time).real
        row[..., 4] = slant
        row[..., 7:9] = -row[..., :2]
        row[..., 9] = 0.5 * gain
        return (scale * slant + x[..., 5] + x[..., 6] + x[..., 10])[..., None], jacobian
