"""An occupancy grid, as Nav2's map server publishes it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .estimation.gaussian import Array
from .geometry import Pose
from .shared import Shared

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
LIKELY_OCCUPIED = 65
"""Percent, and Nav2's default threshold. It applies to the values between that some maps have."""
MAX_CELLS = 200_000_000
"""Four times a warehouse of 200 × 600 m at 0.05 m. More would not fit in a robot's memory."""


@dataclass(frozen=True, eq=False)
class Grid(Shared):
    """`cells` is int8, with rows that run up the map. `origin` is the first cell's outer corner."""

    cells: Array
    resolution: float
    origin: Pose

    @property
    def occupied(self) -> Array:
        return self.cells >= LIKELY_OCCUPIED

    @property
    def free(self) -> Array:
        return self.cells.view(np.uint8) < LIKELY_OCCUPIED

    def place(self, cells: Array) -> Array:
        """From column + i · row, to that cell's centre in the map."""
        local = (cells + 0.5 + 0.5j) * self.resolution
        return complex(self.origin.x, self.origin.y) + local * np.exp(1j * self.origin.yaw)

    def locate(self, points: Array) -> Array:
        """From the map to column + i · row, where a cell runs from one whole number to the next."""
        turn = np.exp(-1j * self.origin.yaw) / self.resolution
        return (points - complex(self.origin.x, self.origin.y)) * turn

    def corners(self) -> Array:
        """(4, 2)"""
        height, width = self.cells.shape
        spots = self.place(np.array([0, width, width + 1j * height, 1j * height]) - 0.5 - 0.5j)
        return np.column_stack([spots.real, spots.imag])

    def coarser(self, factor: int) -> Grid:
        """Each cell is the most occupied of `factor` × `factor`."""
        cells = self.cells
        for _ in range(2):
            pooled = cells[::factor].copy()
            for offset in range(1, factor):
                part = cells[offset::factor]
                np.maximum(pooled[: len(part)], part, out=pooled[: len(part)])
            cells = pooled.T
        return Grid(np.ascontiguousarray(cells), self.resolution * factor, self.origin)

    def same_as(self, other: Grid) -> bool:
        """A message holds the resolution as a float32."""
        ours, theirs = [(grid.resolution, *grid.origin) for grid in (self, other)]
        return np.allclose(ours, theirs, rtol=1e-6, atol=1e-6) and np.array_equal(
            self.cells, other.cells
        )


NO_MAP = Grid(np.full((1, 1), UNKNOWN, np.int8), 1.0, Pose())
"""Stands in for a map that is yet to be published."""


def checked(grid: Grid) -> Grid:
    if not (grid.occupied.any() and grid.free.any()):
        raise InputError("the map has no occupied cells, or no free ones")
    if not (math.isfinite(sum(grid.origin)) and 0.001 <= grid.resolution <= 1.0):
        raise InputError("the map's origin or resolution is not valid")
    return grid
