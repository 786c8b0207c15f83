"""Motion with no wheels: a velocity in the state, pushed by white acceleration."""

import math
from collections.abc import Mapping

import numpy as np

from ...estimation.gaussian import UNKNOWN_HEADING, Array
from ...estimation.model import Model, Transition
from ...geometry import Pose, rotation
from ...models.constant_velocity import coasting_noise, constant_velocity
from ..filter.bank import Bank
from ..filter.blocks import Block
from .history import OdometryHistory
from .model import MotionModel, Spans
from .odometry import Step

NOISE = {"acceleration": 0.3}
"""m/s / √s. A robot or a walker changes speed by about this much in a second."""
MAX_SECONDS = 10.0
"""s. After a longer gap the velocity says nothing, and more would only overflow the covariance."""
MOVING_SIGMAS = 1.5
"""A speed counts as travel only beyond this many of its sigmas, or noise would add up to a
drive."""
STATES, VELOCITY = slice(0, 5), slice(3, 5)


class Coasting(MotionModel):
    noise_terms = NOISE
    kinematics = Block("velocity", (0.0, 0.0), (0.5, 0.5))

    def travel(self, step: Step, bank: Bank) -> float:
        mean, covariance = bank.state.belief
        speed, sigma = math.hypot(*mean[0, VELOCITY]), math.sqrt(covariance[0, 3, 3])
        return max(speed - MOVING_SIGMAS * sigma, 0.0) * min(step.seconds, MAX_SECONDS)

    def transition(self, step: Step, bank: Bank) -> Transition:
        seconds = min(step.seconds, MAX_SECONDS)
        noise = coasting_noise(seconds, bank.variances(("acceleration",))[:, 0])
        still_known = UNKNOWN_HEADING - bank.state.belief.covariance[:, 2, 2]
        noise[:, 2, 2] = np.clip(still_known, 0.0, noise[:, 2, 2])
        return Transition(constant_velocity(seconds), STATES, STATES, noise)

    def between(self, spans: Spans, sigmas: Mapping[str, float]) -> tuple[Model, Array]:
        seconds, variance = np.minimum(spans.seconds, MAX_SECONDS), sigmas["acceleration"] ** 2
        return constant_velocity(seconds), coasting_noise(seconds, np.array(variance))

    def velocity(self, bank: Bank, history: OdometryHistory) -> tuple[Pose, Array]:
        mean, covariance = (array[0] for array in bank.state.belief)
        to_base, spread = rotation(-mean[2]), np.eye(3)
        spread[:2, :2] = to_base @ covariance[VELOCITY, VELOCITY] @ to_base.T
        return Pose(*(to_base @ mean[VELOCITY]).tolist()), spread
