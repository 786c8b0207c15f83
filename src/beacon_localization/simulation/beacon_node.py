"""The simulated robot's hardware that Gazebo lacks: radios, static transforms, and a sweep.

Gazebo's lidar measures all its beams at once. Each beam is cast again here, at the surfaces that
Gazebo saw, from where the robot was at that beam's own moment.
"""

import array
import math
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PointStamped, TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan, Range
from tf2_msgs.msg import TFMessage

from ..files.site_file import read_site
from ..geometry import Mount, Pose
from ..messages import sensors
from ..messages.fields import Message, set_header, set_spatial, stamp_of
from ..nodes.shell import LATCHED, Shell, spin
from ..scoring import interpolate
from ..settings import Settings, parameter
from . import lidar
from .radio import RATE, REACH, Radios
from .robot import FRAMES
from .room import Room


@dataclass(frozen=True)
class BeaconSettings(Settings):
    node = "simulated_beacons"

    site: str = parameter("", "The site file.")
    seed: int = parameter(0, "Draws the radios' errors.")
    off_from: float = parameter(0.0, "When the radios fall silent, in simulated seconds.")
    off_until: float = parameter(0.0, "When they come back.")


class BeaconNode(Shell[BeaconSettings]):
    def __init__(self) -> None:
        super().__init__(BeaconSettings)
        site = read_site(Path(self.settings.site))
        self._radios, self._pinged = Radios(site, Room(site), self.settings.seed), -math.inf
        self._ranges = self.create_publisher(Range, "ranges", 100)
        self._powers = self.create_publisher(PointStamped, "ranges/with_powers", 100)
        self._range = Range(max_range=2 * REACH)
        self._scans = self.create_publisher(LaserScan, "scan", 50)
        self._noise = np.random.default_rng([self.settings.seed, 7])
        self._path: deque[tuple[float, ...]] = deque(maxlen=100)
        self._snapshots: deque[Message] = deque(maxlen=10)
        self.listen(Odometry, "ground_truth", self._follow)
        self.listen(LaserScan, "simulation/snapshot", self._take_snapshot)
        links = [TransformStamped(child_frame_id=frame) for frame in FRAMES]
        for link, (parent, offset) in zip(links, FRAMES.values(), strict=True):
            link.header.frame_id = parent
            set_spatial(
                link.transform.translation, link.transform.rotation, Mount.from_offset(offset)
            )
        self._static = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(TFMessage(transforms=links))

    def _follow(self, truth: Message) -> None:
        stamp, pose = sensors.odometry(truth)
        self._path.append((stamp, *pose))
        self._ping(stamp, pose)
        self._sweep()

    def _take_snapshot(self, message: Message) -> None:
        self._snapshots.append(message)
        self._sweep()

    def _sweep(self) -> None:
        """Publish each snapshot whose stamp the truth has reached."""
        while self._snapshots and self._path and stamp_of(self._snapshots[0]) <= self._path[-1][0]:
            message = self._snapshots.popleft()
            stamps = stamp_of(message) + np.linspace(-lidar.SWEEP_SECONDS, 0.0, 5)
            poses = interpolate(np.array(self._path), stamps)
            seen = lidar.surfaces(sensors.scan(message), Pose(*poses[-1]))
            scan = lidar.sweep(np.column_stack([stamps, poses]), seen, self._noise)
            message.ranges = array.array("f", scan.ranges)
            message.angle_min, message.angle_increment = scan.first_angle, scan.angle_step
            message.scan_time, message.time_increment = scan.period, scan.period / lidar.BEAMS
            self._scans.publish(message)

    def _ping(self, stamp: float, pose: Pose) -> None:
        if (
            0.0 <= stamp - self._pinged < 0.9 / RATE
            or self.settings.off_from <= stamp < self.settings.off_until
        ):
            return
        self._pinged, message = stamp, self._range
        for ping in self._radios.ping(pose):
            set_header(message, stamp, ping.beacon)
            message.range = ping.distance
            self._ranges.publish(message)
            if self._powers.get_subscription_count():
                powers = PointStamped(header=message.header)
                powers.point.x, powers.point.y, powers.point.z = ping[1:4]
                self._powers.publish(powers)


def main() -> None:
    spin(BeaconNode)


if __name__ == "__main__":
    main()
