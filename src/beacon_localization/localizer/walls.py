"""Matches a scan's segments to the site's walls, for every member of the bank at once."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..events import Lines
from ..site import SURVEY_SIGMA, Site
from .odometry import Trail
from .readings import SCANNER, Reading, wall_reading
from .tracker import Tracker

MIN_LENGTH = 0.5
"""Shorter segments are mostly legs, people and boxes."""
MAX_SEGMENTS = 6
GATE = 16.0
SLACK = 0.05
"""Beyond the covariance, in metres, so that a slightly wrong pose still finds its walls."""
UNMATCHED_VARIANCE = 1.0
BOTH_ENDS = np.eye(2)
BEHIND_LENGTH, BEHIND_DEPTHS, BEHIND_SCANS = 1.0, (0.08, 0.7), 4
TURNS, FITTING_WALLS, NUDGE = 120, 3, 0.2


class Matches(NamedTuple):
    """For each member and segment."""

    number: Array
    face: Array
    """Twice the wall's number, and one more where it is seen from its right."""
    matched: Array
    wall: Array
    """Its ends, with the robot on its left. Where nothing matches, the segment's own."""
    depth: Array
    """How far the segment lies behind the nearest parallel wall; NaN where there is none."""


def count_long(lines: Lines) -> int:
    """How many of a scan's segments could be walls, up to as many as are ever fused."""
    long = sum(math.dist(*ends) >= BEHIND_LENGTH for ends in lines.ends.tolist())
    return min(long, MAX_SEGMENTS)


def _longest(lines: Lines) -> tuple[Array, Array, Array]:
    """The segments' complex ends, their lengths, and the indices of those to use."""
    ends = lines.ends @ (1.0, 1j)
    lengths = np.abs(ends[:, 1] - ends[:, 0])
    return ends, lengths, np.argsort(-lengths)[: min(MAX_SEGMENTS, (lengths >= MIN_LENGTH).sum())]


class WallMatcher:
    def __init__(self, site: Site, tracker: Tracker, trail: Trail) -> None:
        self._walls, self._tracker, self._trail = site.walls @ (1.0, 1j), tracker, trail
        self._span = self._walls[:, 1] - self._walls[:, 0]
        self._behind = 0

    def readings(self, lines: Lines) -> Iterator[tuple[Reading, Array]]:
        """Each matched segment with its further noise. Fuse each before asking for the next."""
        ends, lengths, chosen = _longest(lines)
        if not len(chosen):
            return
        ends, long = ends[chosen], lengths[chosen] >= BEHIND_LENGTH
        matches = self._match(lines, ends)
        if self._sees_through_a_wall(matches, long):
            matches = self._match(lines, ends)
        # Furniture can only be in front of a wall, so the deepest long segment is the surest.
        depths = np.where(long, np.fmax(matches.depth[0], -1.0), -1.0)
        for segment in np.argsort(-depths.round(1), kind="stable").tolist():
            yaw_variance, matched = (
                self._tracker.state.belief.covariance[:, 2, 2],
                matches.matched[:, segment],
            )
            if not matched.any():
                continue
            bend = 0.5 * (np.abs(ends[segment]).max() * yaw_variance) ** 2
            # The reading has one face's states. A rival that sees another must do without.
            face = int(matches.face[matched.argmax(), segment])
            surveyed = matched & (matches.face[:, segment] == face)
            blur = np.where(matched, bend + SURVEY_SIGMA**2 * ~surveyed, UNMATCHED_VARIANCE)
            name = f"{face // 2}{', right face' * (face % 2)}"
            own, wall = lines.covariances[chosen[segment]], matches.wall[:, segment]
            yield (
                wall_reading(
                    lines.first_beam, lines.scanner, ends[segment], own, wall, name, surveyed
                ),
                blur[:, None, None] * BOTH_ENDS,
            )
            if yaw_variance.max() > 0.1**2:  # The poses may have moved a long way.
                matches = self._match(lines, ends)

    def turned_poses(self, lines: Lines, most: float) -> list[Gaussian]:
        """Poses about here, turned by up to `most`, with a wall for nearly every long segment.

        One or two would fit any boxes that someone has put round the robot.
        """
        ends, lengths, chosen = _longest(lines)
        ends = ends[chosen[lengths[chosen] >= BEHIND_LENGTH]]
        if len(ends) < FITTING_WALLS:
            return []
        means = np.tile(self._tracker.state.belief.mean[0, :3], (TURNS, 1))
        turns = np.linspace(-math.pi, math.pi, TURNS, endpoint=False)
        means[:, 2] += turns
        tight = np.broadcast_to(np.diag([SLACK, SLACK, 0.01]) ** 2, (TURNS, 3, 3))
        misses = np.abs(self._match(lines, ends, Gaussian(means, tight)).depth)
        fitting = (misses < NUDGE).sum(axis=1)
        costs = np.fmin(misses, NUDGE).sum(axis=1)
        best = (costs < np.roll(costs, 1)) & (costs <= np.roll(costs, -1))
        best &= (fitting >= max(FITTING_WALLS, 2 / 3 * len(ends))) & (np.abs(turns) <= most)
        return [Gaussian(mean, np.diag([NUDGE / 2, NUDGE / 2, 0.08]) ** 2) for mean in means[best]]

    def _sees_through_a_wall(self, matches: Matches, long: Array) -> bool:
        """Then we took furniture for that wall. Widen the position, to find the wall itself."""
        depth, spans = matches.depth[0], self._span[matches.number[0]]
        behind = long & (depth > BEHIND_DEPTHS[0]) & (depth < BEHIND_DEPTHS[1])
        if not behind.any():
            self._behind = 0
            return False
        worst = int(np.where(behind, depth, 0.0).argmax())
        along = spans[worst] / abs(spans[worst])
        # Unless another wall that runs the same way vouches for the pose.
        parallel = np.abs((spans / along).imag) < 0.3 * np.abs(spans)
        vouched = (
            parallel
            & (np.abs(depth) < SLACK)
            & (np.abs(((matches.wall[0, :, 0] - matches.wall[0, worst, 0]) / along).imag) > 1.0)
        )
        self._behind = 0 if vouched.any() else self._behind + 1
        if self._behind < BEHIND_SCANS:
            return False
        self._behind, across = 0, depth[worst] * np.array([-along.imag, along.real])
        self._tracker.state.belief.covariance[:, :2, :2] += np.outer(across, across)
        self._tracker.finds += 1
        self._tracker.wake()
        return True

    def _match(self, lines: Lines, ends: Array, poses: Gaussian | None = None) -> Matches:
        mean, covariance = poses or self._tracker.state.belief
        offset = self._tracker.time_offset(SCANNER.block)
        viewpoint = self._trail.viewpoint(lines.first_beam, offset, lines.scanner)
        scanner = viewpoint.place(mean[:, 0], mean[:, 1], mean[:, 2], offset)
        placed = (
            scanner.position[:, None, None] + np.exp(1j * scanner.heading)[:, None, None] * ends
        )

        # From here on: member, segment, wall; in each wall's own frame.
        start, length = self._walls[:, 0], np.abs(self._span)
        to_wall = length / self._span
        side = np.sign(((scanner.position[:, None, None] - start) * to_wall).imag)
        middle = (placed.mean(axis=2)[..., None] - start) * to_wall
        half = (placed[..., 1:] - placed[..., :1]) * to_wall / 2
        tilt = np.arctan2(np.abs(half.imag), np.abs(half.real))
        overhang = np.maximum(
            np.abs(middle.real - length / 2) + np.abs(half.real) - length / 2 - 0.1, 0.0
        )
        yaw_variance = covariance[:, 2, 2, None, None]
        spread = (covariance[:, 0, 0] + covariance[:, 1, 1])[:, None, None] + SLACK**2
        spread = spread + np.abs(ends.mean(axis=1))[:, None] ** 2 * yaw_variance
        askew = tilt**2 / (yaw_variance + 0.03**2)
        costs = (middle.imag**2 + overhang**2) / spread + askew + 1e6 * (askew > GATE)

        index = costs.argmin(axis=2)
        best = (np.arange(len(mean))[:, None], np.arange(len(ends)), index)
        matched, side = costs[best] < GATE, side[best[0], 0, index]
        depth = np.where(
            (askew[best] < GATE) & (overhang[best] < 0.5), -side * middle.imag[best], np.nan
        )
        walls = np.where(side[..., None] > 0, self._walls[index], self._walls[index, ::-1])
        faces = 2 * index + (side <= 0)
        return Matches(index, faces, matched, np.where(matched[..., None], walls, placed), depth)
