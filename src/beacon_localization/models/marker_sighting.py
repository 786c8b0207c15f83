"""The range and bearing of a marker, and the way that it faces."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, apply, entries
from ..estimation.model import Model
from .viewpoint import SensorModel, Values, turned

MAX_BEND_DISTANCE = 10.0
"""m. The scale's change with distance is learned nearby, and not extrapolated past this."""


@dataclass
class MarkerSighting(SensorModel):
    """Range d and bearing b, through a sensor whose errors vary smoothly across its view:

        log range = log(d scale + offset) + r₁ sin b + r₂ (1 - cos b) + r₃ d + its own scale + slow
        bearing   = b - mounting angle + b₁ sin b + b₂ (1 - cos b) + slow

    In the logarithm, errors that grow with distance are plain sums. As products they would make a
    longer distance look likelier, and the estimate would drift away from the markers. r₃ multiplies
    the predicted d: the measured one carries its own noise, which r₃ would then learn to explain.

    States: x, y, yaw | time offset, scale, offset, r₁, r₂, r₃, mounting angle, b₁, b₂, mounting
    error forward and left | survey error x, y, the marker's own scale | slow errors of range and
    bearing.
    """

    marker: Values
    view: Array
    """From `view_terms`."""

    angles = (1,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        camera = self.viewpoint.place(*entries(x)[:4])
        turn = turned(camera.heading)
        misplaced = turn * (x[..., 12] + 1j * x[..., 13])
        sight = self.marker + 1e-9 + x[..., 14] + 1j * x[..., 15] - camera.position - misplaced
        distance = np.abs(sight)
        value = apply(self.view, x)
        stretched = x[..., 4] * distance
        reading = np.maximum(stretched + x[..., 5], 0.01)
        bent = np.minimum(distance, MAX_BEND_DISTANCE)

        # log(sight) is log d + i b, so one complex derivative gives both rows.
        moves = np.zeros(x.shape, dtype=complex)
        moves[..., [0, 1, 14, 15]] = 1.0, 1j, -1.0, -1j
        moves[..., 2] = 1j * (camera.arm + misplaced)
        moves[..., 3] = camera.by_time + 1j * self.viewpoint.yaw_rate * misplaced
        moves[..., 12], moves[..., 13] = turn, 1j * turn
        moves /= -sight[..., None]
        jacobian = np.empty((*x.shape[:-1], 2, x.shape[-1]))
        growth = stretched / reading + x[..., 8] * distance * (distance == bent)
        jacobian[..., 0, :] = moves.real * growth[..., None] + self.view[..., 0, :]
        jacobian[..., 1, :] = moves.imag + self.view[..., 1, :]
        jacobian[..., 0, 4], jacobian[..., 0, 5] = distance / reading, 1.0 / reading
        jacobian[..., 0, 8] = bent
        jacobian[..., 1, 2] -= 1.0
        jacobian[..., 1, 3] -= self.viewpoint.yaw_rate
        value[..., 0] += np.log(reading) + x[..., 8] * bent
        value[..., 1] += np.angle(sight) - camera.heading
        return value, jacobian


def view_terms(bearing: float) -> Array:
    """How the states add to the log range and to the bearing, where the marker appeared."""
    side, edge, terms = math.sin(bearing), 1.0 - math.cos(bearing), np.zeros((2, 19))
    terms[0, [6, 7, 16, 17]] = side, edge, 1.0, 1.0
    terms[1, [9, 10, 11, 18]] = -1.0, side, edge, 1.0
    return terms


def undistort(distance: float, bearing: float, camera: Sequence[float]) -> complex:
    """The inverse of MarkerSighting: where a marker is from the camera's stated mount.

    `camera` holds the eleven states from the time offset on.
    """
    _, scale, offset, _, _, bend, *_, forward, left = camera
    log_range, turn = view_terms(bearing)[:, 3:14] @ camera
    true = distance
    for _ in range(3):  # The bend is slight, so each round gains two digits.
        bent = bend * min(true, MAX_BEND_DISTANCE)
        true = (distance * math.exp(-log_range - bent) - offset) / scale
    return complex(forward, left) + cmath.rect(true, bearing - turn)


@dataclass
class MarkerFacing(Model):
    """The direction of a marker's printed side from the camera's axis. State: yaw."""

    facing: float
    camera_yaw: float

    angles = (0,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        return self.facing - self.camera_yaw - x, -np.ones((*x.shape, 1))
