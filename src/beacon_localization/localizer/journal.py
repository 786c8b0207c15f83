"""Everything that the filter took in and gave out, for the smoother and the report."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..estimation.gaussian import Array
from ..events import Observation
from ..record import Calibration
from .estimate import Estimate
from .odometry import Step
from .readings import Reading, Sensor


class Outcome(NamedTuple):
    """What the leader made of a reading."""

    verdict: str
    innovation: Array
    weights: Array


class Entry(NamedTuple):
    reading: Reading
    outcome: Outcome | None
    """None where the filter had no use for it."""


@dataclass
class Journal:
    steps: list[Step] = field(default_factory=list)
    estimates: list[Estimate | None] = field(default_factory=list)
    """One for each step."""
    stalled: list[bool] = field(default_factory=list)
    """One for each step."""
    finds: list[int] = field(default_factory=list)
    """The tracker's count at each step."""
    entries: list[Entry] = field(default_factory=list)
    unplaced: list[Observation] = field(default_factory=list)
    """What was measured, where there is no site yet."""
    calibrations: list[tuple[float, Calibration]] = field(default_factory=list)

    def shift(self, sensor: Sensor, seconds: float) -> None:
        """A stream turned out to be on another clock: take this from its earlier stamps too."""
        self.entries = [
            Entry(reading._replace(stamp=reading.stamp - seconds), outcome)
            if reading.sensor is sensor
            else Entry(reading, outcome)
            for reading, outcome in self.entries
        ]
