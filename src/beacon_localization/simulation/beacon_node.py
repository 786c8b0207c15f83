"""The simulated robot's hardware that Gazebo lacks: its radios, and its static transforms."""

import math
from dataclasses import dataclass
from pathlib import Path

from geometry_msgs.msg import PointStamped, TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range
from tf2_msgs.msg import TFMessage

from ..files.site_file import read_site
from ..geometry import Mount
from ..messages import sensors
from ..messages.fields import Message, set_header, set_spatial
from ..nodes.shell import LATCHED, Shell, spin
from ..settings import Settings, parameter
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
        self.listen(Odometry, "ground_truth", self._ping)
        links = [TransformStamped(child_frame_id=frame) for frame in FRAMES]
        for link, (parent, offset) in zip(links, FRAMES.values(), strict=True):
            link.header.frame_id = parent
            set_spatial(
                link.transform.translation, link.transform.rotation, Mount.from_offset(offset)
            )
        self._static = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(TFMessage(transforms=links))

    def _ping(self, truth: Message) -> None:
        stamp, pose = sensors.odometry(truth)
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
