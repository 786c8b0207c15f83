"""Lays a scan's returns onto the map, from many poses at once. Points are complex."""

import cmath
import math
from typing import NamedTuple, Protocol

import numpy as np

from ....estimation.gaussian import Array
from ....geometry import Pose
from ....grid import LIKELY_OCCUPIED
from .surface import Surface

INDEPENDENT_RETURNS = 15.0
"""What a scan is worth, however many beams it has: neighbours share the map's errors."""
KERNEL = 2.7
"""Return sigmas. At this distance from the surface a return counts half as a misfit."""
NATS = INDEPENDENT_RETURNS * KERNEL**2 / 2
"""The log-likelihood that a scan loses when none of its returns fits."""
NEAR = 2.0
"""m. Nearer returns lie so close together that they count less."""
SETTLED = 0.008
"""m or rad. After a smaller Gauss-Newton step, the next is lost in the noise."""
RAYS, RAY_MARGIN, RAY_LENGTH = 48, 0.3, 12.0
"""So many rays are followed through the map, from and to this near their ends, and this far, in
m."""
THROUGH_COST, PAST_COST = 2.0, 0.5
"""A return in front of a wall may be a person, and one behind it cannot: it costs so many more. One
that lies on a surface costs the second, since its ray may just have passed a chair's legs."""
MOST_VOID = 0.2
"""The most that rays with no return add, since glass and black cloth give none either."""
NO_VOIDS = np.empty(0, dtype=complex)


class Target(Protocol):
    sigma: float
    """How far a sound return lies from it, and `spacing` how far apart its points are."""
    spacing: float

    def nearest(self, points: Array) -> tuple[Array, Array]: ...


class Match(NamedTuple):
    """For each start: the scanner's pose, and what the scan alone says there."""

    poses: Array
    missed: Array
    """The share of returns that lie on no surface, counted softly."""
    gradient: Array
    """Of the negative log-likelihood, by x, y, yaw, depth and sweep; `information` is its slope."""
    information: Array


def shares_of(points: Array) -> Array:
    """Each return stands for a length of surface, so a leg or a wall close by does not outvote the
    room."""
    lengths = np.minimum(np.abs(points), NEAR)
    return lengths / np.add.reduce(lengths)


def match(
    surface: Target,
    points: Array,
    starts: Array,
    prior: Array,
    widths: tuple[float, ...],
    depth: float = 0.0,
    by_sweep: Array | None = None,
) -> Match:
    """Gauss-Newton on point-to-line distances, with Geman-McClure weights.

    `prior` is the information of each start. The kernel narrows through `widths`, which are times
    its final one. `depth` is how far in front of the mapped surface the real one lies, and
    `by_sweep` how each point would move were the sweep a second longer.
    """
    poses, rows = starts.copy(), np.zeros((len(starts), 6, len(points)))
    shares = shares_of(points)
    gain = INDEPENDENT_RETURNS / surface.sigma**2 * shares
    skews = 0.0 if by_sweep is None else by_sweep / points
    for width in (*widths, 1.0, 1.0, 1.0):
        arms = np.exp(1j * poses[:, 2:]) * points
        placed = arms + (poses[:, :1] + 1j * poses[:, 1:2])
        centres, normals = surface.nearest(placed)
        turned, away = arms * normals.conj(), placed - centres
        facing = np.copysign(np.abs(normals), turned.real)
        rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3] = (
            normals.real,
            normals.imag,
            -turned.imag,
            facing,
        )
        rows[:, 5] = across = (away * normals.conj()).real + depth * facing
        if by_sweep is not None:
            rows[:, 4] = (turned * skews).real
        fits = _fits(surface, away, across, width)
        normal = (rows * (gain * fits * fits)[:, None]) @ rows.swapaxes(1, 2)
        pull = normal[:, :3, 5:] + prior @ (poses - starts)[..., None]
        step = np.linalg.solve(normal[:, :3, :3] + prior, pull)[..., 0]
        if width == 1.0 and np.abs(step).max() < SETTLED:
            break
        poses, linearized = poses - step, poses
    else:
        poses = linearized
    return Match(poses, 1.0 - fits @ shares, normal[:, :5, 5], normal[:, :5, :5])


def glance(surface: Surface, points: Array, pose: Pose) -> float:
    """The share of returns that miss at this very pose, at an eighth of a match's cost."""
    placed = points * cmath.rect(1.0, pose.yaw) + complex(pose.x, pose.y)
    centres, normals = surface.nearest(placed)
    away = placed - centres
    fits = _fits(surface, away, (away * normals.conj()).real, 1.0)
    return float(1.0 - fits @ shares_of(points))


def _fits(surface: Target, away: Array, across: Array, width: float) -> Array:
    """Along the surface a return may be a cell from its point, and no further."""
    beside = np.maximum(np.abs(away) - surface.spacing, 0.0)
    kernel = width * KERNEL * surface.sigma
    return kernel**2 / (kernel**2 + across * across + beside * beside)


def seen_through(surface: Surface, points: Array, poses: Array, voids: Array = NO_VOIDS) -> Array:
    """For each pose, what the rays that pass through an obstacle add to the misfit.

    `voids` are the ends of rays that met nothing, one for each 1 / RAYS of the scan.
    """
    points, step = points[:: math.ceil(len(points) / RAYS)], surface.grid.resolution
    ranges = np.abs(points)
    stations = np.arange(RAY_MARGIN, min(ranges.max(), RAY_LENGTH) + RAY_MARGIN, step)
    turns, origins = np.exp(1j * poses[:, 2:]), poses[:, :1] + 1j * poses[:, 1:2]
    # A ray that grazes its own wall is in it well before its end.
    ends = np.maximum(0.9 * ranges - RAY_MARGIN, 0.0)
    rays = (points / ranges)[:, None] * np.minimum(stations, ends[:, None])
    cells = surface.cells_at(origins[..., None] + turns[..., None] * rays)
    blocked = (cells.max(axis=2) >= LIKELY_OCCUPIED) & (ends > 0.0)
    placed = origins + turns * points
    off = np.abs(placed - surface.nearest(placed)[0]) > KERNEL * surface.sigma + step / 2
    cost = (blocked * np.where(off, THROUGH_COST, PAST_COST)) @ shares_of(points)
    if len(voids):
        rays = voids[:, None] * np.arange(0.1, 1.0, step / np.abs(voids[0]))
        cells = surface.cells_at(origins[..., None] + turns[..., None] * rays)
        walls = (cells.max(axis=2) >= LIKELY_OCCUPIED).sum(axis=1)
        cost += np.minimum(THROUGH_COST * walls / RAYS, MOST_VOID)
    return cost
