"""What the filter and the smoother ask of a motion model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...estimation.gaussian import Array
from ...estimation.model import Model, Transition
from ...geometry import Pose
from ...shared import Shared
from ..filter.bank import Bank
from ..filter.blocks import Block, Parameter
from .history import OdometryHistory
from .odometry import Step


class Spans(NamedTuple):
    """The motion between the smoother's keyframes, an entry for each span."""

    seconds: Array
    moving_seconds: Array
    shift: Array
    turn: Array
    rolled: Array
    """The sum of its steps' lengths, and `swung` that of their turns."""
    swung: Array
    stalled: Array
    heading: Array
    """A guess at the yaw where it begins."""
    gyro_rate: Array
    """At its end; NaN where there is none."""


Reckoning = Callable[[Step], tuple[Pose, float, float]]
"""Gives a step as it truly is, and the variances that it adds to x or y, and to the yaw."""


class MotionModel(ABC, Shared):
    """Its states are the pose, `kinematics`, and then the blocks of `parameters`."""

    parameters: Mapping[str, Mapping[str, Parameter]] = {}
    """Its calibration states, by block."""
    noise_terms: Mapping[str, float] = {}
    """The default sigmas of its noise."""
    kinematics: Block | None = None
    """Further states that move with the pose, and are there only while this model is in use."""
    needs_heading = False
    """Whether it is far from linear in a heading that is unknown."""

    @property
    def size(self) -> int:
        """How many states it moves."""
        return 3 + len(self.kinematics.means if self.kinematics else ())

    def stands_still(self, step: Step) -> bool:
        return False

    def reckoning(self, bank: Bank) -> Reckoning | None:
        """By what the leader knows now. With none, every step is predicted as it comes."""
        return None

    @abstractmethod
    def travel(self, step: Step, bank: Bank) -> float:
        """How far the leader takes the robot to move in this step."""

    @abstractmethod
    def transition(self, step: Step, bank: Bank) -> Transition:
        """For every row of the bank."""

    @abstractmethod
    def between(self, spans: Spans, sigmas: Mapping[str, float]) -> tuple[Model, Array]:
        """The model and the noise of each span."""

    @abstractmethod
    def velocity(self, bank: Bank, history: OdometryHistory) -> tuple[Pose, Array]:
        """Forward, leftward and turning speed in the base frame, with their covariance."""
