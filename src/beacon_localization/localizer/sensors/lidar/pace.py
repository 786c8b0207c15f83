"""How often scans are matched: each one, unless the odometry carries the pose about as well."""

import math

from ...filter.filter import Filter
from ...filter.links import same_slot
from ...motion.odometry import Step
from .surface import Surface

MOST_DRIFT = 1 / 3
"""Return sigmas, by which the odometry may err between two matches. A radian counts as a metre."""
LONGEST_GAP, WIDEST_TURN = 0.95, 0.2
"""s and rad between two matches: little enough to match one scan to the last."""
SLOT_SECONDS = 4.0
"""s. The first scan in each such slot is matched, so that a replay falls in step with the robot."""
GLANCE_DROP = 0.06
"""The scans between are only laid down where the odometry has them. A push or a slip makes this
share more of their returns miss."""


def is_due(stamp: float, matched: float, surface: Surface, belief: Filter) -> bool:
    """Whether a scan is to be matched, however it looks. The last one was at `matched`."""
    if stamp - matched > LONGEST_GAP or belief.keeps_slipping:
        return True
    if not (same_slot(stamp, matched, SLOT_SECONDS) and (reckon := belief.reckoning())):
        return True
    since = belief.history.since
    x, y, yaw = since(matched).to(since(stamp))
    _, shifted, turned = reckon(Step(stamp, stamp - matched, complex(x, y), yaw))
    return abs(yaw) > WIDEST_TURN or math.sqrt(shifted + turned) > MOST_DRIFT * surface.sigma
