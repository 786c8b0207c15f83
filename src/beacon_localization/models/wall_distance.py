"""How far the two ends of a scanned segment lie in front of a wall."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, entries
from ..estimation.model import Model
from .viewpoint import Values, Viewpoint, turned


@dataclass
class WallDistance(Model):
    """n · (end - wall) for both ends: zero on the wall, and blind to movement along it.

    States: x, y, yaw | time offset, mounting angle, range scale | the wall's survey error at each
    of its ends.
    """

    viewpoint: Viewpoint
    ends: Values
    """(..., 2), in the scanner's frame."""
    wall: Values
    """(..., 2): the wall's ends, in the order that puts the robot on its left."""

    def linearize(self, x: Array) -> tuple[Array, Array]:
        scanner = self.viewpoint.place(*entries(x)[:4])
        start, span = self.wall[..., :1], self.wall[..., 1:] - self.wall[..., :1]
        length = np.abs(span)
        to_wall = length / span  # Lays the wall along the real axis.
        rays = turned(scanner.heading + x[..., 4])[..., None] * self.ends * to_wall
        scaled = rays * x[..., 5:6]
        ends = (scanner.position[..., None] - start) * to_wall + scaled
        share = np.minimum(np.maximum(ends.real / length, 0.0), 1.0)
        jacobian = np.empty((*x.shape[:-1], 2, 8))
        jacobian[..., 0], jacobian[..., 1] = to_wall.imag, to_wall.real
        jacobian[..., 2] = (scanner.arm[..., None] * to_wall).real + scaled.real
        jacobian[..., 3] = (scanner.by_time[..., None] * to_wall).imag
        jacobian[..., 3] += np.asarray(self.viewpoint.yaw_rate)[..., None] * scaled.real
        jacobian[..., 4], jacobian[..., 5] = scaled.real, rays.imag
        # The survey errors are centimetres over metres, so `share` is taken as a constant.
        jacobian[..., 6], jacobian[..., 7] = share - 1.0, -share
        return ends.imag - (1.0 - share) * x[..., 6:7] - share * x[..., 7:8], jacobian
