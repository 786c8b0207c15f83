"""Solves a drive with its landmarks free, growing the solution along it."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...estimation import batch
from ...estimation.gaussian import Array
from ...localizer.filter.blocks import HELD, Block, named_values, prior_block
from ...localizer.filter.reading import Link
from ...localizer.localizer import Localizer
from ...record import Calibration, Known
from ...site import Landmark, Site
from ..keyframes import Keyframes
from ..problem import Problem
from .beacons import BeaconSurvey
from .landmarks import PointSurvey, Solution
from .markers import MarkerSurvey
from .wall_readings import SEGMENTS
from .walls import WallSurvey

FIRST_METRES, GROWTH = 3.0, 1.7
"""m, and a factor. One batch from raw odometry would start too far off, so it grows by
stretches."""
JOINING_SLACKS = (0.15, 0.06, 0.05)
"""m. Segments this close are one wall, at each round; the path gets better as walls join it."""
LIDAR_SCALE_SIGMA, WHEEL_SCALE_SIGMA = 0.001, 0.007
"""How good a yardstick each is."""
MAX_SIGMA, MAX_SIGMA_SHARE = 0.3, 0.02
"""m, or share of the site's size where that is more. A vaguer landmark would do harm."""
MIN_FITTING = 0.8
"""Share of a landmark's readings. With fewer, it has no one place."""
ADVICE = (
    "drive a loop or a figure of eight that passes near every beacon and marker, "
    "at least a third as wide as the site; --height helps too"
)


class Survey(NamedTuple):
    """In the frame of the start pose. Each sigma is of the site's shape, whatever its frame."""

    site: Site
    calibration: Calibration
    wall_sigmas: Array
    notes: list[str]


class Surveyor:
    """`localizer` has journalled a drive with an empty site. `heights` are as in BeaconSurvey."""

    def __init__(self, localizer: Localizer, heights: Mapping[str, float]) -> None:
        assert localizer.journal is not None
        self._steps, self._tracker = localizer.journal.steps, localizer.tracker
        events = sorted(localizer.journal.unplaced, key=lambda event: event.stamp)
        self._stored, self._priors = self._tracker.calibration, dict(self._tracker.filter.priors)
        self._beacons = BeaconSurvey(events, self._stored, heights)
        self._markers, self._walls = MarkerSurvey(events), WallSurvey(events)
        self._points: tuple[PointSurvey, ...] = (self._beacons, self._markers)
        self._kinds = (*self._points, self._walls)

    def solve(self) -> Survey:
        # The wheels are the yardstick. The range offset trades against how far out the beacons sit.
        self._narrow("wheels", 0, HELD)
        self._narrow(self._beacons.sensor.spec.name, 2, HELD)
        travel = np.cumsum([step.travel for step in self._steps])
        if not len(travel) or travel[-1] < 1.0 or not self._steps[0].source:
            raise InputError(
                f"a survey takes its scale from odometry, and that shows no drive; {ADVICE}"
            )
        self._solution = Solution(Keyframes(self._steps[:1], [False]), np.zeros((2, 3)), {})
        metres, count = FIRST_METRES, 0
        while count < len(travel):
            count = min(int(np.searchsorted(travel, metres)) + 2, len(travel))
            metres *= GROWTH
            self._extend(Keyframes(self._steps[:count], [False] * count))
            if self._place():
                self._refine(5)
        if not self._place():
            raise InputError(
                f"this drive fixes no beacon or marker, as a straight line cannot; {ADVICE}"
            )
        self._solution = self._solution._replace(whole=True)
        problem = self._refine(12)
        if self._walls.events:  # A lidar is a better yardstick than wheels.
            self._priors["wheels"] = self._tracker.filter.priors["wheels"]
            stored = self._stored.section(SEGMENTS.name)
            stored.pop("time_offset", None)  # That of an older file may be off by half a sweep.
            self._priors[SEGMENTS.name] = prior_block(SEGMENTS.name, SEGMENTS.parameters, stored)
            self._narrow(SEGMENTS.name, 2, LIDAR_SCALE_SIGMA, 1.0)
            for slack in JOINING_SLACKS:
                self._place()
                self._walls.join(self._solution, slack)
                problem = self._refine(8)
        for kind in self._points:
            kind.finish(self._solution)
        return self._result(problem)

    def _narrow(self, name: str, index: int, sigma: float, value: float | None = None) -> None:
        means, sigmas = map(list, self._priors[name][1:])
        means[index], sigmas[index] = means[index] if value is None else value, sigma
        self._priors[name] = Block(name, tuple(means), tuple(sigmas))

    def _extend(self, frames: Keyframes) -> None:
        """Continue the solved poses by odometry, with the steering learned so far."""
        poses, blocks = (
            self._solution.poses[:-1],
            self._solution.blocks,
        )  # The last closed a stretch.
        keys = np.arange(len(poses) - 1, len(frames) - 1)
        shifts, turns = frames.step(keys, frames.stamps[frames.indices[keys + 1]])
        motion = np.column_stack([turns, shifts.real, frames.moving_seconds[keys]])
        for source in {*frames.sources.tolist()} & blocks.keys():
            turns = np.where(frames.sources[keys] == source, motion @ blocks[source].means, turns)
        yaws = poses[-1, 2] + np.cumsum(turns)
        points = complex(*poses[-1, :2]) + np.cumsum(shifts * np.exp(1j * (yaws - turns)))
        poses = np.vstack([poses, np.column_stack([points.real, points.imag, yaws])])
        self._solution = Solution(frames, poses, blocks)

    def _place(self) -> bool:
        """True once anything has a place."""
        for kind in self._points:
            kind.place(self._solution)
        return any(kind.marks for kind in self._points)

    def _refine(self, iterations: int) -> Problem:
        frames, poses, blocks, _ = solution = self._solution
        entries = [entry for kind in self._kinds for entry in kind.entries(solution)]
        # Each landmark starts from its place so far, whatever the mean of its prior.
        priors = {r.link: r.landmark for r, _ in entries if r.landmark}
        starts = blocks | {
            link: Block(link, (0.0,) * len(p.means), ()) for link, p in priors.items()
        }
        belief = self._tracker.filter
        known = self._known_path()
        poses = poses if known is None else known
        problem = Problem(
            frames, entries, belief, poses, {}, starts, self._priors, known is not None
        )
        problem.solve(iterations)
        learned = problem.learned()
        for kind in self._kinds:
            kind.adopt(problem, learned)
        blocks = {name: block for name, block in learned.items() if name in self._priors}
        self._solution = solution._replace(poses=problem.poses(), blocks=blocks)
        return problem

    def _known_path(self) -> Array | None:
        return None

    def _result(self, problem: Problem) -> Survey:
        sigmas, errors = self._shape_sigmas(problem), defaultdict(list)
        for entries, factors in problem.readings.values():
            for entry, error in zip(entries, batch.residuals(factors, problem.x), strict=True):
                errors[entry.reading.link].append(error)
        walls = np.stack([self._walls.walls.real, self._walls.walls.imag], axis=-1)
        size = np.ptp(Site(self._beacons.marks, self._markers.marks, walls).points(), axis=0).max()
        limit, notes, count = max(MAX_SIGMA, MAX_SIGMA_SHARE * float(size)), [], 0
        sure: list[dict[str, Landmark]] = [{} for _ in self._points]
        for kind, marks in zip(self._points, sure, strict=True):
            misfits = 0
            for name in sorted(kind.heard(self._solution)):
                link, count = (kind.sensor.spec.name, name), count + 1
                label = kind.sensor.spec.label(link)
                if sigmas.get(link, math.inf) > limit:
                    notes.append(f"{label} could not be placed from this drive, and is left out")
                elif np.mean([kind.fits(error) for error in errors[link]]) < MIN_FITTING:
                    misfits += 1
                    notes.append(
                        f"{label} is left out: its sightings disagree, so it moves or has "
                        "another size"
                    )
                else:
                    sigma = math.hypot(sigmas[link], kind.unseen_sigma())
                    marks[name] = replace(kind.marks[name], sigma=sigma)
            if 2 * misfits > len(kind.marks) + 1:
                spec = kind.sensor.spec
                raise InputError(
                    f"the {spec.stream} of most {spec.landmark}s do not fit the drive: are the "
                    "wheels reversed, or the sensor's mount or the markers' size wrong?"
                )
        site = Site(sure[0], sure[1], walls)
        if not site.markers and len(site.beacons) < max(min(3, count), 1):
            raise InputError(f"this drive fixes only {len(site.beacons)} of the beacons; {ADVICE}")
        blocks = {name: block for name, block in self._solution.blocks.items() if name != "wheels"}
        lidar = blocks.pop(SEGMENTS.name, None)
        record = self._tracker.record(self._stored, blocks)
        if lidar:
            sweep = next(scan.sweep for scan in self._walls.events[::-1] if len(scan.ends))
            own = named_values(lidar, SEGMENTS.parameters) | {"sweep": Known(sweep, 0.0)}
            record = replace(record, sensors=record.sensors | {SEGMENTS.name: own})
        ranges = replace(record.ranges, offset_sigma=self._stored.ranges.offset_sigma)
        of_walls = [sigmas[SEGMENTS.name, str(k)] for k in range(len(walls))]
        return Survey(site, replace(record, ranges=ranges), np.array(of_walls), notes)

    def _shape_sigmas(self, problem: Problem) -> dict[Link, float]:
        """Each landmark's uncertainty, less the shift and turn that all of them share."""
        found = [one for kind in self._kinds for one in kind.coordinates(problem)]
        links, *rest = zip(*found, strict=True)
        columns, spots, directions = map(np.array, rest)
        covariance = problem.covariance(columns)
        rigid = np.column_stack(
            [directions.real, directions.imag, (spots.conj() * directions).imag]
        )
        stretch = WHEEL_SCALE_SIGMA * ((spots - spots.mean()) * directions.conj()).real
        root = covariance.diagonal() ** -0.5  # So that a badly placed one does not blur the rest.
        without = np.eye(len(rigid)) - rigid @ np.linalg.pinv(rigid * root[:, None]) * root
        variances = np.maximum((without @ covariance @ without.T).diagonal(), 0.0) + stretch**2
        worst = np.sqrt(variances.reshape(-1, 2).max(axis=1))
        return dict(zip(links[::2], worst.tolist(), strict=True))
