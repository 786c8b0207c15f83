"""Poses in the plane, and the mounts of sensors in space. Quaternions are x, y, z, w.

SciPy has these rotations too, but would add half to a node's memory.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .estimation.gaussian import Array, wrap

SAME_PLACE, SAME_HEADING = 0.3, 0.15
"""m and rad. A scan that is matched from either of two poses this close ends at the same one."""


class Pose(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def then(self, step: Pose) -> Pose:
        """Where `step`, given in this pose's frame, ends."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * step.x - sin * step.y,
            self.y + sin * step.x + cos * step.y,
            self.yaw + step.yaw,
        )

    def to(self, other: Pose) -> Pose:
        """The step from here to `other`. The turn is not wrapped."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        east, north = other.x - self.x, other.y - self.y
        return Pose(cos * east + sin * north, cos * north - sin * east, other.yaw - self.yaw)

    def inverse(self) -> Pose:
        return self.to(Pose())

    def wrapped(self) -> Pose:
        return Pose(self.x, self.y, wrap(self.yaw))

    def place(self, points: Array) -> Array:
        """Points (..., 2) of this pose's frame, in its parent's."""
        return points @ rotation(self.yaw).T + (self.x, self.y)


def rotation(angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def arc(distance: float, turn: float) -> Pose:
    """The step along a circular arc."""
    half = turn / 2
    chord = distance * (math.sin(half) / half if half else 1.0)
    return Pose(chord * math.cos(half), chord * math.sin(half), turn)


def yaw_of(x: float, y: float, z: float, w: float) -> float:
    """NaN for what is no rotation, such as the all-zero quaternion."""
    if not 0.25 < x * x + y * y + z * z + w * w < 4.0:
        return math.nan
    return math.atan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z)


def matrix_of(quaternion: Sequence[float] | Array) -> Array:
    x, y, z, w = np.divide(quaternion, math.hypot(*quaternion)).tolist()
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    return np.eye(3) + 2.0 * (w * cross + cross @ cross)


def quaternion_of(matrix: Array) -> list[float]:
    """From the row of 4 q qᵀ that is largest."""
    skew, trace = (matrix - matrix.T)[(2, 0, 1), (1, 2, 0)], np.trace(matrix)
    products = np.vstack([matrix + matrix.T + (1.0 - trace) * np.eye(3), skew])
    products = np.column_stack([products, [*skew, 1.0 + trace]])
    row = products[products.diagonal().argmax()]
    return (row / np.linalg.norm(row)).tolist()


def fit_rigid(source: Array, target: Array) -> Pose:
    """The pose that lays the points `source` best onto `target`."""
    source_centre, target_centre = source.mean(axis=0), target.mean(axis=0)
    moments = (source - source_centre).T @ (target - target_centre)
    yaw = math.atan2(moments[0, 1] - moments[1, 0], moments[0, 0] + moments[1, 1])
    x, y = target_centre - rotation(yaw) @ source_centre
    return Pose(float(x), float(y), yaw)


class Mount(NamedTuple):
    """A frame's place and attitude in its parent."""

    translation: Array
    rotation: Array

    @staticmethod
    def from_offset(offset: Sequence[float] = ()) -> Mount:
        """From x, y, z, roll, pitch, yaw; what is left out is zero."""
        values = np.pad(np.array(offset, dtype=float), (0, 6 - len(offset)))
        halves = values[3:, None] / 2
        roll, pitch, yaw = map(matrix_of, np.hstack([np.sin(halves) * np.eye(3), np.cos(halves)]))
        return Mount(values[:3], yaw @ pitch @ roll)

    def then(self, child: Mount) -> Mount:
        return Mount(self.place(child.translation), self.rotation @ child.rotation)

    def inverse(self) -> Mount:
        return Mount(-self.rotation.T @ self.translation, self.rotation.T)

    def place(self, points: Array) -> Array:
        return points @ self.rotation.T + self.translation

    def planar(self) -> Pose:
        yaw = math.atan2(self.rotation[1, 0], self.rotation[0, 0])
        return Pose(float(self.translation[0]), float(self.translation[1]), yaw)


def moved(poses: Array, step: Pose) -> Array:
    """Rows of x, y and yaw, each moved by a step in its own frame."""
    shift = np.exp(1j * poses[:, 2]) * complex(step.x, step.y)
    result = poses + np.array([0.0, 0.0, step.yaw])
    result[:, 0] += shift.real
    result[:, 1] += shift.imag
    return result


def is_near(poses: Array, others: Array) -> Array:
    apart = poses - others
    close = np.hypot(apart[..., 0], apart[..., 1]) < SAME_PLACE
    return close & (np.abs(wrap(apart[..., 2])) < SAME_HEADING)
