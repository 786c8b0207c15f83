"""The ways in which each sensor's readings go wrong, and how often each link's lately did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Mixture

GOOD = 2
"""The first two components are sound readings, clear and noisy. The rest are faults."""


class Component(NamedTuple):
    name: str
    weight: float
    inflation: float
    """Times the clear variance."""
    lean: float = 0.0
    """The mean, in clear standard deviations; `excess` adds to it in the reading's units."""
    excess: float = 0.0
    floor: float | Array = 0.0
    """A covariance that is added."""


class Tails:
    def __init__(self, size: int, *components: Component) -> None:
        self.names = [component.name for component in components]
        self.weights = np.array([component.weight for component in components])
        self._inflation = np.array([c.inflation for c in components])[:, None, None]
        self._lean = np.array([c.lean for c in components])[:, None]
        self._excess = np.array([[c.excess] * size for c in components])
        self._floor = np.array([np.broadcast_to(c.floor, (size, size)) for c in components])

    def mixture(self, clear: Array, weights: Array) -> Mixture:
        """The noise of readings whose clear covariance is (..., m, m)."""
        sigma = np.sqrt(clear[..., None, 0, :1])
        covariances = clear[..., None, :, :] * self._inflation + self._floor
        return Mixture(weights, sigma * self._lean + self._excess, covariances)


# A blocked radio path only ever reads long.
RANGE_TAILS = Tails(
    1,
    Component("clear", 0.85, 1.0),
    Component("noisy", 0.1, 3.0, lean=1.5),
    Component("reads long", 0.04, 4.0, lean=3.0, excess=0.4, floor=0.3**2),
    Component("wild", 0.01, 100.0, floor=3.0**2),
)
SIGHTING_TAILS = Tails(
    2,
    Component("clear", 0.88, 1.0),
    Component("noisy", 0.1, 8.0),
    Component("wild", 0.02, 100.0, floor=np.diag([2.0**2, 0.7**2])),
)
FACING_TAILS = Tails(
    1,
    Component("clear", 0.8, 1.0),
    Component("noisy", 0.1, 4.0),
    Component("wild", 0.1, 1.0, floor=1.5**2),
)
# Furniture stands in front of a wall, and often parallel to it.
WALL_TAILS = Tails(
    2,
    Component("clear", 0.75, 1.0),
    Component("noisy", 0.1, 6.0),
    Component("furniture", 0.1, 4.0, excess=0.35, floor=0.2**2 + 0.03**2 * np.eye(2)),
    Component("wild", 0.05, 4.0, floor=np.eye(2)),
)


@dataclass
class Link:
    """One beacon, marker or wall, as lately heard."""

    faults: Array
    """The recent share of each kind of fault."""
    heard: float = 0.0
    strides: int = 0
    """The stretch of the drive that its slow errors stand for."""
    bad_for: int = 0
    """How many readings in a row left it faulty."""
    good_for: int = 0

    def learn(self, stamp: float, shares: Array) -> None:
        self.heard = max(self.heard, stamp)
        self.faults += 0.3 * (shares[GOOD:] - self.faults)
        bad = self.faults.sum() > 0.5
        self.bad_for, self.good_for = (self.bad_for + 1, 0) if bad else (0, self.good_for + 1)


class TailWeights:
    """How common each component is for one sensor. Faults come in runs, link by link."""

    def __init__(self, tails: Tails) -> None:
        self._least = 0.1 * tails.weights
        self.usual = tails.weights.copy()

    def for_link(self, link: Link) -> Array:
        weights = self.usual + self._least
        weights[GOOD:] += 3.0 * link.faults**2
        return weights / weights.sum()

    def learn(self, shares: Array) -> None:
        self.usual += (shares - self.usual) / 1000
