"""The pose at a stamp of the true clock, which is the beacons' and markers'.

The state holds the pose that the odometry has reached, and odometry may run ahead of the motion.
Most robots have no such lead, so two cases are weighed: none at all, or the one estimated.
"""

import math
from collections.abc import Hashable, Mapping

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from .bank import Bank
from .blocks import DEFAULTS, Block
from .odometry import VELOCITY_SECONDS, Trail
from .readings import CAMERA, RADIO

ODDS_OF_NONE = 3.0
TRUE_CLOCKS = (RADIO.block, CAMERA.block)


def chance_of_lead(block: str, offset: float, sigma: float) -> float:
    """By the Savage-Dickey ratio: the posterior's density at zero, over the prior's."""
    ratio = DEFAULTS[block]["time_offset"].sigma / sigma * math.exp(-0.5 * (offset / sigma) ** 2)
    return 1.0 / (1.0 + ODDS_OF_NONE * ratio)


def wheel_lead(blocks: Mapping[Hashable, Block]) -> float:
    """The estimate from the stream that shows it best, where that stands out from zero."""
    known = [
        (blocks[name].sigmas[0], blocks[name].means[0]) for name in TRUE_CLOCKS if name in blocks
    ]
    sigma, offset = min(known, default=(0.0, 0.0))
    return offset if abs(offset) > 4.0 * sigma + 0.01 else 0.0


def on_true_clock(bank: Bank, trail: Trail, stamp: float) -> tuple[Pose, Array]:
    state, everything = bank.state, bank.state.belief.covariance[0]
    indices = [(state[name].start, name) for name in TRUE_CLOCKS if name in state]
    if not indices:
        mean, covariance = bank.merged(state.inputs())
        return Pose(*mean.tolist()), covariance
    _, index, block = min((everything.item(k, k), k, name) for k, name in indices)
    mean, covariance = bank.merged(np.array([0, 1, 2, index]))
    (x, y, yaw, offset), (*ties, variance) = mean.tolist(), covariance[3].tolist()
    start = Pose(x, y, yaw)
    chance = chance_of_lead(block, offset, math.sqrt(variance))

    with_lead = start.then(trail.since(stamp - offset))
    earlier = start.then(trail.since(stamp - offset - VELOCITY_SECONDS))
    pose, parts = [], []
    for own, led, before, tie in zip(start, with_lead, earlier, ties, strict=True):
        pull = tie / variance
        gap = own - pull * offset - led
        pose.append(led + (1.0 - chance) * gap)
        parts.append((pull, pull + (before - led) / VELOCITY_SECONDS, gap))
    # Conditioned on the offset; then its doubt, and the doubt between the cases, are put back.
    weights, columns = (-variance, chance * variance, chance * (1.0 - chance)), np.array(parts)
    return Pose(*pose), covariance[:3, :3] + (columns * weights).dot(columns.T)
