"""Turns the bank's beliefs into one estimate, with its status and the reason for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..settings import LocalizationSettings
from .estimate import LOST_VARIANCE, Estimate, Status, position_sigma, unseen_variance
from .filter.filter import Filter
from .integrity.monitor import Assessment
from .motion.history import VELOCITY_SECONDS
from .motion.model import Reckoning
from .sensors.sensor import Anchor, Sensor
from .time.true_clock import on_true_clock

SILENT_SECONDS = 2.0
"""s. The slowest sensors measure more often."""
HYSTERESIS = 0.85
"""Share of the sigma limits. Becoming localized takes more than staying, so it does not flicker."""
APART = 0.3
"""m. Rivals that spread the position by less are one place to a planner."""
KNOWN_HEADING = 0.3**2
"""rad². With a vaguer heading, the antenna's lever is better taken as noise."""


class _Summary(NamedTuple):
    """The bank's beliefs as one, which the odometry alone carries on until they change."""

    base: Pose
    """As the odometry has it, and so before the `anchor`."""
    anchor: Anchor
    covariance: Array
    status: Status
    reason: str
    reckoning: Reckoning | None

    def __deepcopy__(self, _: object) -> "_Summary":
        return self


class EstimateBuilder:
    def __init__(self, settings: LocalizationSettings) -> None:
        self._settings = settings
        self._summary: _Summary | None = None
        self.localized = self.was_localized = False

    @property
    def can_reckon(self) -> bool:
        """Whether the next estimate can do without the filter."""
        return bool(self._summary and self._summary.reckoning)

    def outdate(self) -> None:
        self._summary = None

    def summarize(self, belief: Filter, sensors: Sequence[Sensor], assessment: Assessment) -> None:
        pose, covariance, anchor = on_true_clock(belief, sensors)
        (status, reason), unsure = self._status(belief, covariance), assessment.unsure
        if unsure and (status not in (Status.LOST, Status.AMBIGUOUS) or unsure[0] is Status.LOST):
            status, reason = unsure
        if self._settings.estimator == "trilateration":
            pose = _snapshot(belief, sensors, pose, covariance, status is Status.AMBIGUOUS)
        if assessment.unchecked:
            covariance[:2, :2] += assessment.unchecked**2 * np.eye(2)
        if status is Status.LOST:
            covariance += LOST_VARIANCE
        base = pose.then(belief.history.since(belief.now - anchor.lag).then(anchor.shift).inverse())
        reckoning = belief.reckoning() if self.localized else None
        self._summary = _Summary(base, anchor, covariance, status, reason, reckoning)

    def build(self, belief: Filter, odometry: Pose | None) -> Estimate:
        assert self._summary
        base, anchor, summarized, status, reason, reckoning = self._summary
        settings, stamp, shifted, turned = self._settings, belief.now, 0.0, 0.0
        if belief.pending and reckoning:
            step, shifted, turned = reckoning(belief.pending)
            base = base.then(step)
        if anchor.lag:
            base = base.then(belief.history.since(stamp - anchor.lag))
        pose = base.then(anchor.shift)
        earlier = pose.then(belief.history.since(stamp - VELOCITY_SECONDS))
        velocity = [
            (now - then) / VELOCITY_SECONDS for now, then in zip(pose, earlier, strict=True)
        ]
        covariance = summarized + unseen_variance(np.array(velocity))
        covariance.flat[::4] += shifted, shifted, turned
        margin = 1.0 if self.localized else HYSTERESIS
        placed = position_sigma(covariance) < margin * settings.max_position_sigma
        headed = math.sqrt(covariance.item(2, 2)) < margin * settings.max_heading_sigma
        if status is Status.TRACKING and not (placed and headed):
            status, reason = _too_vague(headed, belief.coasting)
        self.localized = status in (Status.TRACKING, Status.DEAD_RECKONING) and placed and headed
        self.was_localized |= self.localized
        return Estimate(stamp, pose.wrapped(), covariance, status, reason, self.localized, odometry)

    def _status(self, belief: Filter, covariance: Array) -> tuple[Status, str]:
        bank = belief.bank
        own = bank.state.belief.covariance[bank.rows[bank.log_odds.argmax()]]
        if belief.lost:
            return Status.LOST, "the measurements disagree with the pose; searching"
        if covariance[0, 0] + covariance[1, 1] > 2.0 * (own[0, 0] + own[1, 1]) + APART**2:
            return Status.AMBIGUOUS, "more than one place fits; drive on, or give initialpose"
        if belief.now - belief.last_used > SILENT_SECONDS:
            return Status.DEAD_RECKONING, "nothing in the map or the site is being measured"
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
