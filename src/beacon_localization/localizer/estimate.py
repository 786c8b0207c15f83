"""What the localizer says: a pose, how sure it is, and why."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..geometry import Pose

FRAME_VARIANCE = np.diag([0.01**2, 0.01**2, 0.002**2])
"""The survey error that all landmarks share. No measurement sees it, so it adds to every pose."""
LOST_VARIANCE = np.diag([2.0**2, 2.0**2, 1.5**2])


class Status(StrEnum):
    STARTING = "starting"
    TRACKING = "tracking"
    DEAD_RECKONING = "dead reckoning"
    AMBIGUOUS = "ambiguous"
    LOST = "lost"


class Estimate(NamedTuple):
    stamp: float
    pose: Pose
    covariance: Array
    status: Status
    reason: str
    localized: bool
    """Whether the pose is fit to navigate by."""
    odometry: Pose | None
    """The base in the odom frame at this stamp, where there are wheels."""


def position_sigma(covariance: Array) -> float:
    """The standard deviation along the worst direction."""
    a, b, c = covariance[0, 0], covariance[0, 1], covariance[1, 1]
    return math.sqrt((a + c) / 2 + math.hypot((a - c) / 2, b))


def lead_by(belief: Gaussian, step: Pose) -> tuple[Pose, Array]:
    """The pose after a short, known step."""
    start = Pose(*belief.mean.tolist())
    end = start.then(step)
    slope = np.array([[1.0, 0.0, start.y - end.y], [0.0, 1.0, end.x - start.x], [0.0, 0.0, 1.0]])
    return end, slope @ belief.covariance @ slope.T
