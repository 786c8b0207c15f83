"""Where the world that the scans saw differs from the map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..grid import Grid
from ..localizer.filter.reading import Reading
from ..perception.occupancy import RayCounts

CELL, MAX_CELLS = 0.1, 4e6
"""m, and a count. Cells are this large, or larger to keep to so many."""
MAX_SCANS = 1500
ENOUGH, LASTING = 5, 0.6
"""Scans that must have seen a difference, and their share of all that saw its cell. A passer-by is
seen through far more often than hit."""


class Differences(NamedTuple):
    """Complex points."""

    new: Array
    gone: Array
    cell: float


def differences(grid: Grid, scans: Sequence[Reading]) -> Differences:
    """`scans` are readings that were matched while the robot was localized."""
    from scipy.ndimage import maximum_filter  # Slow to import, and only a map needs it.

    factor = max(CELL / grid.resolution, (grid.cells.size / MAX_CELLS) ** 0.5, 1.0)
    grid = grid.coarser(round(factor))
    counts = RayCounts(grid, 2 * grid.resolution)
    for scan in scans[:: len(scans) // MAX_SCANS + 1]:
        x, y, yaw = scan.model.pose.tolist()  # type: ignore[attr-defined]
        counts.add(complex(x, y), complex(x, y) + np.exp(1j * yaw) * scan.points)
    hits, passes = counts.hits, counts.passes
    new = ~maximum_filter(grid.occupied, 3) & (hits >= ENOUGH) & (hits > LASTING * (hits + passes))
    gone = grid.occupied & (passes >= ENOUGH) & (maximum_filter(hits, 3) <= passes // 20)
    rows_and_columns = (np.nonzero(cells) for cells in (new, gone))
    new, gone = (grid.place(columns + 1j * rows) for rows, columns in rows_and_columns)
    return Differences(new, gone, grid.resolution)
