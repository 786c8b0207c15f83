"""Sparse robust least squares over the same models and noise mixtures that the filters use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrow import ArrowMatrix
from .gaussian import Array, apply, product, wrap_at
from .innovation import invert, weigh
from .model import Mixture, Model

ANNEALING = (30.0, 8.0, 2.0)
"""The first iterations judge outliers as if variances were this much larger."""


class Factors(NamedTuple):
    """Many of value = model(x[columns]) + noise, a row each."""

    model: Model
    columns: Array
    value: Array
    noise: Array | Mixture


@dataclass
class Difference(Model):
    """model(inputs) - outputs, where x holds the inputs and then the outputs: a transition."""

    model: Model
    outputs: int

    def __post_init__(self) -> None:
        self.angles = self.model.angles

    def linearize(self, x: Array) -> tuple[Array, Array]:
        value, jacobian = self.model.linearize(x[..., : -self.outputs])
        minus = np.broadcast_to(-np.eye(self.outputs), (*value.shape, self.outputs))
        return value - x[..., -self.outputs :], np.concatenate([jacobian, minus], axis=-1)


def residuals(factors: Factors, x: Array) -> Array:
    return wrap_at(factors.value - factors.model.evaluate(x[factors.columns]), factors.model.angles)


def solve(
    groups: Sequence[Factors], start: Array, border: int, iterations: int = 8
) -> tuple[Array, ArrowMatrix]:
    """Gauss-Newton, with mixtures reweighted by expectation-maximization at each step.

    Columns are in time order, but for the last `border`. Also returns the information matrix.
    """
    x = start.copy()
    for iteration in range(iterations):
        slack = ANNEALING[iteration] if iteration < len(ANNEALING) else 1.0
        jacobians, weighted, errors = zip(
            *(_linearized(group, x, slack) for group in groups if len(group.value)), strict=True
        )
        jacobian, pulls = sparse.vstack(jacobians, "csr"), sparse.vstack(weighted, "csr").T
        information = ArrowMatrix((pulls @ jacobian).tocsr(), border)
        gradient = pulls @ np.concatenate(errors)
        step = information.solve(gradient)
        x += step
        if slack == 1.0 and step @ gradient < 1e-3 * jacobian.shape[0]:
            break
    return x, information


def _linearized(
    factors: Factors, x: Array, slack: float
) -> tuple[sparse.csr_matrix, sparse.csr_matrix, Array]:
    """J, W J and the errors, where W is their information."""
    model, columns, value, noise = factors
    predicted, jacobian = model.linearize(x[columns])
    error = wrap_at(value - predicted, model.angles)
    if isinstance(noise, Mixture):
        shares = weigh(error, (slack - 1.0) * noise.covariances[..., 0, :, :], noise).shares
        assert shares is not None
        shares[..., noise.informative or shares.shape[-1] :] = 0.0
        parts = (shares[..., None, None] + 1e-12) * invert(noise.covariances)[0]
        information = parts.sum(axis=-3)
        error = error - apply(invert(information)[0], apply(parts, noise.means).sum(axis=-2))
    else:
        information = invert(noise)[0]
    indices = np.broadcast_to(columns[:, None, :], jacobian.shape).ravel()
    pointers = np.arange(0, jacobian.size + 1, columns.shape[1])
    plain, weighted = (
        sparse.csr_matrix((values.ravel(), indices, pointers), shape=(error.size, len(x)))
        for values in (jacobian, product(information, jacobian))
    )
    return plain, weighted, error.ravel()
