"""Judges from the sensors' agreement whether the robot is where the filter has it."""

import math
from collections.abc import Collection
from typing import NamedTuple

from ...geometry import SAME_PLACE
from ..estimate import Status
from ..filter.filter import Filter
from ..filter.links import RECENT_SECONDS
from ..sensors.sensor import Sensor
from .audit import EXCUSE_SECONDS, Audit

WARY_SECONDS = 5.0
"""s. A robot that has just been found may still be being carried."""
UNPROVEN = 0.25
"""Share of the way. The sigma of dead reckoning by wheels that no sensor has yet borne out."""
STUCK = "the wheels turn but the robot seems not to move; free it, or check the sensors' mounts"
DISAGREE = "disagree on the place; drive round a corner, which shows who is right"
RESTLESS = "each new landmark puts the robot elsewhere; check their ids and places in the site"


class Assessment(NamedTuple):
    lost: bool
    doubtful: bool
    """There is cause for a search, though the pose may well be right."""
    weakened: bool
    """Some link is faulty or ignored."""
    unsure: tuple[Status, str] | None = None
    """Why the pose is not to be used, where no sensor suffices to bear it out."""
    unchecked: float = 0.0
    """m. What the most trustworthy sensor in use cannot rule out, as a sigma."""
    seconded: str = ""
    """The input that suffices, where a second agrees with it and no landmark disagrees."""


class Monitor:
    def __init__(self) -> None:
        self._found = self._restless_until = -math.inf
        """When the robot was last found, and until when being so twice is held against it."""
        self._measured_at = 0.0
        """Where along the drive something was last measured."""
        self._agreed: dict[str, float] = {}
        """Where along the drive each sensor last agreed with one that suffices."""

    def assess(self, belief: Filter, sensors: Collection[Sensor], audit: Audit) -> Assessment:
        contradicted = weakened = doubtful = seconded = dense = False
        unsure, settled, verdict = None, "", audit.verdict
        sigmas: dict[bool, list[float]] = {True: [], False: []}
        for sensor in sensors:
            agreement = sensor.agreement(belief)
            name = sensor.spec.witness
            heard = belief.landmarks.heard(sensor.spec, belief.now - RECENT_SECONDS)
            sigmas[bool(heard)].append(agreement.unchecked)
            if heard:
                dense |= not sensor.spec.landmark
                fitting = not any(belief.links[link].bad_for for link in heard)
                if settled and fitting and not (agreement.contradicts or agreement.unsure):
                    self._agreed[name], seconded = belief.travel, True
            contradicted |= agreement.contradicts and not settled
            unsure = unsure or (None if settled else agreement.unsure)
            # A wrong site shows from the start or on the way, and never sets in while parked.
            moved = belief.travel - self._agreed.get(name, -math.inf) > SAME_PLACE
            disputed = settled and agreement.contradicts and moved and not belief.coasting
            if disputed and not audit.bears_out(settled):
                unsure = Status.LOST, f"the {settled} and the {name} {DISAGREE}"
            settled = settled or name * agreement.suffices
            doubtful |= agreement.doubts
            weakened |= agreement.weakened
        anchored = dense or (settled and (belief.coasting or audit.bears_out("wheels")))
        if belief.now < self._restless_until and not anchored:
            unsure = Status.AMBIGUOUS, RESTLESS  # A landmark or two fit some pose in any site.
        unproven = not (belief.coasting or audit.bears_out("wheels", "distance"))
        if unproven and belief.bank.leader.stalled and not (settled or dense):
            unsure = Status.AMBIGUOUS, STUCK
        if verdict.undecided:
            unsure = Status.LOST, verdict.undecided
        elif verdict.spoiling and not belief.links:  # Nothing sound is left to say where it is.
            unsure = Status.LOST, verdict.causes[0]
        lost = contradicted or (doubtful and belief.now - self._found < WARY_SECONDS)
        # Furniture may hold the scans, and the calibration then takes up the difference.
        apart = [own.witness.apart / 2 for own in sensors if own.witness and dense]
        unchecked = max([self._unchecked(belief, sigmas[True], sigmas[False], unproven), *apart])
        seconded &= not (lost or weakened or belief.bank.leader.doubted)
        return Assessment(lost, doubtful, weakened, unsure, unchecked, settled * seconded)

    def found(self, now: float) -> None:
        """The robot was lost, and has been found elsewhere."""
        if (since := now - self._found) >= WARY_SECONDS:
            self._restless_until = now + EXCUSE_SECONDS * (since < EXCUSE_SECONDS)
        self._found = now

    def reset(self) -> None:
        """For a pose that owes nothing to the last."""
        self._found = self._restless_until = -math.inf

    def _unchecked(
        self, belief: Filter, heard: list[float], silent: list[float], unproven: bool
    ) -> float:
        """The least of the sensors that are heard; with none, the most that is still feared."""
        if heard:
            self._measured_at = belief.travel
            return min(heard)
        return max([*silent, unproven * UNPROVEN * (belief.travel - self._measured_at)])
