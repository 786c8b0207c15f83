"""Surveys markers from their sightings."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...estimation.gaussian import Array
from ...events import Sighting
from ...geometry import Pose
from ...localizer.filter.blocks import Block
from ...localizer.journal import Entry
from ...localizer.sensors.markers import CAMERA, LEAST_ALONG, PRINT_SIGMA, Markers, sighting_reading
from ...site import Landmark
from ..problem import Problem
from .landmarks import FREE_SIGMA, PointSurvey, Solution

MIN_SIGHTINGS = 3
"""The fewest whose median outvotes a misread."""
MAX_ERROR = 0.1
"""Share of the range, or rad. A sighting that is further off does not fit."""


class MarkerSurvey(PointSurvey):
    sensor = Markers

    def place(self, solution: Solution) -> None:
        """Every marker anew, from the path."""
        for name, seen in self.heard(solution).items():
            if mark := place_marker(solution.bases([one.stamp for one in seen], CAMERA), seen):
                self.marks[name] = mark

    def finish(self, solution: Solution) -> None:
        """The heights and facings, which are no unknowns of the problem."""
        solved = dict(self.marks)
        self.place(solution)
        for name, mark in self.marks.items():
            self.marks[name] = replace(
                mark, position=(*solved[name].position[:2], mark.position[2])
            )

    def entries(self, solution: Solution) -> Iterator[Entry]:
        for name, seen in self.heard(solution).items():
            prior = Block((CAMERA.name, name), (0, 0, 0), (FREE_SIGMA, FREE_SIGMA, PRINT_SIGMA))
            for event in seen if name in self.marks else ():
                yield Entry(
                    sighting_reading(event, self.marks[name])._replace(landmark=prior), None
                )

    def adopt(self, problem: Problem, learned: Mapping[Hashable, Block]) -> None:
        for name, mark in self.marks.items():
            (x, y, z), (east, north, _) = mark.position, learned[CAMERA.name, name].means
            self.marks[name] = replace(mark, position=(x + east, y + north, z))

    def unseen_sigma(self) -> float:
        return LEAST_ALONG

    def fits(self, error: Array) -> bool:
        return bool(np.abs(error).max() < MAX_ERROR)


def place_marker(bases: Array, sightings: Sequence[Sighting]) -> Landmark | None:
    """The median of where it was seen, and of the way that it faced where that could be told."""
    if len(sightings) < MIN_SIGHTINGS:
        return None
    poses = np.array(
        [
            Pose(*base)
            .then(s.camera)
            .then(
                Pose(s.distance * math.cos(s.bearing), s.distance * math.sin(s.bearing), s.facing)
            )
            for base, s in zip(bases.tolist(), sightings, strict=True)
        ]
    )
    x, y = np.median(poses[:, :2], axis=0).tolist()
    normals = np.exp(1j * poses[[sighting.facing_sigma > 0 for sighting in sightings], 2])
    facing = (
        math.atan2(np.median(normals.imag), np.median(normals.real))
        if len(normals) >= MIN_SIGHTINGS
        else None
    )
    return Landmark(
        (x, y, float(np.median([sighting.height for sighting in sightings]))), facing=facing
    )
