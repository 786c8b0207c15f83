"""A segment as a reading of one wall, whose place is then among the unknowns."""

import numpy as np

from ...estimation.gaussian import Array
from ...events import Lines
from ...localizer.filter.blocks import Block
from ...localizer.filter.outliers import Component, OutlierModel
from ...localizer.filter.reading import Reading, SensorSpec
from ...localizer.sensors.lidar.readings import SCANNER
from ...models.wall_distance import WallDistance

SEGMENTS = SensorSpec(
    name=SCANNER.name,
    stream="lines",
    landmark="wall",
    parameters={
        **SCANNER.parameters,
        **{k: SCANNER.also_stored[k] for k in ("mounting_angle", "scale")},
    },
    outliers=OutlierModel(  # In metres. Furniture stands in front of a wall, often parallel to it.
        2,
        Component("clear", 0.75, 1.0),
        Component("noisy", 0.1, 6.0),
        Component("furniture", 0.1, 4.0, excess=0.35, floor=0.2**2 + 0.03**2 * np.eye(2)),
        Component("wild", 0.05, 4.0, floor=np.eye(2)),
    ),
)
WALL_FLOOR = 0.008**2 * np.eye(2)
"""m². No wall is flat, and no lidar's error is white."""
FREE_SIGMAS = (1.0, 1.0)
"""m. A prior that only keeps the problem solvable."""


def wall_reading(lines: Lines, segment: int, wall: Array, name: str) -> Reading:
    ends = lines.ends[segment] @ (1.0, 1j)
    return Reading(
        lines.first_beam,
        SEGMENTS,
        WallDistance(ends, wall),
        np.zeros(2),
        lines.covariances[segment] + WALL_FLOOR,
        name,
        Block((SEGMENTS.name, name), (0.0, 0.0), FREE_SIGMAS),
        mount=lines.scanner,
    )
