"""Finds where surveyed walls lie in an occupancy grid."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from scipy import ndimage
from scipy.spatial import KDTree

from ...errors import InputError
from ...estimation import least_squares
from ...estimation.gaussian import Array, wrap
from ...geometry import Pose
from ...grid import Grid

SPACING = 0.05
"""m between the points that stand for a wall: a usual map's cell."""
SEARCH_CELL = 0.2
"""m. Coarse enough to try every turn, and within the reach of the refinement."""
CANDIDATES = 24
"""Enough for every symmetry of a room, several times over."""
MIN_SHARE = 0.5
"""Of the walls' length. Furniture may explain the rest, but not more."""
MARGIN = 0.8
"""The best match must lay this many more metres of wall on the map than any other."""


class Match(NamedTuple):
    pose: Pose
    share: float
    """Of the walls' length, what lies on occupied cells."""


def match(walls: Array, grid: Grid) -> Match:
    """The pose in the map of the walls' frame. Refuses a poor or an ambiguous match."""
    ends = walls @ (1.0, 1j)
    if not len(ends):
        raise InputError("the bag's scans show no walls, so they cannot be matched to the map")
    runs = [np.linspace(start, end, int(abs(end - start) / SPACING) + 2) for start, end in ends]
    points = np.concatenate(runs)
    normals = np.concatenate(
        [np.full(len(run), 1j * (run[-1] - run[0]) / abs(run[-1] - run[0])) for run in runs]
    )
    rows, columns = np.nonzero(grid.occupied & ndimage.binary_dilation(grid.free, np.ones((3, 3))))
    surface = grid.place(columns + 1j * rows)
    tree, reach = KDTree(np.column_stack([surface.real, surface.imag])), 0.03 + grid.resolution
    found = [
        _settle(points, normals, surface, tree, pose, reach)
        for pose in _candidates(points, surface)
    ]
    best = max(found, key=lambda candidate: candidate.share)
    if best.share < MIN_SHARE:
        raise InputError(
            f"at best {best.share:.0%} of the scanned walls lie on the map; is it of this place?"
        )
    centre = np.array([points.mean().real, points.mean().imag])
    for other in found:
        apart = math.dist(other.pose.place(centre), best.pose.place(centre))
        distinct = apart > 0.3 or abs(wrap(other.pose.yaw - best.pose.yaw)) > 0.15
        if distinct and (best.share - other.share) * len(points) * SPACING < MARGIN:
            raise InputError(
                f"the match to the map is ambiguous: {best.share:.0%} of the walls fit "
                "in one place "
                f"and {other.share:.0%} in another. Drive past something that has no twin, or pin "
                "the frame with --known"
            )
    return best


def _raster(points: Array) -> tuple[Array, complex]:
    corner = complex(points.real.min(), points.imag.min()) - 2 * SEARCH_CELL * (1 + 1j)
    cells = (points - corner) / SEARCH_CELL
    rows, columns = cells.imag.round().astype(int), cells.real.round().astype(int)
    counts = np.zeros((rows.max() + 3, columns.max() + 3), dtype=np.float32)
    np.add.at(counts, (rows, columns), 1.0)
    return counts, corner


def _candidates(points: Array, surface: Array) -> list[Pose]:
    """The strongest peaks of the correlation, over every turn and shift."""
    counts, corner = _raster(surface)
    field = np.exp(-0.5 * ndimage.distance_transform_edt(counts == 0) ** 2).astype(np.float32)
    centre, peaks = points.mean(), []
    turns = int(np.clip(math.tau * np.abs(points - centre).max() / SEARCH_CELL / 1.5, 90, 720))
    for yaw in np.arange(turns) * math.tau / turns:
        pattern, own_corner = _raster(points * np.exp(1j * yaw))
        scores = scipy.signal.fftconvolve(field, pattern[::-1, ::-1])
        for _ in range(3):
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            shift = (
                corner
                - own_corner
                + SEARCH_CELL * complex(column - pattern.shape[1] + 1, row - pattern.shape[0] + 1)
            )
            peaks.append(
                (
                    scores[row, column],
                    shift + centre * np.exp(1j * yaw),
                    Pose(shift.real, shift.imag, yaw),
                )
            )
            scores[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = 0.0
    kept: list[tuple[complex, Pose]] = []
    for _, spot, pose in sorted(peaks, key=lambda peak: -peak[0]):
        if len(kept) < CANDIDATES and all(
            abs(spot - at) > 0.5 or abs(wrap(pose.yaw - other.yaw)) > 0.15 for at, other in kept
        ):
            kept.append((spot, pose))
    return [pose for _, pose in kept]


def _settle(
    points: Array, normals: Array, surface: Array, tree: KDTree, pose: Pose, reach: float
) -> Match:
    """Iterative closest points, with distances taken across the walls."""
    for gate in (0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.0, 0.0, 0.0):
        turn = np.exp(1j * pose.yaw)
        placed, across = complex(pose.x, pose.y) + turn * points, turn * normals
        distances, nearest = tree.query(np.column_stack([placed.real, placed.imag]))
        close, pivot = distances < gate + reach, placed.mean()
        design = np.column_stack(
            [across.real, across.imag, ((placed - pivot).conj() * across).imag]
        )[close]
        gaps = ((surface[nearest] - placed) * across.conj()).real[close]
        # Three weak rows hold still what the walls leave free, as along a corridor.
        x, y, yaw = least_squares.ordinary(
            np.vstack([design, np.eye(3)]), np.append(gaps, np.zeros(3))
        ).solution
        origin = pivot + complex(x, y) + (complex(pose.x, pose.y) - pivot) * np.exp(1j * yaw)
        pose = Pose(origin.real, origin.imag, pose.yaw + yaw)
    return Match(pose.wrapped(), float(close.mean()))
