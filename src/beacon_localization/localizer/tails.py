"""The ways in which each sensor's readings go wrong, and how often each link's lately did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.model import Mixture

GOOD = 2
"""The first two components are sound readings, clear and noisy. The rest are faults."""
BLOCK_BEGINS, BLOCK_ENDS = 0.003, 0.006
"""The chances from one reading to the next."""
NOTABLE_ERROR = 0.65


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
    lasting: bool = False
    """Such a fault stays until the robot has moved on, so a run of slight signs can show it."""


class Tails:
    def __init__(self, size: int, *components: Component) -> None:
        self.names = [component.name for component in components]
        self.weights = np.array([component.weight for component in components])
        self.lasting = np.array([component.lasting for component in components], dtype=float)
        self._inflation = np.array([c.inflation for c in components])[:, None, None]
        self._lean = np.array([c.lean for c in components])[:, None]
        self._excess = np.array([[c.excess] * size for c in components])
        self._floor = np.array([np.broadcast_to(c.floor, (size, size)) for c in components])

    def mixture(self, clear: Array, weights: Array) -> Mixture:
        """The noise of readings whose clear covariance is (..., m, m)."""
        sigma = np.sqrt(clear[..., None, 0, :1])
        covariances = clear[..., None, :, :] * self._inflation + self._floor
        return Mixture(weights, sigma * self._lean + self._excess, covariances, GOOD)


# A blocked radio path only ever reads long.
RANGE_TAILS = Tails(
    1,
    Component("clear", 0.85, 1.0),
    Component("noisy", 0.1, 3.0, lean=1.5),
    Component("reads long", 0.04, 4.0, lean=3.0, excess=0.4, floor=0.3**2),
    Component("blocked", 0.0, 1.3, lean=1.2, excess=0.12, floor=0.08**2, lasting=True),
    Component("blocked", 0.0, 3.0, lean=2.0, excess=0.4, floor=0.25**2, lasting=True),
    Component("wild", 0.01, 100.0, floor=3.0**2),
)
SIGHTING_TAILS = Tails(
    2,
    Component("clear", 0.88, 1.0),
    Component("noisy", 0.1, 8.0),
    Component("wild", 0.02, 100.0, floor=0.7**2 * np.eye(2)),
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

    faults: list[float]
    """The recent share of each kind of fault."""
    heard: float = 0.0
    variance: float = 0.0
    """Of a clear reading."""
    travel: float = 0.0
    repeats: int = 0
    """How often it has been heard since the robot last moved."""
    strides: int = 0
    """The stretch of the drive that its slow errors stand for."""
    bad_for: int = 0
    """How many readings in a row left it faulty."""
    good_for: int = 0
    run: int = 0
    """How many readings in a row were notably long; or short, as a negative number."""

    def learn(self, stamp: float, shares: list[float], error: float) -> None:
        """`error` is in the reading's nominal standard deviations."""
        side = (error > NOTABLE_ERROR) - (error < -NOTABLE_ERROR)
        self.run = self.run + side if self.run * side > 0 else side
        self.heard = max(self.heard, stamp)
        pairs = zip(self.faults, shares[GOOD:], strict=True)
        self.faults = [fault + 0.3 * (share - fault) for fault, share in pairs]
        bad = sum(self.faults) > 0.5
        self.bad_for, self.good_for = (self.bad_for + 1, 0) if bad else (0, self.good_for + 1)


class TailWeights:
    """How common each component is for one sensor. Lasting faults follow a Markov chain."""

    def __init__(self, tails: Tails) -> None:
        self._least, self._lasting = 0.1 * tails.weights, tails.lasting
        self._when_blocked = tails.lasting / max(tails.lasting.sum(), 1.0)
        self._begins = BLOCK_BEGINS * tails.lasting.any()
        self._usual = tails.weights.copy()

    def for_link(self, link: Link, blocked: Array) -> Array:
        """`blocked` (...) is the chance that the link's last reading had a lasting fault."""
        weights = self._usual + self._least
        weights[-1] += 3.0 * link.faults[-1] ** 2
        weights /= sum(weights.tolist())
        chance = blocked * (1.0 - BLOCK_ENDS - self._begins) + self._begins
        return weights + chance[..., None] * (self._when_blocked - weights)

    def learn(self, shares: Array) -> None:
        passing = shares - shares * self._lasting
        self._usual += (passing - sum(passing.tolist()) * self._usual) / 1000
