"""AprilTag and ArUco markers from camera images, or from another detector."""

from .. import image_limit  # noqa: F401

# isort: split

from pathlib import Path
from typing import Any

import cv2
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField

from ..files.site_file import read_site
from ..messages.clouds import write_sightings
from ..messages.fields import Message, set_header, stamp_of
from ..pipeline.markers import MarkerStage
from ..settings import MarkerSettings
from ..site import Site
from .discovery import Discovery
from .mounts import follow_static_transforms
from .shell import NEWEST, Shell, spin


class MarkerDetectionNode(Shell[MarkerSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(MarkerSettings, **options)
        cv2.setNumThreads(1)  # Its threads spin, and take more from navigation than they save.
        settings = self.settings
        site = read_site(Path(settings.site).expanduser()) if settings.site else Site()
        self._stage = MarkerStage(settings, site, follow_static_transforms(self))
        self._sightings, self._cloud = (
            self.create_publisher(PointCloud2, "sightings", 10),
            PointCloud2(),
        )
        self.listen(CameraInfo, settings.camera_info_topic, self._stage.add_camera_info, NEWEST)
        self._images: Any = None
        self._discovery: Discovery | None = None
        if form := self._stage.format:
            elsewhere = ("/",) * form.detections_topic.startswith("/")
            self._discovery = Discovery(
                self, form.publishes, lambda _, m: self._detect(m), elsewhere
            )
        self._connect()

    def every_second(self) -> None:
        self._connect()
        topics = self._discovery.topics if self._discovery else [self.settings.image_topic]
        faults = self.silence(*topics) if topics else ["the detector's topic is not there"]
        self.report("", faults, {"markers in view": self._cloud.width})

    def _connect(self) -> None:
        """Best effort loses most large images, so be reliable wherever the camera is."""
        if self._discovery:
            self._discovery.look()
            return
        topic = self.settings.image_topic
        publishers = self.get_publishers_info_by_topic(self.resolve_topic_name(topic))
        lossy = any(p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in publishers)
        qos = NEWEST if lossy else QoSProfile(depth=2)
        if self._images is None or (
            publishers and self._images.qos_profile.reliability != qos.reliability
        ):
            if self._images is not None:
                self.destroy_subscription(self._images)
            kind = CompressedImage if topic.endswith("/compressed") else Image
            self._images = self.listen(kind, topic, self._detect, qos)

    def _detect(self, message: Message) -> None:
        found = self._stage.detect(message, self.now())
        if found is not None:
            set_header(self._cloud, stamp_of(message), self._stage.frame(message))
            write_sightings(self._cloud, PointField, found)
            self._sightings.publish(self._cloud)


def main() -> None:
    spin(MarkerDetectionNode)


if __name__ == "__main__":
    main()
