"""What a matched scan says of the scanner's pose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..estimation.gaussian import Array, apply, entries, wrap
from .viewpoint import SensorModel, turned

IDENTITY = np.eye(3)


@dataclass
class ScannerPose(SensorModel):
    """root · (scanner - pose) + bias + slow error, which is zero but for unit noise.

    That is the scan's cost to second order about `pose`, where rootᵀ root is its information. So a
    scan says nothing along a direction that it leaves free, such as a corridor.

    States: x, y, yaw | time offset | this lidar's own time offset, and its mounting errors: angle,
    forward and left | three slow errors.
    """

    pose: Array
    root: Array
    bias: Array
    base_yaw: float = 0.0
    """Of the base in the scanner's frame, since forward and left are the robot's."""

    def of_leader(self) -> ScannerPose:
        pose, root, bias = self.pose[0], self.root[0], self.bias[0]
        return ScannerPose(pose, root, bias, self.base_yaw, viewpoint=self.viewpoint)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        east, north, yaw, delay, own_delay, angle, forward, left = entries(x)[:8]
        scanner = self.viewpoint.place(east, north, yaw, delay + own_delay)
        turn = turned(scanner.heading + self.base_yaw)
        misplaced = turn * (forward + 1j * left)
        moves = np.zeros((*x.shape[:-1], 8), dtype=complex)
        by = entries(moves)
        by[0], by[1], by[2], by[6], by[7] = 1.0, 1j, 1j * (scanner.arm + misplaced), turn, 1j * turn
        by[3] = by[4] = scanner.by_time + 1j * self.viewpoint.yaw_rate * misplaced
        slopes = np.zeros((*x.shape[:-1], 3, 8))
        slopes[..., 0, :], slopes[..., 1, :] = moves.real, moves.imag
        slopes[..., 2, 2] = slopes[..., 2, 5] = 1.0
        slopes[..., 2, 3] = slopes[..., 2, 4] = self.viewpoint.yaw_rate
        apart, position = np.empty((*x.shape[:-1], 3)), scanner.position + misplaced
        apart[..., 0], apart[..., 1] = position.real, position.imag
        apart[..., 2] = scanner.heading + angle
        apart -= self.pose
        apart[..., 2] = wrap(apart[..., 2])
        jacobian = np.empty((*x.shape[:-1], 3, 11))
        jacobian[..., :8], jacobian[..., 8:] = self.root @ slopes, IDENTITY
        return apply(self.root, apart) + self.bias + x[..., 8:], jacobian
