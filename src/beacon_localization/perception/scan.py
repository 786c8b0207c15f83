"""A laser scan as an ordered run of returns, cleaned and de-skewed."""

import cmath
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array

MAX_BEAMS = 20_000
WORKING_BEAMS = 720
"""Denser scans are thinned to about this many beams, which bounds the work."""
MAX_PERIOD = 1.0
"""s. No lidar on a moving robot is slower, so a driver that says so has left the field unset."""
MAX_GAP = 0.3
"""Beams with no return that span more than this many metres are an opening, not dropouts."""


class Scan(NamedTuple):
    ranges: Array
    first_angle: float
    angle_step: float
    min_range: float = 0.0
    max_range: float = math.inf
    period: float = 0.0
    """About how long a sweep takes, in seconds; zero where all beams are measured at once."""


class Track(NamedTuple):
    """The scanner's poses in any fixed frame, at times counted from the middle of a sweep."""

    seconds: Array
    points: Array
    """Complex."""
    yaws: Array
    """Unwrapped."""

    def rates(self) -> tuple[complex, float]:
        """The mean velocity in the scanner's own frame, and the mean turn rate."""
        seconds, first, last = self.seconds[-1] - self.seconds[0], self.yaws[0], self.yaws[-1]
        shift = (self.points[-1] - self.points[0]) * cmath.rect(1.0, -(first + last) / 2)
        return complex(shift / seconds), float((last - first) / seconds)

    def at(self, seconds: Array) -> tuple[Array, Array]:
        """Beyond its ends, the track goes on at its mean rates."""
        beyond = (seconds - seconds.clip(self.seconds[0], self.seconds[-1])) / np.ptp(self.seconds)
        points, yaws = (
            np.interp(seconds, self.seconds, values) + beyond * (values[-1] - values[0])
            for values in (self.points, self.yaws)
        )
        return points, yaws


class Returns(NamedTuple):
    points: Array
    """Complex, in the scanner's frame at the first beam."""
    ranges: Array
    phases: Array
    """Each point's place in the scan's array, from 0 to 1."""
    openings: Array
    """For each point, how many openings lie before it."""
    noise: float


def points_of(scan: Scan, most: int = WORKING_BEAMS) -> tuple[Array, Array, int]:
    """The returns as measured, thinned to about `most` beams; their beams; and the thinning."""
    if len(scan.ranges) > MAX_BEAMS:
        raise InputError(f"a scan has {len(scan.ranges)} beams; the limit is {MAX_BEAMS}")
    if not (abs(scan.first_angle) < 100.0 and 0.0 < abs(scan.angle_step) < 1.0):
        scan = Scan(np.empty(0), 0.0, 1.0)
    every = max(round(len(scan.ranges) / most), 1)
    ranges = scan.ranges[::every].astype(float)
    nearest = scan.min_range if scan.min_range > 0.01 else 0.01
    farthest = scan.max_range if nearest < scan.max_range < 500.0 else 500.0
    (beams,) = ((ranges >= nearest) & (ranges < farthest * 0.9999)).nonzero()
    directions = _directions(scan.first_angle, scan.angle_step * every, len(ranges))
    return ranges[beams] * directions[beams], beams, every


@lru_cache(maxsize=8)
def _directions(first_angle: float, step: float, count: int) -> Array:
    return np.exp(1j * (first_angle + step * np.arange(count)))


def returns_of(scan: Scan, track: Track | None = None, sweep: float = 0.0) -> Returns:
    """De-skewed along `track`, where `sweep` is the time from the first beam to the last.

    A full circle is cut at a natural break.
    """
    points, beams, every = points_of(scan)
    ranges, step = np.abs(points), scan.angle_step * every
    phases = beams * (every / max(len(scan.ranges), 1))
    if len(points) < 3:
        return Returns(points, ranges, phases, np.zeros(len(points)), 0.0)
    if track is not None and sweep:
        origins, yaws = track.at(sweep * (np.append(0.0, phases) - 0.5))
        points = (origins[1:] + points * np.exp(1j * yaws[1:]) - origins[0]) / np.exp(1j * yaws[0])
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
        points, ranges, phases, opening = (a[order] for a in (points, ranges, phases, opening))
    bends = np.abs(ranges[2:] - 2.0 * ranges[1:-1] + ranges[:-2])
    # The lower third, since clutter can make up half of a scan. Of |N(0, 1)| it is 0.43.
    third = np.partition(bends, len(bends) // 3)[len(bends) // 3]
    return Returns(points, ranges, phases, np.cumsum(opening), float(third / 0.43 / math.sqrt(6)))
