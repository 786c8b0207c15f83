"""A laser scan as an ordered run of returns, cleaned and de-skewed."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..geometry import Pose

MAX_BEAMS = 20_000
WORKING_BEAMS = 720
"""Denser scans are thinned to about this many beams, which bounds the work."""
MAX_GAP = 0.3
"""Beams with no return that span more than this many metres are an opening, not dropouts."""


class Scan(NamedTuple):
    ranges: Array
    first_angle: float
    angle_step: float
    min_range: float = 0.0
    max_range: float = math.inf
    beam_seconds: float = 0.0


class Returns(NamedTuple):
    points: Array
    """Complex, in the scanner's frame at the first beam."""
    ranges: Array
    openings: Array
    """For each point, how many openings lie before it."""
    noise: float


def returns_of(scan: Scan, velocity: Pose | None = None) -> Returns:
    """`velocity` is the scanner's own, for each second. A full circle is cut at a natural break."""
    if len(scan.ranges) > MAX_BEAMS:
        raise InputError(f"a scan has {len(scan.ranges)} beams; the limit is {MAX_BEAMS}")
    if not (abs(scan.first_angle) < 100.0 and 0.0 < abs(scan.angle_step) < 1.0):
        scan = Scan(np.empty(0), 0.0, 1.0)
    every = max(round(len(scan.ranges) / WORKING_BEAMS), 1)
    ranges = scan.ranges[::every].astype(float)
    nearest = scan.min_range if scan.min_range > 0.01 else 0.01
    farthest = scan.max_range if nearest < scan.max_range < 500.0 else 500.0
    beams = np.flatnonzero((ranges >= nearest) & (ranges < farthest * 0.9999))
    ranges, step = ranges[beams], scan.angle_step * every
    points = ranges * np.exp(1j * (scan.first_angle + step * beams))
    if len(points) < 3:
        return Returns(points, ranges, np.zeros(len(points)), 0.0)
    if velocity is not None and 0.0 < scan.beam_seconds * len(scan.ranges) < 1.0:
        seconds = scan.beam_seconds * every * beams
        half_turn = np.exp(0.5j * velocity.yaw * seconds)
        points = (points * half_turn + complex(velocity.x, velocity.y) * seconds) * half_turn
        ranges = np.abs(points)

    # Entry i describes the stretch from return i - 1 to return i, round the circle.
    skipped = beams - np.concatenate([beams[-1:] - math.tau / abs(step), beams[:-1]])
    chords = np.abs(points - np.concatenate([points[-1:], points[:-1]]))
    opening = (skipped > 2.5) & (chords > MAX_GAP)
    if not opening[0]:
        jumps = chords / (ranges * abs(step) * np.maximum(skipped, 1.0)) * (chords > 0.15)
        # With no opening and no jump, the farthest return is a corner.
        cut = opening.argmax() if opening.any() else (jumps if jumps.max() > 8 else ranges).argmax()
        order = np.arange(cut, cut + len(points)) % len(points)
        points, ranges, opening = points[order], ranges[order], opening[order]
    bends = np.abs(ranges[2:] - 2.0 * ranges[1:-1] + ranges[:-2])
    # The lower third, since clutter can make up half of a scan. Of |N(0, 1)| it is 0.43.
    third = np.partition(bends, len(bends) // 3)[len(bends) // 3]
    return Returns(points, ranges, np.cumsum(opening), float(third / 0.43 / math.sqrt(6)))
