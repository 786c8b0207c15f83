"""The calibration record: everything known about a robot's sensors before it starts."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Known(NamedTuple):
    value: float
    sigma: float


@dataclass(frozen=True)
class RangeFit:
    """measured = scale × true + offset. A sigma of zero means that none is stated."""

    scale: float = 1.0
    offset: float = 0.0
    scale_sigma: float = 0.0
    offset_sigma: float = 0.0

    def correct(self, measured: float) -> float:
        return (measured - self.offset) / self.scale

    def measured(self, corrected: float) -> float:
        return self.scale * corrected + self.offset


@dataclass(frozen=True)
class Calibration:
    ranges: RangeFit = RangeFit()
    beacons: dict[str, RangeFit] = field(default_factory=dict)
    """The whole fit of each beacon that has its own."""
    sensors: dict[str, dict[str, Known]] = field(default_factory=dict)
    """The other calibration states, by block and name."""
    noise: dict[str, float] = field(default_factory=dict)

    def for_beacon(self, beacon: str) -> RangeFit:
        return self.beacons.get(beacon, self.ranges)
