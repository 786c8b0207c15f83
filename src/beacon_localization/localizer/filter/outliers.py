"""Noise as a Gaussian mixture whose further components are faults, and how common each is."""

from typing import NamedTuple

import numpy as np

from ...estimation.gaussian import Array
from ...estimation.model import Mixture
from ...shared import Shared

SOUND = 2
"""The first two components are sound readings, clear and noisy. The rest are faults."""
FAULT_BEGINS, FAULT_ENDS = 0.003, 0.006
"""Chances from one reading to the next: at 10 Hz, a path stays clear or blocked for 15 to 30 s."""
LEAST_WEIGHT = 0.1
"""Share of its default weight that a component always keeps, however long it has been absent."""
MEMORY = 1000
"""Readings. The weights describe the site, so they change slowly."""
WILD_RUN = 3.0
"""Added weight of a wild reading on a link whose last ones all were: they come in runs."""


class Component(NamedTuple):
    name: str
    weight: float
    inflation: float
    """Its variance, over that of a clear reading."""
    lean: float = 0.0
    """Its mean, in clear standard deviations; `excess` adds to it in the reading's units."""
    excess: float = 0.0
    floor: float | Array = 0.0
    """A covariance that is added."""
    lasting: bool = False
    """Such a fault follows a Markov chain, so a run of slightly wrong readings can show it."""


class OutlierModel(Shared):
    """For readings of `size` entries: two sound components, then the faults, the wildest last."""

    def __init__(self, size: int, *components: Component) -> None:
        self.names = [component.name for component in components]
        self.weights = np.array([component.weight for component in components])
        self.lasting = np.array([component.lasting for component in components], dtype=float)
        self._inflation = np.array([c.inflation for c in components])[:, None, None]
        self._lean = np.array([c.lean for c in components])[:, None]
        self._excess = np.array([[c.excess] * size for c in components])
        self._floor = np.array([np.broadcast_to(c.floor, (size, size)) for c in components])

    @staticmethod
    def symmetric(size: int, wild_sigma: float) -> "OutlierModel":
        """A tenth of the readings are noisy, and one in fifty is off by about `wild_sigma`."""
        return OutlierModel(
            size,
            Component("clear", 0.88, 1.0),
            Component("noisy", 0.1, 8.0),
            Component("wild", 0.02, 100.0, floor=wild_sigma**2 * np.eye(size)),
        )

    def mixture(self, clear: Array, weights: Array) -> Mixture:
        """The noise of readings whose clear covariance is (..., m, m)."""
        sigma = np.sqrt(clear[..., None, 0, :1])
        covariances = clear[..., None, :, :] * self._inflation + self._floor
        return Mixture(weights, sigma * self._lean + self._excess, covariances, SOUND)


class OutlierRates:
    """One sensor's mixture weights, learned online."""

    def __init__(self, model: OutlierModel) -> None:
        self._least, self._lasting = LEAST_WEIGHT * model.weights, model.lasting
        self._when_blocked = model.lasting / max(model.lasting.sum(), 1.0)
        self._begins = FAULT_BEGINS * model.lasting.any()
        self._usual = model.weights.copy()

    def weights(self, wild: float, blocked: Array) -> Array:
        """For a link with this recent share of wild readings, and chance of a lasting fault."""
        weights = self._usual + self._least
        weights[-1] += WILD_RUN * wild**2
        weights /= sum(weights.tolist())
        chance = blocked * (1.0 - FAULT_ENDS - self._begins) + self._begins
        return weights + chance[..., None] * (self._when_blocked - weights)

    def learn(self, shares: Array) -> None:
        passing = shares - shares * self._lasting
        self._usual += (passing - sum(passing.tolist()) * self._usual) / MEMORY
