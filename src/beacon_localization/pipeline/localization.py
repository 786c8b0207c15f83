"""Messages in, estimates out: frames, mounts and the robot's own motion, round the localizer."""

import math
import time
from collections.abc import Iterable

from ..errors import InputError
from ..events import RVIZ_COVARIANCE, Motion, Observation, PoseHint
from ..geometry import Mount, Pose, rotation
from ..grid import NO_MAP, Grid
from ..localizer.estimate import Estimate
from ..localizer.journal import Journal
from ..localizer.localizer import Localizer
from ..localizer.log import Log
from ..localizer.time.clocks import ClockRestartedError
from ..messages import sensors
from ..messages.fields import Message, frame_of, planar, stamp_of
from ..messages.frames import IDENTITY, FrameTree
from ..record import Calibration, Corrector
from ..settings import LocalizationSettings
from ..site import IdMatcher, Site
from .docks import DockSighting

FRAME_SECONDS, MAX_FRAMES = 3.0, 20
"""s. /tf_static may come so much later than a sensor's first message; and frames that are named."""
RESEND_SECONDS = 3.0
"""s. The same initialpose within this time is sent again, and is no new evidence."""
ODOM_WAIT = 1.0
"""s. Joint states are used only once no odometry has come for so long."""


class LocalizationStage:
    """With `record`, each localizer keeps a journal, and `passes` has one for each run of time."""

    def __init__(
        self,
        site: Site,
        settings: LocalizationSettings,
        calibration: Calibration,
        frames: FrameTree,
        record: bool = False,
    ) -> None:
        self.site, self.settings, self.frames, self.log = site, settings, frames, Log()
        self.base_frame, self.odom_frame = settings.base_frame, settings.odom_frame
        self.latest: Estimate | None
        self.dock: DockSighting | None = None
        self.passes: list[Localizer] = []
        self.corrector = Corrector(calibration)
        """What the ranges that come in have been corrected by."""
        self._record, self._prior = record, calibration
        self._offsets = {
            name.removesuffix("_offset"): Mount.from_offset(offset)
            for name, offset in vars(settings).items()
            if name.endswith("_offset") and offset
        }
        self.beacon_ids, self.antennas = (
            IdMatcher(site.beacons),
            _antennas(settings.antenna_offsets),
        )
        self.filter_seconds = 0.0
        """Of CPU, in the localizer itself; counted only with `record`."""
        self._has_odom = False
        self._unplaced: dict[str, float] = {}
        """The frames that /tf_static does not lead to, and since when."""
        self._first_joints: float | None = None
        self.reset()
        if settings.initial_pose:
            self.localizer.hint(PoseHint(Pose(*settings.initial_pose), RVIZ_COVARIANCE))

    def reset(self) -> None:
        """Forget the pose and all that was learned since the stored calibration."""
        journal = Journal() if self._record else None
        self.localizer = Localizer(self.site, self.settings, self._prior, journal, self.log)
        self.passes = [*self.passes, self.localizer] if self._record else [self.localizer]
        self.latest = None
        self._hinted: tuple[tuple[float, ...], float] = (), 0.0

    @property
    def journals(self) -> list[Journal]:
        return [own.journal for own in self.passes if own.journal]

    @property
    def has_map(self) -> bool:
        return self.site.map not in (None, NO_MAP)

    def set_stored(self, calibration: Calibration) -> None:
        """The record that ranges are now corrected by. Unless it is empty, it is the new prior."""
        self.corrector = Corrector(calibration)
        if calibration not in (self._prior, Calibration()):
            self._prior = calibration
            self.localizer.recalibrate(calibration)

    def set_map(self, grid: Grid) -> None:
        if not (self.site.map and grid.same_as(self.site.map)):
            self.localizer.set_map(grid)
            self.site = self.localizer.site
            self.log.count("map", "used")

    def add_odometry(self, message: Message, arrival: float) -> list[Estimate]:
        self.base_frame = message.child_frame_id.lstrip("/") or self.base_frame
        self.odom_frame, self._has_odom = frame_of(message) or self.odom_frame, True
        return self.feed([sensors.odometry(message)], arrival)

    def add_joint_states(self, message: Message, arrival: float) -> list[Estimate]:
        if self.settings.wheel_source == "auto":
            self._first_joints = min(self._first_joints or arrival, arrival)
            if self._has_odom or arrival - self._first_joints < ODOM_WAIT:
                return []
        joints = self.settings.left_wheel_joint, self.settings.right_wheel_joint
        return self.feed([sensors.wheel_angles(message, *joints)], arrival)

    def add_imu(self, message: Message, arrival: float) -> list[Estimate]:
        mount = self.mount("imu", "imu", frame_of(message), stamp_of(message) or arrival)
        return self.feed([sensors.gyro(message, mount)], arrival) if mount else []

    def add_initial_pose(self, message: Message, arrival: float) -> list[Estimate]:
        frame, given = frame_of(message) or self.settings.map_frame, message.pose.pose
        pose = planar(given.position, given.orientation)
        if not all(abs(value) < 1e8 for value in pose):
            raise InputError("its position or orientation is not valid")
        origin, covariance = self._in_map(frame), sensors.planar_covariance(message).copy()
        # Nav2's simple commander sends its pose until it hears ours, and the origin if it has none.
        if not (covariance.any() or any(pose) or stamp_of(message)):
            self.log.count("initialpose", "empty")
            return []
        (last, heard), self._hinted = self._hinted, ((stamp_of(message), *pose), arrival)
        if last == self._hinted[0] and abs(arrival - heard) < RESEND_SECONDS:
            self.log.count("initialpose", "repeated")
            return []
        covariance = covariance if covariance.any() else RVIZ_COVARIANCE.copy()
        covariance[:2, :2] = rotation(origin.yaw) @ covariance[:2, :2] @ rotation(origin.yaw).T
        self.localizer.hint(PoseHint(origin.then(pose).wrapped(), covariance))
        return []

    def _in_map(self, frame: str) -> Pose:
        if fixed := self.frames.mount(frame, self.settings.map_frame):
            return fixed.planar()
        if self.latest and self.latest.odometry and frame == self.odom_frame:
            return self.latest.pose.then(self.latest.odometry.inverse())
        if self.latest and (mount := self.frames.mount(frame, self.base_frame)):
            return self.latest.pose.then(mount.planar())
        raise InputError(
            f"it is in the frame '{frame}', whose place in '{self.settings.map_frame}' is unknown; "
            f"set rviz's fixed frame to '{self.settings.map_frame}'"
        )

    def mount(self, stream: str, sensor: str, frame: str, stamp: float) -> Mount | None:
        """By the parameter `sensor`_offset, or else by `frame`. An unknown one is reported."""
        mount = self._offsets.get(sensor) or (
            self.frames.mount(frame, self.base_frame) if frame else IDENTITY
        )
        if mount is None:
            self.log.count(stream, "unknown frame")
            if len(self._unplaced) < MAX_FRAMES:
                self._unplaced.setdefault(frame[:80], stamp)
            if stamp - self._unplaced.get(frame[:80], stamp) > FRAME_SECONDS:
                usual = f", {sensor}_frame or {sensor}_offset"
                remedy = {"imu": "", "antennas": " or antenna_offsets"}.get(sensor, usual)
                text = (
                    f"{stream}: not used, because /tf_static does not lead from "
                    f"'{self.base_frame}' "
                    f"to '{frame[:80]}'; publish that transform, or set base_frame{remedy}"
                )
                self.log.stand(f"frame {frame[:80]}", [text])
        elif self._unplaced.pop(frame[:80], None) is not None:
            self.log.stand(f"frame {frame[:80]}", [])
        return mount

    def feed(self, events: Iterable[Motion | Observation], arrival: float) -> list[Estimate]:
        estimates, began = [], self._record and time.process_time()
        for event in events:
            try:
                estimates += self.localizer.add(event, arrival)
            except ClockRestartedError:
                self.log.count("clock", "restarted")
                self.log.notice("restart", "time went back, so localization starts again")
                self.reset()
                estimates = self.localizer.add(event, arrival)
        self.filter_seconds += self._record and time.process_time() - began
        self.latest = estimates[-1] if estimates else self.latest
        return estimates


def _antennas(text: str) -> dict[str, Mount]:
    mounts = {}
    for entry in filter(str.strip, text.split(";")):
        name, _, words = entry.partition(":")
        try:
            offset = [float(word.strip(",")) for word in words.strip(" []").split()]
        except ValueError:
            offset = []
        if len(offset) not in (2, 3) or not math.isfinite(sum(offset)):
            raise InputError(f"antenna_offsets: write 'name: x y z', not '{entry.strip()[:60]}'")
        mounts[name.strip().lower()] = Mount.from_offset(offset)
    return mounts
