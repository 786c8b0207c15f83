"""Holds each event back until the odometry has reached its stamp."""

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

from ...events import Observation
from ..motion.odometry import MIN_STEP_SECONDS, Step

WHEELS_TIMEOUT = 1.2
"""s. Once events have waited so long for the odometry, the filter goes on without it."""
IN_STEP = 5
"""After so many steps in a row that were each followed by an event of the same stamp, one driver is
sending both, and a step waits for its event."""


class Sensed(NamedTuple):
    """A checked event. Sorted by the first three fields, its order does not depend on arrival."""

    stamp: float
    sensor: int
    """Its index among the localizer's sensors."""
    link_id: str
    event: Observation

    def __deepcopy__(self, _: object) -> "Sensed":
        return self


class Cycle(NamedTuple):
    """A step, and the events up to its stamp. Events that come after their step have none."""

    step: Step | None
    events: list[Sensed]


def in_time(item: Step | Sensed) -> tuple[float, float, str]:
    """What is measured at a stamp comes before the step to it."""
    return (item.stamp, math.inf, "") if isinstance(item, Step) else item[:3]


class EventQueue:
    def __init__(self) -> None:
        self.now = -math.inf
        self._waiting: list[Sensed] = []
        self._coasting, self._heard = False, 0
        """Whether the wheels are silent, and then the events of the last round."""
        self._last: Step | None = None
        self._followed, self._held = 0, False

    def add(self, item: Step | Sensed) -> Iterator[Cycle]:
        last, held = self._last, self._held
        self._last, self._held = item if isinstance(item, Step) else None, False
        if last:
            follows = isinstance(item, Sensed) and item.stamp == last.stamp
            self._followed = self._followed + 1 if follows else 0
            if held and follows:
                yield from self._add(item)
                item = last
            elif held:
                yield from self._add(last)
        if self._last and self._followed >= IN_STEP:
            self._held = True
        else:
            yield from self._add(item)

    def _add(self, item: Step | Sensed) -> Iterator[Cycle]:
        if isinstance(item, Step):
            if item.stamp > self.now:  # Or else the filter has gone on without it.
                if self._coasting:  # The motion over the gap has been estimated already.
                    item, self._coasting = item._replace(seconds=0.0, shift=0j, turn=0.0), False
                yield self._advance(item)
        elif item.stamp <= self.now + (MIN_STEP_SECONDS if self._coasting else 0.0):
            self._heard += 1
            yield Cycle(None, [item])
        else:
            bisect.insort(waiting := self._waiting, item, key=in_time)
            # Not from the oldest, so that a step of the clock is not taken for a long silence.
            silence = waiting[-1].stamp - waiting[len(waiting) // 4].stamp
            self._coasting |= silence > WHEELS_TIMEOUT and len(waiting) > 3
            if self._coasting:
                yield from self._rounds()

    def _rounds(self) -> Iterator[Cycle]:
        """With no wheels, a step for each round of events: once it is as large as the last one, or
        the next has begun."""
        while waiting := self._waiting:
            size = sum(own.stamp <= waiting[0].stamp + MIN_STEP_SECONDS for own in waiting)
            if size == len(waiting) < self._heard:
                return
            self._heard, stamp = size, waiting[size - 1].stamp
            yield self._advance(Step(stamp, stamp - self.now if self.now > 0 else 0.0))

    def _advance(self, step: Step) -> Cycle:
        self.now, due = step.stamp, []
        while self._waiting and self._waiting[0].stamp <= step.stamp:
            due.append(self._waiting.pop(0))
        return Cycle(step, due)
