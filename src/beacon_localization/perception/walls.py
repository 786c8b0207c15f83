"""Walls from many segments, or from an occupancy grid. Points are complex."""

import cv2
import numpy as np

from ..estimation.gaussian import Array
from ..grid import Grid

MIN_WALL = 0.45
"""m. Shorter runs are posts and furniture."""
MAX_TILT = 0.15
"""rad. Segments of one wall differ by less, also on a path that is still rough."""
MAX_GAP = 0.2
"""m. A wider gap is an opening, and ends a wall."""


def fit_segment(points: Array, weights: Array, along: complex) -> Array:
    """The ends of the total-least-squares line through these points, pointing much as `along`."""
    centre = np.average(points, weights=weights)
    direction = np.exp(0.5j * np.angle(weights @ (points - centre) ** 2))
    direction *= np.sign((direction * np.conj(along)).real) or 1.0
    stations = ((points - centre) / direction).real
    return centre + direction * np.array([stations.min(), stations.max()])


def join(segments: Array, slack: float, least: int) -> tuple[Array, Array]:
    """Walls that at least `least` of the segments (n, 2) lie on, and each segment's wall, or -1.

    Segments join only where they point the same way, so a thin wall's two faces stay apart.
    """
    spans = segments[:, 1] - segments[:, 0]
    owners, unclaimed, walls = (
        np.full(len(segments), -1),
        np.ones(len(segments), dtype=bool),
        list[Array](),
    )
    while unclaimed.any():
        seed = int((np.abs(spans) * unclaimed).argmax())
        wall, members = segments[seed], np.arange(len(segments)) == seed
        for _ in range(100):
            span = wall[1] - wall[0]
            local = (segments - wall[0]) / span * abs(span)
            near = (np.abs(local.imag).max(axis=1) < slack) & (
                np.abs(np.angle(spans / span)) < MAX_TILT
            )
            near &= (
                unclaimed & (local.real[:, 1] > -MAX_GAP) & (local.real[:, 0] < abs(span) + MAX_GAP)
            )
            if not (near & ~members).any():
                break
            members |= near
            wall = fit_segment(
                segments[members].ravel(), np.repeat(np.abs(spans[members]), 2), span
            )
        unclaimed &= ~members
        if members.sum() >= least:
            owners[members] = len(walls)
            walls.append(wall)
    return np.array(walls, dtype=complex).reshape(-1, 2), owners


def walls_of(grid: Grid) -> Array:
    """The straight runs of occupied cells that border on free ones, as (n, 2 ends, 2)."""
    reached = cv2.dilate(grid.free.astype(np.uint8), np.ones((3, 3), np.uint8)) & grid.occupied
    # The floor's outline says where the runs are; the occupied cells beside it give each line.
    outlines = cv2.findContours(grid.free.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    segments = []
    for outline in outlines:
        corners = cv2.approxPolyDP(outline, 2.0, True)[:, 0] @ np.array([1.0, 1j])
        for start, end in zip(corners, np.roll(corners, -1), strict=True):
            length = abs(end - start)
            if length * grid.resolution < MIN_WALL / 2:
                continue
            left, top = (
                max(int(min(k)) - 4, 0) for k in ((start.real, end.real), (start.imag, end.imag))
            )
            bottom, right = int(max(start.imag, end.imag)) + 5, int(max(start.real, end.real)) + 5
            rows, columns = np.nonzero(reached[top:bottom, left:right])
            surface = columns + left + 1j * (rows + top)
            local = (surface - start) / (end - start) * length
            own = surface[
                (local.real > 0.5)
                & (local.real < length - 0.5)
                & (local.imag > -1.2)
                & (local.imag < 3.0)
            ]
            if len(own) >= max(0.6 * length, 3):
                ends = fit_segment(own, np.ones(len(own)), end - start)
                segments.append(grid.place(ends + (ends - ends[::-1]) / abs(ends[1] - ends[0])))
    walls = join(np.reshape(segments, (-1, 2)), 1.5 * grid.resolution, 1)[0]
    walls = walls[np.abs(walls[:, 1] - walls[:, 0]) >= MIN_WALL]
    return np.stack([walls.real, walls.imag], axis=-1)
