"""Everything that the filter took in and gave out, for the smoother and the report."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..estimation.gaussian import Array
from ..events import Observation
from ..record import Calibration
from ..shared import Shared
from .estimate import Estimate
from .filter.reading import Reading, SensorSpec
from .motion.odometry import Step

CALIBRATION_SECONDS = 2.0
"""s between the calibrations that are kept, which is fine enough for the report's plots."""


class Outcome(NamedTuple):
    """What the leader made of a reading."""

    verdict: str
    """Either "used", or why not."""
    innovation: Array
    weights: Array
    """The mixture weights for this link's next reading."""


class Entry(NamedTuple):
    reading: Reading
    outcome: Outcome | None
    """None where the filter had no use for it."""


@dataclass
class Journal(Shared):
    steps: list[Step] = field(default_factory=list)
    estimates: list[Estimate | None] = field(default_factory=list)
    """One for each step."""
    stalled: list[bool] = field(default_factory=list)
    """One for each step."""
    relocations: list[int] = field(default_factory=list)
    """The filter's count at each step."""
    unchecked: list[float] = field(default_factory=list)
    """At each step, the sigma of what no sensor could show."""
    slips: list[float] = field(default_factory=list)
    """The stamps at which the wheels turned out to have slipped."""
    entries: list[Entry] = field(default_factory=list)
    unplaced: list[Observation] = field(default_factory=list)
    """What was measured, where there is no site yet."""
    calibrations: list[tuple[float, Calibration]] = field(default_factory=list)

    def add_step(
        self,
        step: Step,
        estimate: Estimate | None,
        stalled: bool,
        relocations: int,
        unchecked: float,
    ) -> None:
        self.unchecked.append(unchecked)
        self.steps.append(step)
        self.estimates.append(estimate)
        self.stalled.append(stalled)
        self.relocations.append(relocations)

    def wants_calibration(self, stamp: float) -> bool:
        return not self.calibrations or stamp - self.calibrations[-1][0] > CALIBRATION_SECONDS

    def shift(self, sensor: SensorSpec, seconds: float) -> None:
        """A stream turned out to be on another clock: take this from its earlier stamps too."""
        self.entries = [
            Entry(reading._replace(stamp=reading.stamp - seconds), outcome)
            if reading.sensor is sensor
            else Entry(reading, outcome)
            for reading, outcome in self.entries
        ]
