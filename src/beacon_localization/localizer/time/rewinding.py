"""Takes the filter back in time for events that come out of order, or unusually late.

Each is first fused as it comes, at its own stamp along the odometry's path. That is as accurate,
but the filter learns and chooses as it goes, so only running it again gives the in-order result.
"""

import copy
import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ..motion.odometry import Step
from ..tracker import Tracker
from .clocks import MAX_LATE
from .ordering import Cycle, EventQueue, Sensed, in_time

CHECKPOINTS = 5
"""Enough to reach back past the latest event that is accepted, while a rewind is saved up for."""
CALM_SPACING, SPACING = 10.0, 1.0
"""s between checkpoints, before any disorder and after. On average there is also at most one
rewind in SPACING, which bounds their cost."""
SAVED_REWINDS = 3.0
"""So many may follow each other at once, after a calm stretch."""
LULL_SECONDS = 0.09
"""s with no overdue event. A backlog has then drained, and one rewind serves it all."""
SIMULTANEOUS = 0.04
"""s. Events whose stamps are this close may come in any order."""
MARGIN = 0.35
"""s. Disorder begins a little before it shows."""
MAX_INPUTS = 5000
"""For each checkpoint, which bounds memory should time stand still."""


class Checkpoint(NamedTuple):
    tracker: Tracker
    queue: EventQueue
    inputs: list[Step | Sensed]
    """All that was added from here to the next."""


class Timeline:
    """`tracker` is replaced by an earlier copy at each rewind."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self._queue = tracker, EventQueue()
        self._checkpoints: deque[Checkpoint] = deque(maxlen=CHECKPOINTS)
        self._newest: dict[int, float] = {}
        self._disordered_until: dict[int, float] = {}
        self._oldest_overdue = math.inf
        self._last_overdue = self._affordable = -math.inf

    def order(self, item: Step | Sensed | None) -> Iterator[Cycle]:
        """The cycles that this input makes due. Run each on `tracker` before taking the next."""
        if item is None:
            return
        now = self._queue.now
        if isinstance(item, Sensed) and self._is_overdue(item):
            self._oldest_overdue, self._last_overdue = min(self._oldest_overdue, item.stamp), now
        elif item.stamp > now and self._is_time_to_rewind(now):
            yield from self._rewind()
        yield from self._apply(item)

    def commit(self) -> None:
        """The tracker has been changed from outside, which a rewind would undo."""
        self._checkpoints.clear()
        self._oldest_overdue = math.inf

    def _apply(self, item: Step | Sensed) -> Iterator[Cycle]:
        last = self._checkpoints[-1] if self._checkpoints else None
        spacing = SPACING if self._disordered_until else CALM_SPACING
        if not last or self._queue.now - last.queue.now > spacing or len(last.inputs) > MAX_INPUTS:
            unchanging = {id(own): own for own in self.tracker.sensors if not own.in_use}
            last = Checkpoint(*copy.deepcopy((self.tracker, self._queue), unchanging), [])
            self._checkpoints.append(last)
            out_of_reach = self._queue.now - CHECKPOINTS * SPACING
            while len(self._checkpoints) > 2 and self._checkpoints[1].queue.now < out_of_reach:
                self._checkpoints.popleft()
        last.inputs.append(item)
        return self._queue.add(item)

    def _is_overdue(self, item: Sensed) -> bool:
        index, now = item.sensor, self._queue.now
        sensor = self.tracker.sensors[index]
        newest = self._newest[index] = max(self._newest.get(index, 0.0), item.stamp)
        if item.stamp < max(newest - SIMULTANEOUS, now - sensor.spec.usual_delay):
            self._disordered_until[index] = now + MAX_LATE
        # For as long as a stream is in disorder, any delay is put right.
        late = item.stamp < min(now, self._disordered_until.get(index, 0.0))
        return late and not sensor.surveying

    def _is_time_to_rewind(self, now: float) -> bool:
        """In a lull, where one is affordable; else only once the most have been saved up."""
        if self._oldest_overdue == math.inf:
            return False
        saved = min((now - self._affordable) / SPACING, SAVED_REWINDS)
        if saved < (1.0 if now - self._last_overdue > LULL_SECONDS else SAVED_REWINDS):
            return False
        self._affordable = now - (saved - 1.0) * SPACING
        return True

    def _rewind(self) -> Iterator[Cycle]:
        """Everything again in order, from a little before the oldest overdue event."""
        self.tracker.end_round()
        tracker, queue, inputs = self._checkpoints.pop()
        while self._checkpoints and queue.now >= self._oldest_overdue - MARGIN:
            tracker, queue, earlier = self._checkpoints.pop()
            inputs = earlier + inputs
        self.tracker, self._queue, self._oldest_overdue = tracker, queue, math.inf
        with tracker.unrecorded():  # They were counted and journalled as they came.
            for item in sorted(inputs, key=in_time):
                yield from self._apply(item)
