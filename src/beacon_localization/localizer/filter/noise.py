"""Noise, estimated online by maximum likelihood."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from ...estimation.gaussian import Array
from ...estimation.model import Mixture
from .reading import Reading

LEAST_SHARE, MOST_SHARE = 1 / 20, 30.0
"""How far a process noise may go from its default. Beyond that, it is no noise but a fault."""


class ProcessNoise:
    """Recursive maximum likelihood for the noise terms that act through the state.

    For each term the bank holds a probe: a filter in which that term is a little larger. What its
    log-likelihood gains on the leader's is the score g, and θ ← θ + (Σ g gᵀ)⁻¹ g, with θ the
    terms' log sigmas.
    """

    NUDGE = 0.1
    """How much larger a probe's log sigma is: small, and yet far above rounding."""
    PRIOR_SIGMA = 1.2
    """Of θ. Robots differ from the defaults by a factor of about three."""
    BATCH = 8
    """Readings for each step of θ, which spares most of the solves."""
    MAX_SCORE = 4.0
    """So that no single outlier moves θ far."""
    MEMORY = (100, 10_000)
    """Readings, at first and at most. Early scores belong to terms that were still wrong."""
    PER_METRE, MAX_STEP = 2.0, 0.3
    """The most that θ moves for each metre driven, and at once. One spot says little of others."""

    def __init__(self, defaults: Mapping[str, float], stored: Mapping[str, float]) -> None:
        self.terms = tuple(defaults)
        self._defaults = np.log([*defaults.values()])
        self._stored = np.log([stored.get(term, sigma) for term, sigma in defaults.items()])
        self._prior = np.eye(len(defaults)) / self.PRIOR_SIGMA**2
        self.forget()

    def forget(self) -> None:
        self._logs = self._stored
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
        scores = np.clip(
            (batch[:, 1:] - batch[:, :1]) / self.NUDGE, -self.MAX_SCORE, self.MAX_SCORE
        )
        self._count += self.BATCH
        memory = min(self.MEMORY[0] + self._count / 2, self.MEMORY[1])
        self._information = (1 - self.BATCH / memory) * self._information + scores.T @ scores
        step = np.linalg.solve(self._information + self._prior, scores.sum(axis=0))
        reach, self._travel = min(self.PER_METRE * (travel - self._travel), self.MAX_STEP), travel
        moved = self._logs + step.clip(-reach, reach)
        self._logs = self._defaults + np.clip(
            moved - self._defaults, *np.log([LEAST_SHARE, MOST_SHARE])
        )
        return True


class WhiteNoise:
    """The factor by which a sensor's nominal variance is wrong.

    Its logarithm is a sum of two parts, one for the way that the robot moves and one for the octave
    of the range. Each reading moves both along its own likelihood gradient.
    """

    MEMORY = 300
    """The most Fisher information that a part keeps: about 2,000 readings."""
    PRIOR_INFORMATION = (2.0, 15.0)
    """Of the two parts. The first, which all ranges share, is the one to move early on."""
    MOST = math.log(400)
    """Twenty times the nominal sigma is a fault, and no longer noise."""
    MAX_SURPRISE = 8.0
    """Of a squared error, in variances, so that no single outlier moves a part far."""
    TURNING, MOVING = 0.15, 0.03
    """rad/s, and m/s or rad/s. Blur and wrong stamps set in at about these rates."""

    def __init__(self) -> None:
        self._parts: dict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def __deepcopy__(self, _: object) -> "WhiteNoise":
        twin = WhiteNoise()
        twin._parts |= {key: part[:] for key, part in self._parts.items()}
        return twin

    def factor(self, channel: Hashable, reading: Reading) -> float:
        motion, octave = _keys(channel, reading)
        total = self._parts[motion][0] + self._parts[octave][0]
        return max(math.exp(min(total, self.MOST)), reading.sensor.least_noise)

    def covariance(self, reading: Reading) -> Array:
        """That of a clear reading."""
        roots = [self.factor(name, reading) ** 0.5 for name in reading.noise_channels()]
        return reading.nominal * [[row * column for column in roots] for row in roots]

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
        for axis, channel in enumerate(reading.noise_channels()):
            gradient = information = 0.0
            variances = first[axis][axis], second[axis][axis]
            for component, variance in enumerate(variances):
                total = spread.item(axis, axis) + variance
                own = clear.item(axis, axis) * variance / variances[0] / total
                error = innovation.item(axis) - leans[component]
                weight = shares[component] * own / 2
                gradient += weight * min(error * error / total - 1.0, self.MAX_SURPRISE)
                information += weight * own
            self._climb(channel, reading, gradient, information)

    def _climb(self, channel: Hashable, reading: Reading, score: float, information: float) -> None:
        """One reading's ∂ℓ/∂log R, and its Fisher information."""
        for key, head_start in zip(_keys(channel, reading), self.PRIOR_INFORMATION, strict=True):
            part = self._parts[key]
            # Slower than 1/n, so that a wrong start is forgotten.
            part[1] = min(part[1] + information / 3, self.MEMORY)
            moved = part[0] + score / (part[1] + head_start)
            part[0] = min(max(moved, math.log(reading.sensor.least_noise)), self.MOST)


def _keys(channel: Hashable, reading: Reading) -> tuple[Hashable, Hashable]:
    viewpoint = reading.model.viewpoint
    turning, speed = abs(viewpoint.yaw_rate), abs(viewpoint.lever_rate)
    moving = "driving" if speed + turning > WhiteNoise.MOVING else "parked"
    motion = "turning" if turning > WhiteNoise.TURNING else moving
    return (channel, motion), (channel, math.frexp(max(reading.distance, 0.5))[1])
