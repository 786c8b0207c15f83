"""Standard sensor messages as events."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..events import Gyro, Odometry, Sighting, WheelAngles
from ..geometry import Mount, yaw_of
from ..perception.markers import Detection
from ..perception.scan import MAX_PERIOD, Scan
from .fields import Message, planar, stamp_of

PLANAR = np.arange(36).reshape(6, 6)[np.ix_((0, 1, 5), (0, 1, 5))]
"""x, y and yaw in a ROS 6 × 6 covariance."""
OFF_THE_PLANE = 1e-6 * np.eye(6).ravel()


def odometry(message: Message) -> Odometry:
    pose = message.pose.pose
    return Odometry(stamp_of(message), planar(pose.position, pose.orientation))


def wheel_angles(message: Message, left: str, right: str) -> WheelAngles:
    """Joints match by the end of their names, since a namespace adds a prefix."""
    angles = []
    for wanted in (left, right):
        pairs = zip(message.name, message.position, strict=False)
        found = [float(angle) for name, angle in pairs if name.endswith(wanted)]
        if len(found) != 1:
            names = ", ".join(message.name[:20])
            raise InputError(f"no single joint is called '{wanted}'; there are: {names}")
        angles += found
    return WheelAngles(stamp_of(message), *angles)


def gyro(message: Message, mount: Mount) -> Gyro:
    rate, attitude = message.angular_velocity, message.orientation
    about_x, about_y, about_z = mount.rotation[2].tolist()
    heading = yaw_of(attitude.x, attitude.y, attitude.z, attitude.w)
    if message.orientation_covariance[0] < 0 or abs(about_z) < 0.9:
        heading = math.nan
    return Gyro(stamp_of(message), about_x * rate.x + about_y * rate.y + about_z * rate.z, heading)


def scan(message: Message) -> Scan:
    """Angles come from the increment: some lidars' counts disagree with their angle_max."""
    period = abs(message.time_increment) * len(message.ranges)
    period = max((t for t in (period, message.scan_time) if 0.0 < t < MAX_PERIOD), default=0.0)
    return Scan(
        np.asarray(message.ranges),
        message.angle_min,
        message.angle_increment,
        message.range_min,
        message.range_max,
        period,
    )


def sightings(
    stamp: float, detections: Sequence[Detection], mount: Mount, optical: bool
) -> list[Sighting]:
    """Level each detection, and measure its bearing from where the camera looks."""
    axis = mount.rotation[:, 2 if optical else 0]
    camera = mount.planar()._replace(yaw=math.atan2(axis[1], axis[0]))
    level = Mount.from_offset((0, 0, 0, 0, 0, -camera.yaw)).rotation @ mount.rotation
    events = []
    with np.errstate(invalid="ignore", over="ignore"):
        for seen in detections:
            (x, y, z), (normal_x, normal_y, _) = level @ seen.position, level @ seen.normal
            events.append(
                Sighting(
                    stamp,
                    str(seen.marker),
                    math.hypot(x, y),
                    math.atan2(y, x),
                    camera,
                    seen.distance_sigma,
                    seen.bearing_sigma,
                    math.atan2(normal_y, normal_x),
                    seen.normal_sigma,
                    z + mount.translation[2],
                )
            )
    return events


def planar_covariance(message: Message) -> Array:
    return np.take(message.pose.covariance, PLANAR)


def spatial_covariance(covariance: Array) -> Array:
    """The robot is on the floor, so height, roll and pitch get a small, positive variance."""
    full = OFF_THE_PLANE.copy()
    full.put(PLANAR, covariance)
    return full
