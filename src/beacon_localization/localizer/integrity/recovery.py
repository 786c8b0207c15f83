"""Starts rival poses where there is cause. The likelihood then chooses among them."""

import math
from collections.abc import Collection

from ...estimation.gaussian import Gaussian
from ..filter.filter import Filter
from ..sensors.sensor import Sensor

SEARCH_SECONDS = 1.0
"""s between searches, which gives each one's rivals time to show their worth."""
RIVAL_SECONDS = 2.5
"""s. A right pose has gained by then."""
CARRIED_ODDS = -10.0
"""Prior log odds that the robot is elsewhere. A few outliers in a row do not overcome them."""


class Recovery:
    def __init__(self) -> None:
        self._searched = -math.inf

    def search(self, belief: Filter, sensors: Collection[Sensor]) -> None:
        """Try the poses of the first sensor that has any."""
        if belief.now - self._searched > SEARCH_SECONDS:
            self._searched = belief.now
            _try_poses(belief, next(filter(None, (own.poses(belief) for own in sensors)), []))


def _try_poses(belief: Filter, poses: list[Gaussian]) -> None:
    rival = belief.bank.leader.of_landmarks()
    rival = rival._replace(relocated=True, expires=belief.now + RIVAL_SECONDS)
    belief.add_poses(poses, rival, CARRIED_ODDS - math.log(max(len(poses), 1)))
