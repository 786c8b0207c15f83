"""The slant range from the robot's antenna to a beacon."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, entries, unpack
from .viewpoint import SensorModel, Values


@dataclass
class BeaconRange(SensorModel):
    """r = scale · ‖antenna - beacon‖ + offset + the beacon's own offset + its slow error.

    States: x, y, yaw | time offset, scale, offset | own offset, survey error of x, y and rise² |
    slow error | and optionally this antenna's offset, and the excess for each wall and each
    surface in the way. The rise is squared because the range has no slope in it at the antenna's
    height.
    """

    beacon: Values
    rise: Values
    """The beacon's height above the antenna."""
    own_scale: Values = 0.0
    """How far this beacon's stored scale lies from the common one."""
    walls: Values = 0.0
    surfaces: Values = 0.0
    calibrating: Values = True
    """False leaves the scale, offsets and survey errors out. `own_scale` is then all scale."""
    echoing: Values = True
    """False leaves the slow error out."""

    def linearize(self, x: Array) -> tuple[Array, Array]:
        free = None if self.calibrating is True is self.echoing else self._free(x)
        states = unpack(x if free is None else x * free)
        scale, offset, own_offset, east, north, rise_error, slow, *further = states[4:]
        antenna = self.viewpoint.place(*states[:4])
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
        if further:
            by[11], by[12], by[13] = 1.0, self.walls, self.surfaces
            value = np.asarray(
                value + further[0] + self.walls * further[1] + self.surfaces * further[2]
            )
        return value[..., None], (jacobian if free is None else jacobian * free)[..., None, :]

    def _free(self, x: Array) -> Array:
        free = np.ones((*np.shape(self.calibrating), x.shape[-1]))
        free[..., 4:10] = np.asarray(self.calibrating)[..., None]
        free[..., 10] = self.echoing
        return free
