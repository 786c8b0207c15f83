"""A survey in which the lidar and a map give the path, so that only the landmarks are unknown."""

import math
from collections.abc import Mapping

import numpy as np

from ...errors import InputError
from ...estimation.gaussian import Array
from ...localizer.filter.reading import Link
from ...localizer.localizer import Localizer
from ...localizer.sensors.beacons.readings import RADIO
from ...localizer.sensors.lidar.surface import MAP_ERROR
from ...scoring import interpolate
from ..keyframes import Keyframes
from ..problem import Problem
from ..smoother import smooth
from .landmarks import Solution
from .surveyor import ADVICE, Survey, Surveyor

ROUNDS = 2
"""Which walls a link crosses depends on the beacon's place, so the two are found in turn."""
SPACING, MOST_METRES = 0.1, 400.0
"""m driven between the events of one landmark that are used; more on a drive that is longer."""
LEAST_LOCALIZED = 0.3
"""Share of the drive."""


class MapSurveyor(Surveyor):
    """`localizer` has journalled a drive in a map, whose landmarks were yet to be placed."""

    def __init__(self, localizer: Localizer, heights: Mapping[str, float]) -> None:
        super().__init__(localizer, heights)
        journal, self._localizer = localizer.journal, localizer
        assert journal is not None
        sure = np.array([bool(own and own.localized) for own in journal.estimates])
        if sure.mean() < LEAST_LOCALIZED:
            last = journal.estimates[-1]
            raise InputError(
                f"the lidar does not place this drive in the map ({last and last.status}: "
                f"{last and last.reason}); give --initial-pose, or pin the frame with --known"
            )
        stamps = np.array([step.stamp for step in journal.steps])
        travel = np.cumsum([step.travel for step in journal.steps])
        spacing = SPACING * max(travel[-1] / MOST_METRES, 1.0)
        for kind in self._points:
            at = np.searchsorted(stamps, [own.stamp for own in kind.events]).clip(0, len(sure) - 1)
            pairs = zip(kind.events, (travel[at] // spacing).tolist(), sure[at], strict=True)
            kind.events = [*{(own[1], spot): own for own, spot, kept in pairs if kept}.values()]
        self._beacons.map, self._gaps = localizer.site.map, dict[Link, float]()

    def solve(self) -> Survey:
        smoothed = smooth(self._localizer)
        self._frames = frames = Keyframes(self._steps, [False] * len(self._steps))
        self._path = interpolate(np.column_stack(smoothed.path[:2]), frames.stamps[frames.indices])
        self._stored = smoothed.calibration
        self._solution = Solution(frames, self._path, {}, whole=False)
        if not self._place():
            raise InputError(f"this drive fixes no beacon or marker; {ADVICE}")
        # A fit holds each link's walls fixed, and can walk through one. So the search has the last
        # word, and the sigmas hold the difference.
        for _ in range(ROUNDS):
            problem, fitted = self._refine(8), dict(self._beacons.marks)
            self._beacons.search(self._solution)
        for name, mark in self._beacons.marks.items():
            self._gaps[RADIO.name, name] = math.dist(mark.position, fitted[name].position)
        for kind in self._points:
            kind.finish(self._solution)
        return self._result(problem)

    def _known_path(self) -> Array | None:
        return self._path

    def _shape_sigmas(self, problem: Problem) -> dict[Link, float]:
        """In the map, which is itself a little off."""
        grid, found = self._localizer.site.map, dict[Link, float]()
        assert grid
        for kind in self._points:
            for link, column, *_ in kind.coordinates(problem):
                sigma = float(problem.covariance(np.array([column]))[0, 0]) ** 0.5
                sigma = float(np.hypot(sigma, self._gaps.get(link, 0.0) / 2))
                found[link] = max(
                    found.get(link, 0.0), np.hypot(sigma, MAP_ERROR * grid.resolution)
                )
        return found
