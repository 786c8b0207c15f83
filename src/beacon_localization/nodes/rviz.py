"""Markers for rviz."""

import math
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..localizer.estimate import Estimate, Status
from ..site import Site
from .rviz_config import View

RED = ColorRGBA(r=0.9, g=0.15, b=0.15, a=1.0)
GREEN = ColorRGBA(r=0.1, g=0.8, b=0.3, a=1.0)
BLUE = ColorRGBA(r=0.2, g=0.5, b=0.9, a=1.0)
AMBER = ColorRGBA(r=1.0, g=0.65, b=0.0, a=1.0)
VIOLET = ColorRGBA(r=0.65, g=0.35, b=0.9, a=1.0)
TEAL = ColorRGBA(r=0.0, g=0.55, b=0.6, a=1.0)
GREY = ColorRGBA(r=0.55, g=0.55, b=0.55, a=1.0)
BLACK = ColorRGBA(r=0.05, g=0.05, b=0.05, a=1.0)
COLOURS = {Status.TRACKING: GREEN, Status.LOST: RED}
"""All other states are amber."""
ROBOT_RADIUS, WEDGE_LENGTH, SIGMAS = 0.15, 0.8, 2.45
"""m and m; and the size of the ellipse and the wedge, which hold the robot 95 times in 100."""
COLUMNS = 56
"""Characters in a line of text."""
ASCII = str.maketrans({"°": " deg", "→": "->", "×": "x"})
"""rviz's font has no more."""
ANGLES = np.linspace(0.0, math.tau, 49)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def _marker(
    header: Header, group: str, kind: int, colour: ColorRGBA, size: float, **more: Any
) -> Marker:
    marker = Marker(header=header, ns=group, type=kind, color=colour, **more)
    if kind == Marker.TEXT_VIEW_FACING:
        marker.scale.z, marker.scale.x = size, size / 3  # The latter is the width of a space.
    elif kind == Marker.LINE_LIST:
        marker.scale.x = size
        marker.action = Marker.ADD if marker.points else Marker.DELETE  # rviz rejects empty lists.
    else:
        marker.scale.x = marker.scale.y = marker.scale.z = size
    return marker


def _lines(header: Header, group: str, ends: Array, colour: ColorRGBA, width: float) -> Marker:
    points = [Point(x=x, y=y, z=0.05) for x, y in ends.reshape(-1, 2).tolist()]
    return _marker(header, group, Marker.LINE_LIST, colour, width, points=points)


def segments(header: Header, ends: Array) -> MarkerArray:
    return MarkerArray(markers=[_lines(header, "lines", ends, BLUE, 0.03)])


def site(place: Site, frame: str, suspects: Collection[str] = ()) -> MarkerArray:
    header, view = Header(frame_id=frame), View.of(place)
    size = min(view.letter, 0.5)
    markers = [_lines(header, "walls", place.walls[: 0 if place.map else None], GREY, 0.03)]
    for name, marks, kind, usual, stream in (
        ("beacon", place.beacons, Marker.SPHERE, BLUE, "ranges"),
        ("marker", place.markers, Marker.CUBE, TEAL, "sightings"),
    ):
        for index, (own, mark) in enumerate(marks.items()):
            colour = RED if {f"{name} {own}", stream, "site"} & {*suspects} else usual
            body = _marker(header, f"{name}s", kind, colour, size, id=index)
            x, y, z = map(float, mark.position)
            body.pose.position = Point(x=x, y=y, z=z)
            # Towards the middle, where the floor is and no wall.
            reach = size * (1.0 + 0.2 * len(own)), size * 1.2
            east, north = np.copysign(reach, (view.x - x, view.y - y)).tolist()
            label = _text(header, f"{name}s/ids", own, (x + east, y + north, z), colour, size)
            label.id = index
            markers += [body, label]
    return MarkerArray(markers=markers)


def circles(frame: str, shapes: Iterable[tuple[float, float, float]]) -> MarkerArray:
    """Each is x, y and a radius."""
    ends = np.array([_joined((x, y) + radius * CIRCLE) for x, y, radius in shapes])
    return MarkerArray(markers=[_lines(Header(frame_id=frame), "ranges", ends, BLUE, 0.01)])


def robot(
    frame: str,
    view: View,
    status: Status,
    words: Iterable[str],
    estimate: Estimate | None,
    rivals: Sequence[Pose],
) -> MarkerArray:
    """All is in the map's frame, which rviz can draw in before any transform leads there."""
    header, colour = Header(frame_id=frame), COLOURS.get(status, AMBER)
    lines = [line for text in words for line in textwrap.wrap(text, COLUMNS)]
    letter = 1.3 * view.letter
    spot = (view.x, view.y + view.height / 2 + letter * (1 + len(lines) / 2), 4.0)
    plate = _marker(header, "plate", Marker.CUBE, BLACK, 0.01)
    plate.pose.position = Point(x=spot[0], y=spot[1], z=3.5)
    plate.scale.x = letter * (0.55 * max(map(len, lines)) + 1.0)
    plate.scale.y = letter * (len(lines) + 0.5)
    body = doubt = np.empty((0, 2, 2))
    if estimate:
        pose, (variances, axes) = estimate.pose, np.linalg.eigh(estimate.covariance[:2, :2])
        ellipse = pose[:2] + SIGMAS * (CIRCLE * np.sqrt(np.abs(variances))) @ axes.T
        half = min(SIGMAS * math.sqrt(estimate.covariance[2, 2]), math.pi)
        arc = WEDGE_LENGTH * np.exp(1j * np.linspace(-half, half, 13))
        wedge = pose.place(np.array([(0, 0), *zip(arc.real, arc.imag, strict=True), (0, 0)]))
        body, doubt = _body(pose), np.concatenate([_joined(ellipse), _joined(wedge)])
    markers = [
        _text(header, "state", "\n".join(lines), spot, colour, letter),
        _lines(header, "robot", body, colour, 0.04),
        _lines(header, "uncertainty", doubt, colour, 0.015),
        _lines(header, "rivals", np.array([_body(own) for own in rivals]), VIOLET, 0.03),
        plate,
    ]
    return MarkerArray(markers=markers)


def _text(
    header: Header, group: str, text: str, spot: Sequence[float], colour: ColorRGBA, size: float
) -> Marker:
    marker = _marker(header, group, Marker.TEXT_VIEW_FACING, colour, size)
    marker.text, marker.pose.position = (
        text.translate(ASCII),
        Point(x=spot[0], y=spot[1], z=spot[2]),
    )
    return marker


def _body(pose: Pose) -> Array:
    return _joined(pose.place(ROBOT_RADIUS * np.vstack([(0.0, 0.0), CIRCLE[::3]])))


def _joined(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)
