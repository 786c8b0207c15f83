"""Tries a scan at every place and heading of a region, a piece at a time."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....estimation.gaussian import Array
from ....geometry import SAME_PLACE, is_near
from ....grid import UNKNOWN
from ....shared import Shared
from .matching import NO_VOIDS, match, seen_through
from .surface import Surface

SEARCH_RETURNS, REFINED_RETURNS = 40, 60
"""Spread along the scan. Forty of at most 6 points each still add up in a byte."""
ON_OBSTACLE, BESIDE_OBSTACLE = 6, 3
FARTHEST = 20.0
"""m. Further returns would need much finer headings."""
TURN_STEPS = (math.radians(1.5), math.radians(5.0))
"""The least and the most. Between them, a step moves most returns by no more than a cell."""
SECTOR = 12
"""Headings. Each cell keeps its best in each such sector, so that a square room keeps all four."""
TILE = 48
"""Cells. One piece of work, which takes a few milliseconds."""
PEAKS, REFINED_AT_ONCE, WIDTHS = 160, 40, (2.0, 2.0)
"""So many of the best cells are refined, in batches, through these kernel widths."""
TIED, MOST_TIES = 0.92, 4
"""A cell with this share of the best score may be the place. With so many times more of them than
are refined, as among a warehouse's racks, the best that is found may not be the best there is."""
NUDGES = (np.linspace(-1, 1, 5) + 1j * np.linspace(-1, 1, 5)[:, None]).ravel()
"""In coarse cells."""
LOOSE = np.diag([0.5, 0.5, 0.3]) ** 2
"""m² and rad². A prior that only holds still what a scan leaves free, as along a corridor."""


class Region(NamedTuple):
    x: float
    y: float
    yaw: float
    radius: float
    turn: float


class Candidates(NamedTuple):
    """Distinct poses of the scanner, the best first."""

    poses: Array
    missed: Array
    through: Array
    information: Array
    complete: bool = True
    """False where far more cells scored about as well as the best than could be refined."""

    @property
    def misfit(self) -> Array:
        return self.missed + self.through


@lru_cache(maxsize=2)
def _scores(surface: Surface) -> tuple[Array, int]:
    """What a return earns in each coarse cell, and the margin that has been put round them."""
    grid = surface.coarse
    margin = math.ceil(FARTHEST / grid.resolution) + 2
    solid = np.pad(grid.occupied, margin)
    near = solid | np.roll(solid, 1, 0) | np.roll(solid, -1, 0)
    near |= np.roll(near, 1, 1) | np.roll(near, -1, 1)
    return np.where(solid, ON_OBSTACLE, near * BESIDE_OBSTACLE).astype(np.uint8), margin


def spread_out(points: Array, count: int) -> Array:
    """Evenly along the outline, so that a wall close by does not get most of them."""
    along = np.cumsum(np.minimum(np.abs(np.diff(points, prepend=points[:1])), SAME_PLACE) + 1e-3)
    chosen = np.searchsorted(along, np.linspace(0.0, along[-1], count, endpoint=False))
    return points[chosen[np.diff(chosen, prepend=-1) > 0]]


class Search(Shared):
    """Call `work` until it gives the candidates. With no region, the whole map is searched."""

    def __init__(
        self,
        surface: Surface,
        points: Array,
        region: Region | None = None,
        peaks: int = PEAKS,
        depth: float = 0.0,
        voids: Array = NO_VOIDS,
    ) -> None:
        self._voids, self._complete = voids, True
        self._surface, self._points, self._depth = surface, points, depth
        self._found: Candidates | None = None
        self._pieces = self._run(region, peaks)

    def work(self, pieces: float = math.inf) -> Candidates | None:
        while self._found is None and pieces > 0:
            self._found, pieces = next(self._pieces), pieces - 1
        return self._found

    def _run(self, region: Region | None, count: int) -> Iterator[Candidates | None]:
        surface, grid = self._surface, self._surface.coarse
        near = self._points[np.abs(self._points) < FARTHEST]
        points = spread_out(near, SEARCH_RETURNS) if len(near) else np.zeros(1, dtype=complex)
        far = sorted(np.abs(points).tolist())[round(0.8 * (len(points) - 1))]
        step = np.clip(grid.resolution / (far + 1e-9), *TURN_STEPS)
        (top, left), (bottom, right), yaw, turn = (0, 0), grid.cells.shape, 0.0, math.pi
        if region:
            centre, reach = (
                grid.locate(np.array(complex(region.x, region.y))),
                region.radius / grid.resolution,
            )
            top, left = (max(int(at - reach), 0) for at in (centre.imag, centre.real))
            bottom, right = (
                min(int(centre.imag + reach) + 1, bottom),
                min(int(centre.real + reach) + 1, right),
            )
            yaw, turn = region.yaw, min(region.turn, math.pi)
        headings = SECTOR * math.ceil(2 * turn / step / SECTOR)
        yaws = yaw + turn * ((np.arange(headings) + 0.5) * 2 / headings - 1.0)
        offsets = np.exp(1j * (yaws - grid.origin.yaw))[:, None] * points / grid.resolution
        peaks = [np.empty((0, 4))]
        for row in range(top, bottom, TILE):
            for column in range(left, right, TILE):
                floor = grid.cells[
                    row : min(row + TILE, bottom), column : min(column + TILE, right)
                ]
                if (floor != UNKNOWN).any():
                    peaks.append(_peaks(surface, offsets, row, column, floor != UNKNOWN, count))
                    yield None
        found = np.concatenate(peaks)
        ties = (found[:, 0] > TIED * found[:, 0].max(initial=0.0)).sum()
        self._complete = bool(ties <= MOST_TIES * count)
        _, heading, rows, columns = found[np.argsort(-found[:, 0], kind="stable")[:count]].T
        spots = grid.place(columns + 1j * rows)
        yield from self._refine(
            np.column_stack([spots.real, spots.imag, yaws[heading.astype(int)]])
        )

    def _refine(self, starts: Array) -> Iterator[Candidates | None]:
        surface, prior = self._surface, np.linalg.inv(LOOSE)
        if not len(starts):
            yield Candidates(starts, np.empty(0), np.empty(0), np.empty((0, 3, 3)))
        few, poses, misfits = spread_out(self._points, REFINED_RETURNS), [], []
        for start in starts.tolist() if surface.is_large else ():
            yield from surface.prepare(complex(*start[:2]) + few * np.exp(1j * start[2]))
        for first in range(0, len(starts), REFINED_AT_ONCE):
            own = _nudged(surface, few[::2], starts[first : first + REFINED_AT_ONCE])
            rough = match(surface, few, own, prior, WIDTHS, self._depth)
            poses.append(rough.poses)
            misfits.append(rough.missed)
            yield None
        best = np.concatenate(poses)[distinct(np.concatenate(poses), np.concatenate(misfits))]
        fine = match(surface, self._points, best[:REFINED_AT_ONCE], prior, (), self._depth)
        yield None
        through = seen_through(surface, self._points, fine.poses, self._voids)
        kept = distinct(fine.poses, fine.missed + through)
        yield Candidates(
            fine.poses[kept],
            fine.missed[kept],
            through[kept],
            fine.information[kept, :3, :3],
            self._complete,
        )


def _nudged(surface: Surface, points: Array, starts: Array) -> Array:
    """To the best of finer steps round each. From a whole cell off, a wall's far face may be
    nearer."""
    shifts = NUDGES * surface.coarse.resolution
    placed = np.exp(1j * starts[:, 2:]) * points + starts[:, :1] + 1j * starts[:, 1:2]
    placed = placed[:, None] + shifts[:, None]
    apart = np.abs(placed - surface.nearest(placed)[0])
    best = shifts[np.minimum(apart, surface.coarse.resolution).sum(axis=2).argmin(axis=1)]
    return starts + np.column_stack([best.real, best.imag, np.zeros(len(best))])


def _peaks(
    surface: Surface, offsets: Array, top: int, left: int, floor: Array, count: int
) -> Array:
    """Rows of score, heading's index, row and column: the tile's best local maxima."""
    scores, margin = _scores(surface)
    rows, columns = (np.rint(part).astype(int) + margin for part in (offsets.imag, offsets.real))
    windows = sliding_window_view(scores, floor.shape)
    sums = np.stack(
        [
            windows[rows[k : k + SECTOR] + top, columns[k : k + SECTOR] + left].sum(
                1, dtype=np.uint8
            )
            for k in range(0, len(offsets), SECTOR)
        ]
    )
    best = sums.max(axis=1) * floor
    around = np.pad(best, ((0, 0), (1, 1), (1, 1)))
    around = np.maximum(np.maximum(around[:, :-2], around[:, 2:]), around[:, 1:-1])
    around = np.maximum(np.maximum(around[..., :-2], around[..., 2:]), around[..., 1:-1])
    sector, row, column = np.nonzero((best == around) & (best > best.max() // 2))
    top_ones = np.argsort(-best[sector, row, column].astype(int), kind="stable")[:count]
    sector, row, column = sector[top_ones], row[top_ones], column[top_ones]
    heading = SECTOR * sector + sums[sector, :, row, column].argmax(axis=1)
    return np.column_stack([best[sector, row, column], heading, row + top, column + left])


def distinct(poses: Array, misfit: Array) -> Array:
    """The indices of those with no better one nearby, the best first."""
    order = np.argsort(misfit, kind="stable")
    return order[~np.tril(is_near(poses[order, None], poses[order]), -1).any(axis=1)]
