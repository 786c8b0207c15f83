"""Matches a scan's segments to the site's walls, for many poses at once."""

from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Array
from ....models.viewpoint import Placement

GATE = 16.0
"""Squared sigmas. Four sigmas lose hardly any true match."""
SLACK, TILT_SLACK = 0.05, 0.03
"""m and rad. Beyond the covariance, so that a slightly wrong pose still finds its walls."""
END_SLACK, MAX_OVERHANG = 0.1, 0.5
"""m. A segment may pass a wall's end by the first for free; past the second it is not beside it."""


class Matches(NamedTuple):
    """For each pose and segment."""

    number: Array
    face: Array
    """Twice the wall's number, and one more where it is seen from its right."""
    matched: Array
    wall: Array
    """Its ends, with the robot on its left. Where nothing matches, the segment's own."""
    depth: Array
    """How far the segment lies behind the nearest parallel wall; NaN where there is none."""


def match(walls: Array, ends: Array, scanner: Placement, covariance: Array) -> Matches:
    """`walls` and `ends` are complex, (n, 2). `covariance` is that of each pose."""
    placed = scanner.position[:, None, None] + np.exp(1j * scanner.heading)[:, None, None] * ends

    # From here on: pose, segment, wall; in each wall's own frame.
    start, span = walls[:, 0], walls[:, 1] - walls[:, 0]
    length = np.abs(span)
    to_wall = length / span
    side = np.sign(((scanner.position[:, None, None] - start) * to_wall).imag)
    middle = (placed.mean(axis=2)[..., None] - start) * to_wall
    half = (placed[..., 1:] - placed[..., :1]) * to_wall / 2
    tilt = np.arctan2(np.abs(half.imag), np.abs(half.real))
    overhang = np.maximum(
        np.abs(middle.real - length / 2) + np.abs(half.real) - length / 2 - END_SLACK, 0.0
    )
    yaw_variance = covariance[:, 2, 2, None, None]
    spread = (covariance[:, 0, 0] + covariance[:, 1, 1])[:, None, None] + SLACK**2
    spread = spread + np.abs(ends.mean(axis=1))[:, None] ** 2 * yaw_variance
    askew = tilt**2 / (yaw_variance + TILT_SLACK**2)
    costs = (middle.imag**2 + overhang**2) / spread + askew + 1e6 * (askew > GATE)

    index = costs.argmin(axis=2)
    best = (np.arange(len(placed))[:, None], np.arange(len(ends)), index)
    matched, side = costs[best] < GATE, side[best[0], 0, index]
    beside = (askew[best] < GATE) & (overhang[best] < MAX_OVERHANG)
    depth = np.where(beside, -side * middle.imag[best], np.nan)
    found = np.where(side[..., None] > 0, walls[index], walls[index, ::-1])
    faces = 2 * index + (side <= 0)
    return Matches(index, faces, matched, np.where(matched[..., None], found, placed), depth)
