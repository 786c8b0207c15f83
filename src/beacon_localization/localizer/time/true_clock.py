"""The pose at a stamp of the true clock, which is that of sensors such as radios and cameras.

The state holds the pose that the odometry has reached, and odometry may run ahead of the motion.
Most robots have no such lead, so two cases are weighed: none at all, or the one estimated.
"""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping

import numpy as np

from ...estimation.gaussian import Array, outer
from ...geometry import Pose
from ..filter.blocks import Block
from ..filter.filter import Filter
from ..filter.reading import SensorSpec
from ..motion.history import VELOCITY_SECONDS
from ..sensors.sensor import Anchor, Sensor

ODDS_OF_NONE = 3.0
"""Three in four robots stamp their odometry rightly."""
SURE_SIGMAS, LEAST_LEAD = 4.0, 0.01
"""A lead is proven where it exceeds this many sigmas, by this many seconds."""


def chance_of_lead(sensor: SensorSpec, offset: float, sigma: float) -> float:
    """By the Savage-Dickey ratio: the posterior's density at zero, over the prior's."""
    ratio = sensor.parameters["time_offset"].sigma / sigma * math.exp(-0.5 * (offset / sigma) ** 2)
    return 1.0 / (1.0 + ODDS_OF_NONE * ratio)


def odometry_lead(sensors: Iterable[SensorSpec], blocks: Mapping[Hashable, Block]) -> float:
    """The estimate from the sensor that shows it best, where that stands out from zero."""
    own = [blocks[spec.name] for spec in sensors if spec.true_clock and spec.name in blocks]
    sigma, offset = min(((block.sigmas[0], block.means[0]) for block in own), default=(0.0, 0.0))
    return offset if _stands_out(offset, sigma) else 0.0


def _stands_out(offset: float, sigma: float) -> bool:
    return abs(offset) > SURE_SIGMAS * sigma + LEAST_LEAD


def anchor_of(sensors: Collection[Sensor], blocks: Mapping[Hashable, Block]) -> Anchor:
    if any(sensor.spec.true_clock and sensor.spec.name in blocks for sensor in sensors):
        return Anchor(odometry_lead((sensor.spec for sensor in sensors), blocks))
    return next(filter(None, (sensor.anchor(blocks) for sensor in sensors)), Anchor())


def on_true_clock(belief: Filter, sensors: Collection[Sensor]) -> tuple[Pose, Array, Anchor]:
    """With the lag and the shift by which it differs from the pose in the state."""
    bank, state, history, stamp = belief.bank, belief.state, belief.history, belief.now
    specs = [sensor.spec for sensor in sensors]
    clocks = {state[s.name].start: s for s in specs if s.true_clock and s.name in state}
    if not clocks:
        mean, covariance = bank.merged(state.inputs())
        anchor, start = anchor_of(sensors, state.blocks), Pose(*mean.tolist())
        anchored = start.then(history.since(stamp - anchor.lag)).then(anchor.shift)
        if anchor.lag_sigma and belief.coasting:  # With wheels, the state has this doubt in it.
            rates = Pose(yaw=start.yaw).then(belief.velocity()[0]) - np.array([0, 0, start.yaw])
            covariance = covariance + outer(anchor.lag_sigma * rates)
        return anchored, covariance + anchor.variance(anchored - mean), anchor
    _, index = min((state.belief.covariance.item(0, k, k), k) for k in clocks)
    mean, covariance = bank.merged(np.array([0, 1, 2, index]))
    (x, y, yaw, offset), (*ties, variance) = mean.tolist(), covariance[3].tolist()
    start = Pose(x, y, yaw)
    taken = chance = chance_of_lead(clocks[index], offset, math.sqrt(variance))
    if any(spec.name in state for spec in specs if not spec.true_clock):
        # Another sensor holds the pose, and a share of a vague lead would only blur that.
        taken = float(_stands_out(offset, math.sqrt(variance)))

    with_lead = start.then(history.since(stamp - offset))
    earlier = start.then(history.since(stamp - offset - VELOCITY_SECONDS))
    pose, parts = [], []
    for own, led, before, tie in zip(start, with_lead, earlier, ties, strict=True):
        pull = tie / variance
        gap = own - pull * offset - led
        pose.append(led + (1.0 - taken) * gap)
        parts.append((pull, pull + (before - led) / VELOCITY_SECONDS, gap))
    # Conditioned on the offset; then its doubt, and the doubt between the cases, are put back.
    between = chance * (1.0 - taken) ** 2 + (1.0 - chance) * taken**2
    weights, columns = (-variance, chance * variance, between), np.array(parts)
    covariance = covariance[:3, :3] + (columns * weights).dot(columns.T)
    return Pose(*pose), covariance, Anchor(taken * offset)
