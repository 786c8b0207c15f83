"""Sets the inputs against each other, and says which is at fault.

The filter's learned noise and calibration can excuse almost anything, so none of them is used here.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...shared import Shared
from .testimony import WRONG_WAY, Testimony
from .window import Window

CALM_SECONDS, ALERT_SECONDS = 2.0, 0.7
"""s between audits; and while one has disagreed, and the next is to confirm it."""
EXCUSE_SECONDS = 40.0
"""s. A robot that is lost again sooner has a fault."""
PROBATION = 6.0
"""s of agreement that end a dispute. It doubles with each relapse."""


@dataclass
class Dispute:
    """The state of one question between two inputs."""

    testimony: Testimony
    open: bool = False
    pending: bool = False
    agreed_since: float = math.inf
    relapses: int = 0
    causes: Counter[str] = field(default_factory=Counter)

    def hear(self, testimony: Testimony, now: float) -> None:
        if testimony.cause:
            self.relapses += self.pending and not self.open
            self.open |= self.pending
            self.pending, self.agreed_since = True, math.inf
            # Figures vary from one audit to the next, and now and then another cause fits better.
            self.causes[key := re.sub(r"\d+\.\d+|\d+°", "", testimony.cause)] += 1
            if self.causes[key] == max(self.causes.values()):
                self.testimony = testimony
            return
        self.pending, self.agreed_since = False, min(self.agreed_since, now)
        # That something moves again needs no second look.
        if testimony.quantity == "motion" or now - self.agreed_since > PROBATION * 2 ** (
            self.relapses - 1
        ):
            self.open = False
            self.causes.clear()

    @property
    def agreed(self) -> bool:
        return not self.open and self.agreed_since < math.inf


class Verdict(NamedTuple):
    dropped: frozenset[str] = frozenset()
    suspects: frozenset[str] = frozenset()
    causes: tuple[str, ...] = ()
    undecided: str = ""
    """Where nobody can tell who is right, the possible causes."""
    spoiling: frozenset[str] = frozenset()
    """Those of `dropped` that have given wrong values, and not merely none."""
    turn_only: bool = False
    """Whether the wheels' distance is sound, so that they still serve beside a gyro."""


class Audit(Shared):
    """Rewinds do not take it back, since a second of disorder changes nothing in it."""

    def __init__(self, wheel_separation: float) -> None:
        self.window, self.verdict = Window(wheel_separation), Verdict()
        self.moved_at = self._excused = -math.inf
        """When the robot was last carried."""
        self._disputes: dict[tuple[str, ...], Dispute] = {}
        self._due = -math.inf
        self._followers: set[str] = set()

    def is_due(self, now: float) -> bool:
        return now >= self._due

    def bears_out(self, name: str, quantity: str = "turn") -> bool:
        """Whether another input agrees with this one. No mirror image does through a turn."""
        return any(
            dispute.agreed and other and name in (witness, other) and question == quantity
            for (witness, other, question), dispute in self._disputes.items()
        )

    def excuse(self, now: float) -> None:
        """The robot has been found elsewhere. That excuses what went before, but not again soon."""
        self._followers = {name for name, *_ in self._disputes if self.bears_out(name)}
        if now > self._excused + EXCUSE_SECONDS:
            self.moved_at = self._excused = now
        elif now < self._excused + PROBATION:  # It is still being carried.
            self.moved_at = now

    def second(self, name: str) -> None:
        """Another input agrees with this one on the place. If this one had followed the robot until
        it was lost, it really has been carried, and the drive before says nothing against it."""
        if name in self._followers:
            self._followers = set()
            self.window.clear()

    def hear(self, testimonies: Iterable[Testimony], now: float) -> None:
        for testimony in testimonies:
            self._disputes.setdefault(testimony[:3], Dispute(testimony)).hear(testimony, now)
        disputes = self._disputes.values()
        alert = any(own.pending and not own.open for own in disputes)
        self._due = now + (ALERT_SECONDS if alert else CALM_SECONDS)
        self.verdict = _decide(list(disputes))


def _decide(disputes: list[Dispute]) -> Verdict:
    """Of two that disagree, the one at fault has no support on that quantity, or more against
    it."""

    def standing(name: str, quantity: str) -> int:
        own = [d for d in disputes if name in d.testimony[:2] and d.testimony.quantity == quantity]
        return sum(bool(d.agreed and d.testimony.other) - d.open for d in own)

    def blame(own: Testimony) -> tuple[str, str, str] | None:
        """The input to drop, the cause, and what is named."""
        lead = standing(own.witness, own.quantity) - standing(own.other, own.quantity)
        if own.other and not lead and own.quantity == "distance":
            # Wheels that miss the turns miss the distance too. Sound turns do not clear them.
            lead = max(standing(own.witness, "turn") - standing(own.other, "turn"), 0)
        if lead < 0 or not own.other:
            return own.witness, own.cause, own.name or own.witness
        return (own.other, own.other_cause, own.other) if lead else None

    disputed = [own.testimony for own in disputes if own.open]
    blames = {own: found for own in disputed if (found := blame(own))}
    wheels = {own: found for own, found in blames.items() if found[0] == "wheels"}
    if wheels:  # All else was measured against them.
        blames = wheels | {own: found for own, found in blames.items() if own.quantity == "motion"}
        undecided = []
    else:
        at_fault = {found[0] for found in blames.values()}
        undecided = [own for own in disputed if at_fault.isdisjoint(own[:2])]
    causes = {name: cause for name, cause, _ in reversed(blames.values())}
    either = [f"either {own.other_cause}; or {own.cause}".replace("?;", "?") for own in undecided]
    named = [name for own in undecided for name in (own.name or own.witness, own.other)]
    return Verdict(
        frozenset(causes),
        frozenset([*named, *(name for *_, name in blames.values())]),
        (*causes.values(), *either),
        "".join(either[:1]),
        frozenset(found[0] for own, found in blames.items() if own.quantity != "motion"),
        all(own.quantity == "turn" and own.other_cause != WRONG_WAY for own in disputed),
    )
