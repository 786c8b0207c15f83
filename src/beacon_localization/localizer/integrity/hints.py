"""Takes a pose that the user gives as evidence, and not as an order."""

from collections.abc import Iterable

import numpy as np

from ...estimation.gaussian import Gaussian, separation
from ...estimation.model import Linear, Measurement, Mixture
from ..filter.bank import NEGLIGIBLE
from ..filter.filter import Filter
from ..filter.state import POSE
from ..sensors.sensor import HINT_ODDS, Sensor
from .recovery import RIVAL_SECONDS

GATE = 16.0
"""Squared sigmas. A hypothesis this near to the hint is what the user means."""
WRONG_SHARE, WRONG_HINT = 0.1, np.diag([30.0, 30.0, 3.0]) ** 2
"""How often a hint is wrong, and then by how much, in m² and rad²."""


def take_hint(hint: Gaussian, belief: Filter, sensors: Iterable[Sensor]) -> bool:
    """False where the sensors fit the leader far better."""
    bank = belief.bank
    if not belief.started:
        belief.start([hint])
        return True
    poses = zip(map(Gaussian, *bank.poses()), bank.log_odds - bank.log_odds.max(), strict=True)
    if not belief.lost and any(
        odds > NEGLIGIBLE and separation(own, hint) < GATE for own, odds in poses
    ):
        model = Linear(np.eye(3))
        model.angles = (2,)
        weights, covariances = [1.0 - WRONG_SHARE, WRONG_SHARE], [hint.covariance, WRONG_HINT]
        noise = Mixture(np.array(weights), np.zeros((2, 3)), np.array(covariances), 1)
        belief.apply(Measurement(model, POSE, hint.mean, noise))
        return True
    log_odds = HINT_ODDS + sum(sensor.judge(hint, belief) for sensor in sensors)
    if log_odds <= 0.0:
        return False
    rival = bank.leader.of_landmarks()._replace(expires=belief.now + RIVAL_SECONDS)
    belief.add_poses([hint], rival, bank.log_odds.max() + max(log_odds, HINT_ODDS))
    return True
