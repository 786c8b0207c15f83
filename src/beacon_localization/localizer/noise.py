"""Noise, learned by climbing the innovation likelihood."""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ..estimation.gaussian import Array

MOTION_TERMS = ("forward_from_distance", "shift_from_distance", "turn_from_turn", "turn_from_distance")

DEFAULT_SIGMAS = {
    "forward_from_distance": 0.02,  # m / √m
    "shift_from_distance": 0.01,  # m / √m
    "turn_from_turn": 0.03,  # rad / √rad
    "turn_from_distance": 0.02,  # rad / √m
    "acceleration": 0.3,  # m/s / √s, without wheels
    "slow_range": 0.04,  # m
    "slow_marker_scale": 0.007,  # share of the distance
    "slow_marker_bearing": 0.005,  # rad
}
LOG_LIMITS = (math.log(1 / 20), math.log(30))
"""How far a term may go from its default."""


class ProcessNoise:
    """Recursive maximum likelihood for the terms that act through the state.

    For each term the bank holds a probe: a filter in which that term is a little larger. What its
    log-likelihood gains on the leader's is the score g, and θ ← θ + (Σ g gᵀ)⁻¹ g climbs it.
    """

    NUDGE = 0.1
    PRIOR_SIGMA = 0.8
    BATCH = 8

    def __init__(self, terms: Sequence[str], stored: Mapping[str, float]) -> None:
        self.terms = tuple(terms)
        self._defaults = np.log([DEFAULT_SIGMAS[term] for term in terms])
        self._logs = np.log([stored.get(term, DEFAULT_SIGMAS[term]) for term in terms])
        self._prior = np.eye(len(terms)) / self.PRIOR_SIGMA**2
        self._information = np.zeros_like(self._prior)
        self._batch: list[Array] = []
        self._count = 0

    def sigmas(self) -> dict[str, float]:
        return dict(zip(self.terms, np.exp(self._logs).tolist(), strict=True))

    def variances(self, members: int) -> Array:
        """(members, terms): the leader, a probe for each term, then copies of the leader."""
        return np.exp(2.0 * (self._logs + self.NUDGE * np.eye(members, len(self.terms), -1)))

    def learn(self, log_likelihoods: Array) -> bool:
        """Take one measurement's log-likelihood in each member. True where the terms moved."""
        self._batch.append(log_likelihoods[: len(self.terms) + 1])
        if len(self._batch) < self.BATCH:
            return False
        batch, self._batch = np.array(self._batch), []
        scores = np.clip((batch[:, 1:] - batch[:, :1]) / self.NUDGE, -4.0, 4.0)
        self._count += self.BATCH
        # Early scores belong to terms that were still wrong, so the memory starts short.
        memory = min(100 + self._count / 2, 10_000)
        self._information = (1 - self.BATCH / memory) * self._information + scores.T @ scores
        step = np.linalg.solve(self._information + self._prior, scores.sum(axis=0))
        moved = self._logs + np.clip(step, -0.3, 0.3)
        self._logs = self._defaults + np.clip(moved - self._defaults, *LOG_LIMITS)
        return True


class WhiteNoise:
    """The factor by which a sensor's nominal variance is wrong, learned for each octave of range.

    Each reading moves the log of the factor along its own likelihood gradient.
    """

    MEMORY = 300
    LIMITS = (math.log(1 / 400), math.log(400))

    def __init__(self) -> None:
        self._overall: dict[Hashable, list[float]] = {}
        self._octaves: dict[tuple[Hashable, int], list[float]] = {}

    def factor(self, channel: Hashable, distance: float) -> float:
        overall = self._overall.get(channel, (0.0,))[0]
        own = self._octaves.get((channel, _octave(distance)), (0.0,))[0]
        return math.exp(min(max(overall + own, self.LIMITS[0]), self.LIMITS[1]))

    def learn(self, channel: Hashable, distance: float, score: float, information: float) -> None:
        """One reading's ∂ℓ/∂log R, and its Fisher information."""
        for entry, head_start in (
            (self._overall.setdefault(channel, [0.0, 0.0]), 2.0),
            (self._octaves.setdefault((channel, _octave(distance)), [0.0, 0.0]), 15.0),
        ):
            # Slower than 1/n, so that a wrong start is forgotten.
            entry[1] = min(entry[1] + information / 3, self.MEMORY)
            moved = entry[0] + score / (entry[1] + head_start)
            entry[0] = min(max(moved, self.LIMITS[0]), self.LIMITS[1])


def _octave(distance: float) -> int:
    return math.frexp(max(distance, 0.5))[1]
