"""Tells a stream that is always late from one on another clock, by its time offset."""

import math

from ..journal import Journal
from .clocks import NOTABLE, Clocks
from .rewinding import Timeline

INTERVAL = 1.0
"""s. Neither a lead nor a time offset changes faster."""


class Reconciler:
    def __init__(self, clocks: Clocks, timeline: Timeline, journal: Journal | None) -> None:
        self._clocks, self._timeline, self._journal = clocks, timeline, journal
        self._last = -math.inf
        self._widened: set[str] = set()

    def run(self) -> None:
        belief, clocks = self._timeline.tracker.filter, self._clocks
        if not belief.now - self._last >= INTERVAL:
            return
        self._last = belief.now
        for spec in (sensor.spec for sensor in self._timeline.tracker.sensors):
            lead = clocks.lead(spec.stream)
            if spec.name not in belief.state or not (
                lead > NOTABLE or clocks.always_trails(spec.stream)
            ):
                continue
            if spec.name not in self._widened:  # So that the offset can reach the lead.
                self._widened.add(spec.name)
                belief.change_time_offset(spec, 0.0, lead**2 / 4)
                self._timeline.commit()
            _, (offset, *_), (sigma, *_) = belief.state.marginal(spec.name)
            known = sigma < spec.parameters["time_offset"].sigma / 2
            if known and abs(offset - lead) < abs(offset) / 2:
                clocks.shift(spec.stream, lead)
                belief.change_time_offset(spec, -lead, 0.0)
                self._timeline.commit()
                if self._journal is not None:
                    self._journal.shift(spec, lead)
