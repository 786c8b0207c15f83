"""Families of rooms for trials. The seed draws the size, and where everything hangs."""

import math
from collections.abc import Callable

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..site import Landmark, Site, Target
from .room import outline, rectangle

Plan = tuple[Array, list[Array]]
"""The corners, counter-clockwise, and any inner walls. The first wall takes the dock."""


def _box(rng: np.random.Generator) -> Plan:
    width, depth = rng.uniform(5, 9), rng.uniform(4, 7)
    return np.array([(0, 0), (width, 0), (width, depth), (0, depth)]), []


def _pillared(rng: np.random.Generator) -> Plan:
    width, depth = rng.uniform(7, 10), rng.uniform(6, 8)
    centre = np.array([width, depth]) * rng.uniform(0.45, 0.6, 2)
    half = rng.uniform(0.2, 0.5, 2)
    return np.array([(0, 0), (width, 0), (width, depth), (0, depth)]), [
        rectangle(centre - half, centre + half)
    ]


def _ell(rng: np.random.Generator) -> Plan:
    width, depth = rng.uniform(7, 10), rng.uniform(6, 8)
    x, y = width * rng.uniform(0.55, 0.75), depth * rng.uniform(0.55, 0.75)
    return np.array([(0, 0), (width, 0), (width, y), (x, y), (x, depth), (0, depth)]), []


def _skewed(rng: np.random.Generator) -> Plan:
    width, depth, (left, right) = rng.uniform(6, 9), rng.uniform(5, 7), rng.uniform(-1.5, 1.5, 2)
    return np.array(
        [(0, 0), (width, 0), (width + right, depth + rng.uniform(-1, 1)), (left, depth)]
    ), []


def _hall(rng: np.random.Generator) -> Plan:
    width, depth = rng.uniform(11, 15), rng.uniform(3.2, 4.2)
    return np.array([(0, 0), (width, 0), (width, depth), (0, depth)]), []


FAMILIES: dict[str, dict[str, Callable[[np.random.Generator], Plan]]] = {
    "development": {"box": _box, "pillared": _pillared},
    # No default may be chosen by its effect on these.
    "held out": {"ell": _ell, "skewed": _skewed, "hall": _hall},
}


def draw_site(group: str, seed: int) -> Site:
    rng, families = np.random.default_rng([seed, 9]), list(FAMILIES[group].values())
    corners, inner = families[seed % len(families)](rng)
    walls, centre = outline(corners.astype(float)), corners.mean(axis=0)
    beacons = {}
    for index, corner in enumerate(corners):
        x, y = (corner + (centre - corner) * rng.uniform(0.01, 0.08, 2)).tolist()
        beacons[f"B{index}"] = Landmark((x, y, rng.uniform(1.8, 2.5)))

    def on_wall(wall: Array, share: float, out: float, height: float, size: float) -> Landmark:
        (x, y), (east, north) = wall[0] + share * (wall[1] - wall[0]), wall[1] - wall[0]
        spot = Pose(x, y, math.atan2(east, -north)).then(Pose(out))
        return Landmark((spot.x, spot.y, height), facing=spot.yaw, size=size)

    shares = [(wall, rng.uniform(low, low + 0.25)) for wall in walls for low in (0.1, 0.65)]
    markers = {
        str(i): on_wall(wall, share, 0.0, 0.25, 0.24) for i, (wall, share) in enumerate(shares)
    }
    markers["20"] = on_wall(walls[0], rng.uniform(0.42, 0.58), 0.15, 0.12, 0.1)
    return Site(beacons, markers, np.concatenate([walls, *inner]), {"dock": Target("20", 0.45)})
