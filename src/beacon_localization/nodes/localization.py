"""Fuses ranges, wheels, markers and walls into a pose in the map."""

import math
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Imu, JointState, PointCloud2, Range
from std_msgs.msg import String

from ..errors import InputError
from ..files.calibration_file import parse_calibration, stored_calibration
from ..files.site_file import read_site
from ..localizer.estimate import Estimate, Status, position_sigma
from ..localizer.learned import CALIBRATING_TRAVEL
from ..messages import clouds
from ..messages.fields import Message, frame_of, stamp_of
from ..messages.radios import RawRange
from ..pipeline.localization import LocalizationStage
from ..settings import LocalizationSettings
from .broadcaster import Broadcaster
from .mounts import follow_static_transforms
from .outputs import Outputs
from .services import offer, save_calibration
from .shell import LATCHED, SILENT_SECONDS, Shell, spin


class LocalizationNode(Shell[LocalizationSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(LocalizationSettings, **options)
        settings = self.settings
        if not settings.site:
            raise InputError("localization: set the parameter 'site' to the site file")
        site, stored = (
            read_site(Path(settings.site).expanduser()),
            stored_calibration(settings.calibration),
        )
        self._stage = stage = LocalizationStage(
            site, settings, stored, follow_static_transforms(self)
        )
        self._outputs = Outputs(self, stage)
        self._broadcaster = Broadcaster(self, stage) if settings.publish_tf else None
        self._expected: list[tuple[str, ...]] = []
        self._joints: Any = None
        self._published, self._noticed, self._said = -math.inf, 0, ""
        self._subscribe()
        offer(self, "~/reset", self._reset)
        offer(self, "~/save_calibration", self._save)

    def every_second(self) -> None:
        stage, latest = self._stage, self._stage.latest
        if self._joints and stage.has_odom and self.settings.wheel_source == "auto":
            self.destroy_subscription(self._joints)  # They can come at 1 kHz.
            self._joints = None
        status, reason = (
            (latest.status, latest.reason) if latest else (Status.STARTING, "no fix yet")
        )
        if latest and self.awake() - self._published > SILENT_SECONDS:
            status, reason = Status.LOST, "every input is silent"
            self._outputs.localized(False)
        summary = f"{status}: {reason}" if reason else str(status)
        if summary != self._said:
            self._said = summary
            self.get_logger().info(summary)
        for notice in stage.log.notices[self._noticed :]:
            self.get_logger().warning(notice)
        self._noticed = len(stage.log.notices)

        faults = [text for topics in self._expected for text in self.silence(*topics)]
        faults += [
            f"{name} disagrees with the others" for name in stage.localizer.supervisor.suspects()
        ]
        values: dict[str, object] = {"state": status, "reason": reason}
        if latest:
            values["position sigma, m"] = round(position_sigma(latest.covariance), 4)
            values["heading sigma, rad"] = round(math.sqrt(latest.covariance[2, 2]), 4)
        values |= {
            f"{source}: {outcome}": n for (source, outcome), n in sorted(stage.log.counts.items())
        }
        values |= {
            f"notice {number}": text for number, text in enumerate(stage.log.notices[-10:], 1)
        }
        if status is not Status.TRACKING or not (latest and latest.localized):
            summary, faults = "", [summary, *faults]
        self.report(summary, faults, values, failed=status is Status.LOST)
        self._outputs.pictures()

    def destroy_node(self) -> None:
        self._outputs.close()
        super().destroy_node()

    def _subscribe(self) -> None:
        stage, settings, wanted = self._stage, self.settings, self.settings.sensors
        if "wheels" in wanted:
            wheels = []
            if settings.wheel_source != "joint_states":
                wheels.append(settings.odom_topic)
                self.listen(
                    Odometry, wheels[-1], lambda m: self._publish(stage.add_odometry(m, self.now()))
                )
            if settings.wheel_source != "odom":
                wheels.append("joint_states")
                self._joints = self.listen(
                    JointState,
                    wheels[-1],
                    lambda m: self._publish(stage.add_joint_states(m, self.now())),
                )
            self._expected.append(tuple(wheels))
            if "imu" in wanted:
                self.listen(Imu, "imu", lambda m: stage.add_imu(m, self.now()))
        for sensor, present, kind, topic, handle in (
            ("ranges", stage.site.beacons, Range, "ranges/corrected", self._add_range),
            ("markers", stage.site.markers, PointCloud2, "sightings", self._add_sightings),
            ("walls", len(stage.site.walls), PointCloud2, "lines", self._add_lines),
        ):
            if sensor in wanted and present:
                self.listen(kind, topic, handle)
                self._expected.append((topic,))
        self.listen(
            String, "calibration", lambda m: stage.set_stored(parse_calibration(m.data)), LATCHED
        )
        self.listen(
            PoseWithCovarianceStamped, "initialpose", stage.add_initial_pose, QoSProfile(depth=1)
        )

    def _add_range(self, message: Message) -> None:
        corrected = RawRange(
            stamp_of(message), message.header.frame_id, message.range, message.variance
        )
        self._publish(self._stage.add_range(corrected, self.now()))

    def _add_sightings(self, cloud: Message) -> None:
        found = clouds.read_sightings(cloud)
        self._publish(
            self._stage.add_sightings(stamp_of(cloud), frame_of(cloud), found, self.now())
        )
        if dock := self._stage.dock:
            self._outputs.dock(dock._replace(stamp=dock.stamp or self.now()))

    def _add_lines(self, cloud: Message) -> None:
        segments = clouds.read_lines(cloud)
        self._publish(self._stage.add_lines(stamp_of(cloud), frame_of(cloud), segments, self.now()))

    def _publish(self, estimates: list[Estimate]) -> None:
        for estimate in estimates:
            self._outputs.estimate(estimate)
            if self._broadcaster:
                self._broadcaster.add(estimate)
            self._published = self.awake()
        if self._stage.latest is None:
            self._outputs.localized(False)

    def _reset(self) -> str:
        self._stage.reset()
        self._outputs.localized(False)
        return "starting again, with no pose"

    def _save(self) -> str:
        localizer = self._stage.localizer
        if not self.settings.calibration:
            raise InputError("start the node with the parameter calibration, the file to write")
        if localizer.tracker.travel < CALIBRATING_TRAVEL or localizer.tracker.lost:
            raise InputError("nothing sound has been learned yet; drive a lap first")
        return save_calibration(self.settings.calibration, localizer.learned())


def main() -> None:
    spin(LocalizationNode)


if __name__ == "__main__":
    main()
