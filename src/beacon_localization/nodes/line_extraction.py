"""Straight segments from each laser scan."""

from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from visualization_msgs.msg import MarkerArray

from ..files.calibration_file import stored_calibration
from ..messages.clouds import write_lines
from ..messages.fields import Message, frame_of, set_header, stamp_of
from ..messages.wire import read_odometry
from ..pipeline.lines import LineStage, ScanLines
from ..settings import LineSettings
from . import rviz
from .mounts import follow_static_transforms
from .outlet import Outlet
from .shell import NEWEST, Shell, spin


class LineExtractionNode(Shell[LineSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(LineSettings, **options)
        self._stage = stage = LineStage(
            self.settings,
            follow_static_transforms(self),
            stored_calibration(self.settings.calibration),
        )
        self.outlet = Outlet(self.create_publisher(PointCloud2, "lines", 10), self._write)
        self._drawing = self.create_publisher(MarkerArray, "lines/markers", 1)
        self._cloud, self._count = PointCloud2(), 0
        self.listen(LaserScan, self.settings.scan_topic, self._extract, NEWEST)
        self.listen(
            Odometry,
            self.settings.odom_topic,
            lambda m: stage.add_odometry(m, self.now()),
            read=read_odometry,
        )

    def every_second(self) -> None:
        self.report("", self.silence(self.settings.scan_topic), {"segments": self._count})

    def _extract(self, scan: Message) -> None:
        segments = self._stage.extract(scan, self.now())
        self._count = len(segments.ends)
        self.outlet.send(ScanLines(stamp_of(scan), frame_of(scan), segments))
        if self._drawing.get_subscription_count():
            self._drawing.publish(rviz.segments(scan.header, segments.ends))

    def _write(self, lines: ScanLines) -> Message:
        set_header(self._cloud, lines.stamp, lines.frame)
        write_lines(self._cloud, PointField, lines.segments)
        return self._cloud


def main() -> None:
    spin(LineExtractionNode)


if __name__ == "__main__":
    main()
