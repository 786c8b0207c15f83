"""Events as the filter and the smoother take them: a model, its blocks and its noise."""

import cmath
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..events import Lines, Range, Sighting
from ..geometry import Pose
from ..models.beacon_range import BeaconRange
from ..models.marker_sighting import MarkerSighting, view_terms
from ..models.viewpoint import Values, Viewpoint
from ..models.wall_distance import WallDistance
from ..record import Calibration, Known
from ..site import SURVEY_SIGMA, Site
from .blocks import BEACON_OFFSET_SIGMA, MARKER_SCALE_SIGMA, Block, SlowBlock, prior
from .tails import RANGE_TAILS, SIGHTING_TAILS, WALL_TAILS, Tails

RANGE_SLOW_LENGTH, MARKER_SLOW_LENGTH = 1.5, 0.25
WALL_FLOOR = 0.008**2 * np.eye(2)
"""No wall is flat, and no lidar's error is white."""

LinkName = tuple[str, str]
"""The sensor's block, and the id of the beacon, marker or wall."""


class Sensor(NamedTuple):
    block: str
    stream: str
    landmark: str
    tails: Tails
    least_noise: float
    """The least share of its nominal variance that may be learned. The readings of one image or
    scan share errors, which would be counted once for each if the noise could fall freely."""
    usual_delay: float
    """How late, in seconds, its readings may be on a sound robot."""


RADIO = Sensor("radio", "ranges", "beacon", RANGE_TAILS, 0.01, 0.11)
CAMERA = Sensor("camera", "sightings", "marker", SIGHTING_TAILS, 0.11, 0.7)
SCANNER = Sensor("scanner", "lines", "wall", WALL_TAILS, 0.25, 0.7)
SENSORS = {sensor.block: sensor for sensor in (RADIO, CAMERA, SCANNER)}
SENSOR_OF = {Range: RADIO, Sighting: CAMERA, Lines: SCANNER}


class Reading(NamedTuple):
    """The model reads the pose, the sensor's block, `landmark` and `slow`, in that order."""

    stamp: float
    sensor: Sensor
    link: LinkName
    landmark: Block
    slow: SlowBlock | None
    mount: Pose
    model: BeaconRange | MarkerSighting | WallDistance
    value: Array
    nominal: Array
    """The covariance before any is learned."""
    channels: tuple[Hashable, ...]
    """For each entry of the value, whose learned noise it has."""
    distance: float

    def __deepcopy__(self, _: object) -> "Reading":
        """Once fused it never changes, so copies of the filter share it, and its sensor."""
        return self


def range_reading(event: Range, site: Site, calibration: Calibration) -> Reading:
    """`event` holds the range as measured. The stored calibration enters as the prior."""
    beacon, link = site.beacons[event.beacon], (RADIO.block, event.beacon)
    x, y, z = beacon.position
    rise = z - event.antenna[2]
    common, own = calibration.ranges, calibration.beacons.get(event.beacon)
    stored = Known(own.offset - common.offset, own.offset_sigma) if own else None
    offset = prior(Known(0.0, BEACON_OFFSET_SIGMA), stored)
    own_scale = own.scale - common.scale if own else 0.0
    return Reading(
        event.stamp,
        RADIO,
        link,
        Block(
            link,
            (offset.value, 0.0, 0.0, 0.0),
            (
                offset.sigma,
                beacon.sigma,
                beacon.sigma,
                (2 * abs(rise) + beacon.sigma) * beacon.sigma,
            ),
        ),
        SlowBlock(("slow", link), ("slow_range",), length=RANGE_SLOW_LENGTH),
        Pose(*event.antenna[:2]),
        BeaconRange(Viewpoint(), complex(x, y), rise, own_scale),
        np.array([event.distance]),
        np.array([[event.variance or 0.12**2 + (0.01 * event.distance) ** 2]]),
        ("stated range" if event.variance else "range",),
        event.distance,
    )


def sighting_reading(event: Sighting, site: Site) -> Reading:
    marker, link = site.markers[event.marker], (CAMERA.block, event.marker)
    distance = event.distance
    sigmas = (
        math.hypot(event.distance_sigma or 0.015 * distance, 0.005) / distance,
        math.hypot(event.bearing_sigma or 0.015, 0.002 / distance),
    )
    return Reading(
        event.stamp,
        CAMERA,
        link,
        Block(link, (0.0, 0.0, 0.0), (marker.sigma, marker.sigma, MARKER_SCALE_SIGMA)),
        SlowBlock(
            ("slow", link), ("slow_marker_scale", "slow_marker_bearing"), length=MARKER_SLOW_LENGTH
        ),
        event.camera,
        MarkerSighting(
            Viewpoint(), complex(*marker.position[:2]), view_terms(distance, event.bearing)
        ),
        np.array([math.log(distance), event.bearing]),
        np.diag(np.square(sigmas)),
        ("marker range", "marker bearing"),
        distance,
    )


def wall_reading(
    stamp: float,
    scanner: Pose,
    ends: Array,
    covariance: Array,
    wall: Array,
    name: str,
    surveyed: Values = 1.0,
) -> Reading:
    """A segment's complex `ends`, matched to the face of a wall that has this name."""
    link = (SCANNER.block, name)
    return Reading(
        stamp,
        SCANNER,
        link,
        Block(link, (0.0, 0.0), (SURVEY_SIGMA, SURVEY_SIGMA)),
        None,
        scanner,
        WallDistance(Viewpoint(), ends, wall, surveyed),
        np.zeros(2),
        covariance + WALL_FLOOR,
        ("wall", "wall"),
        sum(map(abs, ends.tolist())) / 2,
    )


def seen_at(reading: Reading) -> complex:
    """A sighted marker's place in the base frame."""
    mount, distance, bearing = reading.mount, reading.distance, reading.value[1]
    return complex(mount.x, mount.y) + cmath.rect(distance, bearing + mount.yaw)
