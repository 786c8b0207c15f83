"""What the surveyor asks of each kind of landmark."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...estimation.gaussian import Array
from ...localizer.filter.blocks import Block
from ...localizer.filter.reading import Link, SensorSpec
from ...localizer.journal import Entry
from ...localizer.sensors.sensor import Sensor
from ...site import Landmark
from ..keyframes import Keyframes
from ..problem import Problem

USUAL_RISE, SQUARED_RISE_SIGMA = 1.5, 4.0
"""m and m². Beacons hang between the antenna's height and the ceiling."""
FREE_SIGMA = 30.0
"""m. A prior that only keeps the problem solvable."""


class Solution(NamedTuple):
    """The path and the calibration, as far as they have been solved."""

    frames: Keyframes
    poses: Array
    blocks: dict[Hashable, Block]
    whole: bool = False
    """Whether all of the drive has been solved once."""

    def bases(self, stamps: Sequence[float], sensor: SensorSpec) -> Array:
        """The robot's pose at these stamps of a sensor."""
        offset = self.blocks[sensor.name].means[0] if sensor.name in self.blocks else 0.0
        moments = np.array(stamps) - offset
        keys = self.frames.position(moments).round().astype(int)
        return self.frames.carry(self.poses[keys], keys, moments)


class Coordinate(NamedTuple):
    """One unknown of a landmark's place: it moves this spot in this direction."""

    link: Link
    column: int
    spot: complex
    direction: complex


class LandmarkSurvey(ABC):
    sensor: ClassVar[type[Sensor]]

    def __init__(self, events: Sequence[Any]) -> None:
        self.events: list[Any] = [e for e in events if isinstance(e, self.sensor.event)]

    @abstractmethod
    def entries(self, solution: Solution) -> Iterator[Entry]:
        """The readings of the landmarks placed so far, with their places set free."""

    @abstractmethod
    def adopt(self, problem: Problem, learned: Mapping[Hashable, Block]) -> None:
        """Move the landmarks to where the problem has them."""

    @abstractmethod
    def coordinates(self, problem: Problem) -> Iterator[Coordinate]: ...


class PointSurvey(LandmarkSurvey):
    """Of landmarks that have an id, which is their events' second field, and one position."""

    first_coordinate: ClassVar[int] = 0
    """Where x is in a landmark's block."""

    def __init__(self, events: Sequence[Any]) -> None:
        super().__init__(events)
        self.marks: dict[str, Landmark] = {}

    @abstractmethod
    def place(self, solution: Solution) -> None:
        """Give a first place to those that can now have one."""

    def finish(self, solution: Solution) -> None:
        """Settle whatever the last problem left open."""

    @abstractmethod
    def unseen_sigma(self) -> float:
        """The error of each place, in metres, that the problem cannot show."""

    def fits(self, error: Array) -> bool:
        return True

    def heard(self, solution: Solution) -> dict[str, list[Any]]:
        groups = defaultdict(list)
        for event in self.events:
            if event.stamp <= solution.frames.stamps[-1]:
                groups[event[1]].append(event)
        return groups

    def coordinates(self, problem: Problem) -> Iterator[Coordinate]:
        for name, mark in self.marks.items():
            columns = problem.blocks[link := (self.sensor.spec.name, name)][self.first_coordinate :]
            for column, direction in zip(columns, (1 + 0j, 1j), strict=False):
                yield Coordinate(link, column, complex(*mark.position[:2]), direction)
