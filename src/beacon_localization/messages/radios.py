"""Ranges from any driver's messages, by field paths."""

import math
import re
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

from ..errors import InputError
from ..settings import METRES_PER_UNIT, RangeSettings
from .fields import Message, select, select_numbers, stamp_of


class RawRange(NamedTuple):
    stamp: float
    """Zero where the message has none."""
    beacon: str
    distance: float
    variance: float = 0.0
    rx_power: float = math.nan
    first_path_power: float = math.nan


@dataclass(frozen=True)
class RadioDriver:
    """With no `range_topic`, the topic is found by its type."""

    types: tuple[str, ...]
    id_field: str
    range_field: str
    rx_power_field: str = ""
    first_path_power_field: str = ""
    range_unit: str = "m"
    range_topic: str = ""
    """`{id}` stands for the beacon's id where each has its own topic, and `*` for any name."""
    antenna_field: str = ""
    antenna_frames: str = ""
    absolute: str = ""
    """How the driver's topics start, where they stay outside any namespace."""

    @property
    def elsewhere(self) -> tuple[str, ...]:
        """Where to look, beyond the robot's namespace."""
        return ("/",) if self.range_topic.startswith("/") else (*filter(None, [self.absolute]),)

    @property
    def has_many_topics(self) -> bool:
        return "{" in self.range_topic

    def ids_in(self, topic: str) -> dict[str, str] | None:
        """For a topic that `range_topic` names, what stands for id and antenna in it. Else None."""
        pattern = re.sub(r"\\{(id|antenna)\\}", r"(?P<\1>[^/]+)", re.escape(self.range_topic))
        pattern = pattern.replace(r"\*", "[^/]*")
        found = re.fullmatch(pattern if pattern.startswith("/") else f"(?:.*/)?{pattern}", topic)
        return found and found.groupdict()

    def publishes(self, topic: str, type_name: str) -> bool:
        return self.ids_in(topic) is not None if self.range_topic else type_name in self.types

    def read(self, message: Message, topic: str) -> list[RawRange]:
        """With several antennas, each id is BEACON@FRAME."""
        named = (self.has_many_topics and self.ids_in(topic)) or {}
        if "id" in named:
            beacons = [named["id"]]
        else:
            beacons = [_id_text(value) for value in select(message, self.id_field)]
        if self.antenna_frames and beacons:
            own = [named["antenna"]] if "antenna" in named else select(message, self.antenna_field)
            frames = [self.antenna_frames.replace("{antenna}", _id_text(name)) for name in own]
            beacons = [f"{beacon}@{frame}" for beacon, frame in zip(beacons, cycle(frames))]
        count, unit = len(beacons), METRES_PER_UNIT[self.range_unit]
        distances = select_numbers(message, self.range_field, count)
        powers = [
            select_numbers(message, path, count) if path else [math.nan] * count
            for path in (self.rx_power_field, self.first_path_power_field)
        ]
        stamp = stamp_of(message)
        stated = getattr(message, "variance", 0.0) if self.range_field == "range" else 0.0
        return [
            RawRange(stamp, beacon, distance * unit, stated * unit**2, received, first_path)
            for beacon, distance, received, first_path in zip(
                beacons, distances, *powers, strict=True
            )
        ]


def _id_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


_LINKTRACK = "nlink_parser_ros2_interfaces/msg/LinktrackNodeframe"
PRESETS = {
    "range": RadioDriver(
        ("sensor_msgs/msg/Range",), "header.frame_id", "range", range_topic="ranges"
    ),
    "linktrack": RadioDriver(
        (f"{_LINKTRACK}2", f"{_LINKTRACK}3"),
        "nodes[].id",
        "nodes[].dis",
        "nodes[].rx_rssi",
        "nodes[].fp_rssi",
        antenna_field="id",
    ),
    "marvelmind": RadioDriver(
        ("marvelmind_ros2_msgs/msg/BeaconDistance",),
        "address_beacon",
        "distance_m",
        antenna_field="address_hedge",
        absolute="/beacon_raw_distance",
    ),
    "pozyx": RadioDriver(
        ("gtec_msgs/msg/Ranging",),
        "anchor_id",
        "range",
        "rss",
        range_unit="mm",
        antenna_field="tag_id",
        absolute="/gtec/",
    ),
    "dwm1001_ctu": RadioDriver(
        ("dwm1001_ros_interfaces/msg/UWBMeas",), "measurements[].id", "measurements[].dist"
    ),
    "dwm1001_tiers": RadioDriver(
        ("std_msgs/msg/Float64",),
        "",
        "data",
        range_topic="to/anchor/{id}/distance",
        absolute="/dwm1001/",
    ),
    "mrpt": RadioDriver(
        ("mrpt_msgs/msg/ObservationRangeBeacon",),
        "sensed_data[].id",
        "sensed_data[].range",
        antenna_field="header.frame_id",
    ),
}


def radio_driver(settings: RangeSettings) -> RadioDriver:
    """The preset, with whatever the settings put in place of its parts."""
    names = ("id_field", "range_field", "rx_power_field", "first_path_power_field", "range_topic")
    given = {name: getattr(settings, name) for name in (*names, "range_unit", "antenna_field")}
    if settings.antenna_frames and settings.driver == "dwm1001_tiers" and not settings.range_topic:
        given["range_topic"] = "tag/{antenna}/to/anchor/{id}/distance"
    several = settings.antenna_field or "{antenna}" in settings.range_topic
    given["antenna_frames"] = settings.antenna_frames or "{antenna}" * bool(several)
    driver = replace(
        PRESETS[settings.driver], **{name: text for name, text in given.items() if text}
    )
    if not driver.id_field and "{id}" not in driver.range_topic:
        raise InputError("range_calibration: give id_field, or put {id} in range_topic")
    if any(driver.range_topic.count(name) > 1 for name in ("{id}", "{antenna}")):
        raise InputError("range_calibration: range_topic may hold {id} and {antenna} once each")
    if driver.antenna_frames and not (driver.antenna_field or "{antenna}" in driver.range_topic):
        raise InputError("range_calibration: give antenna_field, or put {antenna} in range_topic")
    return driver
