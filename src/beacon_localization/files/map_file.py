"""A Nav2 map: its YAML file and its image, read as nav2_map_server reads them."""

import io
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, UnidentifiedImageError

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..geometry import Pose
from ..grid import FREE, MAX_CELLS, OCCUPIED, UNKNOWN, Grid, checked
from .documents import mapping, naming, number, parse, read_text, write_whole

MODES = ("trinary", "scale", "raw")
KEYS = "a Nav2 map has 'image', 'resolution' and 'origin: [x, y, yaw]'"
SAVED_GREYS = {FREE: 254, OCCUPIED: 0, UNKNOWN: 205}
"""What map_saver writes. Its own default free_thresh then reads the unknown grey as free."""
Image.MAX_IMAGE_PIXELS = None  # Ours is checked in its place, also before anything is decoded.


def read_map(path: Path | str, unseen_is_unknown: bool = False) -> Grid:
    """With `unseen_is_unknown`, map_saver's grey is unknown whatever the thresholds say."""
    picture = image_of(path)
    with naming(path):
        top = mapping(parse(read_text(Path(path))))
        if not (isinstance(origin := top.get("origin"), list) and len(origin) == 3):
            raise InputError(KEYS)
        if "resolution" not in top:
            raise InputError(KEYS)
        if (mode := str(top.get("mode", MODES[0])).lower()) not in MODES:
            raise InputError(unknown_name("mode", mode, MODES))
        values = _cell_values(
            mode,
            str(top.get("negate", 0)).lower() not in ("0", "false", "no", "off"),
            number(top.get("free_thresh", 0.25), "free_thresh", 0, 1),
            number(top.get("occupied_thresh", 0.65), "occupied_thresh", 0, 1),
        )
        if unseen_is_unknown and values[SAVED_GREYS[UNKNOWN]] == FREE and mode != "raw":
            values[SAVED_GREYS[UNKNOWN]] = UNKNOWN
        # Cartographer saves its maps with a yaw of -nan.
        yaw = 0.0 if "nan" in str(origin[2]).lower() else number(origin[2], "origin")
        pose = Pose(number(origin[0], "origin"), number(origin[1], "origin"), yaw)
        resolution = number(top.get("resolution"), "resolution", 0.001, 1.0)
        with naming(picture):
            cells = _read_cells(picture, values, use_alpha=mode != "raw")
        return checked(Grid(cells, resolution, pose))


def image_of(path: Path | str) -> Path:
    """The image that a map's YAML file names."""
    with naming(path):
        if Path(path).suffix.lower() in (".pgm", ".png", ".bmp"):
            raise InputError("this is the map's image; give its .yaml file")
        image = mapping(parse(read_text(Path(path)))).get("image")
        if not (image and isinstance(image, str)):
            raise InputError(KEYS)
        return Path(path).parent / Path(image).expanduser()


def write_map(path: Path, grid: Grid) -> None:
    """As map_saver does, with a PGM of the same name beside it."""
    greys = np.select(
        [grid.occupied, grid.free], [SAVED_GREYS[OCCUPIED], SAVED_GREYS[FREE]], SAVED_GREYS[UNKNOWN]
    )
    Image.fromarray(greys[::-1].astype(np.uint8)).save(image := io.BytesIO(), "PPM")
    write_whole(path.with_suffix(".pgm"), image.getvalue())
    content = {
        "image": path.with_suffix(".pgm").name,
        "mode": MODES[0],
        "resolution": grid.resolution,
        "origin": [float(value) for value in grid.origin],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    write_whole(path, yaml.safe_dump(content, sort_keys=False, default_flow_style=None))


def _cell_values(mode: str, negate: bool, free: float, occupied: float) -> Array:
    """For each grey. In float32, as the server has it."""
    greys = np.arange(256)
    if mode == "raw":
        return np.where(greys <= OCCUPIED, greys, UNKNOWN).astype(np.int8)
    share = greys.astype(np.float32) / np.float32(255)
    share = share if negate else np.float32(1) - share
    free, occupied = float(np.float32(free)), float(np.float32(occupied))
    between = (
        np.floor((share - free) / max(occupied - free, 1e-9) * 100 + 0.5)
        if mode == "scale"
        else UNKNOWN
    )
    return np.select([share <= free, share >= occupied], [FREE, OCCUPIED], between).astype(np.int8)


def _read_cells(picture: Path, values: Array, use_alpha: bool) -> Array:
    try:
        with Image.open(picture) as image:
            if image.width * image.height > MAX_CELLS:
                raise InputError(
                    f"it is {image.width} × {image.height}; the limit is {MAX_CELLS} pixels"
                )
            if image.mode.startswith("I"):
                return values[np.asarray(image)[::-1] >> 8]
            if not (use_alpha and ("transparency" in image.info or "A" in image.getbands())):
                return values[np.asarray(image.convert("L"))[::-1]]
            grey, alpha = np.moveaxis(np.asarray(image.convert("LA"))[::-1], 2, 0)
            return np.where(alpha < 255, np.int8(UNKNOWN), values[grey])
    except (UnidentifiedImageError, ValueError, SyntaxError):
        raise InputError("the image cannot be decoded") from None
