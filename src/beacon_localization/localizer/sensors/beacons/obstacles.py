"""What the map has in the way of a link. Radio is slower in a wall, and finds ways round it."""

from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Array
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
    return Obstacles(*count_obstacles(grid, np.array([antenna]), beacon)[0].tolist())


def count_obstacles(grid: Grid, antennas: Array, beacon: complex) -> Array:
    """For the link from each antenna, a row of walls and surfaces."""
    step, reach, (height, width) = grid.resolution / 2, np.abs(beacon - antennas), grid.cells.shape
    counts = np.ceil((reach - MOUNTING).clip(0.0, 100.0) / step).astype(int)
    links = np.repeat(np.arange(len(antennas)), counts)
    stations = np.arange(len(links)) - (np.cumsum(counts) - counts)[links]
    strides = (beacon - antennas) * (step / (reach + 1e-9))
    cells = grid.locate(antennas[links] + stations * strides[links])
    inside = (cells.real >= 0) & (cells.imag >= 0) & (cells.real < width) & (cells.imag < height)
    flat = cells.imag.astype(int) * width + cells.real.astype(int)
    solid = inside & (grid.cells.take(flat, mode="clip") >= LIKELY_OCCUPIED)
    links, stations = links[solid], stations[solid]
    gaps = np.full(len(links), np.inf)  # The first on a link begins a wall.
    gaps[1:] = np.where(links[1:] == links[:-1], np.diff(stations) * step, np.inf)
    limits = THICKEST, grid.resolution
    return np.transpose([np.bincount(links[gaps > own], minlength=len(antennas)) for own in limits])
