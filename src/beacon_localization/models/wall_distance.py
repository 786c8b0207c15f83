"""How far the two ends of a scanned segment lie in front of a wall."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, entries
from .viewpoint import SensorModel, Values, turned


@dataclass
class WallDistance(SensorModel):
    """n · (end - wall) for both ends: zero on the wall, and blind to movement along it.

    It is in the lidar's own metres. In the map's, a smaller range scale would shrink the noise too,
    and so look likelier.

    States: x, y, yaw | time offset, mounting angle, range scale | the wall's survey error at each
    of its ends.
    """

    ends: Values
    """(..., 2), in the scanner's frame."""
    wall: Values
    """(..., 2): the wall's ends, in the order that puts the robot on its left."""

    def linearize(self, x: Array) -> tuple[Array, Array]:
        scanner, scale = self.viewpoint.place(*entries(x)[:4]), x[..., 5:6]
        start, span = self.wall[..., :1], self.wall[..., 1:] - self.wall[..., :1]
        length = np.abs(span)
        to_wall = length / span  # Lays the wall along the real axis.
        rays = turned(scanner.heading + x[..., 4])[..., None] * self.ends * to_wall
        origin = (scanner.position[..., None] - start) * to_wall
        # The survey errors are centimetres over metres, so `share` is taken as a constant.
        share = np.minimum(np.maximum((origin.real + rays.real * scale) / length, 0.0), 1.0)
        to_lidar = to_wall / scale
        jacobian = np.empty((*x.shape[:-1], 2, 8))
        jacobian[..., 6], jacobian[..., 7] = (share - 1.0) / scale, -share / scale
        gap = origin.imag / scale + jacobian[..., 6] * x[..., 6:7] + jacobian[..., 7] * x[..., 7:8]
        jacobian[..., 0], jacobian[..., 1] = to_lidar.imag, to_lidar.real
        jacobian[..., 2] = (scanner.arm[..., None] * to_lidar).real + rays.real
        jacobian[..., 3] = (scanner.by_time[..., None] * to_lidar).imag
        jacobian[..., 3] += np.asarray(self.viewpoint.yaw_rate)[..., None] * rays.real
        jacobian[..., 4], jacobian[..., 5] = rays.real, -gap / scale
        return gap + rays.imag, jacobian
