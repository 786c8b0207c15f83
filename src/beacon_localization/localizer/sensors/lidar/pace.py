"""How often scans are matched: each one, unless the odometry carries the pose about as well."""

import math

from ...filter.filter import Filter
from ...filter.links import same_slot
from ...motion.odometry import Step
from .matching import glance
from .readings import Returns
from .scanner import Scanner
from .surface import Surface

MOST_DRIFT = 1 / 3
"""Return sigmas, by which the odometry may err between two matches. A radian counts as a metre."""
SLOT_SECONDS, WIDEST_TURN = 1.0, 0.2
"""s and rad. The first scan in each such slot is matched, or after so much turning: soon enough to
match one scan to the last. Slots make a replay choose as the robot did."""
GLANCE_DROP = 0.06
"""The scans between are only laid down where the odometry has them. A push or a slip makes this
share more of their returns miss."""


def is_due(few: Returns, scanner: Scanner, surface: Surface, misfit: float, belief: Filter) -> bool:
    """`few` are of the new scan, and `misfit` is that of the last one that was matched."""
    stamp, matched, since = few.stamp, scanner.matched_at, belief.history.since
    if not (same_slot(stamp, matched, SLOT_SECONDS) and (reckon := belief.reckoning())):
        return True
    x, y, yaw = since(matched).to(since(stamp))
    _, shifted, turned = reckon(Step(stamp, stamp - matched, complex(x, y), yaw))
    if abs(yaw) > WIDEST_TURN or math.sqrt(shifted + turned) > MOST_DRIFT * surface.sigma:
        return True
    base = belief.pose.then(reckon(belief.pending)[0]) if belief.pending else belief.pose
    missed = glance(surface, few.points, base.then(scanner.mount(few, belief)))
    return missed > misfit + GLANCE_DROP
