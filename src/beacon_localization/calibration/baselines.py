"""What a recording gives with no filter: least-squares fixes, and odometry alone."""

import math
from collections.abc import Sequence

import numpy as np

from ..estimation.gaussian import Array
from ..estimation.least_squares import IllConditionedError
from ..estimation.trilateration import trilaterate
from ..geometry import Pose
from ..localizer.journal import Journal
from ..models.beacon_range import BeaconRange
from ..scoring import Path, interpolate

FIX_SECONDS, FRESH_SECONDS = 0.09, 1.0
"""s between fixes, and the oldest range in one."""


def least_squares_path(journals: Sequence[Journal]) -> Path:
    """Each beacon's latest range as it was measured, all of equal weight, and none left out."""
    rows = []
    for journal in journals:
        readings = [own for own, _ in journal.entries if isinstance(own.model, BeaconRange)]
        latest, last = {}, -math.inf
        for reading, following in zip(readings, [*readings[1:], None], strict=False):
            model = reading.model
            assert isinstance(model, BeaconRange)
            spot, stamp = model.beacon, reading.stamp
            latest[reading.link] = stamp, spot.real, spot.imag, model.rise, reading.distance
            if stamp - last < FIX_SECONDS or (following and following.stamp == stamp):
                continue
            fresh = np.array([own for own in latest.values() if own[0] > stamp - FRESH_SECONDS])
            if len(fresh) >= 3:
                try:
                    fix = trilaterate(
                        fresh[:, 1:4], fresh[:, 4], np.ones(len(fresh)), keep_all=True
                    )
                except IllConditionedError:
                    continue
                last = stamp
                rows.append((stamp, *fix.position, math.nan))
    return _bare(np.reshape(rows, (-1, 4)))


def odometry_path(journals: Sequence[Journal], reference: Array) -> Path:
    """It is favoured with the reference's pose, where they first share a time."""
    steps = [step for own in journals for step in own.steps if step.stamp >= reference[0, 0]]
    track = [(step.stamp, step.odometry) for step in steps if step.odometry]
    if not track:
        return _bare(np.empty((0, 4)))
    origin = Pose(*interpolate(reference, np.array([track[0][0]]))[0]).then(track[0][1].inverse())
    return _bare(np.array([(stamp, *origin.then(pose).wrapped()) for stamp, pose in track]))


def _bare(track: Array) -> Path:
    return Path(track[:, 0], track[:, 1:], np.zeros((len(track), 3, 3)))
