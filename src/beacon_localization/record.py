"""The calibration record: everything known about a robot's sensors before it starts."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from .shared import Shared
from .site import MAX_LANDMARKS, IdMatcher, Site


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
class Calibration(Shared):
    ranges: RangeFit = RangeFit()
    beacons: dict[str, RangeFit] = field(default_factory=dict)
    """The whole fit of each beacon that has its own."""
    sensors: dict[str, dict[str, Known]] = field(default_factory=dict)
    """The other calibration states, by block and name."""
    noise: dict[str, float] = field(default_factory=dict)

    def for_beacon(self, beacon: str) -> RangeFit:
        return self.beacons.get(beacon, self.ranges)

    def for_site(self, site: Site) -> "Calibration":
        """With the beacons' ids spelt as the site spells them."""
        ids = IdMatcher(site.beacons)
        return replace(self, beacons={ids.match(k) or k: fit for k, fit in self.beacons.items()})

    def section(self, name: str) -> dict[str, Known]:
        """One block's stored states. The radios' scale and offset are those of the common fit."""
        fit, values = self.ranges, dict(self.sensors.get(name, {}))
        if name == "radio":
            values["scale"] = Known(fit.scale, fit.scale_sigma)
            values["offset"] = Known(fit.offset, fit.offset_sigma)
        return values


class Corrector:
    """Finds the stored fit for a driver's id."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._split = lru_cache(MAX_LANDMARKS)(IdMatcher(calibration.beacons).split)

    def fit(self, beacon: str) -> RangeFit:
        return self.calibration.for_beacon(self._split(beacon)[0])
