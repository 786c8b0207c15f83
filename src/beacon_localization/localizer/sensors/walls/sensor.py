"""Walls as a sensor."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from ....estimation.gaussian import Array, Gaussian
from ....events import Lines
from ....record import Calibration, Known
from ....site import SURVEY_SIGMA, Site
from ...filter.blocks import HELD, Block, prior_block
from ...filter.filter import Filter
from ...filter.reading import Reading
from ...log import Log
from ..sensor import MAX_DISTANCE, Agreement, Sensor
from .matching import SLACK, Matches, match
from .readings import MIN_LENGTH, SCANNER, wall_reading

MAX_SWEEP = 2.0
"""s. No lidar is slower."""
SETTLING_SECONDS = 1.0
"""s after the first fix. A rough pose would match furniture as readily as walls."""
MAX_SEGMENTS = 6
"""The longest so many of a scan are fused. More add cost, and share the same errors."""
LONG = 1.0
"""m. A segment this long is a wall or a large piece of furniture, and can judge the pose."""
UNMATCHED_VARIANCE = 1.0
"""m². What a hypothesis with no wall for a segment pays: it could lie anywhere in the room."""
REMATCH_HEADING = 0.1**2
"""rad². With a heading this vague, one segment can move the pose so far that matches change."""
BEHIND_DEPTHS, BEHIND_SCANS = (0.08, 0.7), 4
"""m, and scans in a row. Beyond noise, within a cupboard's depth, and no passing reflection."""
PARALLEL, OPPOSITE = 0.3, 1.0
"""The sine of an angle, and m. A wall that runs so and lies so far away fixes the same axis."""
TURNS, FITTING_WALLS, NUDGE, TURN_SIGMA = 120, 3, 0.2, 0.08
"""Headings tried, 3° apart; walls that must fit, since any two boxes would; and how far, in m and
rad, a robot that is knocked round also slides and swings."""


class Walls(Sensor):
    event, spec = Lines, SCANNER

    def __init__(self, site: Site) -> None:
        self.surveying = site.is_unknown
        self.in_use = bool(len(site.walls)) or self.surveying
        self._walls = site.walls @ (1.0, 1j)
        self._lines = Lines(0.0, np.empty((0, 2, 2)), np.empty((0, 2, 2)))
        self._ends, self._lengths = np.empty((0, 2), dtype=complex), np.empty(0)
        self._sweep, self._behind = 0.0, 0

    def check(self, event: Lines, log: Log) -> Lines | str:
        if not self.in_use:
            return "no walls in the site"
        if not abs(event.sweep) < MAX_SWEEP:
            return "invalid"
        with np.errstate(invalid="ignore", over="ignore"):
            first, second = event.covariances[:, 0, 0], event.covariances[:, 1, 1]
            sound = (np.abs(event.ends) < MAX_DISTANCE).all(axis=(1, 2))
            sound &= (first >= 0) & (second >= 0) & (first + second < UNMATCHED_VARIANCE)
            sound &= event.covariances[:, 0, 1] ** 2 <= 1.001 * first * second  # As float32.
        if not sound.all():
            log.count(SCANNER.stream, "invalid")
        self._sweep = event.sweep if sound.any() else self._sweep
        return event._replace(ends=event.ends[sound], covariances=event.covariances[sound])

    def remember(self, event: Lines, belief: Filter) -> None:
        """Keep the longest segments."""
        ends = event.ends @ (1.0, 1j)
        lengths = np.abs(ends[:, 1] - ends[:, 0])
        kept = np.argsort(-lengths)[: min(MAX_SEGMENTS, (lengths >= MIN_LENGTH).sum())]
        self._lines = event._replace(ends=event.ends[kept], covariances=event.covariances[kept])
        self._ends, self._lengths = ends[kept], lengths[kept]

    def readings(self, event: Lines, belief: Filter) -> Iterator[Reading]:
        if not _has_settled(belief):
            return
        belief.bank.split_headings()
        if not len(self._ends):
            return
        ends, long = self._ends, self._lengths >= LONG
        matches = self._match(belief, ends)
        if (shift := self._seen_through(matches, long)) is not None:
            belief.widen_position(shift)
            matches = self._match(belief, ends)
        # Furniture can only be in front of a wall, so the deepest long segment is the surest.
        depths = np.where(long, np.fmax(matches.depth[0], -1.0), -1.0)
        for segment in np.argsort(-depths.round(1), kind="stable").tolist():
            if matches.matched[:, segment].any():
                yaw_variance = belief.state.belief.covariance[:, 2, 2]
                yield self._reading(matches, segment, yaw_variance)
                if yaw_variance.max() > REMATCH_HEADING:
                    matches = self._match(belief, ends)

    def confirms(self, event: Lines, used: Sequence[bool], belief: Filter) -> bool | None:
        """Yes where half of the long segments fit, and no where at most a third do."""
        fitting, long = sum(used), int((self._lengths >= LONG).sum())
        if fitting > 0 and 2 * fitting >= long:
            return True
        return False if long >= 2 and 3 * fitting <= long and _has_settled(belief) else None

    def agreement(self, belief: Filter) -> Agreement:
        """Furniture can hide every wall, so rejected segments say nothing."""
        return Agreement()

    def turned_poses(self, belief: Filter, most: float) -> list[Gaussian]:
        """Those with a wall for two thirds of the long segments."""
        ends = self._ends[self._lengths >= LONG]
        if len(ends) < FITTING_WALLS:
            return []
        means = np.tile(belief.state.belief.mean[0, :3], (TURNS, 1))
        turns = np.linspace(-math.pi, math.pi, TURNS, endpoint=False)
        means[:, 2] += turns
        tight = np.broadcast_to(np.diag([SLACK, SLACK, 0.01]) ** 2, (TURNS, 3, 3))
        misses = np.abs(self._match(belief, ends, Gaussian(means, tight)).depth)
        fitting, costs = (misses < NUDGE).sum(axis=1), np.fmin(misses, NUDGE).sum(axis=1)
        best = (costs < np.roll(costs, 1)) & (costs <= np.roll(costs, -1))
        best &= (fitting >= max(FITTING_WALLS, 2 / 3 * len(ends))) & (np.abs(turns) <= most)
        covariance = np.diag([NUDGE / 2, NUDGE / 2, TURN_SIGMA]) ** 2
        return [Gaussian(mean, covariance) for mean in means[best]]

    def prior(self, calibration: Calibration) -> Block:
        stored = calibration.section(SCANNER.name)
        if "sweep" not in stored and "time_offset" in stored:
            # It was learned without the sweep, and can be off by half of one.
            value, sigma = stored["time_offset"]
            stored["time_offset"] = Known(value, sigma if sigma <= HELD else 0.0)
        return prior_block(SCANNER.name, SCANNER.parameters, stored)

    def record(self, calibration: Calibration, blocks: Mapping[Hashable, Block]) -> Calibration:
        record = super().record(calibration, blocks)
        record.sensors[SCANNER.name]["sweep"] = Known(self._sweep, 0.0)
        return record

    def _match(self, belief: Filter, ends: Array, poses: Gaussian | None = None) -> Matches:
        (mean, covariance), lines = poses or belief.state.belief, self._lines
        viewpoint = belief.viewpoint(SCANNER, lines.first_beam, lines.scanner)
        scanner = viewpoint.place(mean[:, 0], mean[:, 1], mean[:, 2], belief.time_offset(SCANNER))
        return match(self._walls, ends, scanner, covariance)

    def _reading(self, matches: Matches, segment: int, yaw_variance: Array) -> Reading:
        """It has one face's states. A rival that sees another face must do without."""
        matched, faces = matches.matched[:, segment], matches.face[:, segment]
        face = int(faces[matched.argmax()])
        surveyed = matched & (faces == face)
        curvature = 0.5 * (np.abs(self._ends[segment]).max() * yaw_variance) ** 2
        extra = np.where(matched, curvature + SURVEY_SIGMA**2 * ~surveyed, UNMATCHED_VARIANCE)
        name = f"{face // 2}{', right face' * (face % 2)}"
        reading = wall_reading(self._lines, segment, matches.wall[:, segment], name, surveyed)
        return reading._replace(
            extra_covariance=extra[:, None, None] * np.eye(2),
            unmatched="" if matched[0] else "no wall there",
        )

    def _seen_through(self, matches: Matches, long: Array) -> Array | None:
        """Where the lidar keeps seeing through a wall, furniture was taken for it: by this much."""
        depth = matches.depth[0]
        behind = long & (depth > BEHIND_DEPTHS[0]) & (depth < BEHIND_DEPTHS[1])
        if not behind.any():
            self._behind = 0
            return None
        spans = np.diff(self._walls[matches.number[0]])[:, 0]
        worst = int(np.where(behind, depth, 0.0).argmax())
        along, starts = spans[worst] / abs(spans[worst]), matches.wall[0, :, 0]
        # Unless another wall that runs the same way bears the pose out.
        parallel = np.abs((spans / along).imag) < PARALLEL * np.abs(spans)
        opposite = np.abs(((starts - starts[worst]) / along).imag) > OPPOSITE
        confirmed = (parallel & opposite & (np.abs(depth) < SLACK)).any()
        self._behind = 0 if confirmed else self._behind + 1
        if self._behind < BEHIND_SCANS:
            return None
        self._behind = 0
        return depth[worst] * np.array([-along.imag, along.real])


def _has_settled(belief: Filter) -> bool:
    return belief.started and belief.now - belief.first_fix > SETTLING_SECONDS
