"""Floors for the lidar, their maps, and drives through them."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from beacon_localization.estimation.gaussian import wrap
from beacon_localization.files.site_file import read_site
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.room import Room, rectangle
from beacon_localization.site import Landmark, Site
from support.drives import drive_in
from support.paths import ROOT

LIDAR = ("wheels", "map")
OFFICES = read_site(ROOT / "config/offices.yaml")
RACKS = [np.array([[x, y], [x + 3.0, y + 0.8]]) for x in (2.0, 7.0) for y in (2.0, 5.2)]
WAREHOUSE = Site(
    beacons={
        str(k): Landmark((x, y, 2.7)) for k, (x, y) in enumerate([(0, 0), (12, 0), (12, 8), (0, 8)])
    },
    markers={"7": Landmark((0.0, 4.0, 0.25), facing=0.0, size=0.24)},
    walls=np.concatenate([rectangle(*box) for box in (np.array([[0, 0], [12, 8]]), *RACKS)]),
)
"""Its walls are the same when turned by 180°."""


def map_of(site, seed=0):
    return draw_map(Room(site, furnished=False), seed)


def mapped(site, **kept):
    return replace(Site(map=map_of(site)), **kept)


def through(*corners, speed=0.25):
    """A script that drives to each corner in turn, and then parks."""

    def script(seconds, world):
        left = vars(world).setdefault("corners", list(corners))
        if left and math.dist(world.pose[:2], left[0]) < 0.15:
            left.pop(0)
        if not left:
            return 0.0, 0.0
        error = wrap(
            math.atan2(left[0][1] - world.pose.y, left[0][0] - world.pose.x) - world.pose.yaw
        )
        return speed * max(1.0 - abs(error) / 0.7, 0.0), min(max(2.0 * error, -1.0), 1.0)

    return script


@cache
def office_drive(seconds=40.0, sensors=LIDAR, seed=0):
    """Out of a room, along the corridor, and into another."""
    script = through((3.0, 2.5), (3.0, 4.4), (5.6, 4.4), (5.6, 2.0), (8.0, 1.5))
    return drive_in(OFFICES, seconds, script, sensors, seed, (1.2, 1.4, 0.4))


@cache
def office_site():
    return mapped(OFFICES)
