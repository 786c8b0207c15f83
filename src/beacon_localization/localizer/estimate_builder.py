"""Turns the bank's beliefs into one estimate, with its status and the reason for it."""

import math
from collections.abc import Sequence

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..settings import LocalizationSettings
from .estimate import LOST_VARIANCE, Estimate, Status, position_sigma, unseen_variance
from .filter.filter import Filter
from .integrity.monitor import Assessment
from .motion.history import VELOCITY_SECONDS
from .sensors.sensor import Sensor
from .time.true_clock import on_true_clock

SILENT_SECONDS = 2.0
"""s. The slowest sensors measure more often."""
HYSTERESIS = 0.85
"""Share of the sigma limits. Becoming localized takes more than staying, so it does not flicker."""
APART = 0.3
"""m. Rivals that spread the position by less are one place to a planner."""
KNOWN_HEADING = 0.3**2
"""rad². With a vaguer heading, the antenna's lever is better taken as noise."""


class EstimateBuilder:
    def __init__(self, settings: LocalizationSettings) -> None:
        self._settings, self._localized = settings, False
        self.was_localized = False

    def build(
        self,
        belief: Filter,
        sensors: Sequence[Sensor],
        odometry: Pose | None,
        assessment: Assessment,
    ) -> Estimate:
        settings, stamp, unsure = self._settings, belief.now, assessment.unsure
        pose, covariance = on_true_clock(belief, sensors)
        status, reason = self._status(belief, covariance)
        if unsure and (status not in (Status.LOST, Status.AMBIGUOUS) or unsure[0] is Status.LOST):
            status, reason = unsure
        if settings.estimator == "trilateration":
            pose = _snapshot(belief, sensors, pose, covariance, status is Status.AMBIGUOUS)
        earlier = pose.then(belief.history.since(stamp - VELOCITY_SECONDS))
        velocity = [
            (now - then) / VELOCITY_SECONDS for now, then in zip(pose, earlier, strict=True)
        ]
        covariance += unseen_variance(np.array(velocity))
        if assessment.unchecked:
            covariance[:2, :2] += assessment.unchecked**2 * np.eye(2)
        if status is Status.LOST:
            covariance += LOST_VARIANCE
        margin = 1.0 if self._localized else HYSTERESIS
        placed = position_sigma(covariance) < margin * settings.max_position_sigma
        headed = math.sqrt(covariance[2, 2]) < margin * settings.max_heading_sigma
        if status is Status.TRACKING and not (placed and headed):
            status, reason = _too_vague(headed, belief.coasting)
        self._localized = status in (Status.TRACKING, Status.DEAD_RECKONING) and placed and headed
        self.was_localized |= self._localized
        return Estimate(
            stamp, pose.wrapped(), covariance, status, reason, self._localized, odometry
        )

    def _status(self, belief: Filter, covariance: Array) -> tuple[Status, str]:
        bank = belief.bank
        own = bank.state.belief.covariance[bank.rows[bank.log_odds.argmax()]]
        if belief.lost:
            return Status.LOST, "the measurements disagree with the pose; searching"
        if covariance[0, 0] + covariance[1, 1] > 2.0 * (own[0, 0] + own[1, 1]) + APART**2:
            return Status.AMBIGUOUS, "more than one place fits; drive on, or give initialpose"
        if belief.now - belief.last_used > SILENT_SECONDS:
            return Status.DEAD_RECKONING, "no beacon, marker or other landmark is being measured"
        return Status.TRACKING, "the wheels are slipping" if bank.leader.stalled else ""


def _too_vague(headed: bool, coasting: bool) -> tuple[Status, str]:
    if headed:
        return Status.STARTING, "the position is vaguer than max_position_sigma"
    if coasting:
        return Status.TRACKING, "position only: a heading needs odometry, or antennas that agree"
    return Status.STARTING, "the heading is unknown; drive half a metre, or give initialpose"


def _snapshot(
    belief: Filter, sensors: Sequence[Sensor], pose: Pose, covariance: Array, ambiguous: bool
) -> Pose:
    """The snapshot fix in place of the filter's position, in the covariance too."""
    yaw = pose.yaw if covariance[2, 2] < KNOWN_HEADING else None
    fix = next(filter(None, (sensor.snapshot(belief, yaw) for sensor in sensors)), None)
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
