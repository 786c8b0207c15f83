"""How much an innovation says, under Gaussian or mixture noise."""

import math
from typing import NamedTuple

import numpy as np

from .gaussian import Array, apply, outer, unpack
from .model import Mixture

LOG_TAU = math.log(math.tau)
COFACTOR_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
MINORS = np.array([
    [[4, 8, 5, 5], [2, 5, 1, 8], [1, 5, 2, 4]],
    [[2, 5, 1, 8], [0, 8, 2, 2], [1, 2, 0, 5]],
    [[1, 5, 2, 4], [1, 2, 0, 5], [0, 4, 1, 1]],
])  # fmt: skip
"""Each cofactor of a symmetric 3 × 3 matrix is a b - c d, of these entries of its upper half."""


class Evidence(NamedTuple):
    """The log-likelihood ℓ of an innovation, with -ℓ′ (`pull`) and -ℓ″ (`information`).

    The posterior's exact moments are x + P Hᵀ pull and P - P Hᵀ information H P. For Gaussian
    noise these are the Kalman equations, with pull = S⁻¹ e and information = S⁻¹.
    """

    log_likelihood: Array
    pull: Array
    information: Array
    shares: Array | None = None
    """For mixture noise, the probability that each component made this reading."""


def weigh(innovation: Array, spread: Array, noise: Array | Mixture) -> Evidence:
    """`spread` is the prediction's own covariance, H P Hᵀ."""
    if not isinstance(noise, Mixture):
        return _weigh_gaussian(innovation, spread + noise)
    scores, pulls, informations, _ = _weigh_gaussian(
        innovation[..., None, :] - noise.means, spread[..., None, :, :] + noise.covariances
    )
    scores += np.log(noise.weights)
    total = np.logaddexp.reduce(scores, -1)
    shares = np.exp(scores - total[..., None])
    heeded = shares.copy()
    heeded[..., noise.informative or shares.shape[-1] :] = 0.0
    # The components' disagreement, Σ share pᵢ pᵢᵀ - p pᵀ, is taken from what they know.
    pull = np.add.reduce(heeded[..., None] * pulls, -2)
    information = np.add.reduce(heeded[..., None, None] * (informations - outer(pulls)), -3)
    return Evidence(total, pull, information + outer(pull), shares)


def _weigh_gaussian(innovation: Array, covariance: Array) -> Evidence:
    information, log_determinant = invert(covariance)
    pull = apply(information, innovation)
    cost = sum(unpack(pull * innovation), log_determinant + innovation.shape[-1] * LOG_TAU)
    return Evidence(-0.5 * cost, pull, information)


def invert(covariance: Array) -> tuple[Array, Array]:
    """The inverse and the log-determinant. At these sizes, LAPACK is nearly all overhead."""
    size = covariance.shape[-1]
    if size == 1:
        return 1.0 / covariance, np.log(covariance[..., 0, 0])
    if size == 2:
        adjugate = covariance[..., ::-1, ::-1] * COFACTOR_SIGNS
        # Or each update would feed the asymmetry that rounding leaves, until it took over.
        adjugate[..., 1, 0] = adjugate[..., 0, 1]
        determinant = covariance[..., 0, 0] * covariance[..., 1, 1] - covariance[..., 0, 1] ** 2
        return adjugate / determinant[..., None, None], np.log(determinant)
    if size == 3:
        flat = covariance.reshape(*covariance.shape[:-2], 9)
        first, second, third, fourth = unpack(flat.take(MINORS, -1))
        adjugate = first * second - third * fourth
        determinant = np.add.reduce(adjugate[..., 0, :] * flat[..., :3], -1)
        return adjugate / determinant[..., None, None], np.log(determinant)
    swept, log_determinant = covariance.copy(), np.zeros(covariance.shape[:-2])
    for index in range(size):  # Gauss-Jordan, which needs no pivoting on a covariance.
        pivot, row = swept[..., index, index, None].copy(), swept[..., index, :].copy()
        scaled = row / pivot
        swept -= scaled[..., :, None] * row[..., None, :]
        swept[..., index, :] = swept[..., :, index] = scaled
        swept[..., index, index] = -1.0 / pivot[..., 0]
        log_determinant += np.log(pivot[..., 0])
    return -swept, log_determinant
