"""The map that SLAM would draw of a room: from noisy scans, at poses that are a little off."""

import math

import numpy as np

from ..geometry import Pose
from ..grid import FREE, OCCUPIED, UNKNOWN, Grid
from ..perception.occupancy import RayCounts
from . import robot
from .lidar import BEAMS
from .room import Room, cast

RESOLUTION, MARGIN = 0.05, 0.5
"""m."""
SCANS_PER_AREA, MAX_SCANS = 3.0, 1500
"""For each m² of floor, and in all."""
POSE_ERRORS = (0.01, 0.01, 0.003)
"""m and rad. What SLAM leaves in each scan's pose."""
HIT_SHARE = 0.25
"""Of the scans that reach a cell. With more hits it is occupied."""


def draw_map(room: Room, seed: int) -> Grid:
    rng, reach = np.random.default_rng([seed, 10]), robot.SCAN_RANGE[1]
    low = room.low - MARGIN - RESOLUTION * rng.random(2)  # No wall lies on the cells' edges.
    shape = np.ceil((room.high + MARGIN - low) / RESOLUTION).astype(int)[::-1]
    grid = Grid(np.full(shape, UNKNOWN, np.int8), RESOLUTION, Pose(*low.round(4).tolist()))
    counts = RayCounts(grid, RESOLUTION / 2)
    scans = min(round(SCANS_PER_AREA * (room.high - room.low).prod()), MAX_SCANS)
    for x, y in rng.choice(room.floor, scans).tolist():
        rays = np.exp(1j * math.tau * (np.arange(BEAMS) + rng.random()) / BEAMS)
        ranges = cast(complex(x, y), rays, room.segments).min(axis=1)
        ranges += rng.normal(0.0, robot.SCAN_NOISE, BEAMS)
        east, north, turn = rng.normal(0.0, POSE_ERRORS).tolist()
        origin = complex(x + east, y + north)
        ends = origin + np.minimum(ranges, reach) * rays * np.exp(1j * turn)
        counts.add(origin, ends, ranges < reach)
    seen = counts.hits + counts.passes
    grid.cells[seen > 0] = np.where(counts.hits > HIT_SHARE * seen, OCCUPIED, FREE)[seen > 0]
    return grid
