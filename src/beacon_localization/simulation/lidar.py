"""A lidar that sweeps as a TurtleBot3's does: beam 0 is measured last, at the scan's stamp."""

import math

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..perception.scan import Scan, Track
from . import robot
from .room import cast

SCANNER = robot.mount("base_scan").planar()
BEAMS = 360
BEAM_ANGLE = math.tau / BEAMS
SWEEP_SECONDS = 0.2
MAX_STEP = 0.15
"""m. Neighbouring returns that are further apart than this are not on one surface."""


def track_of(path: Array) -> Track:
    """The lidar's, for a sweep that ends with this path of the base: rows of t, x, y, yaw."""
    yaws = np.unwrap(path[:, 3])
    points = path[:, 1] + 1j * path[:, 2] + complex(*SCANNER[:2]) * np.exp(1j * yaws)
    return Track(path[:, 0] - path[-1, 0] + SWEEP_SECONDS / 2, points, yaws + SCANNER.yaw)


def sweep(path: Array, segments: Array, rng: np.random.Generator) -> Scan:
    """The scan of these segments that ends with this path of the base."""
    beams = np.arange(BEAMS)
    origins, yaws = track_of(path).at(SWEEP_SECONDS * (0.5 - beams / BEAMS))
    ranges = cast(origins, np.exp(1j * (yaws + BEAM_ANGLE * beams)), segments)
    ranges = ranges.min(axis=1, initial=np.inf) + rng.normal(0.0, robot.SCAN_NOISE, BEAMS)
    return Scan(ranges, 0.0, BEAM_ANGLE, *robot.SCAN_RANGE, SWEEP_SECONDS)


def surfaces(scan: Scan, base: Pose) -> Array:
    """The segments between the neighbouring returns of a full circle that was taken at once."""
    seen = (scan.ranges > scan.min_range) & (scan.ranges < scan.max_range)
    angles = scan.first_angle + scan.angle_step * np.arange(len(seen))
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    points = base.then(SCANNER).place(np.where(seen, scan.ranges, np.nan)[:, None] * rays)
    ends = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
    return ends[np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) < MAX_STEP]
