"""What the localizer says: a pose, how sure it is, and why."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array, outer
from ..geometry import Pose

FRAME_VARIANCE = np.diag([0.0145**2, 0.0145**2, 0.002**2])
"""m² and rad². The survey error that all landmarks share. No measurement sees it."""
STAMP_SIGMA = 0.03
"""s. The same for the delay that all of a robot's stamps share."""
LOST_VARIANCE = np.diag([2.0**2, 2.0**2, 1.5**2])
"""m² and rad². Added while lost: the robot could be anywhere in the room."""


class Status(str, Enum):
    STARTING = "starting"
    TRACKING = "tracking"
    DEAD_RECKONING = "dead reckoning"
    AMBIGUOUS = "ambiguous"
    LOST = "lost"

    def __str__(self) -> str:
        return self.value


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
    a, b, c = covariance.item(0, 0), covariance.item(0, 1), covariance.item(1, 1)
    return math.sqrt((a + c) / 2 + math.hypot((a - c) / 2, b))


def unseen_variance(velocity: Array) -> Array:
    """What no measurement can show, for a robot with this velocity (..., 3) in the map."""
    return FRAME_VARIANCE + STAMP_SIGMA**2 * outer(velocity)
