"""What a filter is told: a model, the states that it reads, and its noise."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .gaussian import Array, apply


class Model(ABC):
    """A function y = f(x) of the last axis of x, for any leading axes."""

    angles: tuple[int, ...] = ()
    """The entries of y that are angles. The filters wrap them; a transition must not."""

    @abstractmethod
    def linearize(self, x: Array) -> tuple[Array, Array]:
        """f(x) and its Jacobian."""

    def evaluate(self, x: Array) -> Array:
        return self.linearize(x)[0]


@dataclass
class Linear(Model):
    """y = A x."""

    matrix: Array

    def linearize(self, x: Array) -> tuple[Array, Array]:
        shape = (*x.shape[:-1], *self.matrix.shape[-2:])
        return apply(self.matrix, x), np.broadcast_to(self.matrix, shape)


class Mixture(NamedTuple):
    """Heavy-tailed or one-sided noise, as C Gaussians over m dimensions."""

    weights: Array  # (C,)
    means: Array  # (C, m)
    covariances: Array  # (..., C, m, m)
    informative: int | None = None
    """Only the first so many components move the estimate. The rest are faults, which come in
    runs: what each seems to say would add up to a bias."""


class Transition(NamedTuple):
    """x[outputs] ← model(x[inputs]) + noise. All other states stay."""

    model: Model
    inputs: Array | slice
    outputs: slice
    noise: Array


class Measurement(NamedTuple):
    """value = model(x[inputs]) + noise."""

    model: Model
    inputs: Array | slice
    value: Array
    noise: Array | Mixture
