"""Judges from the sensors' agreement whether the robot is where the filter has it."""

import math
from collections.abc import Collection
from typing import NamedTuple

from ..estimate import Status
from ..filter.filter import Filter
from ..sensors.sensor import Sensor
from .audit import Verdict

STALL_REACH = 0.3
"""m. A stalled robot that gets this far is moved by its wheels, but another way than we think."""
SAME_SPOT = 0.01
"""m. Wheels that have rolled less cannot explain a new disagreement."""
CONTRADICTIONS = range(3, 30)
"""Events in a row. Fewer are outliers; if more have found no better pose, the scene has changed."""
WARY_SECONDS = 5.0
"""s. A robot that has just been found may still be being carried."""


class Assessment(NamedTuple):
    lost: bool
    doubtful: bool
    """There is cause for a search, though the pose may well be right."""
    weakened: bool
    """Some link is faulty or ignored."""
    unsure: tuple[Status, str] | None = None
    """Why the pose is not to be used, where no sensor suffices to bear it out."""


class Monitor:
    def __init__(self) -> None:
        self._confirmed_at = self._found = -math.inf
        self._contradictions = 0
        self._stalled_at: list[float] | None = None

    def assess(self, belief: Filter, sensors: Collection[Sensor], verdict: Verdict) -> Assessment:
        contradicted = settled = weakened = False
        doubtful = self._stall_has_moved(belief)
        unsure = None
        for agreement in (sensor.agreement(belief) for sensor in sensors):
            contradicted |= agreement.contradicts and not settled
            unsure = unsure or (None if settled else agreement.unsure)
            settled |= agreement.suffices
            doubtful |= agreement.doubts
            weakened |= agreement.weakened
        if verdict.undecided:
            unsure = Status.LOST, verdict.undecided
        elif verdict.spoiling and not belief.links:  # Nothing sound is left to say where it is.
            unsure = Status.LOST, verdict.causes[0]
        relapsed = self._is_wary(belief) and (doubtful or self.contradicted)
        return Assessment(contradicted or relapsed, doubtful, weakened, unsure)

    def note(self, confirms: bool, belief: Filter) -> None:
        """One event, such as a sighting or a whole scan, bears the pose out or contradicts it."""
        self._contradictions = 0 if confirms else self._contradictions + 1
        if confirms:
            self._confirmed_at = belief.travel

    def reset(self, found: float = -math.inf) -> None:
        """Reset the counters for a new pose. `found` is the time, where the robot was lost."""
        self._found, self._contradictions, self._stalled_at = found, 0, None

    @property
    def contradicted(self) -> bool:
        return self._contradictions in CONTRADICTIONS

    def may_be_carried(self, belief: Filter) -> bool:
        """Whether no error of the wheels can explain a contradiction."""
        return belief.travel - self._confirmed_at < SAME_SPOT or self._is_wary(belief)

    def _is_wary(self, belief: Filter) -> bool:
        return belief.now - self._found < WARY_SECONDS

    def _stall_has_moved(self, belief: Filter) -> bool:
        if not belief.bank.leader.stalled:
            self._stalled_at = None
            return False
        position = belief.state.belief.mean[0, :2].tolist()
        self._stalled_at = self._stalled_at or position
        return math.dist(self._stalled_at, position) > STALL_REACH
