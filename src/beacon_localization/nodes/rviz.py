"""Markers for rviz."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..estimation.gaussian import Array
from ..site import Site

RED = ColorRGBA(r=0.8, g=0.2, b=0.2, a=1.0)
GREEN = ColorRGBA(r=0.2, g=0.7, b=0.4, a=1.0)
BLUE = ColorRGBA(r=0.2, g=0.5, b=0.9, a=1.0)
WHITE = ColorRGBA(r=0.9, g=0.9, b=0.9, a=1.0)
ANGLES = np.linspace(0.0, math.tau, 49)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def _marker(
    header: Header, group: str, kind: int, colour: ColorRGBA, size: float, **more: Any
) -> Marker:
    marker = Marker(header=header, ns=group, type=kind, color=colour, **more)
    if kind == Marker.TEXT_VIEW_FACING:
        marker.scale.z = size
    elif kind == Marker.LINE_LIST:
        marker.scale.x = size
        marker.action = Marker.ADD if marker.points else Marker.DELETE  # rviz rejects empty lists.
    else:
        marker.scale.x = marker.scale.y = marker.scale.z = size
    return marker


def _lines(header: Header, group: str, ends: Array, colour: ColorRGBA, width: float) -> Marker:
    points = [Point(x=x, y=y) for x, y in ends.reshape(-1, 2).tolist()]
    return _marker(header, group, Marker.LINE_LIST, colour, width, points=points)


def segments(header: Header, ends: Array) -> MarkerArray:
    return MarkerArray(markers=[_lines(header, "lines", ends, BLUE, 0.03)])


def site(place: Site, frame: str) -> MarkerArray:
    header = Header(frame_id=frame)
    markers = [_lines(header, "walls", place.walls, WHITE, 0.02)]
    for group, marks, kind, colour in (
        ("beacons", place.beacons, Marker.SPHERE, RED),
        ("markers", place.markers, Marker.CUBE, GREEN),
    ):
        for index, (name, mark) in enumerate(marks.items()):
            body = _marker(header, group, kind, colour, 0.15, id=index)
            label = _marker(
                header, f"{group}/ids", Marker.TEXT_VIEW_FACING, WHITE, 0.2, id=index, text=name
            )
            x, y, z = map(float, mark.position)
            body.pose.position, label.pose.position = (
                Point(x=x, y=y, z=z),
                Point(x=x, y=y, z=z + 0.25),
            )
            markers += [body, label]
    return MarkerArray(markers=markers)


def circles(frame: str, shapes: Iterable[tuple[float, float, float]]) -> MarkerArray:
    """Each is x, y and a radius."""
    rings = [(x, y) + radius * CIRCLE for x, y, radius in shapes]
    ends = np.array([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
    return MarkerArray(markers=[_lines(Header(frame_id=frame), "ranges", ends, RED, 0.01)])
