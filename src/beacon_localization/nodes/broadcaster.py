"""Publishes our transforms on /tf, and listens there for the robot's own."""

from collections import deque
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message, serialize_message
from tf2_msgs.msg import TFMessage

from ..localizer.estimate import Estimate
from ..messages.fields import set_header, set_planar
from ..pipeline.localization import LocalizationStage
from ..pipeline.transforms import Transform, TransformChain
from .shell import Shell

CDR_HEADER = 4


class Broadcaster:
    def __init__(self, node: Shell[Any], stage: LocalizationStage) -> None:
        self._chain = TransformChain(stage)
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._message, self._transforms = TFMessage(), [TransformStamped(), TransformStamped()]
        self._sent: deque[bytes] = deque(maxlen=500)
        node.listen(TFMessage, "/tf", self._hear, raw=True)

    def add(self, estimate: Estimate) -> None:
        self._publish(self._chain.add(estimate))

    def _hear(self, data: bytes) -> None:
        """Most of /tf is about joints, or is our own coming back, and is not worth decoding."""
        named = any(frame.encode() in data for frame in self._chain.watched)
        if named and data[CDR_HEADER:] not in self._sent:
            self._publish(self._chain.hear(deserialize_message(data, TFMessage)))

    def _publish(self, links: list[Transform]) -> None:
        if not links:
            return
        for link, message in zip(links, self._transforms, strict=False):
            set_header(message, link.stamp, link.parent)
            message.child_frame_id = link.child
            set_planar(message.transform.translation, message.transform.rotation, link.pose)
        self._message.transforms = self._transforms[: len(links)]
        data = serialize_message(self._message)
        self._sent.appendleft(data[CDR_HEADER:])
        self._publisher.publish(data)
