"""Publishes our transforms on /tf, and listens there for the robot's own."""

from collections import deque
from typing import Any

from tf2_msgs.msg import TFMessage

from ..localizer.estimate import Estimate
from ..messages.wire import LITTLE_ENDIAN, read_transforms, write_transforms
from ..pipeline.localization import LocalizationStage
from ..pipeline.transforms import Transform, TransformChain
from .shell import Shell


class Broadcaster:
    def __init__(self, node: Shell[Any], stage: LocalizationStage) -> None:
        self._chain = TransformChain(stage)
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._sent: deque[bytes] = deque(maxlen=500)
        """Those that have yet to come back to us."""
        self._newest: list[Transform] = []
        node.listen(TFMessage, "/tf", self._hear, read=bytes)

    @property
    def carries_base(self) -> bool:
        """Whether the base moves by our transforms, for want of the robot's own."""
        return not self._chain.has_theirs

    def add(self, estimate: Estimate) -> None:
        links = self._chain.add(estimate)
        self._newest = links if links or not estimate.localized else self._newest

    def send(self) -> None:
        """Of the transforms since the last call, only the newest is of use."""
        if links := self._newest:
            data, self._newest = write_transforms(links), []
            self._sent.append(data)
            self._publisher.publish(data)

    def _hear(self, data: bytes) -> None:
        """Most of /tf is about joints, or is our own, and is not worth decoding."""
        if (own := LITTLE_ENDIAN + data[len(LITTLE_ENDIAN) :]) in self._sent:
            self._sent.remove(own)
        elif any(frame.encode() in data for frame in self._chain.watched):
            self._newest = self._chain.hear(read_transforms(data)) or self._newest
