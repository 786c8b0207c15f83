"""The TurtleBot3 Waffle Pi's dimensions, and the faults that a seed gives to one."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import Mount

WHEEL_RADIUS = 0.033
WHEEL_SEPARATION = 0.287
SPEED = 0.22
TURN_RATE = 1.0
CAMERA_VIEW = 1.0856
IMAGE_SIZE = (640, 480)
SCAN_RANGE = (0.12, 3.5)
SCAN_NOISE = 0.01
GYRO_NOISE = 0.003

BASE = "base_footprint"
FRAMES = {  # Each frame's parent, and its x, y, z, roll, pitch, yaw there.
    "base_link": (BASE, (0.0, 0.0, 0.010)),
    "base_scan": ("base_link", (-0.064, 0.0, 0.122)),
    "imu_link": ("base_link", (0.0, 0.0, 0.068)),
    "camera_rgb_frame": ("base_link", (0.076, 0.0, 0.093)),
    "camera_rgb_optical_frame": ("camera_rgb_frame", (0, 0, 0, -math.pi / 2, 0, -math.pi / 2)),
}


def mount(frame: str) -> Mount:
    """A frame in the base."""
    if frame == BASE:
        return Mount.from_offset()
    parent, offset = FRAMES[frame]
    return mount(parent).then(Mount.from_offset(offset))


class Faults(NamedTuple):
    left_radius: float
    right_radius: float
    gyro_bias: float

    @staticmethod
    def draw(rng: np.random.Generator) -> "Faults":
        size, mismatch = (
            1.0 + rng.normal(0.0, 0.005),
            rng.choice([-1, 1]) * rng.uniform(0.004, 0.01),
        )
        radii = WHEEL_RADIUS * size * (1.0 + np.array([0.5, -0.5]) * mismatch)
        return Faults(float(radii[0]), float(radii[1]), rng.normal(0.0, 0.002))
