"""A position in the plane from slant ranges to anchors of known height."""

import math
from typing import NamedTuple

import numpy as np

from . import least_squares
from .gaussian import Array

OUTLIER_SIGMAS = 3.5
"""One sound range in two thousand is further off."""
MIRROR_CHI_SQUARE = 12.0
"""A second solution that fits within this much of the best is reported beside it."""


class Fix(NamedTuple):
    position: Array
    covariance: Array
    dilution: float
    """Horizontal dilution of precision: position error over range error."""
    inliers: Array
    chi_square: float
    mirror: Array | None = None
    """Another position that explains the ranges about as well."""


def trilaterate(
    anchors: Array, ranges: Array, sigmas: Array, height: float = 0.0, keep_all: bool = False
) -> Fix:
    """Fix an antenna at `height` from n ≥ 2 anchors (n, 3), dropping ranges that disagree.

    That takes a fit for each range, so for many there is `keep_all`.
    Raises IllConditionedError where the anchors stand on one spot.
    """
    used = np.ones(len(ranges), dtype=bool)
    fix = _fit(anchors, ranges, sigmas, height, used)
    while not keep_all and used.sum() > 3 and fix.chi_square > OUTLIER_SIGMAS**2 + used.sum() - 3:
        # With one range to spare, several can take the blame. Radios err on the long side.
        trials = []
        for index in np.flatnonzero(used):
            kept = used & (np.arange(len(used)) != index)
            trial = _fit(anchors, ranges, sigmas, height, kept)
            short = ranges[index] < math.dist(anchors[index], (*trial.position, height))
            trials.append((trial.chi_square + 4.0 * short, trial))
        fix = min(trials, key=lambda pair: pair[0])[1]
        used = fix.inliers
    return fix


def _fit(anchors: Array, ranges: Array, sigmas: Array, height: float, used: Array) -> Fix:
    centre = anchors[used, :2].mean(axis=0)
    spots, rise = anchors[used, :2] - centre, anchors[used, 2] - height
    ranges, weights = ranges[used], sigmas[used] ** -2.0
    # A weak tie to the start keeps a fix on the line of the anchors solvable, and wide.
    tie = np.full(2, 1.0 / (ranges.max() * sigmas[used].max() + 1.0) / 4.0)

    def linearize(position: Array) -> tuple[Array, Array]:
        slant = np.sqrt(((position - spots) ** 2).sum(axis=1) + rise**2 + 1e-12)
        slopes = (position - spots) / slant[:, None]
        return np.append(slant, [0.0, 0.0]), np.vstack([slopes, np.eye(2)])

    fixes = []
    for start in _linear_solutions(spots, np.maximum(ranges**2 - rise**2, 0.0)):
        fit = least_squares.nonlinear(
            linearize, start, np.append(ranges, [0.0, 0.0]), np.append(weights, tie)
        )
        slopes = linearize(fit.solution)[1][:-2]
        dilution = math.sqrt(np.trace(np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(2))))
        cost = float(fit.residuals[:-2] ** 2 @ weights)
        fixes.append(Fix(fit.solution + centre, fit.covariance, dilution, used, cost))
    best, other = sorted(fixes, key=lambda fix: fix.chi_square)
    apart = other.position - best.position
    distinct = apart @ np.linalg.solve(best.covariance, apart) > 1.0
    if distinct and other.chi_square - best.chi_square < MIRROR_CHI_SQUARE:
        return best._replace(mirror=other.position)
    return best


def _linear_solutions(spots: Array, squares: Array) -> list[Array]:
    """A start on each side of the centred anchors' long axis.

    Taking the mean from |p - a|² = r² leaves equations linear in p. They give the position along
    the axis even for anchors in a row; the mean itself gives the distance from the axis.
    """
    along, across = np.linalg.svd(spots)[2]
    powers = squares - (spots**2).sum(axis=1)
    design = -2.0 * (spots @ along)[:, None]
    station = least_squares.ordinary(design, powers - powers.mean()).solution[0]
    distance = math.sqrt(max(powers.mean() - station**2, 1e-2))
    return [station * along + side * distance * across for side in (1.0, -1.0)]
