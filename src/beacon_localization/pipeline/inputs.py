"""The table of inputs. It drives the node's subscriptions, playback, `check` and the launch."""

import re
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple

from ..events import Range, Sighting
from ..localizer.estimate import Estimate
from ..messages.fields import Message
from ..messages.fixes import TYPES as FIX_TYPES
from ..settings import LocalizationSettings
from ..site import Site
from . import fixes, lines, maps, markers, ranges
from .front_end import FrontEnd
from .localization import LocalizationStage


class Landmarks(NamedTuple):
    """For an input whose events name what they measure."""

    name: str
    event: type
    ids: Callable[[Site], Collection[str]]


class Input(NamedTuple):
    name: str
    """Inputs with one name are alternatives, and the first that has messages is used."""
    topic: str
    """It is formatted with the settings."""
    message: str | tuple[str, ...]
    """Of several types, the one that is there is taken."""
    add: Callable[[LocalizationStage, Any, float], list[Estimate]]
    """Takes what `read` or the front end gives, and its time of arrival."""
    read: Callable[[Message], Any] = lambda message: message
    sensors: tuple[str, ...] = ()
    """What the parameter `sensors` must hold."""
    wanted: Callable[[Site, LocalizationSettings], object] = lambda site, settings: True
    missing: str = ""
    """What `check` says where a bag lacks it. The node reports the silence of such an input."""
    front_end: type[FrontEnd] | None = None
    landmarks: Landmarks | None = None
    measures: bool = False
    """Whether it says anything about where the robot is in the site."""
    surveys: bool = True
    """Whether a survey can place what it measures."""
    delivery: Literal["sensor", "command", "latched"] = "sensor"
    """A sensor's messages may be lost, a command's may not, and a latched one is kept for us."""
    further: re.Pattern[str] | None = None
    """While `topic` has its default, others of this type whose names hold this are taken too."""

    def topics_of(self, settings: LocalizationSettings) -> list[str]:
        return self.topic.format_map(vars(settings)).replace(",", " ").split()

    def is_further(self, settings: LocalizationSettings, topic: str, kind: str) -> bool:
        """Whether this is a topic of ours that is known only once it is seen."""
        if isinstance(self.message, tuple):
            names = (own if own[0] == "/" else f"/{own}" for own in self.topics_of(settings))
            return kind in self.message and topic.endswith(tuple(names))
        usual = self.topics_of(settings) == self.topics_of(LocalizationSettings())
        return bool(usual and kind == self.message and self.further and self.further.search(topic))


NO_WHEELS = "there is no odom or joint_states; a survey needs them, as does a lone antenna"
INPUTS = (
    Input(
        "wheels", "{odom_topic}", "nav_msgs/msg/Odometry", LocalizationStage.add_odometry,
        sensors=("wheels",), missing=NO_WHEELS,
        wanted=lambda _, settings: settings.wheel_source != "joint_states",
    ),
    Input(
        "wheels", "joint_states", "sensor_msgs/msg/JointState", LocalizationStage.add_joint_states,
        sensors=("wheels",), missing=NO_WHEELS,
        wanted=lambda _, settings: settings.wheel_source != "odom",
    ),
    Input(
        "imu", "imu", "sensor_msgs/msg/Imu", LocalizationStage.add_imu, sensors=("wheels", "imu"),
    ),
    Input(
        "ranges", "ranges/corrected", "sensor_msgs/msg/Range", ranges.add_range,
        ranges.read_corrected, ("ranges",), lambda site, _: site.beacons,
        "no ranges are read; record the radio's topic, and set driver, or range_topic and its "
        "fields",
        ranges.RangeStage, Landmarks("beacon", Range, lambda site: site.beacons), measures=True,
    ),
    Input(
        "sightings", "sightings", "sensor_msgs/msg/PointCloud2", markers.add_view,
        markers.read_view, ("markers",), lambda site, _: site.markers,
        "the site has markers, but there are no images or sightings; record them, or set "
        "image_topic",
        markers.MarkerStage, Landmarks("marker", Sighting, lambda site: site.markers),
        measures=True,
    ),
    Input(
        "lines", "lines", "sensor_msgs/msg/PointCloud2", lines.add_lines,
        lines.read_lines, ("walls",), lambda site, _: len(site.walls) and not site.map,
        "the site has walls, but there are no scans; record them, or set scan_topic",
        lines.LineStage, measures=True,
    ),
    Input(
        "scan", "{scan_topic}", "sensor_msgs/msg/LaserScan", maps.add_scan, sensors=("map",),
        wanted=lambda site, _: site.map, measures=True, surveys=False, further=maps.FURTHER_LIDAR,
        missing="there is a map, but there are no scans; record them, or set scan_topic",
    ),
    Input(
        "map", "{map_topic}", "nav_msgs/msg/OccupancyGrid", maps.add_map, sensors=("map",),
        wanted=lambda site, _: site.map, delivery="latched",
    ),
    Input(
        "fixes", "{fix_topic}", FIX_TYPES, fixes.add_fix, sensors=("fixes",), measures=True,
        surveys=False, wanted=lambda site, _: not site.is_unknown,
    ),
    Input(
        "initialpose", "initialpose", "geometry_msgs/msg/PoseWithCovarianceStamped",
        LocalizationStage.add_initial_pose, delivery="command",
    ),
)  # fmt: skip


def inputs_for(site: Site, settings: LocalizationSettings) -> list[Input]:
    """A site that is yet to be surveyed wants all that measures. Who lists walls gets the map
    too."""
    sensors = {*settings.sensors, *["map"] * ("walls" in settings.sensors)}
    return [
        row
        for row in INPUTS
        if {*row.sensors} <= sensors and (row.wanted(site, settings) or _is_surveyed(row, site))
    ]


def _is_surveyed(row: Input, site: Site) -> bool:
    """With a map, no walls are."""
    return site.is_unknown and row.measures and row.surveys and bool(row.landmarks or not site.map)
