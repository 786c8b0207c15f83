"""Messages in, estimates out: frames, mounts and the choice of wheel input, around the
localizer.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..events import Lines, Motion, Observation, PoseHint, Range
from ..geometry import Mount, Pose, rotation
from ..localizer.clocks import ClockRestartedError
from ..localizer.estimate import Estimate
from ..localizer.journal import Journal
from ..localizer.localizer import Localizer
from ..localizer.log import Log
from ..messages import sensors
from ..messages.fields import Message, frame_of, planar
from ..messages.frames import IDENTITY, OPTICAL_TO_BODY, FrameTree
from ..messages.radios import RawRange
from ..perception.lines import Segments
from ..perception.markers import Detection
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import IdMatcher, Site
from .docks import DockSighting, dock_sighting
from .ranges import Corrector

FRAME_PATIENCE = 10
"""/tf_static may come this many messages late without comment."""
ODOM_WAIT = 1.0


class LocalizationStage:
    """With `record`, each localizer keeps a journal, and `passes` holds one for each run of
    time.
    """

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
        self.latest: Estimate | None = None
        self.dock: DockSighting | None = None
        self.passes: list[Localizer] = []
        self._record, self._prior, self._corrector = record, calibration, Corrector(calibration)
        self._offsets = {
            name: Mount.from_offset(offset)
            for name in ("antenna", "camera", "scanner")
            if (offset := getattr(settings, f"{name}_offset"))
        }
        self.has_odom = False
        self._first_joints: float | None = None
        self.reset()

    def reset(self) -> None:
        """Forget the pose and all that was learned since the stored calibration."""
        journal = Journal() if self._record else None
        self.localizer = Localizer(self.site, self.settings, self._stored(), journal, self.log)
        self.passes = [*self.passes, self.localizer] if self._record else [self.localizer]
        self.latest = None

    def set_stored(self, calibration: Calibration) -> None:
        """The record that ranges are now corrected by. Unless it is empty, it is the new prior."""
        self._corrector = Corrector(calibration)
        if calibration not in (self._prior, Calibration()):
            self._prior = calibration
            self.localizer.recalibrate(self._stored())

    def add_odometry(self, message: Message, arrival: float) -> list[Estimate]:
        self.base_frame = message.child_frame_id.lstrip("/") or self.base_frame
        self.odom_frame, self.has_odom = frame_of(message) or self.odom_frame, True
        return self._feed([sensors.odometry(message)], arrival)

    def add_joint_states(self, message: Message, arrival: float) -> list[Estimate]:
        if self.settings.wheel_source == "auto":
            self._first_joints = min(self._first_joints or arrival, arrival)
            if self.has_odom or arrival - self._first_joints < ODOM_WAIT:
                return []
        joints = self.settings.left_wheel_joint, self.settings.right_wheel_joint
        return self._feed([sensors.wheel_angles(message, *joints)], arrival)

    def add_imu(self, message: Message, arrival: float) -> list[Estimate]:
        mount = self._mount("imu", "imu", frame_of(message))
        return self._feed([sensors.gyro(message, mount)], arrival) if mount else []

    def add_range(self, corrected: RawRange, arrival: float) -> list[Estimate]:
        """The correction is taken off again: the filter's states are the whole calibration."""
        mount = self._mount("ranges", "antenna", self.settings.antenna_frame)
        if mount is None:
            return []
        measured = self._corrector.fit(corrected.beacon).measured(corrected.distance)
        x, y, z = mount.translation.tolist()
        event = Range(corrected.stamp, corrected.beacon, measured, corrected.variance, (x, y, z))
        return self._feed([event], arrival)

    def add_sightings(
        self, stamp: float, frame: str, detections: Sequence[Detection], arrival: float
    ) -> list[Estimate]:
        frame, self.dock = self.settings.camera_frame or frame, None
        mount, optical = self._mount("sightings", "camera", frame), self.frames.is_optical(frame)
        if mount is None:
            return []
        if "camera" not in self._offsets:
            optical = abs(mount.rotation[2, 1]) > abs(mount.rotation[2, 2])
        elif optical:
            mount = mount.then(Mount(np.zeros(3), OPTICAL_TO_BODY))
        events = sensors.sightings(stamp, detections, mount, optical)
        if self.site.targets:
            self.dock = dock_sighting(events, self.localizer, self.latest)
        return self._feed(events, arrival)

    def add_lines(
        self, stamp: float, frame: str, segments: Segments, arrival: float
    ) -> list[Estimate]:
        mount = self._mount("lines", "scanner", self.settings.scanner_frame or frame)
        if mount is None:
            return []
        ends = segments.ends * (1.0, math.copysign(1.0, mount.rotation[2, 2]))  # It may hang.
        event = Lines(stamp, ends, segments.covariances, mount.planar(), segments.sweep)
        return self._feed([event], arrival)

    def add_initial_pose(self, message: Message) -> None:
        frame, given = frame_of(message) or self.settings.map_frame, message.pose.pose
        pose = planar(given.position, given.orientation)
        if not all(abs(value) < 1e8 for value in pose):
            raise InputError("its position or orientation is not valid")
        origin, covariance = self._in_map(frame), sensors.planar_covariance(message).copy()
        covariance[:2, :2] = rotation(origin.yaw) @ covariance[:2, :2] @ rotation(origin.yaw).T
        self.localizer.hint(PoseHint(origin.then(pose).wrapped(), covariance))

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

    def _stored(self) -> Calibration:
        stored, ids = self._prior, IdMatcher(self.site.beacons)
        return replace(
            stored, beacons={ids.match(k) or k: fit for k, fit in stored.beacons.items()}
        )

    def _mount(self, stream: str, sensor: str, frame: str) -> Mount | None:
        mount = self._offsets.get(sensor) or (
            self.frames.mount(frame, self.base_frame) if frame else IDENTITY
        )
        if mount is None:
            self.log.count(stream, "unknown frame")
            if self.log.counts[stream, "unknown frame"] == FRAME_PATIENCE:
                remedy = "" if sensor == "imu" else f", or set {sensor}_frame or {sensor}_offset"
                self.log.notice(
                    "frames",
                    f"{stream}: not used, because /tf_static does not lead from "
                    f"'{self.base_frame}' "
                    f"to '{frame[:80]}'; publish that transform{remedy}",
                )
        return mount

    def _feed(self, events: Iterable[Motion | Observation], arrival: float) -> list[Estimate]:
        estimates = []
        for event in events:
            try:
                estimates += self.localizer.add(event, arrival)
            except ClockRestartedError:
                self.log.count("clock", "restarted")
                self.log.notice("restart", "time went back, so localization starts again")
                self.reset()
                estimates = self.localizer.add(event, arrival)
        self.latest = estimates[-1] if estimates else self.latest
        return estimates
