"""Sightings from other marker detectors' messages, by field paths."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..perception.markers import Detection
from ..settings import MarkerSettings
from .fields import Message, select, select_numbers


@dataclass(frozen=True)
class DetectorFormat:
    """A detector gives positions, corners, or range and bearing."""

    types: tuple[str, ...] = ()
    id_field: str = ""
    position_field: str = ""
    corners_field: str = ""
    range_field: str = ""
    bearing_field: str = ""
    detections_topic: str = ""

    def publishes(self, topic: str, type_name: str) -> bool:
        wanted = self.detections_topic
        if not wanted:
            return type_name in self.types
        return topic == wanted or (not wanted.startswith("/") and topic.endswith(f"/{wanted}"))

    def read(
        self, message: Message, locate: Callable[[int, Array], Detection | None]
    ) -> list[Detection]:
        """Positions and corners are in the optical frame; range and bearing in the body frame."""
        count = len(select(message, self.id_field))
        ids = [int(marker) for marker in select_numbers(message, self.id_field, count)]
        if self.corners_field:
            corners = self._points(message, self.corners_field, "xy", 4 * count).reshape(-1, 4, 2)
            found = [locate(i, _clockwise(quad)) for i, quad in zip(ids, corners, strict=True)]
            return [detection for detection in found if detection]
        if self.position_field:
            return list(
                map(Detection, ids, self._points(message, self.position_field, "xyz", count))
            )
        ranges = np.array(select_numbers(message, self.range_field, count))
        bearings = np.array(select_numbers(message, self.bearing_field, count))
        ranges[~((ranges > 0) & (np.abs(bearings) < 7.0))] = math.nan
        flat = ranges * np.exp(1j * np.nan_to_num(bearings))
        return list(map(Detection, ids, np.column_stack([flat.real, flat.imag, np.zeros(count)])))

    @staticmethod
    def _points(message: Message, path: str, axes: str, count: int) -> Array:
        return np.column_stack([select_numbers(message, f"{path}.{axis}", count) for axis in axes])


def _clockwise(quad: Array) -> Array:
    """AprilTag lists corners the other way round from OpenCV."""
    (x1, y1), (x2, y2) = quad[1] - quad[0], quad[2] - quad[1]
    return quad if x1 * y2 > x2 * y1 else quad[::-1]


PRESETS = {
    "apriltag_ros": DetectorFormat(
        ("apriltag_msgs/msg/AprilTagDetectionArray",),
        "detections[].id",
        corners_field="detections[].corners[]",
    ),
    "aruco_opencv": DetectorFormat(
        ("aruco_opencv_msgs/msg/ArucoDetection",),
        "markers[].marker_id",
        position_field="markers[].pose.position",
    ),
    "landmark_msgs": DetectorFormat(
        ("landmark_msgs/msg/LandmarkArray",),
        "landmarks[].id",
        range_field="landmarks[].range",
        bearing_field="landmarks[].bearing",
    ),
    "custom": DetectorFormat(),
}


def detector_format(settings: MarkerSettings) -> DetectorFormat | None:
    """None where we examine the images ourselves."""
    if settings.detector == "builtin":
        return None
    names = ("id_field", "position_field", "corners_field", "range_field", "bearing_field")
    given = {name: getattr(settings, name) for name in (*names, "detections_topic")}
    form = replace(
        PRESETS[settings.detector], **{name: text for name, text in given.items() if text}
    )
    measured = (
        form.position_field or form.corners_field or (form.range_field and form.bearing_field)
    )
    if not (form.id_field and measured and (form.types or form.detections_topic)):
        raise InputError(
            "marker_detection: a custom detector needs detections_topic, id_field, and "
            "position_field, corners_field, or range_field with bearing_field"
        )
    return form
