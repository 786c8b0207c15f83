"""The range and bearing of a marker, and the way that it faces."""

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Model
from .viewpoint import Values, Viewpoint


@dataclass
class MarkerSighting(Model):
    """Range d and bearing b, through a sensor whose errors vary smoothly across its view:

        range   = d (scale + r₁ sin b + r₂ (1 - cos b) + slow) + offset
        bearing = b - mounting angle + b₁ sin b + b₂ (1 - cos b) + slow

    States: x, y, yaw | time offset, scale, offset, r₁, r₂, mounting angle, b₁, b₂ |
    survey error x, y | slow errors of range and bearing.
    """

    viewpoint: Viewpoint
    marker: Values
    seen_bearing: Values
    """Where in the view the marker appeared, for the sine and cosine above."""

    angles = (1,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        camera = self.viewpoint.place(x)
        sight = self.marker + 1e-9 + x[..., 11] + 1j * x[..., 12] - camera.position
        distance = np.abs(sight)
        side, edge = np.sin(self.seen_bearing), 1.0 - np.cos(self.seen_bearing)
        scale = x[..., 4] + side * x[..., 6] + edge * x[..., 7] + x[..., 13]
        bend = side * x[..., 9] + edge * x[..., 10] + x[..., 14] - x[..., 8]
        value = np.empty((*x.shape[:-1], 2))
        value[..., 0] = scale * distance + x[..., 5]
        value[..., 1] = np.angle(sight) - camera.heading + bend

        # log(sight) is log d + i b, so one complex derivative gives both rows.
        by_state = np.empty((*x.shape[:-1], 4), dtype=complex)
        by_state[..., :2] = 1.0, 1j
        by_state[..., 2], by_state[..., 3] = camera.by_yaw, camera.by_time
        by_state /= -sight[..., None]
        jacobian = np.zeros((*x.shape[:-1], 2, 15))
        of_range, of_bearing = jacobian[..., 0, :], jacobian[..., 1, :]
        of_range[..., :4] = by_state.real * (scale * distance)[..., None]
        of_range[..., 4] = of_range[..., 13] = distance
        of_range[..., 5], of_range[..., 6], of_range[..., 7] = 1.0, side * distance, edge * distance
        of_bearing[..., :4] = by_state.imag
        of_bearing[..., 2] -= 1.0
        of_bearing[..., 3] -= self.viewpoint.yaw_rate
        of_bearing[..., 8], of_bearing[..., 14] = -1.0, 1.0
        of_bearing[..., 9], of_bearing[..., 10] = side, edge
        jacobian[..., 11:13] = -jacobian[..., :2]
        return value, jacobian


@dataclass
class MarkerFacing(Model):
    """The direction of a marker's printed side from the camera's axis. State: yaw."""

    facing: float
    camera_yaw: float

    angles = (0,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        return self.facing - self.camera_yaw - x, -np.ones((*x.shape, 1))
