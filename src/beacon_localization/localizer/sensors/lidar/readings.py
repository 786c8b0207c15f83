"""The lidar's priors and noise, and a matched scan as a reading."""

import math
from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Array, apply, transpose
from ....geometry import Pose
from ....models.scanner_pose import ScannerPose
from ...filter.blocks import Block, Finding, Parameter, SlowBlock
from ...filter.outliers import OutlierModel
from ...filter.reading import Reading, SensorSpec
from .matching import NO_VOIDS, Match

MOUNT = {
    "mounting_angle": Parameter(
        0.0, 0.02, "lidar angle, rad",
        Finding(0.01, math.degrees(1), "the lidar is turned {:.1f}° to the {}"),
    ),
    "mounting_forward": Parameter(
        0.0, 0.02, "lidar's place ahead, m",
        Finding(0.02, 100, "the lidar is {:.0f} cm further {} than stated", "forward", "back"),
    ),
    "mounting_left": Parameter(
        0.0, 0.01, finding=Finding(0.02, 100, "the lidar is {:.0f} cm further {} than stated")
    ),
}  # fmt: skip
"""Of a lidar that is screwed to a plate, and whose place is typed from a drawing."""
SCANNER = SensorSpec(
    name="scanner",
    stream="scan",
    # The stamp may be at either end of a 0.2 s sweep.
    parameters={"time_offset": Parameter(0.0, 0.1, "scan's stamp after mid-sweep, s")},
    outliers=OutlierModel.symmetric(3, 100.0),  # In sigmas: a match in a wrong place.
    also_stored=MOUNT | {"scale": Parameter(1.0, 0.005), "sweep": Parameter(0.0, 0.2)},
    noise_terms={"slow_scan": 1.0},  # In sigmas: the map's own errors are as large as the rest.
    least_noise=0.25,
    usual_delay=0.7,
    blameable=False,
)
MAP_ERROR_LENGTH = 1.0
"""m. Over about this distance, the robot sees other parts of the map, with other errors."""
RAGGED = (0.012, 0.04)
"""Shares of the best direction's information. A bare wall's ragged cells seem to give up to the
first along it, and give none. From the second on, it all counts."""
ZERO, WHITE = np.zeros(3), 0.2 * np.eye(3)
"""In a match's variances. Most of its error is the map's, and repeats from scan to scan."""


class Returns(NamedTuple):
    """One scan, as complex points in the scanner's frame."""

    stamp: float
    lidar: str
    mount: Pose
    points: Array
    period: float = 0.0
    by_sweep: Array | None = None
    """How each would move were the sweep a second longer; None where that cannot be learned."""
    voids: Array = NO_VOIDS
    """The ends of some rays that met nothing."""


def scan_reading(
    spec: SensorSpec,
    returns: Returns,
    block: Block,
    found: Match,
    fitting: Array,
    rows: Array | slice,
) -> Reading:
    """Each row of the bank takes the match that `rows` names, unless that is not `fitting`."""
    arm = max(np.add.reduce(np.abs(returns.points)) / len(returns.points), 1.0)
    scales = np.array([1.0, 1.0, 1.0 / arm])  # So that a turn counts as the shift that it makes.
    values, vectors = np.linalg.eigh(found.information[:, :3, :3] * scales * scales[:, None])
    firmness = np.interp(values / (values[:, 2:] + 1e-9), RAGGED, (0.0, 1.0))
    kept = values * firmness**2 * fitting[:, None]
    # The symmetric root, which changes little from scan to scan, as the slow errors need.
    half = vectors * np.sqrt(kept)[:, None]
    root = half @ transpose(vectors) / scales
    bias = apply(half, apply(transpose(vectors), found.gradient[:, :3] * scales) / (values + 1e-9))
    free = np.maximum(1.0 - 2.0 * firmness[:, 0], 0.0)
    return Reading(
        returns.stamp,
        spec,
        ScannerPose(found.poses[rows], root[rows], bias[rows], -returns.mount.yaw),
        ZERO,
        WHITE,
        returns.lidar,
        block,
        SlowBlock(("slow", block.name), ("slow_scan",) * 3, MAP_ERROR_LENGTH),
        returns.mount,
        ("scan",) * 3,
        fit=1.0 - found.missed.item(0),
        points=returns.points,
        blind=(vectors[:, :2, 0] * free[:, None])[rows] if np.count_nonzero(free) else None,
    )
