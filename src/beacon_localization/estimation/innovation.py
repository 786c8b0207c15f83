"""How much an innovation says, under Gaussian or mixture noise."""

import math
from typing import NamedTuple

import numpy as np

from .gaussian import Array, apply
from .model import Mixture

LOG_TAU = math.log(math.tau)
COFACTOR_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])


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
    parts = _weigh_gaussian(
        innovation[..., None, :] - noise.means, spread[..., None, :, :] + noise.covariances
    )
    scores = parts.log_likelihood + np.log(noise.weights)
    total = np.logaddexp.reduce(scores, axis=-1)
    shares = np.exp(scores - total[..., None])
    if noise.informative is not None:
        parts.pull[..., noise.informative :, :] = 0.0
        parts.information[..., noise.informative :, :, :] = 0.0
    pull = (shares[..., None] * parts.pull).sum(axis=-2)
    doubt = parts.pull - pull[..., None, :]
    curvature = parts.information - doubt[..., :, None] * doubt[..., None, :]
    return Evidence(total, pull, (shares[..., None, None] * curvature).sum(axis=-3), shares)


def _weigh_gaussian(innovation: Array, covariance: Array) -> Evidence:
    information, log_determinant = invert(covariance)
    pull = apply(information, innovation)
    cost = (pull * innovation).sum(axis=-1) + log_determinant
    return Evidence(-0.5 * (cost + innovation.shape[-1] * LOG_TAU), pull, information)


def invert(covariance: Array) -> tuple[Array, Array]:
    """The inverse and the log-determinant. At sizes 1 and 2, LAPACK is nearly all overhead."""
    if covariance.shape[-1] == 1:
        return 1.0 / covariance, np.log(covariance[..., 0, 0])
    if covariance.shape[-1] == 2:
        adjugate = covariance[..., ::-1, ::-1] * COFACTOR_SIGNS
        determinant = (covariance[..., 0, :] * adjugate[..., 0, :]).sum(axis=-1)
        return adjugate / determinant[..., None, None], np.log(determinant)
    return np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
