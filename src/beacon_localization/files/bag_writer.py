"""Writes bags with no ROS installed, from events or from messages that are already serialized."""

from __future__ import annotations

import array
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ..events import Odometry, Range
from ..geometry import Mount
from ..messages import clouds
from ..messages.fields import Message, set_header, set_planar, set_spatial
from ..perception.markers import Detection
from ..perception.scan import Scan

if TYPE_CHECKING:
    from typing_extensions import Self

NEVER = QosTime(0, 0)
LATCHED = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    NEVER, NEVER, QosLiveliness.AUTOMATIC, NEVER, False,
)  # fmt: skip


class BagWriter:
    def __init__(self, path: Path, storage: str = "mcap", compress: bool = False) -> None:
        self.types: Any = get_typestore(Stores.ROS2_JAZZY)
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
        if compress:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[str, Connection] = {}

    def __enter__(self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def define(self, type_name: str, definition: str) -> None:
        self.types.register(get_types_from_msg(definition, type_name))

    def new(self, type_name: str, **values: object) -> Message:
        """A message whose other fields are zero or empty, as rclpy's would be."""
        blank = {name: self._blank(*kind) for name, kind in self.types.fielddefs[type_name][1]}
        return self.types.types[type_name](**(blank | values))

    def write(self, topic: str, arrival: float, message: Message) -> None:
        if isinstance(getattr(message, "data", None), array.array):
            message.data = np.array(message.data)
        kind = message.__msgtype__
        self.write_serialized(topic, kind, arrival, self.types.serialize_cdr(message, kind))

    def write_serialized(self, topic: str, type_name: str, arrival: float, data: bytes) -> None:
        if topic not in self._connections:
            qos = [LATCHED] if topic.endswith(("tf_static", "calibration")) else []
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=self.types, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], round(arrival * 1e9), data)

    def odometry(self, event: Odometry, base: str = "base_footprint") -> Message:
        message = self.new("nav_msgs/msg/Odometry", child_frame_id=base)
        set_header(message, event.stamp, "odom")
        set_planar(message.pose.pose.position, message.pose.pose.orientation, event.pose)
        return message

    def range(self, event: Range) -> Message:
        message = self.new("sensor_msgs/msg/Range", range=event.distance, variance=event.variance)
        set_header(message, event.stamp, event.beacon)
        return message

    def scan(self, stamp: float, frame: str, scan: Scan) -> Message:
        message = self.new(
            "sensor_msgs/msg/LaserScan",
            ranges=scan.ranges.astype(np.float32),
            angle_min=scan.first_angle,
            angle_increment=scan.angle_step,
            angle_max=scan.first_angle + scan.angle_step * (len(scan.ranges) - 1),
            range_min=scan.min_range,
            range_max=scan.max_range,
            time_increment=scan.period / max(len(scan.ranges), 1),
        )
        set_header(message, stamp, frame)
        return message

    def sightings(self, stamp: float, frame: str, detections: list[Detection]) -> Message:
        message = self.new("sensor_msgs/msg/PointCloud2")
        set_header(message, stamp, frame)
        clouds.write_sightings(message, self.types.types["sensor_msgs/msg/PointField"], detections)
        return message

    def transforms(self, stamp: float, parent: str, children: dict[str, Mount]) -> Message:
        links = []
        for child, mount in children.items():
            links.append(
                link := self.new("geometry_msgs/msg/TransformStamped", child_frame_id=child)
            )
            set_header(link, stamp, parent)
            set_spatial(link.transform.translation, link.transform.rotation, mount)
        return self.new("tf2_msgs/msg/TFMessage", transforms=links)

    def _blank(self, kind: Nodetype, detail: Any) -> object:
        if kind == Nodetype.NAME:
            return self.new(detail)
        if kind == Nodetype.BASE:
            return "" if detail[0] == "string" else np.zeros((), detail[0]).item()
        (inner_kind, inner), count = detail[0], detail[1] if kind == Nodetype.ARRAY else 0
        if inner_kind == Nodetype.BASE and inner[0] != "string":
            return np.zeros(count, inner[0])
        return [self._blank(inner_kind, inner) for _ in range(count)]
