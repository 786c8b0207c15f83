"""Scans and maps, from their messages to the localizer."""

import re

import numpy as np

from ..errors import InputError
from ..events import LaserScan
from ..grid import MAX_CELLS, Grid
from ..localizer.estimate import Estimate
from ..messages import sensors
from ..messages.fields import Message, frame_of, planar, stamp_of
from .localization import LocalizationStage

FURTHER_LIDAR = re.compile(r"front|rear|back|left|right|(scan|lidar|laser)_?\d")
"""How robots with several lidars name their topics."""


def add_scan(stage: LocalizationStage, message: Message, arrival: float) -> list[Estimate]:
    frame, scan = frame_of(message), sensors.scan(message)
    mount = stage.mount(
        "scan", "scanner", stage.settings.scanner_frame or frame, stamp_of(message) or arrival
    )
    if mount is None:
        return []
    if mount.rotation[2, 2] < 0:  # It hangs upside down.
        scan = scan._replace(first_angle=-scan.first_angle, angle_step=-scan.angle_step)
    if scan.min_range < stage.settings.scan_min_range:
        scan = scan._replace(min_range=stage.settings.scan_min_range)
    if stage.settings.scan_max_range and not 0.0 < scan.max_range < stage.settings.scan_max_range:
        scan = scan._replace(max_range=stage.settings.scan_max_range)
    return stage.feed([LaserScan(stamp_of(message), *scan, mount.planar(), frame)], arrival)


def add_map(stage: LocalizationStage, message: Message, arrival: float) -> list[Estimate]:
    info, frame = message.info, frame_of(message)
    if frame and frame != stage.settings.map_frame:
        raise InputError(f"the map is in the frame '{frame[:80]}'; set map_frame to that")
    if not len(message.data) == info.width * info.height <= MAX_CELLS:
        raise InputError(
            f"the map has {len(message.data)} cells for {info.width} × {info.height}; "
            f"the limit is {MAX_CELLS}"
        )
    cells = np.asarray(message.data, dtype=np.int8).reshape(info.height, info.width)
    origin = planar(info.origin.position, info.origin.orientation)
    # Cartographer's yaw of -nan comes through the map server.
    stage.set_map(
        Grid(cells, info.resolution, origin._replace(yaw=np.nan_to_num(origin.yaw).item()))
    )
    return []
