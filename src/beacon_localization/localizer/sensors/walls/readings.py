"""The lidar's priors and noise, and a matched segment as a reading."""

import math

import numpy as np

from ....estimation.gaussian import Array
from ....events import Lines
from ....models.viewpoint import Values
from ....models.wall_distance import WallDistance
from ....site import SURVEY_SIGMA
from ...filter.blocks import Block, Finding, Parameter
from ...filter.outliers import Component, OutlierModel
from ...filter.reading import Reading, SensorSpec

SCANNER = SensorSpec(
    name="scanner",
    stream="lines",
    landmark="wall",
    parameters={
        "time_offset": Parameter(0.0, 0.1),  # The stamp may be at either end of a 0.2 s sweep.
        "mounting_angle": Parameter(
            0.0,
            0.02,
            finding=Finding(0.01, math.degrees(1), "the lidar is turned {:.1f}° to the {}"),
        ),
        "scale": Parameter(1.0, 0.005),
    },
    outliers=OutlierModel(  # In metres. Furniture stands in front of a wall, often parallel to it.
        2,
        Component("clear", 0.75, 1.0),
        Component("noisy", 0.1, 6.0),
        Component("furniture", 0.1, 4.0, excess=0.35, floor=0.2**2 + 0.03**2 * np.eye(2)),
        Component("wild", 0.05, 4.0, floor=np.eye(2)),
    ),
    also_stored={"sweep": Parameter(0.0, 0.2)},
    least_noise=0.25,
    usual_delay=0.7,
    capacity=(6, 12),
    blameable=False,
)
MIN_LENGTH = 0.5
"""m. Shorter segments are mostly legs, people and boxes."""
WALL_FLOOR = 0.008**2 * np.eye(2)
"""m². No wall is flat, and no lidar's error is white."""


def wall_reading(
    lines: Lines, segment: int, wall: Array, name: str, surveyed: Values = 1.0
) -> Reading:
    """One of a scan's segments, matched to the face of a wall that has this name."""
    ends = lines.ends[segment] @ (1.0, 1j)
    return Reading(
        lines.first_beam,
        SCANNER,
        WallDistance(ends, wall, surveyed),
        np.zeros(2),
        lines.covariances[segment] + WALL_FLOOR,
        name,
        Block((SCANNER.name, name), (0.0, 0.0), (SURVEY_SIGMA, SURVEY_SIGMA)),
        None,
        lines.scanner,
        ("wall", "wall"),
        sum(map(abs, ends.tolist())) / 2,
    )
