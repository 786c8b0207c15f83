"""Gaussian beliefs. Leading axes, where there are any, hold a bank of them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Angle = TypeVar("Angle", float, Array)
UNKNOWN_HEADING = math.pi**2 / 3
"""The variance of an angle that is uniform round the circle."""


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array


def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def wrap_at(values: Array, angles: tuple[int, ...]) -> Array:
    """Wrap, in place, the entries of the last axis that are angles."""
    for index in angles:
        values.T[index] = wrap(values.T[index])
    return values


def median(values: Iterable[float]) -> float:
    """NumPy's and the standard library's each cost a node a megabyte of imports."""
    ordered = sorted(values) or [math.nan]
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def entries(vectors: Array) -> Array:
    """A view with the last axis first."""
    return vectors.T if vectors.ndim <= 2 else vectors.transpose(-1, *range(vectors.ndim - 1))


def unpack(vectors: Array) -> Any:
    """Each entry of the last axis. One vector gives plain numbers, which are quicker."""
    return vectors.tolist() if vectors.ndim == 1 else entries(vectors)


def pick(array: Array, indices: Array | slice, axis: int = -1) -> Array:
    """Index the last axis or the one before. `take` costs a third of a subscript."""
    if isinstance(indices, slice):
        return array[..., indices] if axis == -1 else array[..., indices, :]
    return array.take(indices, axis)


def transpose(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def symmetric(covariances: Array) -> Array:
    """Rounding leaves an asymmetry that no update shrinks, and that steady widening would grow."""
    return (covariances + transpose(covariances)) / 2.0


def product(left: Array, right: Array) -> Array:
    """left @ right. Over an inner size of one, matmul is several times slower than this."""
    return left * right if left.shape[-1] == 1 else left @ right


def outer(vectors: Array) -> Array:
    """v vᵀ for each vector."""
    return vectors[..., :, None] * vectors[..., None, :]


def apply(matrices: Array, vectors: Array) -> Array:
    """Each matrix times its vector."""
    if vectors.shape[-1] == 1:
        return matrices[..., 0] * vectors
    return (matrices @ vectors[..., None])[..., 0]


def merge(weights: Array, bank: Gaussian, angles: tuple[int, ...] = ()) -> Gaussian:
    """The mean and covariance of a mixture. Angles are averaged around its heaviest member."""
    anchor = bank.mean[weights.argmax()]
    offsets = wrap_at(bank.mean - anchor, angles)
    shift = weights.dot(offsets)
    offsets -= shift
    between = (offsets.T * weights).dot(offsets)
    within = weights.dot(bank.covariance.reshape(len(weights), -1)).reshape(between.shape)
    return Gaussian(wrap_at(anchor + shift, angles), within + between)


def separation(first: Gaussian, second: Gaussian) -> float:
    """The squared Mahalanobis distance between two poses, by both their covariances."""
    apart = wrap_at(first.mean - second.mean, (2,))
    return float(apart @ np.linalg.solve(first.covariance + second.covariance, apart))
