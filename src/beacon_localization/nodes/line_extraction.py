"""Straight segments from each laser scan."""

from typing import Any

from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from visualization_msgs.msg import MarkerArray

from ..files.calibration_file import stored_calibration
from ..messages.clouds import write_lines
from ..messages.fields import Message
from ..pipeline.lines import LineStage
from ..settings import LineSettings
from . import rviz
from .mounts import follow_static_transforms
from .shell import NEWEST, Shell, spin


class LineExtractionNode(Shell[LineSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(LineSettings, **options)
        self._stage = stage = LineStage(
            self.settings,
            follow_static_transforms(self),
            stored_calibration(self.settings.calibration),
            lambda data: deserialize_message(data, Odometry),
        )
        self._lines = self.create_publisher(PointCloud2, "lines", 10)
        self._drawing = self.create_publisher(MarkerArray, "lines/markers", 1)
        self._cloud = PointCloud2()
        self.listen(LaserScan, self.settings.scan_topic, self._extract, NEWEST)
        self.listen(
            Odometry,
            self.settings.odom_topic,
            lambda m: stage.add_odometry(m, self.now()),
            raw=True,
        )

    def every_second(self) -> None:
        self.report("", self.silence(self.settings.scan_topic), {"segments": self._cloud.width})

    def _extract(self, scan: Message) -> None:
        segments = self._stage.extract(scan, self.now())
        self._cloud.header = scan.header
        write_lines(self._cloud, PointField, segments)
        self._lines.publish(self._cloud)
        if self._drawing.get_subscription_count():
            self._drawing.publish(rviz.segments(scan.header, segments.ends))


def main() -> None:
    spin(LineExtractionNode)


if __name__ == "__main__":
    main()
