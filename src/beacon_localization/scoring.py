"""A path against the truth, with no alignment."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .estimation.gaussian import Array, wrap
from .geometry import Pose

CHI_SQUARE_95 = 5.991
"""For two dimensions."""
MAX_TRUTH_GAP = 0.5


class Stamped(Protocol):
    @property
    def stamp(self) -> float: ...
    @property
    def pose(self) -> Pose: ...
    @property
    def covariance(self) -> Array: ...


class Path(NamedTuple):
    stamps: Array
    poses: Array
    covariances: Array

    @staticmethod
    def of(estimates: Sequence[Stamped]) -> "Path":
        return Path(
            np.array([estimate.stamp for estimate in estimates]),
            np.reshape([estimate.pose for estimate in estimates], (-1, 3)),
            np.reshape([estimate.covariance for estimate in estimates], (-1, 3, 3)),
        )


class Score(NamedTuple):
    position_rmse: float
    position_max: float
    heading_rmse: float
    """NaN where the truth has no heading."""
    inside_95: float
    """The share of poses whose 95% ellipse holds the truth; NaN where they state none."""


def interpolate(track: Array, stamps: Array) -> Array:
    """The poses of a track, whose rows are t, x, y, yaw, at other stamps."""
    columns = (track[:, 1], track[:, 2], np.unwrap(track[:, 3]))
    return np.column_stack([np.interp(stamps, track[:, 0], column) for column in columns])


def errors(path: Path, truth: Array, start: float = -math.inf) -> Path:
    """The path less the truth, from `start` on and where the truth has no gap."""
    after = np.searchsorted(truth[:, 0], path.stamps).clip(1, len(truth) - 1)
    known = (path.stamps >= max(start, truth[0, 0])) & (path.stamps <= truth[-1, 0])
    known &= truth[after, 0] - truth[after - 1, 0] < MAX_TRUTH_GAP
    error = path.poses[known] - interpolate(truth, path.stamps[known])
    error[:, 2] = wrap(error[:, 2])
    return Path(path.stamps[known], error, path.covariances[known])


def position_nees(error: Path) -> Array:
    """eᵀ P⁻¹ e for each position."""
    scaled = np.linalg.solve(error.covariances[:, :2, :2], error.poses[:, :2, None])[..., 0]
    return (error.poses[:, :2] * scaled).sum(axis=1)


def score(path: Path, truth: Array, start: float = -math.inf) -> Score | None:
    """None where the two share no time."""
    error = errors(path, truth, start)
    if not len(error.stamps):
        return None
    distances = np.hypot(error.poses[:, 0], error.poses[:, 1])
    return Score(
        math.sqrt(np.mean(distances**2)),
        float(distances.max()),
        math.sqrt(np.mean(error.poses[:, 2] ** 2)),
        float(np.mean(position_nees(error) < CHI_SQUARE_95))
        if error.covariances.any()
        else math.nan,
    )
