"""Positions and poses, from any of the standard messages that hold one."""

import math

import numpy as np

from ..errors import InputError
from ..events import PositionFix
from ..site import Origin
from .fields import Message, frame_of, planar, stamp_of

TYPES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PointStamped",
    "nav_msgs/msg/Odometry",
    "sensor_msgs/msg/NavSatFix",
)
GNSS_SIGMA = 2.0
"""m, for a receiver that states none."""


def read_fix(message: Message, origin: Origin | None) -> tuple[PositionFix, str, str]:
    """With the frame that it is in, and the one that it is of. Either may be ""."""
    stamp, frame = stamp_of(message), frame_of(message)
    if hasattr(message, "latitude"):
        return _from_gnss(message, origin), "", frame
    if hasattr(message, "point"):
        return PositionFix(stamp, message.point.x, message.point.y), frame, ""
    given = getattr(message.pose, "pose", message.pose)
    x, y, yaw = planar(given.position, given.orientation)
    variances = np.asarray(getattr(message.pose, "covariance", np.zeros(36)))[[0, 7, 35]]
    sigmas = np.sqrt(np.nan_to_num(variances).clip(0.0)).tolist()
    # A source with no heading leaves the orientation as it was made.
    unset = yaw == 0.0 and not (given.orientation.x or given.orientation.y)
    fix = PositionFix(stamp, x, y, math.nan if unset else yaw, max(sigmas[:2]), sigmas[2])
    return fix, frame, getattr(message, "child_frame_id", "").lstrip("/")


def _from_gnss(message: Message, origin: Origin | None) -> PositionFix:
    if origin is None:
        raise InputError("a NavSatFix needs the site's 'origin: {latitude: ..., longitude: ...}'")
    if message.status.status == -1 or not abs(message.latitude) + abs(message.longitude) < 1e3:
        return PositionFix(stamp_of(message), 0.0, 0.0, sigma=math.inf)
    spot, variance = origin.place(message.latitude, message.longitude), message.position_covariance
    sigma = math.sqrt(max(variance[0], variance[4], 0.0)) or GNSS_SIGMA
    return PositionFix(stamp_of(message), spot.real, spot.imag, sigma=sigma)
