"""Puts every stream on the odometry's clock, or on the first stream's where there is none."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field

from ...estimation.gaussian import median
from ..log import Log

MAX_LATE = 1.3
"""s. Older events are dropped. A second of delay happens; always more is another clock."""
MAX_EARLY = 1.0
"""s. Odometry is never later than this, so an event further ahead of it is on another clock."""
NOTABLE = 0.2
"""s. Smaller offsets are left to the filter's time-offset states."""
MAX_GAP = 2.0
"""s. A stamp that jumps further may be a wild value."""
LONGEST_PAUSE = 60.0
"""s. A longer one may be a step of the clock that sender and receiver share."""
CONFIRMATIONS = 3
"""Stamps in a row that make a jump real. One or two may be late messages."""
LASTING = 1.0
"""s. An offset is believed once it has been seen for so long, since a backlog drains sooner."""
STEADY = 0.5
"""s. The leads of a stream on another clock differ by less than this."""
USUAL_LEADS = 10
"""So many messages give a stream's usual lead."""


class ClockRestartedError(Exception):
    """Time went back for good: a bag looped, or a simulator was reset."""


@dataclass
class _Stream:
    shift: float = 0.0
    early_since: float = math.inf
    leads: deque[float] = field(default_factory=lambda: deque(maxlen=41))
    strays: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=500))


class Clocks:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._master: str | None = None
        self._stamp = self._arrival = self._doubted_at = 0.0
        self._least_delay = math.inf
        self._unstamped: set[str] = set()
        self._doubted: list[float] = []
        self._streams: dict[str, _Stream] = defaultdict(_Stream)

    def now(self, arrival: float) -> float:
        """The master clock's time at this time of arrival."""
        return self._stamp + arrival - self._arrival

    def align(self, stream: str, stamp: float, arrival: float) -> float | None:
        """The stamp on the master clock. None for one that is too far off to be believed alone."""
        if not 0.0 < stamp < 1e10:
            if stream not in self._unstamped:  # Its clock may simply start at zero.
                self._unstamped.add(stream)
                return None
            self._log.notice("no stamps", f"{stream}: no stamps, so the time of arrival is used")
            stamp = arrival if self._master in (None, stream) else self.now(arrival)
        if self._master is None or (stream == "wheels" != self._master):
            self._master, self._stamp, self._arrival = stream, stamp, arrival
            self._least_delay = math.inf
        if stream == self._master:
            return self._tick(stamp, arrival)
        return self._follow(stream, stamp, arrival)

    def lead(self, stream: str) -> float:
        """How far a stream's stamps usually run ahead of the master clock when they arrive."""
        leads = self._streams[stream].leads
        return median(leads) if len(leads) >= USUAL_LEADS else 0.0

    def always_trails(self, stream: str) -> bool:
        """Delays vary, and another clock does not."""
        leads = self._streams[stream].leads
        return len(leads) >= USUAL_LEADS and max(leads) < -NOTABLE

    def shift(self, stream: str, seconds: float) -> None:
        """From now on, take this much more from the stream's stamps."""
        entry = self._streams[stream]
        entry.shift += seconds
        entry.early_since = math.inf
        entry.leads.clear()
        entry.strays.clear()
        side = "ahead of" if entry.shift > 0 else "behind"
        self._log.notice(
            "clock",
            f"{stream}: stamps are {abs(entry.shift):.2f} s {side} those of {self._master}, and "
            "are moved to that clock; synchronize the machines' clocks",
            key=(stream, round(entry.shift / 10)),
        )

    def _tick(self, stamp: float, arrival: float) -> float | None:
        if not -MAX_LATE < stamp - self._stamp < MAX_GAP:
            # Strays confirm each other only if they keep pace with their arrival.
            pace = arrival - self._doubted_at + MAX_GAP
            if self._doubted and not 0.0 <= stamp - self._doubted[-1] < pace:
                self._doubted.clear()
            self._doubted_at = arrival
            if stamp not in self._doubted:
                self._doubted.append(stamp)
            if len(self._doubted) < (CONFIRMATIONS if stamp < self._stamp else 2):
                return None
            if stamp < self._stamp:
                raise ClockRestartedError(f"time went back from {self._stamp} to {stamp} s")
            self._report_gap(self._doubted[0] - self._stamp, stamp - arrival)
        self._least_delay = min(self._least_delay, arrival - stamp)
        self._doubted.clear()
        if stamp > self._stamp:
            self._stamp, self._arrival = stamp, arrival
        return stamp

    def _report_gap(self, gap: float, lead: float) -> None:
        """In a pause the arrivals wait as long as the stamps, and that is no step of the clock."""
        text = f"{self._master}: the stamps went forward by {gap:.1f} s"
        if lead + self._least_delay > MAX_GAP / 2:
            self._log.notice("clock", text, key="forward")
        elif gap > LONGEST_PAUSE:
            self._log.notice("clock", f"{text}, or nothing was sent for so long", key="forward")

    def _follow(self, stream: str, stamp: float, arrival: float) -> float | None:
        entry = self._streams[stream]
        lead = stamp - entry.shift - self.now(arrival)
        # Late against what the odometry has reached: after a stall, all streams have a backlog.
        if stamp - entry.shift - self._stamp > -MAX_LATE and lead < MAX_EARLY:
            entry.strays.clear()
            entry.leads.append(lead)
            # No delay can put a stamp ahead of both its own arrival and the odometry.
            early = min(lead, stamp - entry.shift - arrival) > NOTABLE
            entry.early_since = min(entry.early_since, arrival) if early else math.inf
            # But a busy receiver's own clock can stand still, so that has to last.
            if arrival - entry.early_since > LASTING and self.lead(stream) > NOTABLE:
                self.shift(stream, self.lead(stream))
            return stamp - entry.shift
        # A backlog that drains has leads that shrink; another clock has one steady lead.
        entry.strays.append((arrival, lead))
        while abs(entry.strays[0][1] - lead) > STEADY:
            entry.strays.popleft()
        if len(entry.strays) < CONFIRMATIONS or arrival - entry.strays[0][0] < LASTING:
            return None
        self.shift(stream, median(lead for _, lead in entry.strays))
        return stamp - entry.shift
