"""Surveys walls from the lidar's segments."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...localizer.filter.blocks import Block
from ...localizer.journal import Entry
from ...localizer.sensors.lidar.walls import MIN_LENGTH, Walls
from ...perception.walls import join
from ..problem import Problem
from .landmarks import Coordinate, LandmarkSurvey, Solution
from .wall_readings import SEGMENTS, wall_reading

MIN_SIGHTINGS = 8
"""What is seen less often is a passer-by, or a chance alignment."""
STRAIGHT = 0.012
"""m. A segment whose ends are less sure than this is of no flat wall."""


class WallSurvey(LandmarkSurvey):
    sensor = Walls

    def __init__(self, events: Sequence[Any]) -> None:
        super().__init__(events)
        self.walls = np.empty((0, 2), dtype=complex)
        self._members: list[tuple[Any, int, int]] = []
        """The scan, the segment and its wall."""

    def join(self, solution: Solution, slack: float) -> None:
        """Lay every segment out along the solved path, and join those that coincide into walls."""
        seen, placed = [], []
        bases = solution.bases([scan.first_beam for scan in self.events], SEGMENTS)
        for scan, (x, y, yaw) in zip(self.events, bases, strict=True):
            for segment, ends in enumerate(scan.ends @ (1.0, 1j)):
                straight = scan.covariances[segment].max() < STRAIGHT**2
                if straight and abs(ends[1] - ends[0]) >= MIN_LENGTH:
                    robot_on_left = ends if (ends[0].conjugate() * ends[1]).imag > 0 else ends[::-1]
                    local = robot_on_left * np.exp(1j * scan.scanner.yaw) + complex(
                        *scan.scanner[:2]
                    )
                    placed.append(complex(x, y) + np.exp(1j * yaw) * local)
                    seen.append((scan, segment))
        self.walls, owners = join(np.reshape(placed, (-1, 2)), slack, MIN_SIGHTINGS)
        pairs = zip(seen, owners.tolist(), strict=True)
        self._members = [(*member, owner) for member, owner in pairs if owner >= 0]

    def entries(self, solution: Solution) -> Iterator[Entry]:
        for scan, segment, owner in self._members:
            yield Entry(wall_reading(scan, segment, self.walls[owner].copy(), str(owner)), None)

    def adopt(self, problem: Problem, learned: Mapping[Hashable, Block]) -> None:
        for index, (start, end) in enumerate(self.walls):
            left = 1j * (end - start) / abs(end - start)
            self.walls[index] += left * np.array(learned[SEGMENTS.name, str(index)].means)

    def coordinates(self, problem: Problem) -> Iterator[Coordinate]:
        for index, wall in enumerate(self.walls):
            link, left = (
                (SEGMENTS.name, str(index)),
                1j * (wall[1] - wall[0]) / abs(wall[1] - wall[0]),
            )
            for column, end in zip(problem.blocks[link], wall, strict=True):
                yield Coordinate(link, column, end, left)
