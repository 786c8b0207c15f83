"""Learns how long a lidar's sweep takes, and which way it runs.

A LaserScan says that beam 0 is measured first, but TurtleBot3's lidars and RPLIDAR measure it last.
A scan that is de-skewed by the wrong sweep has bent walls while the robot turns, so the sweep is
the value that makes them straightest.
"""

import numpy as np

from ..estimation.gaussian import Array
from .lines import Segments, extract
from .scan import MAX_PERIOD, Returns, Scan, Track, returns_of

MIN_TURN = 0.01
"""rad in one sweep. A smaller skew is lost in the bends that real walls have."""
NEW_VIEW = 0.1
"""rad. Scans that are turned less than this from each other see the same bends, and count less."""
MIN_LENGTH = 0.8
"""m. Shorter segments show no bend."""
ON_SEGMENT = 0.06
"""m. Wider than the line fit's tolerance, so that the returns that show the bend are kept."""
WALL_BEND = 0.004
"""m RMS. How far a real wall, as a real lidar sees it, is from straight."""
BEST_SCAN_SIGMA = 0.25
"""In scan periods. The odometry errs too, so no single scan counts as better than this."""
MEMORY = 200
"""Scans at their best. Early ones were cut into pieces by a wrong sweep, and must fade."""


class SweepEstimator:
    """`seconds` runs from the first beam to the last, and is negative where beam 0 is newest."""

    def __init__(self, stored: float = 0.0) -> None:
        self.seconds = stored
        self._stamp = 0.0
        self._weight = 4.0 if stored else 0.25  # In scans at their best.

    def period(self, stated: float, stamp: float) -> float:
        """As the driver states it, or else the time since the last scan."""
        interval, self._stamp = stamp - self._stamp, stamp
        return stated or (interval if 0.0 < interval < MAX_PERIOD else 0.0)

    def extract(
        self, scan: Scan, track: Track | None, max_segments: int = 20, tolerance: float = 0.03
    ) -> Segments:
        """De-skew a scan, fit its lines, and learn from them."""
        returns = returns_of(scan, track, self.seconds)
        segments = extract(returns, max_segments, tolerance)._replace(sweep=self.seconds)
        if track and (turn := abs(track.rates()[1]) * scan.period) > MIN_TURN:
            score, information = _straightening(returns, segments.ends @ (1.0, 1j), track)
            self.learn(score, information, scan.period, min(turn / NEW_VIEW, 1.0))
        return segments

    def learn(self, score: float, information: float, period: float, news: float) -> None:
        """Take one scan's ∂ℓ/∂sweep and Fisher information, of which the share `news` is new."""
        if information > 0.0:
            weight = news * min(information * (BEST_SCAN_SIGMA * period) ** 2, 1.0)
            error = min(max(score / information, -2.0 * period), 2.0 * period)
            self._weight = min(self._weight + weight / 2, MEMORY)
            self.seconds += error * weight / (self._weight + weight / 2)


def _straightening(returns: Returns, ends: Array, track: Track) -> tuple[float, float]:
    """The score and information of the sweep, with each segment free to shift and turn."""
    lengths = np.abs(ends[:, 1] - ends[:, 0])
    ends, half = ends[lengths > MIN_LENGTH], lengths[lengths > MIN_LENGTH, None] / 2
    to_segment = 2.0 * half / (ends[:, 1:] - ends[:, :1])
    local = (returns.points - ends.mean(axis=1, keepdims=True)) * to_segment
    own = (np.abs(local.real) < half) & (np.abs(local.imag) < ON_SEGMENT)
    counts = np.maximum(own.sum(axis=1, keepdims=True), 3)
    stations = (local.real - (local.real * own).sum(axis=1, keepdims=True) / counts) * own

    def bend(across: Array) -> Array:
        """What is left after the best straight line."""
        level = (across - (across * own).sum(axis=1, keepdims=True) / counts) * own
        slope = (level * stations).sum(axis=1) / ((stations**2).sum(axis=1) + 1e-12)
        return level - slope[:, None] * stations

    velocity, turn_rate = track.rates()
    by_sweep = returns.phases * (velocity + 1j * turn_rate * returns.points)
    errors, slopes = bend(local.imag), bend((by_sweep * to_segment).imag)
    # The wall's own bend is common to its returns, so it does not average out over them.
    variances = (errors**2).sum(axis=1, keepdims=True) / counts + counts * WALL_BEND**2
    return float(-(errors * slopes / variances).sum()), float((slopes**2 / variances).sum())
