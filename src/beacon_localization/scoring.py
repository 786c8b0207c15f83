"""A path against the truth, with no alignment."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .estimation.gaussian import Array, wrap
from .geometry import Pose

CHI_SQUARE_95 = 5.991
"""For two dimensions."""
NO_HEADING = 1.0
"""rad². A heading of this variance is a placeholder."""
MAX_GAP = 0.5
"""Seconds. Nothing is interpolated across a longer silence: the robot may have turned in it."""
MAX_DENSE_PERIOD = 0.3
"""Seconds. Between rarer samples, a truth's straight line cuts corners by centimetres."""
GAP_PERIODS = 2.5
"""What is sparse has a gap where more than one sample in a row is missing."""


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
    """NaN where the truth or the path has no heading."""
    inside_95: float
    """The share of poses whose 95% ellipse holds the truth; NaN where they state none."""


def interpolate(track: Array, stamps: Array) -> Array:
    """The poses of a track, whose rows are t, x, y, yaw, at other stamps."""
    columns = (track[:, 1], track[:, 2], np.unwrap(track[:, 3]))
    return np.column_stack([np.interp(stamps, track[:, 0], column) for column in columns])


def errors(path: Path, truth: Array, start: float = -math.inf) -> Path:
    """The path less the truth, from `start` on and where neither has a gap.

    A dense truth is interpolated at the path's stamps, and the path at a sparse truth's.
    """
    if _period(truth[:, 0]) > max(MAX_DENSE_PERIOD, _period(path.stamps)):
        # Time goes back where a bag loops, and each pass is scored.
        cuts = np.flatnonzero(np.diff(path.stamps) < 0) + 1
        passes = map(Path, *(np.split(column, cuts) for column in path))
        resampled = [_resampled(one, truth[:, 0]) for one in passes]
        path = Path(*map(np.concatenate, zip(*resampled, strict=True)))
        known = path.stamps >= start
    else:
        known = (path.stamps >= start) & _covered(path.stamps, truth[:, 0])
    error = path.poses[known] - interpolate(truth, path.stamps[known])
    error[:, 2] = wrap(error[:, 2])
    return Path(path.stamps[known], error, path.covariances[known])


def _period(stamps: Array) -> float:
    steps = np.diff(stamps)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _covered(stamps: Array, samples: Array) -> Array:
    """Which stamps lie between two samples with no gap between them."""
    gap = GAP_PERIODS * period if (period := _period(samples)) > MAX_DENSE_PERIOD else MAX_GAP
    after = np.searchsorted(samples, stamps).clip(1, len(samples) - 1)
    inside = (stamps >= samples[0]) & (stamps <= samples[-1])
    return inside & (samples[after] - samples[after - 1] < gap)


def _resampled(path: Path, stamps: Array) -> Path:
    """The path at those of the stamps that it covers."""
    if not len(path.stamps):
        return path
    stamps = stamps[_covered(stamps, path.stamps)]
    spreads = [np.interp(stamps, path.stamps, entry) for entry in path.covariances.reshape(-1, 9).T]
    poses = interpolate(np.column_stack([path.stamps, path.poses]), stamps)
    return Path(stamps, poses, np.column_stack(spreads).reshape(-1, 3, 3))


def has_heading(path: Path) -> bool:
    return bool(np.median(path.covariances[:, 2, 2]) < NO_HEADING)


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
        math.sqrt(np.mean(error.poses[:, 2] ** 2)) if has_heading(error) else math.nan,
        float(np.mean(position_nees(error) < CHI_SQUARE_95))
        if error.covariances.any()
        else math.nan,
    )
