"""The frequent messages, straight from and to their bytes (plain CDR).

rclpy builds and checks every field of a message, which costs more than localizing by it. These have
only the fields that we read.
"""

import math
import struct
from collections.abc import Callable, Iterable
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np

from ..geometry import Pose
from .fields import Message, split_stamp

LITTLE_ENDIAN = b"\0\1\0\0"
"""The first bytes of a message. All that follows is aligned from their end."""


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at, self.order = data, len(LITTLE_ENDIAN), "<" if data[1] & 1 else ">"

    def numbers(self, count: int, code: str) -> tuple[Any, ...]:
        size = struct.calcsize(code)
        start = self.at + (len(LITTLE_ENDIAN) - self.at) % size
        self.at = start + count * size
        return struct.unpack_from(f"{self.order}{count}{code}", self.data, start)

    def text(self, size: int) -> str:
        self.at += size
        return self.data[self.at - size : self.at - 1].decode(errors="replace")

    def header(self) -> Fields:
        seconds, nanoseconds, size = self.numbers(3, "i")
        return Fields(stamp=Fields(sec=seconds, nanosec=nanoseconds), frame_id=self.text(size))

    def link(self) -> tuple[Fields, str, Fields, Fields]:
        """How both an odometry and a transform begin."""
        header, child = self.header(), self.text(*self.numbers(1, "i"))
        x, y, z, *turn = self.numbers(7, "d")
        return header, child, Fields(x=x, y=y, z=z), _quaternion(*turn)


def _quaternion(x: float, y: float, z: float, w: float) -> Fields:
    return Fields(x=x, y=y, z=z, w=w)


def read_odometry(data: bytes) -> Message:
    header, child, position, orientation = _Reader(data).link()
    pose = Fields(pose=Fields(position=position, orientation=orientation))
    return Fields(header=header, child_frame_id=child, pose=pose)


def read_transforms(data: bytes) -> Message:
    reader, transforms = _Reader(data), []
    for _ in range(*reader.numbers(1, "i")):
        header, child, translation, rotation = reader.link()
        own = Fields(translation=translation, rotation=rotation)
        transforms.append(Fields(header=header, child_frame_id=child, transform=own))
    return Fields(transforms=transforms)


def read_imu(data: bytes) -> Message:
    header, values = (reader := _Reader(data)).header(), reader.numbers(16, "d")
    return Fields(
        header=header,
        orientation=_quaternion(*values[:4]),
        orientation_covariance=values[4:13],
        angular_velocity=Fields(x=values[13], y=values[14], z=values[15]),
    )


def read_range(data: bytes) -> Message:
    header, _ = (reader := _Reader(data)).header(), reader.numbers(1, "B")
    distance = reader.numbers(4, "f")[-1]
    variance = reader.numbers(1, "f")[0] if len(data) >= reader.at + 4 else 0.0  # Not in Humble.
    return Fields(header=header, range=distance, variance=variance)


def read_scan(data: bytes) -> Message:
    scan = Fields(header=(reader := _Reader(data)).header())
    (
        scan.angle_min, _, scan.angle_increment, scan.time_increment, scan.scan_time,
        scan.range_min, scan.range_max,
    ) = reader.numbers(7, "f")  # fmt: skip
    (count,) = reader.numbers(1, "i")
    scan.ranges = np.frombuffer(data, f"{reader.order}f4", count, reader.at)
    return scan


READERS: dict[str, Callable[[bytes], Message]] = {
    "nav_msgs/msg/Odometry": read_odometry,
    "sensor_msgs/msg/Imu": read_imu,
    "sensor_msgs/msg/LaserScan": read_scan,
    "sensor_msgs/msg/Range": read_range,
}


def write_transforms(links: Iterable[tuple[str, str, float, Pose]]) -> bytes:
    """A TFMessage. Each link is a parent, a child, a stamp and the child's pose."""
    data = bytearray(struct.pack("<i", len(links := list(links))))
    for parent, child, stamp, (x, y, yaw) in links:
        data += struct.pack("<iI", *split_stamp(stamp))
        for name in (parent.encode(), child.encode()):
            data += struct.pack("<i", len(name) + 1) + name + bytes(4 - len(name) % 4)
        data += bytes(-len(data) % 8)
        data += struct.pack("<7d", x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return LITTLE_ENDIAN + data
