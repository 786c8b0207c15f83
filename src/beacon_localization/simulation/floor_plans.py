"""Families of floors with several rooms, for the lidar alone. The seed draws sizes and doors."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..estimation.gaussian import Array
from ..site import Site
from .room import rectangle

DOOR = 1.2
"""m."""
Point = tuple[float, float]


def _with_door(start: Point, end: Point, rng: np.random.Generator) -> Array:
    """A wall in two pieces."""
    span = np.subtract(end, start)
    length = float(np.linalg.norm(span))
    door = rng.uniform(0.3, length - DOOR - 0.3)
    return start + np.array([[0.0, door], [door + DOOR, length]])[..., None] * span / length


def _row(xs: Array, front: float, back: float, rng: np.random.Generator) -> list[Array]:
    """Rooms side by side, each with a door in its front."""
    fronts = [_with_door((left, front), (right, front), rng) for left, right in pairwise(xs)]
    return [*fronts, np.array([[(x, front), (x, back)] for x in xs[1:-1]])]


def _edges(width: float, rooms: int, rng: np.random.Generator) -> Array:
    return width * (np.arange(rooms + 1) + np.r_[0, rng.uniform(-0.2, 0.2, rooms - 1), 0]) / rooms


def _offices(rng: np.random.Generator) -> list[Array]:
    """A corridor with rooms on both sides."""
    width, (low, corridor, high) = rng.uniform(12, 15), rng.uniform((3, 1.6, 3), (4, 2.2, 4))
    depth = low + corridor + high
    return [
        rectangle(np.zeros(2), np.array([width, depth])),
        *_row(_edges(width, 3, rng), low, 0.0, rng),
        *_row(_edges(width, 4, rng), low + corridor, depth, rng),
    ]


def _flat(rng: np.random.Generator) -> list[Array]:
    """Four rooms that lead into each other."""
    width, depth = rng.uniform(8, 11), rng.uniform(7, 9)
    x, y, other = rng.uniform(0.35, 0.65, 3) * (width, depth, depth)
    inner = [((x, 0), (x, y)), ((0, y), (x, y)), ((x, y), (x, depth)), ((x, other), (width, other))]
    outer = rectangle(np.zeros(2), np.array([width, depth]))
    return [outer, *(_with_door(start, end, rng) for start, end in inner)]


def _ring(rng: np.random.Generator) -> list[Array]:
    """A corridor round a core, and a row of rooms along one side."""
    width, depth, rooms = rng.uniform((10, 6.5, 3), (13, 8, 4))
    core = rng.uniform(1.6, 2.4, (2, 2)) * [[1], [-1]] + [[0, 0], [width, depth]]
    return [
        rectangle(np.zeros(2), np.array([width, depth + rooms])),
        rectangle(*core),
        *_row(_edges(width, 3, rng), depth, depth + rooms, rng),
    ]


FLOOR_PLANS: dict[str, list[Callable[[np.random.Generator], list[Array]]]] = {
    "development": [_offices],
    # No default may be chosen by its effect on these.
    "held out": [_flat, _ring],
}


def draw_floor(group: str, seed: int) -> Site:
    families = FLOOR_PLANS[group]
    walls = families[seed % len(families)](np.random.default_rng([seed, 11]))
    return Site(walls=np.concatenate(walls).astype(float))
