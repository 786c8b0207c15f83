"""Surveys beacons from their ranges."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import least_squares

from ...estimation import batch
from ...estimation.gaussian import Array
from ...estimation.least_squares import robust_sigma
from ...events import Range
from ...geometry import Pose
from ...grid import Grid
from ...localizer.filter.blocks import Block, prior_block
from ...localizer.journal import Entry, Outcome
from ...localizer.sensors.beacons.obstacles import Obstacles, obstacles_between
from ...localizer.sensors.beacons.readings import RADIO, range_reading
from ...localizer.sensors.beacons.sensor import MAX_ANTENNAS, Beacons
from ...record import Calibration, RangeFit
from ...site import IdMatcher, Landmark
from ..problem import Problem
from .among_walls import among_walls
from .landmarks import FREE_SIGMA, SQUARED_RISE_SIGMA, USUAL_RISE, PointSurvey, Solution

MIN_RANGES, MAX_RANGES = 20, 300
"""For a first place: enough to outvote blocked paths, and no more than that needs."""
MIRROR_MARGIN = 25.0
"""How much worse, in χ², a beacon's mirror image must fit before the beacon is placed."""
OWN_OFFSET_SIGMA = 0.01
"""m. A beacon's own offset looks just like a step outwards, so it is all but held."""
UNKNOWN_OFFSET_SIGMA, KNOWN_OFFSET_SIGMA = 0.04, 0.005
"""m. What holding the range offset at a guess, or at a calibration, does to each place."""
RUN, RUN_SIGMAS, CLEAR_QUANTILE = 11, 1.5, 0.35
"""A link is blocked where the median of so many ranges lies so many sigmas above this quantile."""
BLOCKED = Outcome(
    "blocked", np.zeros(1), RADIO.outliers.lasting / RADIO.outliers.lasting.sum() + 1e-6
)


class BeaconSurvey(PointSurvey):
    """`heights` are those that are known, by beacon id; "*" stands for all others."""

    sensor, first_coordinate = Beacons, 1

    def __init__(
        self, events: Sequence[Any], stored: Calibration, heights: Mapping[str, float]
    ) -> None:
        super().__init__(events)
        self._stored, self._heights, self._ids = stored, heights, IdMatcher(heights)
        self._antenna = self.events[0].antenna[2] if self.events else 0.0
        self._blocked: set[tuple[str, float]] = set()
        self._antennas: dict[tuple[float, float, float], int] = {}
        prior = prior_block(RADIO.name, RADIO.parameters, stored.section(RADIO.name))
        self._learned: Mapping[Hashable, Block] = {RADIO.name: prior}
        self.map: Grid | None = None
        """Where the solution is in a map, for the walls that each link crosses."""

    def place(self, solution: Solution) -> None:
        for name, ranges in self.heard(solution).items():
            if name not in self.marks:
                fit = self._stored.for_beacon(name)
                if RADIO.name in solution.blocks:
                    fit = replace(fit, scale=solution.blocks[RADIO.name].means[1])
                bases = solution.bases([event.stamp for event in ranges], RADIO)
                if mark := place_beacon(bases, ranges, fit, self._height(name)):
                    self.marks[name] = mark
        self.search(solution)

    def search(self, solution: Solution) -> None:
        """In a map, move each beacon to where the walls on its links fit best."""
        for name, ranges in self.heard(solution).items():
            if self.map and (mark := self.marks.get(name)):
                bases = solution.bases([event.stamp for event in ranges], RADIO)
                fit, common = self._stored.for_beacon(name), self._stored.ranges
                distances = np.array([common.measured(fit.correct(own.distance)) for own in ranges])
                self.marks[name] = among_walls(
                    self.map, bases, distances, mark, self._antenna, self._learned
                )

    def entries(self, solution: Solution) -> Iterator[Entry]:
        for name, ranges in self.heard(solution).items():
            if mark := self.marks.get(name):
                rise = mark.position[2] - self._antenna
                # One whose rise² comes out negative stays at the antenna's height in the end.
                known = self._height(name) is not None or (solution.whole and not rise)
                lift, doubt = (
                    (0.0, 1e-3) if known else (USUAL_RISE**2 - rise**2, SQUARED_RISE_SIGMA)
                )
                for event, between in zip(
                    ranges, self._between(solution, ranges, mark), strict=True
                ):
                    antenna = self._antennas.setdefault(event.antenna, len(self._antennas))
                    reading = range_reading(
                        event, mark, self._stored, antenna % MAX_ANTENNAS, between
                    )
                    assert reading.landmark
                    means = (reading.landmark.means[0], 0.0, 0.0, lift)
                    prior = Block(
                        reading.link, means, (OWN_OFFSET_SIGMA, FREE_SIGMA, FREE_SIGMA, doubt)
                    )
                    blocked = (name, event.stamp) in self._blocked
                    yield Entry(reading._replace(landmark=prior), BLOCKED if blocked else None)

    def adopt(self, problem: Problem, learned: Mapping[Hashable, Block]) -> None:
        self._learned = {**self._learned, **learned}
        self._blocked = set() if self.map else _blocked_runs(problem)
        for name, mark in self.marks.items():
            (x, y, z), (_, east, north, lift) = mark.position, learned[RADIO.name, name].means
            z = self._antenna + math.sqrt(max((z - self._antenna) ** 2 + lift, 0.0))
            height = self._height(name)
            self.marks[name] = replace(
                mark, position=(x + east, y + north, z if height is None else height)
            )

    def unseen_sigma(self) -> float:
        return KNOWN_OFFSET_SIGMA if self._stored.ranges.offset_sigma else UNKNOWN_OFFSET_SIGMA

    def _between(
        self, solution: Solution, ranges: list[Range], mark: Landmark
    ) -> Sequence[Obstacles | None]:
        if self.map is None:
            return [None] * len(ranges)
        bases, spot = (
            solution.bases([own.stamp for own in ranges], RADIO),
            complex(*mark.position[:2]),
        )
        return [obstacles_between(self.map, complex(x, y), spot) for x, y, _ in bases.tolist()]

    def _height(self, name: str) -> float | None:
        return self._heights.get(self._ids.match(name) or "*")


def _blocked_runs(problem: Problem) -> set[tuple[str, float]]:
    """The beacon and stamp of each range in a run of long ones. A survey has no filter to tell."""
    if RADIO not in problem.readings:
        return set()
    entries, factors = problem.readings[RADIO]
    # The slow error, which is the model's last state, would have absorbed part of each run.
    errors = batch.residuals(factors, problem.x)[:, 0] + problem.x[factors.columns[:, -1]]
    by_beacon, found = defaultdict(list), set[tuple[str, float]]()
    for index, entry in enumerate(entries):
        by_beacon[entry.reading.link_id].append(index)
    for name, indices in by_beacon.items():
        level = median_filter(errors[indices], RUN)
        noise = robust_sigma(errors[indices] - level)
        long = level > np.quantile(level, CLEAR_QUANTILE) + RUN_SIGMAS * noise
        found |= {(name, entries[index].reading.stamp) for index in np.array(indices)[long]}
    return found


def place_beacon(
    bases: Array, ranges: Sequence[Range], fit: RangeFit, height: float | None
) -> Landmark | None:
    """From starts all round the drive. None while another place fits nearly as well."""
    if len(ranges) < MIN_RANGES:
        return None
    every, antenna = len(ranges) // MAX_RANGES + 1, ranges[0].antenna
    pairs = zip(bases[::every].tolist(), ranges[::every], strict=True)
    spots = np.array([Pose(*base).then(Pose(*own.antenna[:2]))[:2] for base, own in pairs])
    distances = np.array([fit.correct(event.distance) for event in ranges[::every]])
    centre, reach = spots.mean(axis=0), float(np.median(distances))
    sigma = 0.1 + 0.015 * reach
    if np.linalg.svd(spots - centre, compute_uv=False)[-1] / math.sqrt(len(spots)) < sigma:
        return None  # Too nearly a straight line.

    def misfit(guess: Array) -> Array:
        """Of x, y, rise and range scale."""
        rise = guess[2] if height is None else height - antenna[2]
        slant = np.sqrt(((spots - guess[:2]) ** 2).sum(axis=1) + rise**2)
        priors = [guess[2] - USUAL_RISE, (guess[3] - 1.0) / 0.02]
        return np.append((guess[3] * slant - distances) / sigma, priors)

    ring = complex(*centre) + reach * np.exp(1j * np.arange(6) * math.tau / 6)
    starts = [(spot.real, spot.imag, USUAL_RISE, 1.0) for spot in ring]
    fits = [least_squares(misfit, start, loss="soft_l1", max_nfev=40) for start in starts]
    best = min(fits, key=lambda found: found.cost)
    rivals = [found.cost for found in fits if math.dist(found.x[:2], best.x[:2]) > 0.25 * reach]
    spread = np.linalg.inv(best.jac.T @ best.jac + 1e-6 * np.eye(4))[:2, :2]
    if (
        2 * (min(rivals, default=math.inf) - best.cost) < MIRROR_MARGIN
        or np.trace(spread) > (0.15 * reach) ** 2
    ):
        return None
    z = antenna[2] + abs(best.x[2]) if height is None else height
    return Landmark((float(best.x[0]), float(best.x[1]), float(z)))
