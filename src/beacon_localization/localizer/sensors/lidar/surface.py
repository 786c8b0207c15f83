"""For any point of the map: the nearest obstacle's surface, and its normal."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ....estimation.gaussian import Array
from ....geometry import Pose
from ....grid import FREE, LIKELY_OCCUPIED, MAX_CELLS, OCCUPIED, Grid
from ....shared import Shared

REACH = 0.4
"""m. A return that is further from every obstacle is matched to none."""
FINEST = 0.024
"""m. Finer maps are pooled, since a lidar's noise is larger than their cells."""
TILE, MANY_TILES = 128, 100
"""Cells. A tile is worked out when a return first falls on it, in a few milliseconds."""
CENTRE_SIGMA, NORMAL_SIGMA, WINDOW = 1.0, 1.3, 3
"""Cells. The centre of the obstacle is found to under a cell, and its normal over a few."""
ROUNDNESS = 0.3
"""Cells². Added to an obstacle's spread, so that one of a cell or two has no direction."""
RETURN_SIGMA, RETURN_CELLS = 0.03, 0.6
"""m, or cells where that is more: how far a sound return lies from the mapped surface."""
MAP_ERROR = 0.4
"""Cells. How far SLAM puts a whole room from its true place, which no scan can show."""
WALL_CELL, WALL_MARGIN = 0.05, 3.0
"""m. Typed walls are drawn on cells of this size, with this much floor round them."""
SEARCH_CELL, SEARCH_CELLS = 0.2, 1e6
"""m, and a count. A search's cells are within a match's reach, or larger to keep to this many."""
UNBUILT, NOTHING = 0, 1
NOWHERE = 1e9


class Surface(Shared):
    """A map as the scan matcher reads it. Points are complex."""

    def __init__(self, grid: Grid) -> None:
        factor = math.ceil(FINEST / grid.resolution)
        self.grid = grid = grid.coarser(factor) if factor > 1 else grid
        self.sigma = max(RETURN_SIGMA, RETURN_CELLS * grid.resolution)
        self.spacing, self.error = grid.resolution, MAP_ERROR * grid.resolution
        self._origin = complex(grid.origin.x, grid.origin.y)
        self._to_cells = complex(np.exp(-1j * grid.origin.yaw)) / grid.resolution
        self._strides = np.array([1, grid.cells.shape[1]])
        self._labels = np.zeros(grid.cells.shape, np.int32)  # Memory is taken only where written.
        self._table = np.full((NOTHING + 1, 2), NOWHERE, dtype=complex)
        self._table[:, 1], self._count = 1.0, NOTHING + 1
        self._reach = reach = math.ceil(REACH / grid.resolution)
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        order = np.argsort(-np.hypot(rows, columns), kind="stable")
        self._offsets = np.column_stack([rows, columns])[
            order[np.hypot(rows, columns)[order] <= reach]
        ]

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """The surface's point, and its normal, whose length is 1 on a straight wall and 0 on a
        post.

        A point off the map gets some far surface, which is as good as none.
        """
        cells = self._flat(points)
        labels = self._labels.take(cells, mode="clip")
        if np.count_nonzero(labels) < labels.size:
            rows, columns = np.divmod(
                cells.clip(0, self._labels.size - 1)[labels == UNBUILT], self._strides[1]
            )
            for row, column in {
                *zip((rows // TILE).tolist(), (columns // TILE).tolist(), strict=True)
            }:
                self._build(row * TILE, column * TILE)
            labels = self._labels.take(cells, mode="clip")
        found = self._table.take(labels, 0)
        return found[..., 0], found[..., 1]

    @property
    def is_large(self) -> bool:
        """Whether a search's candidates can lie on more new tiles than a pose should wait for."""
        return self.grid.cells.size > MANY_TILES * TILE**2

    def prepare(self, points: Array) -> Iterator[None]:
        """Work out the tiles under these points, with a pause after each."""
        for point in points[self._labels.take(self._flat(points), mode="clip") == UNBUILT, None]:
            if self._labels.take(self._flat(point), mode="clip") == UNBUILT:
                self.nearest(point)
                yield

    def cells_at(self, points: Array) -> Array:
        """Of points that are on the map."""
        return self.grid.cells.take(self._flat(points), mode="clip")

    def holds(self, points: Array) -> Array:
        cells, (height, width) = (points - self._origin) * self._to_cells, self.grid.cells.shape
        return (cells.real >= 0) & (cells.imag >= 0) & (cells.real < width) & (cells.imag < height)

    @cached_property
    def coarse(self) -> Grid:
        """For searches."""
        cell = max(
            SEARCH_CELL, self.grid.resolution * math.sqrt(self.grid.cells.size / SEARCH_CELLS)
        )
        return self.grid.coarser(max(round(cell / self.grid.resolution), 1))

    def _flat(self, points: Array) -> Array:
        cells = ((points - self._origin) * self._to_cells).view(float).astype(np.intp)
        return cells[..., ::2] + cells[..., 1::2] * self._strides[1]

    def _build(self, top: int, left: int) -> None:
        """Each surface cell marks the cells round it, the furthest first, so that the nearest
        wins."""
        reach, tile = self._reach, self._labels[top : top + TILE, left : left + TILE]
        rows, columns, centres, normals = self._describe(
            top - reach, left - reach, TILE + 2 * reach
        )
        first, self._count = self._count, self._count + len(rows)
        if self._count > len(self._table):
            self._table = np.resize(self._table, (2 * self._count, 2))
        self._table[first : self._count] = np.column_stack([centres, normals])
        side = TILE + 4 * reach
        canvas = np.full(side * side, NOTHING, np.int32)
        cells, labels = (
            (rows + reach) * side + columns + reach,
            np.arange(first, self._count, dtype=np.int32),
        )
        for offset in (self._offsets @ (side, 1)).tolist() if len(rows) else ():
            canvas[cells + offset] = labels
        tile[:] = canvas.reshape(side, side)[2 * reach :, 2 * reach :][
            : tile.shape[0], : tile.shape[1]
        ]

    def _patch(self, top: int, left: int, size: int) -> Array:
        """Which cells of this square are occupied. It may reach past the map's edge."""
        patch, row, column = np.zeros((size, size), dtype=bool), max(top, 0), max(left, 0)
        part = self.grid.cells[row : top + size, column : left + size] >= LIKELY_OCCUPIED
        patch[row - top :, column - left :][: part.shape[0], : part.shape[1]] = part
        return patch

    def _describe(self, top: int, left: int, size: int) -> tuple[Array, Array, Array, Array]:
        """The rows and columns of the surface's cells in this square, their centres and normals."""
        margin = WINDOW + 1
        solid = self._patch(top - margin, left - margin, size + 2 * margin)
        edge = solid.copy()
        edge[1:-1, 1:-1] &= ~(
            solid[:-2, 1:-1] & solid[2:, 1:-1] & solid[1:-1, :-2] & solid[1:-1, 2:]
        )
        rows, columns = np.nonzero(edge[margin:-margin, margin:-margin])
        down, right = np.mgrid[-WINDOW : WINDOW + 1, -WINDOW : WINDOW + 1].reshape(2, -1)
        around = rows[:, None] + margin + down, columns[:, None] + margin + right
        offsets = right + 1j * down
        squares = np.abs(offsets) ** 2
        near = solid[around] * np.exp(-squares / (2 * CENTRE_SIGMA**2))
        centres = self.grid.place(columns + left + 1j * (rows + top) + near @ offsets / near.sum(1))
        along = edge[around] * np.exp(-squares / (2 * NORMAL_SIGMA**2))
        along /= along.sum(1, keepdims=True)
        middle = along @ offsets
        # As a complex square, the spread has twice the wall's angle, and its size says how
        # straight.
        shape, spread = along @ offsets**2 - middle**2, along @ squares - np.abs(middle) ** 2
        straight = np.sqrt(np.abs(shape) / (spread + ROUNDNESS) + 1e-4)
        return (
            rows,
            columns,
            centres,
            1j * straight * np.exp(0.5j * np.angle(shape) + 1j * self.grid.origin.yaw),
        )


class WallSurface(Surface):
    """Typed walls, whose places and normals are exact."""

    def __init__(self, walls: Array) -> None:
        ends = walls @ (1.0, 1j)
        low, high = walls.min(axis=(0, 1)) - WALL_MARGIN, walls.max(axis=(0, 1)) + WALL_MARGIN
        cell = max(WALL_CELL, math.sqrt(4 * (high - low).prod() / MAX_CELLS))
        grid = Grid(
            np.full(np.ceil((high - low) / cell).astype(int)[::-1], FREE, np.int8),
            cell,
            Pose(*low.tolist()),
        )
        counts = (2 * np.abs(ends[:, 1] - ends[:, 0]) / cell).astype(int) + 2
        points = np.concatenate(
            [np.linspace(a, b, n) for (a, b), n in zip(ends, counts, strict=True)]
        )
        normals = np.repeat(1j * np.exp(1j * np.angle(ends[:, 1] - ends[:, 0])), counts)
        super().__init__(grid)
        self.error = 0.0
        self._cells, firsts = np.unique(self._flat(points), return_index=True)
        self._points, self._normals = points[firsts], normals[firsts]
        grid.cells.put(self._cells, OCCUPIED)

    def _describe(self, top: int, left: int, size: int) -> tuple[Array, Array, Array, Array]:
        rows, columns = np.nonzero(self._patch(top, left, size))
        own = np.searchsorted(self._cells, (rows + top) * self._strides[1] + columns + left)
        return rows, columns, self._points[own], self._normals[own]
