"""Gaussian beliefs. Leading axes, where there are any, hold a bank of them."""

import math
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Angle = TypeVar("Angle", float, Array)


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array


def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def wrap_at(values: Array, angles: tuple[int, ...]) -> Array:
    """Wrap, in place, the entries of the last axis that are angles."""
    for index in angles:
        values[..., index] = wrap(values[..., index])
    return values


def transpose(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def apply(matrices: Array, vectors: Array) -> Array:
    """Each matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def merge(weights: Array, bank: Gaussian, angles: tuple[int, ...] = ()) -> Gaussian:
    """The mean and covariance of a mixture. Angles are averaged around its heaviest member."""
    anchor = bank.mean[weights.argmax()]
    offsets = wrap_at(bank.mean - anchor, angles)
    shift = weights @ offsets
    offsets -= shift
    within = (weights[:, None, None] * bank.covariance).sum(axis=0)
    return Gaussian(wrap_at(anchor + shift, angles), within + (offsets.T * weights) @ offsets)
