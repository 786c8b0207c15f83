"""The library's public names. Import them from `beacon_localization` itself."""

from .calibration.smoother import Smoothed, smooth
from .calibration.summary import summarize
from .errors import InputError
from .estimation.gaussian import Gaussian
from .events import (
    Gyro,
    LaserScan,
    Lines,
    Odometry,
    PoseHint,
    PositionFix,
    Range,
    Sighting,
    WheelAngles,
)
from .files.calibration_file import read_calibration, write_calibration
from .files.map_file import read_map
from .files.site_file import read_site, write_site
from .geometry import Pose
from .localizer.estimate import Estimate, Status
from .localizer.filter.blocks import Parameter
from .localizer.filter.outliers import OutlierModel
from .localizer.filter.reading import Reading, SensorSpec
from .localizer.journal import Journal
from .localizer.localizer import Localizer
from .localizer.sensors.sensor import Agreement, Sensor
from .localizer.time.clocks import ClockRestartedError
from .models.viewpoint import SensorModel
from .record import Calibration
from .settings import LocalizationSettings
from .site import Landmark, Site

__all__ = [
    "Agreement",
    "Calibration",
    "ClockRestartedError",
    "Estimate",
    "Gaussian",
    "Gyro",
    "InputError",
    "Journal",
    "Landmark",
    "LaserScan",
    "Lines",
    "LocalizationSettings",
    "Localizer",
    "Odometry",
    "OutlierModel",
    "Parameter",
    "Pose",
    "PoseHint",
    "PositionFix",
    "Range",
    "Reading",
    "Sensor",
    "SensorModel",
    "SensorSpec",
    "Sighting",
    "Site",
    "Smoothed",
    "Status",
    "WheelAngles",
    "read_calibration",
    "read_map",
    "read_site",
    "smooth",
    "summarize",
    "write_calibration",
    "write_site",
]  # fmt: skip
