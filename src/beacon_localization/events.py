"""What sensors tell the localizer. Everything is in the base frame, in SI units."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from .estimation.gaussian import Array
from .geometry import Pose


class Odometry(NamedTuple):
    stamp: float
    pose: Pose


class WheelAngles(NamedTuple):
    stamp: float
    left: float
    right: float


class Gyro(NamedTuple):
    stamp: float
    rate: float
    heading: float
    """The IMU's own yaw; NaN where it gives none."""


class Range(NamedTuple):
    stamp: float
    beacon: str
    distance: float
    variance: float = 0.0
    """Zero where the driver states none."""
    antenna: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Its place on the robot, which also tells several apart."""


class PositionFix(NamedTuple):
    """A point on the robot, as any other system has it in the map."""

    stamp: float
    x: float
    y: float
    yaw: float = math.nan
    """NaN where the source has none."""
    sigma: float = 0.0
    """Of x and of y. This and the next are zero where the source states none."""
    yaw_sigma: float = 0.0
    mount: Pose = Pose()


class Sighting(NamedTuple):
    """A marker's centre, seen from `camera` and measured in the level plane."""

    stamp: float
    marker: str
    distance: float
    bearing: float
    camera: Pose = Pose()
    distance_sigma: float = 0.0
    """This and the next are zero where the detector states none."""
    bearing_sigma: float = 0.0
    facing: float = 0.0
    """Where the printed side looks, from the camera's axis; unknown where its sigma is zero."""
    facing_sigma: float = 0.0
    height: float = 0.0


class Lines(NamedTuple):
    """The straight segments of one scan, as seen when its first beam was measured."""

    stamp: float
    ends: Array  # (n, 2 ends, 2), in the scanner's frame
    covariances: Array  # (n, 2, 2), of the two ends across their segment
    scanner: Pose = Pose()
    sweep: float = 0.0
    """The seconds from the first beam to the last; negative where the first is the newest."""
    lidar: str = ""

    @property
    def first_beam(self) -> float:
        """Its time, were the stamp in the middle of the sweep. The time offset holds the rest."""
        return self.stamp - self.sweep / 2


class LaserScan(NamedTuple):
    """One sweep of a lidar. A range that is no number, or outside the limits, is no return."""

    stamp: float
    ranges: Array
    first_angle: float
    angle_step: float
    min_range: float = 0.0
    max_range: float = math.inf
    period: float = 0.0
    """About how long a sweep takes, in seconds; zero where that is not known."""
    scanner: Pose = Pose()
    lidar: str = ""
    """Tells several lidars apart."""


RVIZ_COVARIANCE = np.diag([0.5, 0.5, math.pi / 12]) ** 2
"""What rviz says of a pose that the user clicks."""


class PoseHint(NamedTuple):
    """The user says where the robot is."""

    pose: Pose
    covariance: Array


Motion = Odometry | WheelAngles | Gyro


class Observation(Protocol):
    """What any sensor measures: a NamedTuple with a stamp, such as Range, Sighting or Lines."""

    @property
    def stamp(self) -> float: ...

    @property
    def _replace(self) -> Any: ...
