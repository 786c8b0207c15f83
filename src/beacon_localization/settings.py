"""Every parameter of the nodes, with its default and description. Bag commands read the same."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar

from .errors import InputError, unknown_name
from .shared import Shared

if TYPE_CHECKING:
    from typing_extensions import Self

ESTIMATORS = ("trilateration", "ekf", "iekf", "ukf")
SENSORS = ("ranges", "wheels", "imu", "markers", "walls", "map", "fixes")
MAX_PIXELS = 25_000_000
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}
RADIO_DRIVERS = (
    "range",
    "linktrack",
    "marvelmind",
    "pozyx",
    "dwm1001_ctu",
    "dwm1001_tiers",
    "mrpt",
)
DETECTORS = ("builtin", "apriltag_ros", "aruco_opencv", "landmark_msgs", "custom")


def parameter(default: Any, description: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices})


@dataclass(frozen=True)
class Settings(Shared):
    """The parameters of one node."""

    node: ClassVar[str]

    @classmethod
    def from_values(cls, values: Mapping[str, object]) -> Self:
        known = {item.name: item for item in fields(cls)}
        for name in values:
            if name not in known:
                raise InputError(f"{cls.node}: {unknown_name('parameter', name, known)}")
        try:
            return cls(**{name: _checked(known[name], value) for name, value in values.items()})
        except ValueError as error:
            raise InputError(f"{cls.node}: {error}") from None

    def as_values(self) -> dict[str, Any]:
        """As a parameter file holds them. ROS cannot read an empty list."""
        return {k: list(v) if isinstance(v, tuple) else v for k, v in vars(self).items() if v != ()}


def _checked(item: Field[Any], value: object) -> object:
    kind, choices = type(item.default), item.metadata["choices"]
    if kind is tuple and choices and isinstance(value, str):
        value = [word.strip() for word in value.split(",") if word.strip()]
    if kind is tuple and isinstance(value, list | tuple):
        if choices:
            return tuple(_chosen(item.name, word, choices) for word in value)
        is_pose = item.name.endswith("_pose")
        if len(value) in ((0, 3) if is_pose else (0, 2, 3, 6)) and all(map(_is_number, value)):
            return tuple(float(number) for number in value)
        form = "[x, y, yaw]" if is_pose else "[x, y, z] or [x, y, z, roll, pitch, yaw]"
        raise ValueError(f"'{item.name}' must be {form}")
    if kind in (int, float) and isinstance(value, int | float) and _is_number(value):
        if value < 0 or (value == 0 and item.default != 0) or kind(value) != value:
            whole = "whole " if kind is int else ""
            raise ValueError(f"'{item.name}' must be a positive {whole}number, not {value}")
        return kind(value)
    if kind is str and type(value) is int:  # Such as a beacon's id.
        value = str(value)
    if kind in (str, bool) and isinstance(value, kind):
        return _chosen(item.name, value, choices) if choices else value
    wanted = {tuple: "a list", str: "text", bool: "true or false"}.get(kind, "a number")
    raise ValueError(f"'{item.name}' must be {wanted}, not {value!r:.60}")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _chosen(name: str, value: object, choices: tuple[str, ...]) -> str:
    if str(value).lower() not in choices:
        raise ValueError(unknown_name(name, str(value), choices))
    return str(value).lower()


@dataclass(frozen=True)
class RangeSettings(Settings):
    node = "range_calibration"

    calibration: str = parameter("", "The calibration file. It need not exist yet.")
    driver: str = parameter("range", "The preset for the radio's driver.", RADIO_DRIVERS)
    range_topic: str = parameter(
        "", "The driver's topic. {id} and {antenna} stand for those that have a topic each."
    )
    id_field: str = parameter("", "The path to the beacon's id, such as nodes[].id.")
    antenna_frames: str = parameter(
        "", "With several antennas: their frames, such as uwb_{antenna}."
    )
    antenna_field: str = parameter("", "The path to the antenna's id, in place of the preset's.")
    range_field: str = parameter("", "The path to the range.")
    rx_power_field: str = parameter("", "The path to the received power, in dBm.")
    first_path_power_field: str = parameter("", "The path to the first-path power, in dBm.")
    range_unit: str = parameter("", "m, cm or mm.", ("", *METRES_PER_UNIT))
    latency: float = parameter(0.0, "How long before its stamp or arrival a range is measured.")
    blocked_link_model: str = parameter("", "A model file from beaconloc nlos train.")
    known_distance: float = parameter(0.0, "The true distance for the collect service, in metres.")
    known_beacon: str = parameter("", "The beacon at that distance. Empty means all of them.")


@dataclass(frozen=True)
class LineSettings(Settings):
    node = "line_extraction"

    calibration: str = parameter("", "The calibration file, for the lidar's sweep.")
    max_segments: int = parameter(20, "The most segments reported for one scan.")
    tolerance: float = parameter(0.03, "How far a return may lie from its line, in metres.")
    scan_topic: str = parameter("scan", "The LaserScan topic.")
    odom_topic: str = parameter("odom", "The Odometry topic that de-skews scans.")


@dataclass(frozen=True)
class MarkerSettings(Settings):
    node = "marker_detection"

    site: str = parameter("", "The site file, for each marker's size.")
    dictionary: str = parameter("apriltag_36h11", "The markers' family, by OpenCV's name.")
    marker_size: float = parameter(
        0.16, "The side of the black square in metres, where the site gives none."
    )
    image_topic: str = parameter(
        "camera/image_raw", "The Image topic, or a CompressedImage one that ends in /compressed."
    )
    camera_info_topic: str = parameter("camera/camera_info", "The CameraInfo topic.")
    max_rate: float = parameter(10.0, "The most images examined in a second.")
    camera_frame: str = parameter("", "The camera's frame, in place of the one in its messages.")
    detector: str = parameter("builtin", "Or the preset for another detector's output.", DETECTORS)
    detections_topic: str = parameter("", "That detector's topic. By default, found by its type.")
    id_field: str = parameter("", "The path to the marker's id, such as markers[].id.")
    position_field: str = parameter("", "The path to its x, y, z in the camera's frame.")
    corners_field: str = parameter("", "Or to its four corners' x, y in the image.")
    range_field: str = parameter("", "Or to its range, in metres.")
    bearing_field: str = parameter("", "And its bearing, in radians to the left.")


@dataclass(frozen=True)
class LocalizationSettings(Settings):
    node = "localization"

    site: str = parameter("", "The site file, of beacons, markers and walls.")
    map: str = parameter("", "A Nav2 map.yaml. With no site and no map, the map topic is awaited.")
    map_topic: str = parameter("map", "The latched OccupancyGrid topic, which replaces the map.")
    scan_topic: str = parameter(
        "scan", "The LaserScan topic that is matched to the map, or several with commas between."
    )
    scan_min_range: float = parameter(0.0, "Nearer returns are not used.")
    scan_max_range: float = parameter(
        0.0, "Nor are further ones. Zero means the lidar's own limit."
    )
    initial_pose: tuple[float, ...] = parameter((), "[x, y, yaw], as one initialpose at the start.")
    remember_pose: bool = parameter(True, "Whether the last pose is a hint after a restart.")
    calibration: str = parameter("", "The calibration file, read at start and written on request.")
    estimator: str = parameter("ekf", "trilateration, ekf, iekf or ukf.", ESTIMATORS)
    sensors: tuple[str, ...] = parameter(SENSORS, "The inputs to use, where present.", SENSORS)
    wheel_source: str = parameter(
        "auto",
        "odom, joint_states, or auto: odom where it is published.",
        ("auto", "odom", "joint_states"),
    )
    odom_topic: str = parameter("odom", "The Odometry topic.")
    wheel_radius: float = parameter(0.033, "In metres; for joint_states only.")
    wheel_separation: float = parameter(0.287, "In metres; for joint_states only.")
    left_wheel_joint: str = parameter("wheel_left_joint", "The joint's name, less any prefix.")
    right_wheel_joint: str = parameter("wheel_right_joint", "The joint's name, less any prefix.")
    map_frame: str = parameter("map", "The site's frame.")
    odom_frame: str = parameter("odom", "Used only where no odom message names it.")
    base_frame: str = parameter("base_footprint", "Used only where no odom message names it.")
    antenna_frame: str = parameter("", "The radio antenna's frame in /tf_static.")
    antenna_offset: tuple[float, ...] = parameter((), "Or its [x, y, z] from the base.")
    antenna_offsets: str = parameter(
        "", "For several antennas that are not in /tf_static: 'left: x y z; right: x y z'."
    )
    fix_topic: str = parameter("fixes", "The topic of positions or poses from another source.")
    fix_frame: str = parameter("", "The frame on the robot that those are of.")
    fix_offset: tuple[float, ...] = parameter(
        (), "Or its [x, y, z, roll, pitch, yaw] from the base."
    )
    camera_frame: str = parameter("", "The sightings' frame, in place of the one that they name.")
    camera_offset: tuple[float, ...] = parameter(
        (), "Or the camera's [x, y, z, roll, pitch, yaw] from the base; x looks out of the lens."
    )
    scanner_frame: str = parameter("", "The lidar's frame, in place of the one in its messages.")
    scanner_offset: tuple[float, ...] = parameter(
        (), "Or its [x, y, z, roll, pitch, yaw] from the base."
    )
    max_position_sigma: float = parameter(
        0.5, "The pose is fit to navigate by up to this standard deviation, in metres."
    )
    max_heading_sigma: float = parameter(0.32, "The same for the heading, in radians.")
    publish_tf: bool = parameter(True, "Whether to publish map → odom.")
    transform_tolerance: float = parameter(0.5, "How far map → odom is post-dated, in seconds.")
    path_length: int = parameter(1000, "The most poses in the published path.")


@dataclass(frozen=True)
class Parameters:
    """One robot's parameter file."""

    ranges: RangeSettings = field(default_factory=RangeSettings)
    lines: LineSettings = field(default_factory=LineSettings)
    markers: MarkerSettings = field(default_factory=MarkerSettings)
    localization: LocalizationSettings = field(default_factory=LocalizationSettings)


NODE_SETTINGS = (RangeSettings, LineSettings, MarkerSettings, LocalizationSettings)
