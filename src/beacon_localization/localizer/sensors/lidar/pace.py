"""How often scans are matched: each one, unless the odometry carries the pose about as well."""

import math

from ...filter.filter import Filter
from ...motion.history import VELOCITY_SECONDS
from ...motion.odometry import HANG_SECONDS, Step

MOST_DRIFT = 0.25
"""Return sigmas, by which the odometry may err between two matches. A radian counts as a metre."""
LONGEST_REST, WIDEST_TURN = 0.55, 0.2
"""s and rad between matches: soon enough to notice a push, and to match one scan to the last."""
WARY_SECONDS = 10.0
"""s after a slip, since one seldom comes alone."""


def is_due(matched: float, sigma: float, belief: Filter) -> bool:
    """`matched` is the filter's time at this lidar's last match."""
    now, reckon = belief.now, belief.reckoning()
    if not reckon or now - matched > LONGEST_REST or now - belief.slipped < WARY_SECONDS:
        return True
    since = belief.history.since
    if any(since(now - HANG_SECONDS)) and not any(since(now - VELOCITY_SECONDS)):
        return True  # The robot has just stopped, or its odometry hangs.
    x, y, yaw = since(matched).inverse()
    _, shifted, turned = reckon(Step(now, now - matched, complex(x, y), yaw))
    return abs(yaw) > WIDEST_TURN or math.sqrt(shifted + turned) > MOST_DRIFT * sigma
