"""Drives the simulated robot by its estimated pose, on a topic that no real robot listens to."""

from dataclasses import dataclass
from pathlib import Path

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Float32

from ..files.site_file import read_site
from ..geometry import Pose
from ..messages import sensors
from ..messages.fields import Message, stamp_of
from ..nodes.shell import LATCHED, NEWEST, Shell, spin
from ..settings import Settings, parameter
from .navigator import APPROACH_CAP, APPROACH_GAIN, Navigator
from .room import Room

PARKED_SECONDS = 3.0
"""s. The robot starts parked, as a real one does."""
STALE_SECONDS = 1.0
"""s. An older pose is not steered by."""


@dataclass(frozen=True)
class DriverSettings(Settings):
    node = "simulated_driver"

    site: str = parameter("", "The site file.")
    distance: float = parameter(0.0, "How far to drive on the tour, in metres.")
    target: str = parameter("", "The target to drive to after the tour.")
    approach_gain: float = parameter(
        APPROACH_GAIN, "The share of the seen offset that moves the goal."
    )
    approach_cap: float = parameter(APPROACH_CAP, "The furthest that the goal moves, in metres.")


class DriverNode(Shell[DriverSettings]):
    def __init__(self) -> None:
        super().__init__(DriverSettings)
        settings = self.settings
        site = read_site(Path(settings.site))
        self._navigator = Navigator(
            site,
            Room(site),
            settings.distance,
            settings.target,
            settings.approach_gain,
            settings.approach_cap,
        )
        self._commands, self._command = (
            self.create_publisher(TwistStamped, "simulation/cmd_vel", 10),
            TwistStamped(),
        )
        self._progress = self.create_publisher(Float32, "simulation/progress", 10)
        self._localized, self._steered = False, 0.0
        self._first: float | None = None
        self.listen(Bool, "localized", self._note_localized, LATCHED)
        self.listen(PoseWithCovarianceStamped, "pose", self._steer, NEWEST)
        self.listen(Odometry, "odom", self._search, NEWEST)
        self.listen(LaserScan, "scan", lambda m: self._navigator.see_scan(sensors.scan(m)), NEWEST)
        self.listen(PoseStamped, "detected_dock_pose", self._see_dock)

    def _note_localized(self, message: Message) -> None:
        self._localized = message.data

    def _see_dock(self, message: Message) -> None:
        position = message.pose.position
        self._navigator.see_dock(stamp_of(message), Pose(position.x, position.y))

    def _steer(self, message: Message) -> None:
        if self._localized:
            self._steered, pose = sensors.odometry(message)
            self._drive(self._steered, pose)

    def _search(self, odometry: Message) -> None:
        if not self._localized or stamp_of(odometry) - self._steered > STALE_SECONDS:
            self._drive(stamp_of(odometry), None)

    def _drive(self, stamp: float, pose: Pose | None) -> None:
        self._first = self._first or stamp
        if stamp - self._first < PARKED_SECONDS:
            return
        navigator, twist = self._navigator, self._command.twist
        twist.linear.x, twist.angular.z = map(float, navigator.command(stamp, pose))
        self._commands.publish(self._command)
        share = min(
            navigator.driven / (self.settings.distance + 5.0 * bool(self.settings.target) + 0.1),
            0.99,
        )
        self._progress.publish(Float32(data=1.0 if navigator.finished else share))


def main() -> None:
    spin(DriverNode)


if __name__ == "__main__":
    main()
