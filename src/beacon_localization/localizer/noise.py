"""Noise, learned by climbing the innovation likelihood."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Mixture
from .readings import Reading

MOTION_TERMS = (
    "forward_from_distance",
    "shift_from_distance",
    "turn_from_turn",
    "turn_from_distance",
)

DEFAULT_SIGMAS = {
    "forward_from_distance": 0.02,  # m / √m
    "shift_from_distance": 0.02,  # m / √m
    "turn_from_turn": 0.02,  # rad / √rad
    "turn_from_distance": 0.01,  # rad / √m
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
    PRIOR_SIGMA = 1.2
    BATCH = 8
    PER_METRE = 2.0

    def __init__(self, terms: Sequence[str], stored: Mapping[str, float]) -> None:
        self.terms = tuple(terms)
        self._defaults = np.log([DEFAULT_SIGMAS[term] for term in terms])
        self._logs = np.log([stored.get(term, DEFAULT_SIGMAS[term]) for term in terms])
        self._prior = np.eye(len(terms)) / self.PRIOR_SIGMA**2
        self._information = np.zeros_like(self._prior)
        self._batch: list[Array] = []
        self._count, self._travel = 0, 0.0

    def sigmas(self) -> dict[str, float]:
        return dict(zip(self.terms, np.exp(self._logs).tolist(), strict=True))

    def variances(self, members: int) -> Array:
        """(members, terms): the leader, a probe for each term, then copies of the leader."""
        return np.exp(2.0 * (self._logs + self.NUDGE * np.eye(members, len(self.terms), -1)))

    def learn(self, log_likelihoods: Array, travel: float) -> bool:
        """Take one measurement's log-likelihood in each member. True where the terms moved."""
        if travel == self._travel:
            return False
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
        # One spot says nothing of the next, so the terms move only as the robot does.
        reach, self._travel = min(self.PER_METRE * (travel - self._travel), 0.3), travel
        moved = self._logs + step.clip(-reach, reach)
        self._logs = self._defaults + np.clip(moved - self._defaults, *LOG_LIMITS)
        return True


class WhiteNoise:
    """The factor by which a sensor's nominal variance is wrong.

    Its logarithm is a sum of two parts, one for the way that the robot moves and one for the octave
    of the range. Each reading moves both along its own likelihood gradient.
    """

    MEMORY = 300
    MOST = math.log(400)

    def __init__(self) -> None:
        self._parts: dict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def factor(self, channel: Hashable, reading: Reading) -> float:
        motion, octave = _keys(channel, reading)
        total = self._parts[motion][0] + self._parts[octave][0]
        return max(math.exp(min(total, self.MOST)), reading.sensor.least_noise)

    def learn(
        self,
        reading: Reading,
        clear: Array,
        innovation: Array,
        spread: Array,
        noise: Mixture,
        shares: list[float],
    ) -> None:
        """From the leader's view of a reading, by the two sound components of its noise."""
        covariances = noise.covariances[0] if noise.covariances.ndim == 4 else noise.covariances
        (first, second, *_), leans = covariances.tolist(), noise.means[:, 0].tolist()
        for axis, channel in enumerate(reading.channels):
            gradient = information = 0.0
            variances = first[axis][axis], second[axis][axis]
            for component, variance in enumerate(variances):
                total = spread.item(axis, axis) + variance
                own = clear.item(axis, axis) * variance / variances[0] / total
                error = innovation.item(axis) - leans[component]
                weight = shares[component] * own / 2
                gradient += weight * min(error * error / total - 1.0, 8.0)
                information += weight * own
            self._climb(channel, reading, gradient, information)

    def _climb(self, channel: Hashable, reading: Reading, score: float, information: float) -> None:
        """One reading's ∂ℓ/∂log R, and its Fisher information."""
        for key, head_start in zip(_keys(channel, reading), (2.0, 15.0), strict=True):
            part = self._parts[key]
            # Slower than 1/n, so that a wrong start is forgotten.
            part[1] = min(part[1] + information / 3, self.MEMORY)
            moved = part[0] + score / (part[1] + head_start)
            part[0] = min(max(moved, math.log(reading.sensor.least_noise)), self.MOST)


def _keys(channel: Hashable, reading: Reading) -> tuple[Hashable, Hashable]:
    viewpoint = reading.model.viewpoint
    turning, speed = abs(viewpoint.yaw_rate), abs(viewpoint.lever_rate)
    motion = "turning" if turning > 0.15 else "driving" if speed + turning > 0.03 else "parked"
    return (channel, motion), (channel, math.frexp(max(reading.distance, 0.5))[1])
