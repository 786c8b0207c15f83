"""What the map has in the way of a link. Radio is slower in a wall, and finds ways round it."""

from typing import NamedTuple

import numpy as np

from ....grid import LIKELY_OCCUPIED, Grid
from ...filter.blocks import Block

MOUNTING, THICKEST = 0.1, 0.4
"""m. What lies within the first of a beacon is what it hangs on. Surfaces that are nearer to each
other than the second are the faces of one wall."""
EXCESS = Block(("radio", "walls", ""), (0.1, 0.05), (0.15, 0.1))
"""m, that each wall and each surface adds. A lidar's map has furniture too, which adds nothing."""
EXCESS_SIGMA = 0.15
"""m / √wall. Walls differ, and a link may just miss one."""


class Obstacles(NamedTuple):
    walls: int = 0
    surfaces: int = 0


def obstacles_between(grid: Grid, antenna: complex, beacon: complex) -> Obstacles:
    reach, (height, width) = abs(beacon - antenna), grid.cells.shape
    stations = np.arange(0.0, min(reach - MOUNTING, 100.0), grid.resolution / 2)
    cells = grid.locate(antenna + stations * ((beacon - antenna) / (reach + 1e-9)))
    inside = (cells.real >= 0) & (cells.imag >= 0) & (cells.real < width) & (cells.imag < height)
    cells = cells[inside]
    solid = grid.cells[cells.imag.astype(int), cells.real.astype(int)] >= LIKELY_OCCUPIED
    gaps = np.diff(np.flatnonzero(solid)) * (grid.resolution / 2)
    if not solid.any():
        return Obstacles()
    return Obstacles(1 + int((gaps > THICKEST).sum()), 1 + int((gaps > grid.resolution).sum()))
