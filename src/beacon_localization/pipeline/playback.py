"""Plays a bag through the same stages that the nodes run."""

from collections.abc import Callable, Iterator

from ..errors import InputError
from ..files.bags import Bag
from ..files.calibration_file import parse_calibration
from ..files.documents import naming
from ..localizer.estimate import Estimate
from ..messages import clouds
from ..messages.fields import Message, frame_of, stamp_of
from ..messages.frames import FrameTree
from ..messages.radios import PRESETS, RawRange
from ..record import Calibration
from ..settings import Parameters
from ..site import Site
from .lines import LineStage
from .localization import LocalizationStage
from .markers import MarkerStage
from .ranges import Corrector, RangeStage
from .topics import Topics

Handler = Callable[[Message, str, float], list[Estimate] | None]


class Playback:
    """Raw topics are preferred to derived ones. With no `calibration`, the bag's own is used."""

    def __init__(
        self,
        bag: Bag,
        site: Site,
        parameters: Parameters,
        calibration: Calibration | None = None,
        namespace: str | None = None,
    ) -> None:
        self.bag, self.topics, self._parameters = bag, Topics(bag, namespace), parameters
        recorded = self._recorded_calibration()
        calibration = calibration or recorded
        self.frames = frames = FrameTree()
        self.stage = LocalizationStage(
            site, parameters.localization, calibration, frames, record=True
        )
        self.ranges = RangeStage(parameters.ranges, calibration)
        self.lines = LineStage(parameters.lines, frames, calibration)
        self.markers = MarkerStage(parameters.markers, site, frames)
        self.raw_ranges: list[RawRange] = []
        self.inputs: dict[str, str] = {}
        """What each topic that is read serves as."""
        self._recorded = Corrector(recorded)
        self._handlers: dict[str, Handler] = {}
        self._connect(site)

    def __len__(self) -> int:
        return sum(self.bag.counts[topic] for topic in self._handlers)

    def __iter__(self) -> Iterator[list[Estimate]]:
        """The estimates that each message completes."""
        log = self.stage.log
        for topic, arrival, message in self.bag.messages(self._handlers):
            try:
                yield self._handlers[topic](message, topic, arrival) or []
            except InputError as error:
                log.count(self.inputs[topic], "unreadable")
                log.notice("unreadable", f"{topic}: {error}")
                yield []
        for notice in self.bag.notices:
            log.notice("bag", notice)

    def _connect(self, site: Site) -> None:
        stage, find, parameters = self.stage, self.topics.find, self._parameters
        settings = parameters.localization
        wanted, source = settings.sensors, settings.wheel_source
        self._on(self.topics.static_transforms(), "mounts", lambda m, _, t: self.frames.add(m))
        odom = find(settings.odom_topic, "nav_msgs/msg/Odometry")
        if "wheels" in wanted:
            if odom and source != "joint_states":
                self._on(odom, "wheels", self._add_odometry)
            elif source != "odom":
                joints = find("joint_states", "sensor_msgs/msg/JointState")
                self._on(joints, "wheels", lambda m, _, t: stage.add_joint_states(m, t))
            if "imu" in wanted:
                self._on(
                    find("imu", "sensor_msgs/msg/Imu"), "imu", lambda m, _, t: stage.add_imu(m, t)
                )
        if "ranges" in wanted and (site.beacons or site.is_unknown):
            self._connect_ranges()
        if "markers" in wanted and (site.markers or site.is_unknown):
            self._connect_markers()
        if "walls" in wanted and (len(site.walls) or site.is_unknown):
            scans = find(parameters.lines.scan_topic, "sensor_msgs/msg/LaserScan")
            if not self._on(scans, "lines", self._add_scan):
                self._on(find("lines", "sensor_msgs/msg/PointCloud2"), "lines", self._add_lines)
        hints = find("initialpose", "geometry_msgs/msg/PoseWithCovarianceStamped")
        self._on(hints, "initialpose", lambda m, _, t: stage.add_initial_pose(m))

    def _connect_ranges(self) -> None:
        driver = self.ranges.driver
        raw = self.topics.matching(driver.publishes, several="{id}" in driver.range_topic)
        if not self._on(raw, "ranges", self._add_ranges):
            corrected = self.topics.find("ranges/corrected", "sensor_msgs/msg/Range")
            self._on(corrected, "ranges", self._add_corrected)

    def _connect_markers(self) -> None:
        find, settings, form = self.topics.find, self._parameters.markers, self.markers.format
        raw = (
            self.topics.matching(form.publishes)
            if form
            else (
                find(
                    settings.image_topic, "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
                )
                or find(f"{settings.image_topic}/compressed", "sensor_msgs/msg/CompressedImage")
            )
        )
        if self._on(raw, "sightings", self._add_image):
            info = find(settings.camera_info_topic, "sensor_msgs/msg/CameraInfo")
            self._on(info, "lens", lambda m, _, t: self.markers.add_camera_info(m))
        else:
            self._on(
                find("sightings", "sensor_msgs/msg/PointCloud2"), "sightings", self._add_sightings
            )

    def _on(self, topics: list[str], role: str, handler: Handler) -> bool:
        self._handlers |= dict.fromkeys(topics, handler)
        self.inputs |= dict.fromkeys(topics, role)
        return bool(topics)

    def _recorded_calibration(self) -> Calibration:
        for topic, _, message in self.bag.messages(
            self.topics.find("calibration", "std_msgs/msg/String")
        ):
            with naming(f"{self.bag.path}: {topic}"):
                return parse_calibration(message.data)
        return Calibration()

    def _add_odometry(self, message: Message, _: str, arrival: float) -> list[Estimate]:
        self.lines.add_odometry(message, arrival)
        return self.stage.add_odometry(message, arrival)

    def _add_ranges(self, message: Message, topic: str, arrival: float) -> list[Estimate]:
        estimates = []
        for raw in self.ranges.read(message, topic, arrival):
            self.raw_ranges.append(raw)
            estimates += self.stage.add_range(self.ranges.correct(raw, arrival), arrival)
        return estimates

    def _add_corrected(self, message: Message, topic: str, arrival: float) -> list[Estimate]:
        (then,) = PRESETS["range"].read(message, topic)
        raw = then._replace(distance=self._recorded.fit(then.beacon).measured(then.distance))
        return self.stage.add_range(self.ranges.correct(raw, arrival), arrival)

    def _add_image(self, message: Message, _: str, arrival: float) -> list[Estimate]:
        found, frame = self.markers.detect(message, arrival), self.markers.frame(message)
        return self.stage.add_sightings(stamp_of(message), frame, found, arrival) if found else []

    def _add_sightings(self, message: Message, _: str, arrival: float) -> list[Estimate]:
        found = clouds.read_sightings(message)
        return self.stage.add_sightings(stamp_of(message), frame_of(message), found, arrival)

    def _add_scan(self, message: Message, _: str, arrival: float) -> list[Estimate]:
        segments = self.lines.extract(message, arrival)
        return self.stage.add_lines(stamp_of(message), frame_of(message), segments, arrival)

    def _add_lines(self, message: Message, _: str, arrival: float) -> list[Estimate]:
        segments = clouds.read_lines(message)
        return self.stage.add_lines(stamp_of(message), frame_of(message), segments, arrival)
