"""A Nav2 map: its YAML file and its image, read as nav2_map_server reads them."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry import Pose
from ..messages.images import decode
from ..perception.walls import Grid
from .documents import mapping, naming, number, parse, read_text

UNKNOWN_GREY = 205
"""What map_saver writes for unknown, and its own default free_thresh then reads as free."""


def read_map(path: Path | str) -> Grid:
    path = Path(path)
    with naming(path):
        top = mapping(parse(read_text(path)))
        origin = top.get("origin")
        if (
            not isinstance(origin, list)
            or len(origin) != 3
            or not isinstance(top.get("image"), str)
        ):
            raise InputError("a Nav2 map has 'image', 'resolution' and 'origin: [x, y, yaw]'")
        picture = path.parent / Path(top["image"]).expanduser()
        with naming(picture):
            grey = decode(np.fromfile(picture, np.uint8), "the image")[::-1]
        if str(top.get("mode")).lower() == "raw":
            occupancy = np.where(grey <= 100, grey / 100, np.nan)
        elif str(top.get("negate")).lower() in ("1", "true"):
            occupancy = grey / 255
        else:
            occupancy = np.where(grey == UNKNOWN_GREY, np.nan, 1.0 - grey / 255)
        grid = Grid(
            occupancy >= number(top.get("occupied_thresh", 0.65), "occupied_thresh", 0, 1),
            occupancy <= number(top.get("free_thresh", 0.25), "free_thresh", 0, 1),
            number(top.get("resolution"), "resolution", 0.001, 1.0),
            Pose(*(number(value, "origin") for value in origin)),
        )
        if not (grid.occupied.any() and grid.free.any()):
            raise InputError("the map has no occupied cells, or no free ones")
        return grid
