"""Hands the nodes of a process their sensors' messages in order, and skips a stale backlog.

Waking up costs several times the work on one message, since the processor's caches have gone cold.
So messages whose answer nobody waits for are left to gather.
"""

import time
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Any, NamedTuple

from ..messages.fields import Message

STALE_SECONDS, KEPT_SECONDS = 1.0, 0.25
"""s. Where the messages that wait on a topic span more than the first, the computer cannot keep up,
and only those of the last so many seconds are used."""
DEPTH = 250
"""Messages that may wait on a topic, which bounds lag and memory in a burst."""
SAME_CLOCK = 0.5
"""s. A sender whose messages seem to take longer has another clock."""


class _Waiting(NamedTuple):
    came: float
    sent: float
    message: Message


class Inbox:
    """An executor gives one message at a time, and says nothing of those behind it."""

    def __init__(self, starved: Callable[[], object]) -> None:
        self.handlers: dict[Any, Callable[[Message], object]] = {}
        """By subscription."""
        self.waking: Collection[Any] | None = None
        """The subscriptions that the executor watches, where not all. The rest wait for those."""
        self.after: Callable[[], object] = lambda: None
        """Called whenever all that waited has been handed out."""
        self.came: float | None = None
        """When the message that is being handled came, where it has waited."""
        self._starved = starved

    def is_watched(self, subscription: Any) -> bool:
        gathers = self.waking is not None and subscription not in self.waking
        return not (gathers and subscription in self.handlers)

    def deliver(self, source: Any, first: Message) -> None:
        """This message of that subscription, and all others that wait."""
        if source not in self.handlers:  # It has been dropped since the executor took this.
            return
        behind = _take_all(source)
        if behind or self.waking is not None:
            came, sent, _ = behind[0] if behind else (time.time(), 0.0, None)
            self.collect({source: [_Waiting(came, sent, first), *behind]})
        else:
            self.handlers[source](first)
            self.after()

    def deliver_now(self, handle: Callable[[Message], object], message: Message) -> None:
        """A message of a kind that never gathers. What has, came before it."""
        if self.waking is not None:
            self.collect()
        handle(message)
        self.after()

    def collect(self, taken: dict[Any, list[_Waiting]] | None = None) -> None:
        queues = {own: (taken or {}).get(own) or _take_all(own) for own in self.handlers}
        if starved := any(_span(queue) > STALE_SECONDS for queue in queues.values()):
            self._starved()
        due = [
            (waiting.came, self.handlers[own], waiting.message)
            for own, queue in queues.items()
            for waiting in queue
            if not starved or queue[-1].sent - waiting.sent < KEPT_SECONDS
        ]
        for self.came, handle, message in sorted(due, key=lambda entry: entry[0]):
            handle(message)
        self.came = None
        self.after()


def _take_all(subscription: Any) -> list[_Waiting]:
    queue: list[_Waiting] = []
    take, kind, raw = subscription.handle.take_message, subscription.msg_type, subscription.raw
    while (taken := take(kind, raw)) is not None:
        message, info = taken
        # Some middlewares note no arrival, or the time of taking in its place.
        sent, came = (
            info["source_timestamp"] * 1e-9,
            info["received_timestamp"] * 1e-9 or time.time(),
        )
        queue.append(_Waiting(sent if 0.0 <= came - sent < SAME_CLOCK else came, sent, message))
        if len(queue) == DEPTH:
            break
    return queue


def _span(queue: list[_Waiting]) -> float:
    """Without the longest gap, which may lie between the clocks of two senders."""
    if len(queue) < 3 or abs(queue[-1].sent - queue[0].sent) < STALE_SECONDS:
        return 0.0
    gaps = [later - earlier for earlier, later in pairwise(sorted(own.sent for own in queue))]
    return sum(gaps) - max(gaps)
