"""What is kept of one lidar."""

import math
from collections.abc import Mapping

from ....estimation.gaussian import Array
from ....geometry import Pose
from ....perception.sweep import SweepEstimator
from ....record import Known
from ...filter.blocks import Block, prior_block
from ...filter.filter import Filter
from ...filter.reading import SensorSpec
from .readings import MOUNT, Returns
from .trust import VIEW_METRES, VIEW_SECONDS

OTHER_DELAY_SIGMA, FIRST_DELAY_SIGMA = 0.1, 1e-4
"""s. A further lidar has its own delay; the first one's is the sensor's time offset."""


class Scanner:
    """`stored` is the calibration of the robot's first lidar, and None for any other."""

    def __init__(self, spec: SensorSpec, name: str, stored: Mapping[str, Known] | None) -> None:
        _, means, sigmas = prior_block("", MOUNT, stored or {})
        delay = OTHER_DELAY_SIGMA if stored is None else FIRST_DELAY_SIGMA
        self.prior = Block((spec.name, name), (0.0, *means), (delay, *sigmas))
        self.sweep = SweepEstimator((stored or {}).get("sweep", Known(0.0, 0.0)).value)
        self.reached: Array | None = None
        """For each beam, its longest return so far."""
        self.learned_at, self.matched_at = 0.0, -math.inf
        self._spec, self._travel, self._stamp = spec, -math.inf, -math.inf

    def mount(self, returns: Returns, belief: Filter) -> Pose:
        """The scanner when it measured, from the pose in the state."""
        state, name = belief.state, self.prior.name
        delay, angle, forward, left = (
            state.belief.mean[0, state[name]].tolist() if name in state else self.prior.means
        )
        x, y, yaw = returns.mount
        moment = returns.stamp - belief.time_offset(self._spec) - delay
        return belief.history.since(moment).then(Pose(x + forward, y + left, yaw + angle))

    def view(self, stamp: float, travel: float) -> tuple[float, float]:
        """What share of a view this scan is from a new spot, and what further share by time."""
        news = min((travel - self._travel) / VIEW_METRES, 1.0)
        again = max(min((stamp - self._stamp) / VIEW_SECONDS, 1.0) - news, 0.0)
        self._travel, self._stamp = travel, stamp
        return news, again
