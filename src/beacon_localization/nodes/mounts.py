"""Follows /tf_static, which is all of tf that the nodes need to read."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from ..messages.frames import FrameTree
from .shell import Shell


def follow_static_transforms(node: Shell[Any]) -> FrameTree:
    frames = FrameTree()
    qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.listen(TFMessage, "/tf_static", frames.add, qos)
    return frames
