"""RANSAC, with hypotheses drawn and scored a batch at a time."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from .gaussian import Array


class Problem(Protocol):
    size: int
    sample_size: int

    def fit_samples(self, samples: Array) -> Array:
        """One model for each row of point indices."""

    def inliers(self, models: Array) -> Array:
        """For each model, which points agree with it."""

    def refit(self, inliers: Array) -> Array:
        """The best model for these points."""


class Consensus(NamedTuple):
    model: Array
    inliers: Array
    trials: int


def required_trials(confidence: float, inlier_share: float, sample_size: int) -> float:
    """N = log(1 - p) / log(1 - uᵐ): draws until one, with probability p, holds only inliers."""
    clean = inlier_share**sample_size
    if clean <= 0.0:
        return math.inf
    return 1.0 if clean >= 1.0 else math.ceil(math.log1p(-confidence) / math.log1p(-clean))


def ransac(
    problem: Problem,
    seed: int = 0,
    confidence: float = 0.99,
    max_trials: int = 2000,
    enough: float = 1.0,
    batch: int = 16,
) -> Consensus | None:
    """The model with the most inliers, refitted on them. Stops early at the share `enough`."""
    if problem.size < problem.sample_size:
        return None
    rng = np.random.default_rng(seed)
    best, trials, needed = np.zeros(problem.size, dtype=bool), 0, float(max_trials)
    while trials < needed and best.mean() < enough:
        count = int(min(batch, needed - trials))
        order = rng.random((count, problem.size)).argpartition(problem.sample_size - 1, axis=1)
        agreed = problem.inliers(problem.fit_samples(order[:, : problem.sample_size]))
        trials += count
        winner = agreed[agreed.sum(axis=1).argmax()]
        if winner.sum() > best.sum():
            best = winner
            needed = min(needed, required_trials(confidence, best.mean(), problem.sample_size))
    if best.sum() < problem.sample_size:
        return None
    model = problem.refit(best)
    return Consensus(model, problem.inliers(model[None])[0], trials)
