"""Looks nearby for the robot when a scan does not fit where the odometry has it."""

import math

import numpy as np

from ....estimation.gaussian import Array, Gaussian
from ....geometry import SAME_PLACE
from ...filter.filter import Filter
from .matcher import Matcher
from .matching import NATS
from .places import region_round
from .readings import Returns
from .trust import LOST, Trust

FIT_DROP, FIT_GAIN, SURPRISE = 0.12, 0.2, 12.0
"""A slip is looked for where the missed share is this much over its running mean, which has this
gain; or where the match is this far from the prediction, in squared sigmas."""
SLIP, SLIP_ODDS = np.diag([0.3, 0.3, 0.25]) ** 2, -4.0
"""m² and rad²: how far wheels slip between two scans; and the log odds that they did."""
JOLT_SECONDS = 1.0
"""s. A slip that has shown suddenly may take some scans to be found."""
WAITS = (0.2, 4.0)
"""s between tries while the fit stays a little worse than usual. It doubles as they fail."""
WIDTHS, PEAKS = (4.0, 2.0), 12
"""A small slip is found by a wider kernel, and a large one among so many cells of a search."""


class Slips:
    """For one lidar."""

    def __init__(self) -> None:
        self._missed: float | None = None
        self._jolted = -math.inf
        self._due, self._wait = -math.inf, WAITS[0]

    def is_likely(self, missed: float, surprise: float, trust: Trust, now: float) -> bool:
        before = missed if self._missed is None else self._missed
        self._missed = before + FIT_GAIN * (missed - before)
        poor = missed > trust.usual + FIT_DROP / 2
        if not poor:
            self._wait = max(self._wait - WAITS[0] / 4, WAITS[0])
        sudden = surprise > SURPRISE or missed > before + FIT_DROP
        self._jolted = now if sudden else self._jolted
        return trust.log_odds >= LOST and (sudden or (poor and now > self._due))

    def find(
        self,
        matcher: Matcher,
        returns: Returns,
        predicted: Gaussian,
        cost: float,
        crossing: float,
        trust: Trust,
        belief: Filter,
    ) -> Array | None:
        """The scanner's pose, where a slip explains the scan better than the prediction's `cost`.

        `crossing` is what rays through walls add to that.
        """
        self._wait = min(2 * self._wait, WAITS[1])
        self._due = returns.stamp + self._wait
        prior = Gaussian(predicted.mean[None], predicted.covariance[None] + SLIP)
        information = np.linalg.inv(prior.covariance)
        poses, missed, *_ = matcher.match(returns, prior.mean, information, WIDTHS)
        if missed[0] < trust.usual + FIT_DROP / 6:
            through = matcher.through(returns, poses)
        else:
            near = matcher.near(returns, prior, np.zeros(1), region_round(predicted), PEAKS)
            poses, missed, through = near.poses, near.missed, near.through
        if not len(poses):
            return None
        apart = poses[0] - predicted.mean
        gain = cost - fit_cost(missed[0] + through[0]) - apart @ information[0] @ apart / 2
        refuted = math.hypot(*apart[:2]) > SAME_PLACE and belief.is_vouched_for()
        # Furniture comes into view by and by, and only ever hides the walls. With no wheels, the
        # pose can also fall behind by and by.
        gradual = returns.stamp - self._jolted > JOLT_SECONDS and not belief.coasting
        refuted |= gradual and through[0] >= crossing
        # After a slip the scan fits as before, and after being carried it does not.
        if gain + SLIP_ODDS < 0.0 or refuted or not trust.is_usual(missed[0], through[0]):
            return None
        self._wait = WAITS[0]
        return poses[0]


def fit_cost(misfit: float) -> float:
    """In nats. Clutter comes and goes by chance, so a difference says less where there is much."""
    return NATS * math.sqrt(misfit + 0.02)
