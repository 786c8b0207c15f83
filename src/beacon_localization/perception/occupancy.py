"""How often scans have hit each cell of a grid, and passed through it."""

import numpy as np

from ..estimation.gaussian import Array
from ..grid import Grid

LONGEST = 12.0
"""m. Further out, the rays are too far apart to say that a cell is free."""


class RayCounts:
    """Each scan counts once for a cell. A ray passes the cells up to `margin` from its end."""

    def __init__(self, grid: Grid, margin: float) -> None:
        self._grid, self._margin = grid, margin
        self.hits, self.passes = (np.zeros(grid.cells.shape, np.int32) for _ in range(2))

    def add(self, origin: complex, ends: Array, returned: Array | slice = slice(None)) -> None:
        """Points are complex. Only the rays that `returned` have hit anything."""
        rays = ends - origin
        lengths = np.abs(rays)
        stations = np.arange(0.0, min(lengths.max(), LONGEST), 0.7 * self._grid.resolution)
        along = origin + (rays / lengths)[:, None] * stations
        self._count(self.passes, along[stations < lengths[:, None] - self._margin])
        self._count(self.hits, ends[returned])

    def _count(self, counts: Array, points: Array) -> None:
        cells, (height, width) = self._grid.locate(points), counts.shape
        cells = cells[(cells.real >= 0) & (cells.real < width)]
        cells = cells[(cells.imag >= 0) & (cells.imag < height)]
        counts[cells.imag.astype(int), cells.real.astype(int)] += 1
