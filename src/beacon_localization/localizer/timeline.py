"""Takes the filter back in time for readings that come out of order, or unusually late.

Each is first fused as it comes, at its own stamp along the odometry's path. That is as accurate,
but the filter learns and chooses as it goes, so only running it again gives the in-order result.
"""

import copy
import math
from collections import deque
from typing import NamedTuple

from ..events import Observation
from .clocks import MAX_LATE
from .estimate import Estimate
from .fusion import Fusion, in_time
from .odometry import Step
from .readings import SENSOR_OF

CHECKPOINTS = 5
CALM_SPACING, SPACING = 2.0, 1.0
"""The seconds between checkpoints, before any disorder and after. On average, there is also at most
one rewind in SPACING."""
SAVED_REWINDS = 3.0
LULL_SECONDS = 0.09
SIMULTANEOUS = 0.04
"""Readings whose stamps are this close may come in any order."""
MARGIN = 0.35
"""Disorder begins a little before it shows."""
MAX_INPUTS = 5000
"""For each checkpoint, in case time stands still."""


class Checkpoint(NamedTuple):
    fusion: Fusion
    inputs: list[Step | Observation]
    """All that was added from here to the next."""


class Timeline:
    def __init__(self, fusion: Fusion) -> None:
        self.fusion = fusion
        self._checkpoints: deque[Checkpoint] = deque(maxlen=CHECKPOINTS)
        self._newest: dict[str, float] = {}
        self._disordered_until: dict[str, float] = {}
        self._oldest_overdue = math.inf
        self._last_overdue = self._affordable = -math.inf

    def add(self, item: Step | Observation) -> list[Estimate]:
        if self.fusion.site.is_unknown:  # A survey only collects its readings.
            return self.fusion.add(item)
        now, estimates = self.fusion.now, []
        if not isinstance(item, Step) and self._is_overdue(item):
            self._oldest_overdue, self._last_overdue = min(self._oldest_overdue, item.stamp), now
        elif item.stamp > now and self._is_time_to_rewind(now):
            estimates = self._rewind()
        return estimates + self._apply(item)

    def forget(self) -> None:
        """The filter has been changed from outside, which running it again would undo."""
        self._checkpoints.clear()
        self._oldest_overdue = math.inf

    def _apply(self, item: Step | Observation) -> list[Estimate]:
        last = self._checkpoints[-1] if self._checkpoints else None
        spacing = SPACING if self._disordered_until else CALM_SPACING
        if not last or self.fusion.now - last.fusion.now > spacing or len(last.inputs) > MAX_INPUTS:
            self._checkpoints.append(last := Checkpoint(_copy(self.fusion), []))
        last.inputs.append(item)
        return self.fusion.add(item)

    def _is_overdue(self, event: Observation) -> bool:
        sensor, now = SENSOR_OF[type(event)], self.fusion.now
        newest = self._newest[sensor.block] = max(self._newest.get(sensor.block, 0.0), event.stamp)
        if event.stamp < max(newest - SIMULTANEOUS, now - sensor.usual_delay):
            self._disordered_until[sensor.block] = now + MAX_LATE
        # For as long as a stream is in disorder, any delay is put right.
        return event.stamp < min(now, self._disordered_until.get(sensor.block, 0.0))

    def _is_time_to_rewind(self, now: float) -> bool:
        """In a lull, where one is affordable; else only once the most have been saved up."""
        if self._oldest_overdue == math.inf:
            return False
        saved = min((now - self._affordable) / SPACING, SAVED_REWINDS)
        if saved < (1.0 if now - self._last_overdue > LULL_SECONDS else SAVED_REWINDS):
            return False
        self._affordable = now - (saved - 1.0) * SPACING
        return True

    def _rewind(self) -> list[Estimate]:
        """Add everything again in order, from a little before the oldest overdue reading."""
        start, inputs = self._checkpoints.pop()
        while self._checkpoints and start.now >= self._oldest_overdue - MARGIN:
            start, earlier = self._checkpoints.pop()
            inputs = earlier + inputs
        log, journal = start.log, start.journal
        counts, entries = log.counts.copy(), len(journal.entries) if journal else 0
        start.reported = self.fusion.reported
        self.fusion, self._oldest_overdue = start, math.inf
        estimates = [e for item in sorted(inputs, key=in_time) for e in self._apply(item)]
        # They were counted and journalled as they came.
        log.counts = counts
        if journal:
            del journal.entries[entries:]
        return estimates


def _copy(fusion: Fusion) -> Fusion:
    shared = fusion.site, fusion.log, fusion.journal, fusion.tracker.calibration
    return copy.deepcopy(fusion, {id(part): part for part in shared})
