"""Finds the beacons, markers and walls from one drive, with no first guess."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation import batch
from ..estimation.gaussian import Array
from ..events import Lines, Observation, Range, Sighting
from ..localizer.blocks import HELD, Block
from ..localizer.journal import Entry, Journal, Outcome
from ..localizer.learned import as_record
from ..localizer.readings import (
    CAMERA,
    RADIO,
    SCANNER,
    LinkName,
    Reading,
    range_reading,
    sighting_reading,
    wall_reading,
)
from ..localizer.tracker import Tracker
from ..localizer.walls import MIN_LENGTH
from ..perception.walls import join
from ..record import Calibration, Known
from ..site import Landmark, Site
from .blocked_runs import blocked_runs
from .keyframes import Keyframes
from .placing import USUAL_RISE, place_beacon, place_marker
from .problem import Problem

FREE_SIGMA = 30.0
SQUARED_RISE_SIGMA = 4.0
FIRST_METRES, GROWTH = 3.0, 1.7
MAX_SIGMA = 0.3
"""Or a fiftieth of the site's size, where that is more."""
MIN_WALL_SIGHTINGS = 8
STRAIGHT = 0.012
"""A segment whose ends are less sure than this, in metres, is of no flat wall."""
WHEEL_SIGMA = 0.007
UNKNOWN_OFFSET_SIGMA = 0.04
"""What holding the range offset at a guess does to each beacon's place, in metres."""
ADVICE = (
    "drive a loop or a figure of eight that passes near every beacon and marker, "
    "at least a third as wide as the site"
)


class Survey(NamedTuple):
    """In the frame of the start pose. Each sigma is of the site's shape, whatever its frame."""

    site: Site
    calibration: Calibration
    wall_sigmas: Array
    notes: list[str]


class Surveyor:
    """Grows the solution along the drive: one batch from raw odometry would start too far off.

    `heights` are those that are known, by beacon id; "*" stands for all others.
    """

    def __init__(self, journal: Journal, tracker: Tracker, heights: Mapping[str, float]) -> None:
        self._steps, self._tracker, self._heights = journal.steps, tracker, heights
        self._events = sorted(journal.unplaced, key=lambda event: event.stamp)
        self._marks: dict[tuple[str, str], Landmark] = {}
        self._walls = np.empty((0, 2), dtype=complex)
        self._antenna, self._level = 0.0, False
        self._blocked: dict[tuple[LinkName, float], Outcome] = {}
        self._blocks: dict[Hashable, Block] = {}
        # The offset trades against how far out the beacons sit, so it is held; the scale is not.
        self._stored = stored = tracker.calibration
        # The wheels are the yardstick, so theirs is held too.
        wheels = Known(stored.sensors.get("wheels", {}).get("scale", Known(1.0, 0.0)).value, HELD)
        held = replace(stored.ranges, offset_sigma=HELD)
        tracker.calibration = replace(
            stored, ranges=held, sensors=stored.sensors | {"wheels": {"scale": wheels}}
        )

    def solve(self) -> Survey:
        travel = np.cumsum([step.travel for step in self._steps])
        if (
            not len(travel)
            or travel[-1] < 1.0
            or not all(step.steered_by for step in self._steps[:1])
        ):
            raise InputError(
                f"a survey takes its scale from odometry, and that shows no drive; {ADVICE}"
            )
        self._poses, metres, count = np.zeros((2, 3)), FIRST_METRES, 0
        while count < len(travel):
            count, metres = (
                min(int(np.searchsorted(travel, metres)) + 2, len(travel)),
                metres * GROWTH,
            )
            self._extend(Keyframes(self._steps[:count], [False] * count))
            self._place()
            if self._marks:
                self._refine([], 5)
        self._place()
        if not self._marks:
            raise InputError(
                f"this drive fixes no beacon or marker, as a straight line cannot; {ADVICE}"
            )
        self._level = (
            True  # A beacon whose rise² came out negative now stays at the antenna's height.
        )
        problem = self._refine([], 12)
        if any(isinstance(event, Lines) for event in self._events):
            # A lidar is a better yardstick than wheels.
            sensors = self._stored.sensors | {"scanner": {"scale": Known(1.0, 0.001)}}
            self._tracker.calibration = replace(self._tracker.calibration, sensors=sensors)
            for slack in (0.15, 0.06, 0.05):
                self._place()
                problem = self._refine(list(self._wall_readings(slack)), 8)
        self._place(keep_markers=True)
        return self._result(problem)

    def _extend(self, frames: Keyframes) -> None:
        """Continue the solved poses by odometry, with the steering learned so far."""
        self._frames, poses = frames, self._poses[:-1]  # The last one only closed its stretch.
        keys = np.arange(len(poses) - 1, len(frames) - 1)
        shifts, turns = frames.step(keys, frames.stamps[frames.indices[keys + 1]])
        motion = np.column_stack([turns, shifts.real, frames.moving_seconds[keys]])
        for name in ("steering", "gyro"):
            if name in self._blocks:
                turns = np.where(
                    frames.steered_by[keys] == name, motion @ self._blocks[name].means, turns
                )
        yaws = poses[-1, 2] + np.cumsum(turns)
        points = complex(*poses[-1, :2]) + np.cumsum(shifts * np.exp(1j * (yaws - turns)))
        self._poses = np.vstack([poses, np.column_stack([points.real, points.imag, yaws])])

    def _bases(self, events: Sequence[Observation], block: str) -> Array:
        offset = self._blocks[block].means[0] if block in self._blocks else 0.0
        moments = np.array([getattr(e, "first_beam", e.stamp) for e in events]) - offset
        keys = self._frames.position(moments).round().astype(int)
        return self._frames.carry(self._poses[keys], keys, moments)

    def _heard(self) -> dict[tuple[str, str], list[Range | Sighting]]:
        groups = defaultdict(list)
        for event in self._events:
            if not isinstance(event, Lines) and event.stamp <= self._frames.stamps[-1]:
                groups[RADIO.block if isinstance(event, Range) else CAMERA.block, event[1]].append(
                    event
                )
        return groups

    def _place(self, keep_markers: bool = False) -> None:
        """Place the beacons that can now be placed, and every marker anew from the path."""
        for link, group in self._heard().items():
            (block, name), mark = link, None
            bases = self._bases(group, block)
            if block == CAMERA.block:
                mark = place_marker(
                    bases, [event for event in group if isinstance(event, Sighting)]
                )
                if mark and keep_markers:
                    mark = replace(
                        mark, position=(*self._marks[link].position[:2], mark.position[2])
                    )
            elif link not in self._marks:
                fit = self._stored.for_beacon(name)
                if block in self._blocks:
                    fit = replace(fit, scale=self._blocks[block].means[1])
                ranges = [event for event in group if isinstance(event, Range)]
                height = self._heights.get(name, self._heights.get("*"))
                mark = None if keep_markers else place_beacon(bases, ranges, fit, height)
            if mark:
                self._marks[link] = mark

    def _site(self, marks: Mapping[tuple[str, str], Landmark]) -> Site:
        beacons, markers = (
            {name: mark for (block, name), mark in sorted(marks.items()) if block == sensor.block}
            for sensor in (RADIO, CAMERA)
        )
        return Site(beacons, markers, np.stack([self._walls.real, self._walls.imag], axis=-1))

    def _readings(self) -> Iterator[Reading]:
        site = self._site(self._marks)
        for link, group in self._heard().items():
            for event in group if link in self._marks else ():
                if isinstance(event, Range):
                    reading = range_reading(event, site, self._tracker.calibration)
                    rise = self._marks[link].position[2] - event.antenna[2]
                    self._antenna = event.antenna[2]
                    known = (
                        link[1] in self._heights
                        or "*" in self._heights
                        or (self._level and not rise)
                    )
                    lift, doubt = (
                        (0.0, 1e-3) if known else (USUAL_RISE**2 - rise**2, SQUARED_RISE_SIGMA)
                    )
                    # A beacon's own offset looks just like a step outwards, so it is held too.
                    prior = Block(
                        link,
                        (reading.landmark.means[0], 0, 0, lift),
                        (0.01, FREE_SIGMA, FREE_SIGMA, doubt),
                    )
                else:
                    reading = sighting_reading(event, site)
                    prior = Block(
                        link, (0, 0, 0), (FREE_SIGMA, FREE_SIGMA, reading.landmark.sigmas[2])
                    )
                yield reading._replace(landmark=prior)

    def _wall_readings(self, slack: float) -> Iterator[Reading]:
        """Lay every segment out along the solved path, and join those that coincide into walls."""
        scans = [event for event in self._events if isinstance(event, Lines)]
        seen, placed = [], []
        for scan, (x, y, yaw) in zip(scans, self._bases(scans, SCANNER.block), strict=True):
            for ends, covariance in zip(scan.ends @ (1.0, 1j), scan.covariances, strict=True):
                if abs(ends[1] - ends[0]) >= MIN_LENGTH and covariance.max() < STRAIGHT**2:
                    order = (
                        1 if (ends[0].conjugate() * ends[1]).imag > 0 else -1
                    )  # Robot on the left.
                    local = ends[::order] * np.exp(1j * scan.scanner.yaw) + complex(
                        *scan.scanner[:2]
                    )
                    placed.append(complex(x, y) + np.exp(1j * yaw) * local)
                    seen.append((scan.first_beam, scan.scanner, ends, covariance))
        self._walls, owners = join(np.reshape(placed, (-1, 2)), slack, MIN_WALL_SIGHTINGS)
        for segment, owner in zip(seen, owners.tolist(), strict=True):
            if owner >= 0:
                reading = wall_reading(*segment, self._walls[owner].copy(), str(owner))
                yield reading._replace(landmark=reading.landmark._replace(sigmas=(1.0, 1.0)))

    def _refine(self, walls: list[Reading], iterations: int) -> Problem:
        entries = [
            Entry(r, self._blocked.get((r.link, r.stamp))) for r in (*self._readings(), *walls)
        ]
        unmoved = {
            link: Block(link, (0.0,) * 4, ()) for link in self._marks if link[0] == RADIO.block
        }
        starts = self._blocks | {block.name: block for block in unmoved.values()}
        problem = Problem(self._frames, entries, self._tracker, self._poses, np.empty(0), starts)
        problem.solve(iterations)
        self._poses, learned = problem.poses(), problem.learned()
        self._blocked = blocked_runs(problem)
        self._blocks = {name: block for name, block in learned.items() if isinstance(name, str)}
        for link, mark in self._marks.items():
            (x, y, z), found = mark.position, learned[link].means
            if link[0] == RADIO.block:
                rise = math.sqrt(max((z - self._antenna) ** 2 + found[3], 0.0))
                found, z = (
                    found[1:],
                    self._heights.get(link[1], self._heights.get("*", self._antenna + rise)),
                )
            self._marks[link] = replace(mark, position=(x + found[0], y + found[1], z))
        for index, (start, end) in enumerate(self._walls if walls else ()):
            left = 1j * (end - start) / abs(end - start)
            self._walls[index] += left * np.array(learned[SCANNER.block, str(index)].means)
        return problem

    def _result(self, problem: Problem) -> Survey:
        sigmas, wall_sigmas = self._shape_sigmas(problem)
        fitting = defaultdict(list)
        for entries, factors in problem.readings.values():
            for entry, error in zip(entries, batch.residuals(factors, problem.x), strict=True):
                fitting[entry.reading.link].append(
                    entry.reading.sensor is not CAMERA or np.abs(error).max() < 0.1
                )
        limit = max(MAX_SIGMA, 0.02 * float(np.ptp(self._site(self._marks).points(), axis=0).max()))
        sure, notes, heard = {}, [], self._heard()
        for link in sorted(heard):
            name = f"{'beacon' if link[0] == RADIO.block else 'marker'} {link[1]}"
            if sigmas.get(link, math.inf) > limit:
                notes.append(f"{name} could not be placed from this drive, and is left out")
            elif np.mean(fitting[link]) < 0.8:
                notes.append(
                    f"{name} is left out: its sightings disagree, so it moves or has another size"
                )
            else:
                guessed = link[0] == RADIO.block and not self._stored.ranges.offset_sigma
                sigma = math.hypot(sigmas[link], UNKNOWN_OFFSET_SIGMA if guessed else 0.005)
                sure[link] = replace(self._marks[link], sigma=sigma)
        site = self._site(sure)
        if not site.markers and len(site.beacons) < max(min(3, len(heard)), 1):
            raise InputError(f"this drive fixes only {len(site.beacons)} of the beacons; {ADVICE}")
        sweep = next((e.sweep for e in self._events[::-1] if isinstance(e, Lines)), 0.0)
        record = as_record(
            self._stored, {k: v for k, v in self._blocks.items() if k != "wheels"}, {}, sweep
        )
        ranges = replace(record.ranges, offset_sigma=self._stored.ranges.offset_sigma)
        return Survey(site, replace(record, ranges=ranges), wall_sigmas, notes)

    def _shape_sigmas(self, problem: Problem) -> tuple[dict[tuple[str, str], float], Array]:
        """Each landmark's and wall's uncertainty, less the shift and turn that all of them
        share.
        """
        columns, rows, points = [], [], []

        def add(column: int, spot: complex, direction: complex) -> None:
            columns.append(column)
            points.append(spot)
            rows.append((direction.real, direction.imag, (spot.conjugate() * direction).imag))

        for link, mark in self._marks.items():
            first = int(link[0] == RADIO.block)
            for column, direction in zip(problem.blocks[link][first:], (1 + 0j, 1j), strict=False):
                add(column, complex(*mark.position[:2]), direction)
        for index, wall in enumerate(self._walls):
            for column, end in zip(problem.blocks[SCANNER.block, str(index)], wall, strict=True):
                add(column, end, 1j * (wall[1] - wall[0]) / abs(wall[1] - wall[0]))
        covariance, rigid = problem.covariance(np.array(columns)), np.array(rows)
        spots = np.array(points) - np.mean(points)
        stretch = WHEEL_SIGMA * (spots * (rigid[:, 0] - 1j * rigid[:, 1])).real
        root = covariance.diagonal() ** -0.5  # So that a badly placed one does not blur the rest.
        without = np.eye(len(rigid)) - rigid @ np.linalg.pinv(rigid * root[:, None]) * root
        pairs = np.sqrt(
            (np.maximum((without @ covariance @ without.T).diagonal(), 0.0) + stretch**2)
            .reshape(-1, 2)
            .max(axis=1)
        )
        return dict(zip(self._marks, pairs.tolist(), strict=False)), pairs[len(self._marks) :]
