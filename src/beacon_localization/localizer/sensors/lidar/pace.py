"""How often scans are matched: each one, unless the odometry carries the pose about as well."""

import math

from ...filter.filter import Filter
from ...filter.links import same_slot
from ...motion.history import VELOCITY_SECONDS
from ...motion.odometry import HANG_SECONDS, Step

MOST_DRIFT = 0.25
"""Return sigmas, by which the odometry may err between two matches. A radian counts as a metre."""
SLOT_SECONDS, WIDEST_TURN = 0.6, 0.2
"""s and rad. The first scan in each such slot is matched, or after so much turning: soon enough to
notice a push, and to match one scan to the last. Slots make a replay choose as the robot did."""
WARY_SECONDS = 10.0
"""s after a slip, since one seldom comes alone."""


def is_due(stamp: float, matched: float, sigma: float, belief: Filter) -> bool:
    """`matched` is the stamp of this lidar's last scan that was."""
    now = belief.now
    if not same_slot(stamp, matched, SLOT_SECONDS) or now - belief.slipped < WARY_SECONDS:
        return True
    if not (reckon := belief.reckoning()):
        return True
    since = belief.history.since
    if any(since(stamp - HANG_SECONDS)) and not any(since(now - VELOCITY_SECONDS)):
        return True  # The robot has just stopped, or its odometry hangs.
    x, y, yaw = since(matched).to(since(stamp))
    _, shifted, turned = reckon(Step(stamp, stamp - matched, complex(x, y), yaw))
    return abs(yaw) > WIDEST_TURN or math.sqrt(shifted + turned) > MOST_DRIFT * sigma
