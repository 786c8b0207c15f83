"""Straight segments from a laser scan.

RANSAC proposes where walls begin and end. Of those places, dynamic programming picks the segments
that explain most returns for the least error along the rays. Each is then refitted.
"""

from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.ransac import required_trials
from .scan import Returns

MIN_POINTS = 3
"""Any two returns lie on a line."""
CONFIDENCE = 0.9
"""That a short run is sampled. A second pass catches most of the rest."""
MAX_BATCH = 96
"""Lines scored in one pass, which bounds the work."""
SETTLED_POINTS = 8
"""Returns in no run this long are sampled again, with nearer partners."""
MAX_REACH = 24
"""A sample is a return and another at most this many further on."""
WORTH = 0.2
"""A return is worth explaining where that errs by less than this, in metres along its ray."""
GRAZING = 1.2
"""The least product of a segment's returns and the cosine of its farthest ray's incidence."""
MAX_MISS = 0.4
"""m along the ray. A segment with a return further behind it crosses free space."""
MAX_JUMPS = 50
"""The largest so many steps in range are candidate cuts, which bounds the work."""
MIN_SIGMA = 0.005
"""m. Lidars round their ranges to about this."""
MAX_NOISE = 0.03
"""m. A scan that seems noisier is cluttered."""


class Segments(NamedTuple):
    ends: Array  # (n, 2 ends, 2)
    covariances: Array  # (n, 2, 2), of the two ends across their segment
    counts: Array
    sweep: float = 0.0
    """What the scan was de-skewed by: the seconds from its first beam to its last."""


NO_SEGMENTS = Segments(np.empty((0, 2, 2)), np.empty((0, 2, 2)), np.empty(0, dtype=int))


def extract(returns: Returns, max_segments: int = 20, tolerance: float = 0.03) -> Segments:
    """The same scan always gives the same segments."""
    if len(returns.points) < MIN_POINTS:
        return NO_SEGMENTS
    tolerance = max(tolerance, 3.0 * min(returns.noise, MAX_NOISE))
    # A line is w·p = 1, and a return's error along its ray is about w·(r p) - r: linear in w.
    weighted = returns.points * returns.ranges
    design = np.stack([weighted.real, weighted.imag, -returns.ranges])
    cuts = _propose_cuts(returns, design, tolerance)
    starts, stops, errors = _choose(returns, design, cuts, max_segments, price=4.0 * tolerance**2)
    return _refit(returns, starts, stops, errors) if len(starts) else NO_SEGMENTS


def _propose_cuts(returns: Returns, design: Array, tolerance: float) -> Array:
    """The ends of each consensus run that is the longest through some return."""
    count, rng = len(returns.points), np.random.default_rng(0)
    design, index = design.astype(np.float32), np.arange(count, dtype=np.int16)
    uncovered = np.arange(count - 1)
    cuts = [np.array([0, count]), np.flatnonzero(returns.openings[1:] != returns.openings[:-1]) + 1]
    steps = np.abs(np.diff(returns.ranges))
    largest = np.argsort(steps)[-MAX_JUMPS:]
    cuts.append(largest[steps[largest] > 3.0 * tolerance] + 1)
    for reach in (MAX_REACH, 4):
        # The second point is a neighbour, so the first alone decides whether a sample is clean.
        trials = int(min(required_trials(CONFIDENCE, MIN_POINTS / len(uncovered), 1), MAX_BATCH))
        draws = rng.random((2, trials))
        seeds = uncovered[((np.arange(trials) + draws[0]) * (len(uncovered) / trials)).astype(int)]
        partners = np.minimum(seeds + (2 * (reach / 2) ** draws[1]).astype(int), count - 1)
        first, second = returns.points[seeds], returns.points[partners]
        normals = 1j * (first - second) / ((first.conj() * second).imag + 1e-12)
        lines = np.ones((trials, 3), dtype=np.float32)
        lines[:, 0], lines[:, 1] = normals.real, normals.imag
        outside = np.ones((trials, count + 1), dtype=bool)
        np.greater(np.abs(lines @ design), tolerance, out=outside[:, :count])
        # Each row ends in an outlier, so in the flat array a run lies between two of them.
        outliers, rows = np.append(-1, np.flatnonzero(outside)), np.arange(trials) * (count + 1)
        following = np.searchsorted(outliers, rows + seeds, side="right").clip(1, len(outliers) - 1)
        starts = (outliers[following - 1] + 1 - rows).clip(0, count).astype(np.int16)
        stops = (outliers[following] - rows).clip(0, count).astype(np.int16)
        lengths = ((index >= starts[:, None]) & (index < stops[:, None])) * (stops - starts)[
            :, None
        ]
        longest = lengths.max(axis=0)
        winners = ((lengths == longest) & (longest >= MIN_POINTS)).any(axis=1)
        cuts += [starts[winners], stops[winners]]
        uncovered = uncovered[longest[uncovered] < SETTLED_POINTS]
        if len(uncovered) < MIN_POINTS:
            break
    # Runs overshoot a corner from both sides, so it lies between their ends.
    found = np.unique(np.concatenate(cuts))
    gaps = np.diff(found)
    return np.union1d(found, (found[:-1] + gaps // 2)[(gaps > 1) & (gaps <= 6)])


def _choose(
    returns: Returns, design: Array, cuts: Array, max_segments: int, price: float
) -> tuple[Array, Array, Array]:
    """The stretches between cuts with the greatest total gain, and their squared errors.

    Each must earn its `price`, which is what merges the pieces of one wall.
    """
    sums = np.zeros((6, design.shape[1] + 1))
    np.cumsum(design[[0, 0, 1, 0, 1, 2]] * design[[0, 1, 1, 2, 2, 2]], axis=1, out=sums[:, 1:])
    sums = sums[:, cuts]
    xx, xy, yy, xr, yr, rr = sums[:, :, None] - sums[:, None, :]  # [stop, start]
    counts = cuts[:, None] - cuts
    openings = returns.openings
    possible = (counts >= MIN_POINTS) & (openings[cuts - 1, None] == openings[cuts % len(openings)])
    # Any few returns across a step in depth line up along the rays, so grazing takes many more.
    first, last = returns.points[cuts % len(openings)], returns.points[cuts - 1, None]
    reach = np.abs(last - first) * np.maximum(np.abs(first), np.abs(last))
    possible &= counts * np.abs((first.conj() * last).imag) > GRAZING * reach
    determinant = xx * yy - xy * xy
    possible &= determinant > 1e-12 * xx * yy
    explained = (yy * xr * xr - 2.0 * xy * xr * yr + xx * yr * yr) / np.where(
        possible, determinant, 1.0
    )
    errors = np.abs(rr - explained)
    gains = np.where(possible, WORTH**2 * counts - errors - price, -np.inf)

    best = [np.zeros(len(cuts))]  # best[k][j]: the gain of at most k segments up to cut j
    while len(best) <= max_segments and (len(best) < 2 or best[-1][-1] > best[-2][-1]):
        best.append(np.maximum.accumulate(np.maximum((gains + best[-1]).max(axis=1), 0.0)))
    chosen, stop = [], len(cuts) - 1
    for level in range(len(best) - 1, 0, -1):
        if best[level][stop] <= 0.0:
            break
        stop = int(best[level].searchsorted(best[level][stop]))
        start = int((gains[stop] + best[level - 1]).argmax())
        chosen.append((start, stop))
        stop = start
    starts, stops = np.array(chosen[::-1], dtype=int).reshape(-1, 2).T
    return cuts[starts], cuts[stops], errors[stops, starts]


def _refit(returns: Returns, starts: Array, stops: Array, errors: Array) -> Segments:
    """Weighted total least squares, for all segments at once. Each ends on its outermost rays."""
    counts = stops - starts
    firsts = np.cumsum(counts) - counts
    owner = np.repeat(np.arange(len(counts)), counts)
    members = np.arange(len(owner)) + (starts - firsts)[owner]
    # Noise lies along the ray, so across a line it falls as 1/r.
    points, ranges = returns.points[members], returns.ranges[members]
    weights = ranges**2
    noise = (errors / counts)[owner]
    for refit in (False, True):
        total = np.add.reduceat(weights, firsts)
        centre = np.add.reduceat(weights * points, firsts) / total
        offsets = points - centre[owner]
        # The noise's own scatter is taken out first: it would turn short segments towards the rays.
        scatter = weights * (offsets**2 - noise * (points / ranges) ** 2)
        direction = np.exp(0.5j * np.angle(np.add.reduceat(scatter, firsts)))
        local = offsets * direction.conj()[owner]
        misses = ranges * local.imag / ((centre * direction.conj()).imag[owner] + 1e-12)
        # A stray return or two at the end of a long wall must neither turn nor lengthen it.
        stray = (counts[owner] >= SETTLED_POINTS) & (misses**2 > 6.0 * noise + MIN_SIGMA**2)
        if refit:
            break
        doubt = (misses / (3.0 * returns.noise + 2.0 * MIN_SIGMA)) ** 2 * (
            counts[owner] >= SETTLED_POINTS
        )
        weights = np.where(stray, 1e-6, weights / (1.0 + doubt))
    along = np.add.reduceat(weights * local.real**2, firsts)
    variance = np.add.reduceat(weights * local.imag**2, firsts) / (counts - 2)
    variance = np.maximum(variance, MIN_SIGMA**2 * total / counts)

    starts = np.minimum.reduceat(np.where(stray, stops[owner] - 2, members), firsts)
    stops = np.maximum.reduceat(np.where(stray, starts[owner] + 1, members), firsts) + 1
    outer = returns.points[np.column_stack([starts, stops - 1])]
    inner = returns.points[np.column_stack([starts + 1, stops - 2])]
    # Turned a little outwards, so that the end rays themselves meet the segment.
    rays = outer * np.exp(0.02j * np.angle(outer / inner))
    turn_back = direction.conj()[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = rays * ((centre[:, None] * turn_back).imag / (rays * turn_back).imag)
        stations = ((ends - centre[:, None]) * turn_back).real
        shape = (
            1.0 / total[:, None, None]
            + stations[:, :, None] * stations[:, None] / along[:, None, None]
        )
        # A return far behind its segment would mean that the segment crosses free space.
        sound = np.maximum.reduceat(np.abs(misses), firsts) < MAX_MISS
        sound &= np.abs(ends - outer).max(axis=1) < MAX_MISS
    points = np.stack([ends.real, ends.imag], axis=-1)
    return Segments(points[sound], (variance[:, None, None] * shape)[sound], counts[sound])
