"""Judges from the sensors' agreement whether the robot is where the filter has it."""

import math
from collections.abc import Collection
from typing import NamedTuple

from ...geometry import SAME_PLACE
from ..estimate import Status
from ..filter.filter import Filter
from ..filter.links import RECENT_SECONDS, LinkRecord
from ..sensors.sensor import Agreement, Sensor, Unsure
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
    unsure: Unsure = None
    """Why the pose is not to be used, where no sensor suffices to bear it out."""
    unchecked: float = 0.0
    """m. What the most trustworthy sensor in use cannot rule out, as a sigma."""
    seconded: str = ""
    """The input that suffices, where a second agrees with it and no landmark disagrees."""


class _Voice(NamedTuple):
    """What one sensor has to say."""

    name: str
    agreement: Agreement
    heard: list[LinkRecord]
    dense: bool
    """Whether it is heard, and measures against a whole map and not single landmarks."""
    apart: float

    @staticmethod
    def of(sensor: Sensor, belief: Filter) -> "_Voice":
        spec, apart = sensor.spec, sensor.witness.apart if sensor.witness else 0.0
        heard = [belief.links[k] for k in belief.landmarks.heard(spec, belief.now - RECENT_SECONDS)]
        dense = bool(heard) and not spec.landmark
        return _Voice(spec.witness, sensor.agreement(belief), heard, dense, apart)

    @property
    def objects(self) -> bool:
        return self.agreement.contradicts or self.apart > SAME_PLACE

    @property
    def agrees(self) -> bool:
        fitting = self.heard and not any(link.bad_for for link in self.heard)
        return bool(fitting) and not (self.objects or self.agreement.unsure)


class Monitor:
    """Sensors are asked in turn, up to the first that suffices. The rest can second or dispute."""

    def __init__(self) -> None:
        self._found = self._restless_until = -math.inf
        """When the robot was last found, and until when being so twice is held against it."""
        self._measured_at = 0.0
        """Where along the drive something was last measured."""
        self._agreed: dict[str, float] = {}
        """Where along the drive each sensor last agreed with one that suffices."""
        self._disputing: set[str] = set()

    def assess(self, belief: Filter, sensors: Collection[Sensor], audit: Audit) -> Assessment:
        voices = [_Voice.of(sensor, belief) for sensor in sensors]
        settled, others, contradicted, unsure = "", [], False, None
        for index, (name, agreement, *_) in enumerate(voices):
            contradicted, unsure = contradicted or agreement.contradicts, unsure or agreement.unsure
            if agreement.suffices:
                settled, others = name, voices[index + 1 :]
                break
        seconding = [own.name for own in others if own.agrees]
        self._agreed |= dict.fromkeys(seconding, belief.travel)
        dense = any(own.dense for own in voices)
        dispute = self._dispute(belief, audit, settled, others)
        unsure = (
            _verdict(belief, audit)
            or self._unproven(belief, audit, bool(settled), dense)
            or dispute
            or unsure
        )
        doubtful = any(own.agreement.doubts for own in voices)
        weakened = any(own.agreement.weakened for own in voices)
        lost = contradicted or (doubtful and belief.now - self._found < WARY_SECONDS)
        seconded = bool(seconding) and not (lost or weakened or belief.bank.leader.doubted)
        unchecked = self._unchecked(belief, audit, voices)
        return Assessment(lost, doubtful, weakened, unsure, unchecked, settled * seconded)

    def found(self, now: float) -> None:
        """The robot was lost, and has been found elsewhere."""
        if (since := now - self._found) >= WARY_SECONDS:
            self._restless_until = now + EXCUSE_SECONDS * (since < EXCUSE_SECONDS)
        self._found = now

    def reset(self) -> None:
        """For a pose that owes nothing to the last."""
        self._found = self._restless_until = -math.inf
        self._disputing.clear()

    def _dispute(self, belief: Filter, audit: Audit, settled: str, others: list[_Voice]) -> Unsure:
        """A wrong site never sets in while parked, and one landmark that fits does not clear it."""
        for own in others:
            moved = belief.travel - self._agreed.get(own.name, -math.inf) > SAME_PLACE
            if own.objects and moved:
                self._disputing.add(own.name)
            elif own.agrees and (own.dense or len(own.heard) > 1):
                self._disputing.discard(own.name)
        name = next((own.name for own in others if own.name in self._disputing), "")
        if not name or belief.coasting or audit.bears_out(settled):
            self._disputing -= {name}
            return None
        return Status.LOST, f"the {settled} and the {name} {DISAGREE}"

    def _unproven(self, belief: Filter, audit: Audit, settled: bool, dense: bool) -> Unsure:
        """A landmark or two fit some pose in any site, and with any wheels."""
        if dense:
            return None
        if belief.bank.leader.stalled and not (settled or _shown(belief, audit, "distance")):
            return Status.AMBIGUOUS, STUCK
        if belief.now < self._restless_until and not (settled and _shown(belief, audit, "turn")):
            return Status.AMBIGUOUS, RESTLESS
        return None

    def _unchecked(self, belief: Filter, audit: Audit, voices: list[_Voice]) -> float:
        """The least of the sensors that are heard; with none, the most that is still feared."""
        if heard := {own.name: own.agreement.unchecked for own in voices if own.heard}:
            self._measured_at = belief.travel
            # Furniture or wrong beacons may hold the pose, and the calibration takes up the rest.
            apart = [own.apart / 2 for own in voices if heard.keys() - {own.name}]
            return max([min(heard.values()), *apart])
        blind = 0.0 if _shown(belief, audit, "distance") else belief.travel - self._measured_at
        return max([UNPROVEN * blind, *(own.agreement.unchecked for own in voices)])


def _shown(belief: Filter, audit: Audit, quantity: str) -> bool:
    """Whether the wheels, if they are in use, have been borne out in this."""
    return belief.coasting or audit.bears_out("wheels", quantity)


def _verdict(belief: Filter, audit: Audit) -> Unsure:
    verdict = audit.verdict
    if verdict.undecided:
        return Status.LOST, verdict.undecided
    if verdict.spoiling and not belief.links:  # Nothing sound is left to say where it is.
        return Status.LOST, verdict.causes[0]
    return None
