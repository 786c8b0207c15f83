"""Motion by the wheels, with the turn from the wheels themselves or from a gyro."""

import math
from collections.abc import Mapping

import numpy as np

from ...estimation.gaussian import Array
from ...estimation.model import Model, Transition
from ...geometry import Pose
from ...models.differential_drive import DifferentialDrive, step_noise, step_variances
from ..filter.bank import Bank
from ..filter.blocks import Finding, Parameter
from ..filter.state import POSE
from .history import VELOCITY_SECONDS, OdometryHistory
from .model import MotionModel, Reckoning, Spans
from .odometry import Step

WHEELS = {
    # Narrow, because a loose wheel scale would trade against the range scale and run off.
    "scale": Parameter(
        1.0, 0.01, "wheel scale",
        Finding(0.005, 100, "the robot goes {:.1f}% {} than its odometry says",
                "further", "less far"),
    ),
}  # fmt: skip
STEERING = {
    "turn_scale": Parameter(
        1.0, 0.05, "turn scale",
        Finding(0.01, 100, "the robot turns {:.1f}% {} than its odometry says", "more", "less"),
    ),
    "drift_per_metre": Parameter(
        0.0, 0.02, "heading drift, rad/m",
        Finding(0.003, math.degrees(1),
                "the robot veers {:.1f}° a metre to the {} of its odometry"),
    ),
    "drift_per_second": Parameter(0.0, 0.002),
}  # fmt: skip
GYRO = {
    "turn_scale": Parameter(1.0, 0.02),
    "drift_per_metre": Parameter(0.0, 0.001),
    "drift_per_second": Parameter(0.0, 0.005),
}
NOISE = {
    "forward_from_distance": 0.02,  # m / √m
    "shift_from_distance": 0.02,  # m / √m
    "turn_from_turn": 0.02,  # rad / √rad
    "turn_from_distance": 0.01,  # rad / √m
}
"""Those of fair wheels on a hard floor. Each robot's own are learned from there."""
TERMS = tuple(NOISE)
STALL_VARIANCES = np.square([0.08, 0.06, 0.3, 0.05])
"""In place of NOISE, for a robot that pushes against something and may slide or swing along it."""
ROUGHNESS = 15.0
"""Added variance, in usual ones, over a bump or a rug: four times the sigma."""
STILL_NOISE = 1e-8 * np.eye(3)
"""m² and rad². Keeps a parked robot's twist covariance positive."""


class Rolling(MotionModel):
    """`source` names the block that calibrates the turn, and `turning` has its states."""

    noise_terms = NOISE
    needs_heading = True

    def __init__(self, source: str, turning: Mapping[str, Parameter]) -> None:
        self.parameters = {"wheels": WHEELS, source: turning}

    def stands_still(self, step: Step) -> bool:
        return not step.travel

    def reckoning(self, bank: Bank) -> Reckoning | None:
        if bank.leader.stalled or any(name not in bank.state for name in self.parameters):
            return None
        scale, *turning = bank.state.belief.mean[0, bank.state.inputs(*self.parameters)].tolist()[
            3:
        ]
        terms = bank.variances(TERMS)[0].tolist()

        def reckon(step: Step) -> tuple[Pose, float, float]:
            model = DifferentialDrive(step.shift, step.turn, step.moving_seconds)
            shift, turn = model.bent(0.0, *turning)
            forward, anywhere, turned = step_variances(abs(shift), abs(turn), terms)
            return Pose(scale * shift.real, scale * shift.imag, turn), forward + anywhere, turned

        return reckon

    def travel(self, step: Step, bank: Bank) -> float:
        return 0.0 if bank.leader.stalled else step.travel

    def transition(self, step: Step, bank: Bank) -> Transition:
        if "grip" not in bank.cache:
            bank.cache["grip"] = grip = np.array([not h.stalled for h in bank.by_row], dtype=float)
            rough = np.array([1.0 + ROUGHNESS * member.rough for member in bank.by_row])
            own = bank.variances(TERMS) * rough[:, None]
            bank.cache["slip"] = np.where(grip[:, None], own, STALL_VARIANCES)
        model = DifferentialDrive(step.shift * bank.cache["grip"], step.turn, step.moving_seconds)
        heading = bank.state.belief.mean[:, 2] + step.turn / 2
        noise = step_noise(heading, abs(step.shift), abs(step.turn), bank.cache["slip"])
        return Transition(model, bank.state.inputs(*self.parameters), POSE, noise)

    def between(self, spans: Spans, sigmas: Mapping[str, float]) -> tuple[Model, Array]:
        variances = np.square([sigmas[term] for term in TERMS])
        variances = np.where(spans.stalled[:, None], STALL_VARIANCES, variances)
        noise = step_noise(spans.heading + spans.turn / 2, spans.rolled, spans.swung, variances)
        return DifferentialDrive(spans.shift, spans.turn, spans.moving_seconds), noise

    def velocity(self, bank: Bank, history: OdometryHistory) -> tuple[Pose, Array]:
        step = history.since(history.newest - VELOCITY_SECONDS).inverse()
        noise = step_noise(0.0, abs(step.x), abs(step.yaw), bank.variances(TERMS)[0]) + STILL_NOISE
        return Pose(*(value / VELOCITY_SECONDS for value in step)), noise / VELOCITY_SECONDS**2
