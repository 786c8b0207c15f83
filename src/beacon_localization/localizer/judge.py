"""Turns the bank's beliefs into one estimate, and says plainly what it is worth."""

import math

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..settings import LocalizationSettings
from .estimate import LOST_VARIANCE, Estimate, Status, position_sigma, unseen_variance
from .odometry import VELOCITY_SECONDS, Trail
from .snapshot import Snapshot
from .timing import on_true_clock
from .tracker import Tracker

SILENT_SECONDS = 2.0
FIX_SECONDS = 1.0


class Judge:
    def __init__(
        self, tracker: Tracker, snapshot: Snapshot, trail: Trail, settings: LocalizationSettings
    ) -> None:
        self._tracker, self._snapshot, self._trail = tracker, snapshot, trail
        self._settings = settings
        self.heard = -math.inf
        """When a reading was last used."""
        self._localized = False

    def estimate(self, stamp: float, odometry: Pose | None) -> Estimate:
        pose, covariance = on_true_clock(self._tracker.bank, self._trail, stamp)
        status, reason = self._status(stamp, covariance, odometry is not None)
        if self._settings.estimator == "trilateration":
            pose = self._snap(stamp, pose, covariance, status is Status.AMBIGUOUS)
        earlier = pose.then(self._trail.since(stamp - VELOCITY_SECONDS))
        velocity = [
            (now - then) / VELOCITY_SECONDS for now, then in zip(pose, earlier, strict=True)
        ]
        covariance += unseen_variance(np.array(velocity))
        if status is Status.LOST:
            covariance += LOST_VARIANCE
        # Entering takes a little more than staying, so that the flag does not flicker.
        margin = 1.0 if self._localized else 0.85
        self._localized = (
            status in (Status.TRACKING, Status.DEAD_RECKONING)
            and position_sigma(covariance) < margin * self._settings.max_position_sigma
            and math.sqrt(covariance[2, 2]) < margin * self._settings.max_heading_sigma
        )
        return Estimate(
            stamp, pose.wrapped(), covariance, status, reason, self._localized, odometry
        )

    def _status(self, stamp: float, covariance: Array, wheels: bool) -> tuple[Status, str]:
        bank = self._tracker.bank
        own = bank.state.belief.covariance[bank.rows[bank.log_odds.argmax()]]
        if self._tracker.lost:
            return Status.LOST, "the measurements disagree with the pose; searching"
        if covariance[0, 0] + covariance[1, 1] > 2.0 * (own[0, 0] + own[1, 1]) + 0.3**2:
            return Status.AMBIGUOUS, "more than one place fits; drive on, or give initialpose"
        if stamp - self.heard > SILENT_SECONDS:
            return Status.DEAD_RECKONING, "no beacon, marker or wall is being measured"
        if covariance[2, 2] > self._settings.max_heading_sigma**2:
            if not wheels:
                return Status.TRACKING, "position only: without odometry, ranges give no heading"
            return Status.STARTING, "the heading is unknown; drive half a metre"
        return Status.TRACKING, "the wheels are slipping" if bank.leader.stalled else ""

    def _snap(self, stamp: float, pose: Pose, covariance: Array, ambiguous: bool) -> Pose:
        """The snapshot fix in place of the filter's position, in the covariance too."""
        ranges = self._snapshot.ranges(stamp - FIX_SECONDS, self._tracker.bank.leader.doubted)
        yaw = pose.yaw if covariance[2, 2] < 0.3**2 else None
        fix = self._snapshot.fix(ranges, yaw) if len(ranges) >= 3 else None
        if fix is None:
            return pose
        covariance[:2, 2] = covariance[2, :2] = 0.0
        if fix.mirror is None or not ambiguous:
            spots = [fix.position] if fix.mirror is None else [fix.position, fix.mirror]
            x, y = min(spots, key=lambda spot: math.dist(spot, pose[:2])).tolist()
            covariance[:2, :2] = fix.covariance
            return Pose(x, y, pose.yaw)
        half = (fix.mirror - fix.position) / 2
        covariance[:2, :2] = fix.covariance + np.outer(half, half)
        x, y = (fix.position + half).tolist()
        return Pose(x, y, pose.yaw)
