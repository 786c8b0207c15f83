"""The slant range from the robot's antenna to a beacon."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, entries, unpack
from .viewpoint import SensorModel, Values


@dataclass
class BeaconRange(SensorModel):
    """r = scale · ‖antenna - beacon‖ + offset + the beacon's own offset + its slow error.

    States: x, y, yaw | time offset, scale, offset | own offset, survey error of x, y and rise² |
    slow error. The rise is squared because the range has no slope in it at the antenna's height.
    """

    beacon: Values
    rise: Values
    """The beacon's height above the antenna."""
    own_scale: Values = 0.0
    """How far this beacon's stored scale lies from the common one."""

    def linearize(self, x: Array) -> tuple[Array, Array]:
        *pose, scale, offset, own_offset, east, north, rise_error, slow = unpack(x)
        antenna = self.viewpoint.place(*pose)
        away = antenna.position - (self.beacon + east + 1j * north)
        slant = (abs(abs(away) ** 2 + (self.rise**2 + rise_error)) + 1e-9) ** 0.5
        scale = scale + self.own_scale
        gain = scale / slant
        by_east, by_north = away.real * gain, away.imag * gain
        jacobian = np.empty(x.shape)
        by = entries(jacobian)
        by[0], by[1], by[7], by[8] = by_east, by_north, -by_east, -by_north
        by[2] = by_north * antenna.arm.real - by_east * antenna.arm.imag
        by[3] = by_east * antenna.by_time.real + by_north * antenna.by_time.imag
        by[4], by[9] = slant, 0.5 * gain
        by[5] = by[6] = by[10] = 1.0
        value = np.asarray(scale * slant + offset + own_offset + slow)
        return value[..., None], jacobian[..., None, :]
