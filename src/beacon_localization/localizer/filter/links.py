"""How each link's readings have lately agreed with the leader."""

import math
from dataclasses import dataclass, replace

from .outliers import SOUND
from .reading import SensorSpec

NOTABLE_ERROR = 0.65
"""Nominal sigmas. Half of a sound link's readings are further off, and change sides at random."""
STEADY_READINGS = 8
"""So many in a row make a link agree, or disagree. Fewer are luck, or a passer-by."""
RECENT_SECONDS = 3.0
"""s. The slowest sensors hear each of their links within this time."""
PASSING_SECONDS = 5.0
"""s. A person or a pillar blocks a link for no longer."""
FAULT_GAIN = 0.3
"""The newest reading's part in the recent share of faults: two bad ones make a link bad."""


def same_slot(stamp: float, other: float, seconds: float) -> bool:
    """Slots begin a little off round stamps, where rounding would decide."""
    return (stamp + 1e-3) // seconds == (other + 1e-3) // seconds


@dataclass
class LinkRecord:
    sensor: SensorSpec
    faults: list[float]
    """The recent share of each kind of fault."""
    heard: float = 0.0
    variance: float = 0.0
    """Of a clear reading."""
    travel: float = 0.0
    repeats: int = 0
    """How often it has been heard since the robot last moved."""
    decayed: float = 0.0
    """The point of the drive that its slow errors stand for."""
    bad_for: int = 0
    """For how many readings in a row most recent ones have been faults."""
    good_for: int = 0
    last_good: float = -math.inf
    """The stamp of the last reading that was not plainly off."""
    off_for: int = 0
    """How many readings there have been from that one on."""
    run: int = 0
    """How many readings in a row were notably long; or short, as a negative number."""
    bias: float = 0.0
    """The recent mean error, in nominal sigmas."""

    def __deepcopy__(self, _: object) -> "LinkRecord":
        return replace(self)  # `faults` is replaced, and never changed.

    def learn(self, stamp: float, shares: list[float], error: float) -> None:
        """`error` is in the reading's nominal standard deviations."""
        side = (error > NOTABLE_ERROR) - (error < -NOTABLE_ERROR)
        self.run = self.run + side if self.run * side > 0 else side
        self.heard = max(self.heard, stamp)
        pairs = zip(self.faults, shares[SOUND:], strict=True)
        self.faults = [fault + FAULT_GAIN * (share - fault) for fault, share in pairs]
        bad = sum(self.faults) > 0.5
        self.bias += FAULT_GAIN * (error - self.bias)
        # A few echoes leave a link taken for blocked for some seconds, though it reads right again.
        off = self.bad_for and (abs(self.bias) > 1.0 or self.faults[-1] > 0.5)
        self.last_good, self.off_for = (self.last_good, self.off_for + 1) if off else (stamp, 1)
        self.bad_for, self.good_for = (self.bad_for + 1, 0) if bad else (0, self.good_for + 1)

    @property
    def keeps_disagreeing(self) -> bool:
        steady = min(self.bad_for, self.off_for) >= STEADY_READINGS
        return steady and self.heard - self.last_good > PASSING_SECONDS

    def clear(self) -> None:
        self.faults, self.bad_for, self.run = [0.0] * len(self.faults), 0, 0
