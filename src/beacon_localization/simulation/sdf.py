"""The Gazebo world, generated from the site. Nothing that a user typed is put into it."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..geometry import Pose
from ..perception.markers import pattern
from ..settings import MarkerSettings
from ..site import Landmark, Site, id_value
from . import robot
from .room import FURNITURE_HEIGHT, WALL_HEIGHT, Room

WALL_THICKNESS = 0.004
"""Thin, so that both faces are where the site says."""
CELL_PIXELS = 64


def world_text(site: Site, room: Room, folder: Path, **robot_options: Any) -> str:
    """Also writes the markers' textures into `folder`."""
    boxes: list[tuple[Pose, tuple[float, ...], str]] = []
    for start, end in room.walls.tolist():
        east, north = end[0] - start[0], end[1] - start[1]
        pose = Pose(start[0] + east / 2, start[1] + north / 2, math.atan2(north, east))
        boxes.append(
            (pose, (math.dist(start, end), WALL_THICKNESS, WALL_HEIGHT), "0.8 0.78 0.72 1")
        )
    for low, high in room.furniture:
        boxes.append((Pose(*(low + high) / 2), (*(high - low), FURNITURE_HEIGHT), "0.5 0.33 0.2 1"))
    markers = [
        _marker(id_value(name) or 0, mark, room, folder) for name, mark in site.markers.items()
    ]
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("world.sdf").render(
        boxes=boxes,
        markers=markers,
        beacons=[mark.position for mark in site.beacons.values()],
        centre=(room.low + room.high) / 2,
        floor=room.high - room.low + 4.0,
        robot=robot,
        **robot_options,
    )


def facing_of(mark: Landmark, room: Room) -> float:
    """A marker with no stated facing looks at the middle of the room."""
    east, north = (room.low + room.high) / 2 - mark.position[:2]
    return math.atan2(north, east) if mark.facing is None else mark.facing


def _marker(number: int, mark: Landmark, room: Room, folder: Path) -> dict[str, Any]:
    cells = np.pad(pattern(MarkerSettings.dictionary, number), 1, constant_values=True)
    texture = folder.resolve() / f"marker_{number}.png"
    grey = np.kron(cells, np.full((CELL_PIXELS, CELL_PIXELS), 255)).astype(np.uint8)
    cv2.imwrite(str(texture), cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    pose = Pose(*mark.position[:2], facing_of(mark, room)).then(Pose(WALL_THICKNESS / 2))
    side = (mark.size or MarkerSettings.marker_size) * len(cells) / (len(cells) - 2)
    return {"pose": pose, "height": mark.position[2], "side": side, "texture": texture}
