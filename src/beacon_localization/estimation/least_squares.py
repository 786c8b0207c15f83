"""Ordinary, weighted, robust and nonlinear least squares, each with its covariance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .gaussian import Array, median

MAX_CONDITION = 1e8
"""Beyond this, half of a double's digits are lost."""
MAD_TO_SIGMA = 1.4826
"""For a Gaussian."""

Loss = Callable[[Array], Array]
"""From residuals in standard deviations to the weights of iteratively reweighted least squares."""


class IllConditionedError(ValueError):
    """The data do not determine every unknown."""


class Fit(NamedTuple):
    solution: Array
    covariance: Array
    residuals: Array
    condition: float


def huber(residuals: Array) -> Array:
    return 1.0 / np.maximum(np.abs(residuals) / 1.345, 1.0)


def cauchy(residuals: Array) -> Array:
    return 1.0 / (1.0 + (residuals / 2.385) ** 2)


def robust_sigma(residuals: Array) -> float:
    return MAD_TO_SIGMA * median(np.abs(residuals).tolist())


def weighted(design: Array, observed: Array, weights: Array) -> Fit:
    """x = (Aᵀ W A)⁻¹ Aᵀ W b, where the weights are inverse variances."""
    root = np.sqrt(weights)
    scaled = design * root[:, None]
    # Columns of equal length, so that the check does not depend on the unknowns' units.
    lengths = np.maximum(np.linalg.norm(scaled, axis=0), np.finfo(float).tiny)
    left, values, right = np.linalg.svd(scaled / lengths, full_matrices=False)
    if len(values) < design.shape[1] or not values[-1] * MAX_CONDITION > values[0]:
        raise IllConditionedError("the data do not determine every unknown")
    factor = right.T / values / lengths[:, None]
    solution = factor @ (left.T @ (observed * root))
    return Fit(solution, factor @ factor.T, observed - design @ solution, values[0] / values[-1])


def ordinary(design: Array, observed: Array) -> Fit:
    """Equal weights; the covariance takes its scale from the residuals."""
    fit = weighted(design, observed, np.ones(len(observed)))
    freedom = max(len(observed) - design.shape[1], 1)
    return fit._replace(covariance=fit.covariance * (fit.residuals @ fit.residuals) / freedom)


def robust(design: Array, observed: Array, weights: Array | None = None, loss: Loss = huber) -> Fit:
    """Reweighted least squares. `weights` are relative: the residuals give the scale."""
    weights = np.ones(len(observed)) if weights is None else weights
    fit = weighted(design, observed, weights)
    for _ in range(50):
        standard = fit.residuals * np.sqrt(weights)
        sigma = max(robust_sigma(standard), 1e-9)
        previous, fit = fit, weighted(design, observed, weights * loss(standard / sigma) / sigma**2)
        if np.allclose(fit.solution, previous.solution, rtol=0, atol=1e-9):
            break
    return fit


def nonlinear(
    linearize: Callable[[Array], tuple[Array, Array]],
    start: Array,
    observed: Array,
    weights: Array,
    loss: Loss | None = None,
) -> Fit:
    """Gauss-Newton on observed ≈ f(x). `linearize` gives f(x) and its Jacobian."""
    solution, root, reach = start, np.sqrt(weights), np.inf
    for _ in range(30):
        predicted, jacobian = linearize(solution)
        errors = observed - predicted
        step = weighted(jacobian, errors, weights * loss(errors * root) if loss else weights)
        # Steps may only shrink, which ends the see-saw of a nearly singular problem.
        length = float(np.linalg.norm(step.solution))
        reach = min(length, 0.8 * reach)
        if reach < 1e-6:
            break
        solution = solution + step.solution * (reach / length)
    return Fit(solution, step.covariance, errors, step.condition)
