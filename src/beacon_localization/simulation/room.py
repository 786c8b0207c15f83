"""The physical room around a site: its walls, furniture that no map shows, and routes
through it.
"""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from ..errors import InputError
from ..estimation.gaussian import Array
from ..geometry import Pose
from ..site import Site

CLEARANCE = 0.42
"""m from any wall: the Waffle's radius and its tracking error."""
START_CLEARANCE = 0.9
"""Enough for the circle that the robot drives to find its heading."""
MAX_CELLS = 120
"""Along a side of the planning grid, which bounds the work."""
FURNITURE = 3
WALL_HEIGHT, FURNITURE_HEIGHT = 2.6, 1.8
"""m. Beacons hang above the furniture, and below the walls' tops."""


def outline(corners: Array) -> Array:
    """The segments round a polygon."""
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)


def rectangle(low: Array, high: Array) -> Array:
    return outline(np.array([low, (high[0], low[1]), high, (low[0], high[1])], dtype=float))


def distances(points: Array, segments: Array) -> Array:
    """(points, segments): from each point to the nearest point of each segment."""
    start, span = segments[:, 0], segments[:, 1] - segments[:, 0]
    offset = points[:, None] - start
    share = np.clip((offset * span).sum(axis=-1) / (span**2).sum(axis=-1), 0.0, 1.0)
    return np.linalg.norm(offset - share[..., None] * span, axis=-1)


def cast(origins: complex | Array, rays: Array, segments: Array) -> Array:
    """(rays, segments): how many of its own lengths each complex ray runs to each segment."""
    corners = segments[..., 0] + 1j * segments[..., 1]
    ends = (corners - np.reshape(origins, (-1, 1, 1))) / rays[:, None, None]
    first, second = ends[..., 0], ends[..., 1]
    crosses = first.imag * second.imag < 0
    share = first.imag / np.where(crosses, first.imag - second.imag, 1.0)
    reach = first.real + share * (second.real - first.real)
    return np.where(crosses & (reach > 0), reach, np.inf)


class Room:
    """The same site always gives the same room. One with no walls gets four around it."""

    def __init__(self, site: Site, furnished: bool = True) -> None:
        points = site.points()
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self.walls = site.walls
        if not len(self.walls):
            margin = np.maximum(0.1, (4.0 - (self.high - self.low)) / 2)
            self.low, self.high = self.low - margin, self.high + margin
            self.walls = rectangle(self.low, self.high)
        self.furniture = self._furnish(site) if furnished else []
        self.segments = np.concatenate([self.walls, *(rectangle(*box) for box in self.furniture)])
        self._heights = np.where(
            np.arange(len(self.segments)) < len(self.walls), WALL_HEIGHT, FURNITURE_HEIGHT
        )

    def clearance(self, points: Array) -> Array:
        clear = distances(points, self.segments).min(axis=1)
        for low, high in self.furniture:
            clear[((points > low) & (points < high)).all(axis=1)] = 0.0
        return clear

    def hidden(self, eye: Array, spots: Array) -> Array:
        """Which spots (n, 3) cannot be seen. The wall that a spot hangs on does not hide it."""
        rays = (spots[:, 0] - eye[0]) + 1j * (spots[:, 1] - eye[1]) + 1e-9
        shares = np.minimum(cast(complex(*eye[:2]), rays, self.segments), 2.0)
        between = shares < (1.0 - 0.1 / np.abs(rays))[:, None]
        return (between & (eye[2] + shares * (spots[:, 2:] - eye[2]) < self._heights)).any(axis=1)

    @property
    def floor(self) -> Array:
        """Places that the robot can reach."""
        return self._grid[0]

    def start(self, rng: np.random.Generator) -> Pose:
        cells = self._grid[0]
        clear = self.clearance(cells)
        x, y = rng.choice(cells[clear >= min(START_CLEARANCE, clear.max())]).tolist()
        return Pose(x, y, rng.uniform(-math.pi, math.pi))

    def tour(self) -> Array:
        """Places that cover the room, in order round it."""
        cells = self._grid[0]
        centre = cells.mean(axis=0)
        corners = centre + 0.3 * np.ptp(cells, axis=0) * np.array(
            [[-1.2, -1.2], [1.2, -1.2], [1.2, 1.2], [-1.2, 1.2]]
        )
        return np.array([cells[self._nearest(corner)] for corner in corners])

    def route(self, start: Array, goal: Array) -> Array:
        """The corners of a short, clear way."""
        cells, graph = self._grid
        _, previous = dijkstra(graph, False, self._nearest(goal), return_predecessors=True)
        steps = [self._nearest(start)]
        while previous[steps[-1]] >= 0:
            steps.append(previous[steps[-1]])
        way, corners = np.vstack([cells[steps], goal]), [start]
        for before, after in pairwise(way):
            if self.clearance(np.linspace(corners[-1], after, 40)).min() < CLEARANCE - 0.07:
                corners.append(before)
        return np.array([*corners[1:], goal])

    def _nearest(self, point: Array) -> int:
        return int(np.linalg.norm(self._grid[0] - point, axis=1).argmin())

    @cached_property
    def _grid(self) -> tuple[Array, sparse.csr_matrix]:
        """The largest connected stretch of free floor, and its cells' neighbours."""
        size = max(0.1, float((self.high - self.low).max()) / MAX_CELLS)
        axes = (
            np.arange(low + CLEARANCE, high - CLEARANCE, size)
            for low, high in zip(self.low, self.high, strict=True)
        )
        cells = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        cells = cells[self.clearance(cells) > max(CLEARANCE, 0.75 * size)]
        if len(cells) < 20:
            raise InputError("the site's walls leave no floor for the robot to drive on")
        tree = KDTree(cells)
        graph = tree.sparse_distance_matrix(tree, 1.5 * size, output_type="coo_matrix").tocsr()
        parts = connected_components(graph, directed=False)[1]
        largest = parts == np.bincount(parts).argmax()
        return cells[largest], graph[largest][:, largest]

    def _furnish(self, site: Site) -> list[Array]:
        """Cupboards that stand near walls, and neither hide a marker nor close a passage."""
        rng, boxes = np.random.default_rng(0), list[Array]()
        keep_clear = [mark.position[:2] for mark in site.markers.values()]
        keep_clear += [site.stop_pose(name).then(Pose(-1.0))[:2] for name in site.targets]
        for _ in range(300):
            centre, half = rng.uniform(self.low, self.high), rng.uniform(0.2, 0.4, 2)
            gaps = np.sort(distances(centre[None], self.walls)[0])
            others = [*keep_clear, *(box.mean(axis=0) for box in boxes)]
            apart = all(math.dist(centre, other) > 1.2 for other in others)
            if apart and half.max() + 0.05 < gaps[0] < 0.55 and gaps[1:2].min(initial=9) > 1.5:
                boxes.append(np.array([centre - half, centre + half]))
            if len(boxes) == FURNITURE:
                break
        return boxes
