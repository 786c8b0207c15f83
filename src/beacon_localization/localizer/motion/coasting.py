"""Motion with no wheels: a velocity in the state, pushed by white acceleration."""

import math
from collections.abc import Mapping

import numpy as np

from ...estimation.gaussian import UNKNOWN_HEADING, Array
from ...estimation.model import Model, Transition
from ...geometry import Pose, rotation
from ...models.constant_velocity import TURN_RATE_SIGMA, coasting_noise, constant_velocity, steered
from ...models.differential_drive import SCRUB_RADIUS
from ..filter.bank import Bank
from ..filter.blocks import Block
from .history import OdometryHistory
from .model import MotionModel, Spans
from .odometry import Step

NOISE = {"acceleration": 0.3, "gyro_drift": 0.02}
"""m/s / √s and rad / √s. A robot or a walker changes speed by about the first in a second. The
second holds the bias of a gyro that has never been seen to stand still."""
BRAKING = 0.25
"""1 / √s. The least acceleration noise for each m/s: what has gone steadily for long can still
stop."""
MAX_SECONDS = 10.0
"""s. After a longer gap the velocity says nothing, and more would only overflow the covariance."""
MOVING_SIGMAS = 1.5
"""A speed counts as travel only beyond this many of its sigmas, or noise would add up to a
drive."""
STATES, VELOCITY = slice(0, 6), slice(3, 5)


class Coasting(MotionModel):
    noise_terms = NOISE
    kinematics = Block("velocity", (0.0, 0.0, 0.0), (0.5, 0.5, TURN_RATE_SIGMA))

    def travel(self, step: Step, bank: Bank) -> float:
        mean, covariance = bank.state.belief
        speed, sigma = math.hypot(*mean[0, VELOCITY]), math.sqrt(covariance[0, 3, 3])
        turn_rate = abs(mean.item(0, 5)) - MOVING_SIGMAS * math.sqrt(covariance[0, 5, 5])
        rate = max(speed - MOVING_SIGMAS * sigma, 0.0) + SCRUB_RADIUS * max(turn_rate, 0.0)
        return rate * min(step.seconds, MAX_SECONDS)

    def transition(self, step: Step, bank: Bank) -> Transition:
        seconds = min(step.seconds, MAX_SECONDS)
        turning = (
            bank.state.belief.covariance.item(0, 2, 2) < UNKNOWN_HEADING
        )  # Or it is so already.
        pushed, drift = bank.variances(tuple(NOISE)).T
        speed = math.hypot(*bank.state.belief.mean[0, VELOCITY])
        pushed = np.maximum(pushed, min(BRAKING * speed, NOISE["acceleration"]) ** 2)
        model, noise = constant_velocity(seconds, turning), coasting_noise(seconds, pushed, turning)
        if math.isfinite(step.gyro_rate):
            model, noise = steered(model, noise, seconds, step.gyro_rate, drift * turning + 1e-12)
        return Transition(model, STATES, STATES, noise)

    def between(self, spans: Spans, sigmas: Mapping[str, float]) -> tuple[Model, Array]:
        seconds, variance = np.minimum(spans.seconds, MAX_SECONDS), sigmas["acceleration"] ** 2
        model, noise = constant_velocity(seconds), coasting_noise(seconds, np.array(variance))
        return steered(model, noise, seconds, spans.gyro_rate, sigmas["gyro_drift"] ** 2)

    def velocity(self, bank: Bank, history: OdometryHistory) -> tuple[Pose, Array]:
        mean, covariance = (array[0] for array in bank.state.belief)
        to_base, spread = rotation(-mean[2]), np.eye(3)
        spread[:2, :2] = to_base @ covariance[VELOCITY, VELOCITY] @ to_base.T
        spread[2, 2] = covariance[5, 5]
        forward, left = (to_base @ mean[VELOCITY]).tolist()
        return Pose(forward, left, mean.item(5)), spread
