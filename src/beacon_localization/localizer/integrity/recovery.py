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
BUMP = 1.0
"""rad. The most that a driving robot is taken to be knocked round: any room fits at 90°."""


class Recovery:
    def __init__(self) -> None:
        self._searched = self._turned = -math.inf

    def search(self, belief: Filter, sensors: Collection[Sensor]) -> None:
        """Try the poses of the first sensor that has any."""
        if belief.now - self._searched > SEARCH_SECONDS:
            self._searched = belief.now
            _try_poses(belief, _first_poses(belief, sensors))

    def search_after(
        self, belief: Filter, sensor: Sensor, sensors: Collection[Sensor], carried: bool
    ) -> None:
        """`sensor` keeps contradicting the pose. `carried`: the wheels cannot be the cause."""
        if belief.now - self._turned < SEARCH_SECONDS:
            return
        self._turned = belief.now
        if (turned := sensor.turned_poses(belief, math.pi if carried else BUMP)) is not None:
            _try_poses(belief, turned)
        elif carried:
            _try_poses(belief, _first_poses(belief, sensors))


def _first_poses(belief: Filter, sensors: Collection[Sensor]) -> list[Gaussian]:
    return next(filter(None, (sensor.poses(belief) for sensor in sensors)), [])


def _try_poses(belief: Filter, poses: list[Gaussian]) -> None:
    rival = belief.bank.leader.of_landmarks()
    rival = rival._replace(relocated=True, expires=belief.now + RIVAL_SECONDS)
    belief.add_poses(poses, rival, CARRIED_ODDS - math.log(max(len(poses), 1)))
