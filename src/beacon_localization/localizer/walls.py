"""Matches a scan's segments to the site's walls, for every member of the bank at once."""

from collections.abc import Iterator

import numpy as np

from ..estimation.gaussian import Array
from ..events import Lines
from ..site import Site
from .odometry import Trail
from .readings import SCANNER, Reading, wall_reading
from .tracker import Tracker

MIN_LENGTH = 0.5
"""Shorter segments are mostly legs, people and boxes."""
MAX_SEGMENTS = 6
GATE = 16.0
UNMATCHED_VARIANCE = 1.0


class WallMatcher:
    def __init__(self, site: Site) -> None:
        self._walls = site.walls[..., 0] + 1j * site.walls[..., 1]

    def readings(
        self, lines: Lines, tracker: Tracker, trail: Trail
    ) -> Iterator[tuple[Reading, Array]]:
        """Each matched segment with its further noise, longest first.

        Lazy on purpose: a segment is matched under the belief that those before it left.
        """
        ends = lines.ends[..., 0] + 1j * lines.ends[..., 1]
        lengths = np.abs(ends[:, 1] - ends[:, 0])
        viewpoint = trail.viewpoint(lines.stamp, tracker.time_offset(SCANNER.block), lines.scanner)
        for segment in np.argsort(-lengths)[:MAX_SEGMENTS]:
            if lengths[segment] < MIN_LENGTH:
                return
            mean, covariance = tracker.state.belief
            offset = np.full((len(mean), 1), tracker.time_offset(SCANNER.block))
            scanner = viewpoint.place(np.hstack([mean[:, :3], offset]))
            placed = (
                scanner.position[:, None] + np.exp(1j * scanner.heading)[:, None] * ends[segment]
            )
            yaw_variance = covariance[:, 2, 2]
            costs, walls = self._costs(placed, scanner.position, covariance[:, :3, :3])
            choice = costs.argmin(axis=1)
            rows = np.arange(len(mean))
            matched = costs[rows, choice] < GATE
            if not matched.any():
                continue
            # A member with no match is told nothing: its wall is the segment itself, and vague.
            wall = np.where(matched[:, None], walls[rows, choice], placed)
            bend = 0.5 * (np.abs(ends[segment]).max() * yaw_variance) ** 2
            blur = np.where(matched, bend, UNMATCHED_VARIANCE)[:, None, None] * np.eye(2)
            index = int(choice[matched.argmax()])
            own = lines.covariances[segment]
            yield wall_reading(lines.stamp, lines.scanner, ends[segment], own, wall, index), blur

    def _costs(self, placed: Array, scanner: Array, covariance: Array) -> tuple[Array, Array]:
        """(members, walls): how badly the segment fits, and each wall with the robot on its left."""
        start, span = self._walls[:, 0], self._walls[:, 1] - self._walls[:, 0]
        length = np.abs(span)
        to_wall = length / span
        side = np.sign(((scanner[:, None] - start) * to_wall).imag)
        centre = placed.mean(axis=1)
        middle = (centre[:, None] - start) * to_wall
        direction = (placed[:, 1] - placed[:, 0])[:, None] * to_wall
        reach = np.abs(centre - scanner)
        # Slack beyond the covariance lets a slightly wrong pose still find its walls.
        spread = (
            covariance[:, 0, 0] + covariance[:, 1, 1] + reach**2 * covariance[:, 2, 2] + 0.05**2
        )
        tilt = np.arctan2(np.abs(direction.imag), np.abs(direction.real))
        overhang = np.maximum(
            np.abs(middle.real - length / 2) + np.abs(direction.real) / 2 - length / 2 - 0.1, 0.0
        )
        costs = (middle.imag**2 + overhang**2) / spread[:, None]
        costs += tilt**2 / (covariance[:, 2, 2, None] + 0.03**2)
        return costs, np.where(side[..., None] > 0, self._walls, self._walls[:, ::-1])
