"""From a search's candidates to poses of the base, with their odds."""

import math
from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Array, Gaussian, apply, wrap
from ....geometry import Pose, moved
from .matching import NATS
from .search import LOOSE, Candidates, Region, distinct

ALIKE = 0.06
"""Of the misfit. Twin rooms are mapped with other noise, and differ by up to this in every scan. So
a smaller difference is no evidence, however long it lasts."""
REUSED = 0.25
"""The share of a scan's information that a new pose gets, since the next scans repeat its
errors."""
NEARBY, NEARBY_TURN, FARTHEST_NEARBY = 0.6, 0.5, 6.0
"""m, rad and m. What wheels can slip between two scans, and the most that is searched at once."""


class Places(NamedTuple):
    """The likeliest first."""

    poses: Array
    covariances: Array
    log_odds: Array
    missed: Array
    through: Array

    def where(self, kept: Array | slice) -> "Places":
        return Places(*(column[kept] for column in self))

    def gaussians(self) -> list[Gaussian]:
        return list(map(Gaussian, self.poses, self.covariances))

    def moved(self, step: Pose) -> "Places":
        """Each by a step in its own frame."""
        poses = moved(self.poses, step)
        return self._replace(
            poses=poses, covariances=_carried(self.covariances, poses - self.poses)
        )


def _carried(covariances: Array, shifts: Array) -> Array:
    slopes = np.tile(np.eye(3), (len(shifts), 1, 1))
    slopes[:, 0, 2], slopes[:, 1, 2] = -shifts[:, 1], shifts[:, 0]
    return slopes @ covariances @ slopes.swapaxes(1, 2)


def fit_odds(misfit: Array, other: float) -> Array:
    """The log odds that one view gives to each misfit, against the other."""
    better = other - misfit
    return NATS * np.copysign(np.maximum(np.abs(better) - ALIKE, 0.0), better)


def anywhere(found: Candidates) -> Places:
    """With the log odds against the best."""
    covariances = np.linalg.inv(REUSED * found.information + np.linalg.inv(LOOSE))
    odds = fit_odds(found.misfit, found.misfit.min(initial=math.inf))
    return Places(found.poses, covariances, odds, found.missed, found.through)


def region_round(belief: Gaussian) -> Region:
    spread = np.linalg.eigvalsh(belief.covariance[:2, :2])[1], belief.covariance[2, 2]
    radius, turn = (3.0 * math.sqrt(variance) for variance in spread)
    x, y, yaw = belief.mean.tolist()
    return Region(x, y, yaw, min(max(radius, NEARBY), FARTHEST_NEARBY), max(turn, NEARBY_TURN))


def given(found: Candidates, priors: Gaussian, log_odds: Array) -> Places:
    """Each candidate joined to the prior that suits it best. The log odds are those of its fit
    against the best fit, and of its distance from that prior.

    Candidates that differ only where the scan says nothing, as along a corridor, become one.
    """
    values, vectors = np.linalg.eigh(found.information)
    firm = np.maximum(values - 0.02 * values[:, 1:2], 1e-3)
    noise = (vectors / firm[:, None]) @ vectors.swapaxes(1, 2)
    apart = found.poses[:, None] - priors.mean
    apart[..., 2] = wrap(apart[..., 2])
    pulls = np.linalg.solve(priors.covariance + noise[:, None], apart[..., None])[..., 0]
    scores = log_odds - (apart * pulls).sum(axis=2) / 2
    own, best = np.arange(len(apart)), scores.argmax(axis=1)
    covariances = priors.covariance[best]
    poses = priors.mean[best] + apply(covariances, pulls[own, best])
    covariances = np.linalg.inv(np.linalg.inv(covariances) + REUSED * np.linalg.inv(noise))
    odds = scores[own, best] + fit_odds(found.misfit, found.misfit.min(initial=math.inf))
    places = Places(poses, covariances, odds, found.missed, found.through)
    return places.where(distinct(poses, found.misfit * 1e-3 - odds))
