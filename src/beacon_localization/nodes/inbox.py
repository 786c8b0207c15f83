"""Hands a node its sensors' messages in their order of arrival, and skips a stale backlog."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from ..messages.fields import Message

STALE_SECONDS, KEPT_SECONDS = 1.0, 0.25
"""s. Where the messages that wait on a topic span more than the first, the computer cannot keep up,
and only those of the last so many seconds are used."""


class _Waiting(NamedTuple):
    order: int
    sent: float
    message: Message


class Inbox:
    """An executor gives one message at a time, and says nothing of those behind it."""

    def __init__(self, starved: Callable[[], object]) -> None:
        self.handlers: dict[Any, Callable[[Message], object]] = {}
        """By subscription."""
        self._starved = starved

    def deliver(self, source: Any, first: Message) -> None:
        """This message of that subscription, and all others that wait."""
        queues = {own: queue for own in self.handlers if (queue := _take_all(own))}
        if not queues:
            self.handlers[source](first)
            return
        behind = queues.setdefault(source, [])
        behind.insert(0, _Waiting(0, behind[0].sent if behind else 0.0, first))
        if starved := any(_span(queue) > STALE_SECONDS for queue in queues.values()):
            self._starved()
        due = [
            (waiting.order, self.handlers[own], waiting.message)
            for own, queue in queues.items()
            for waiting in queue
            if not starved or queue[-1].sent - waiting.sent < KEPT_SECONDS
        ]
        for _, handle, message in sorted(due, key=lambda entry: entry[0]):
            handle(message)


def _take_all(subscription: Any) -> list[_Waiting]:
    queue: list[_Waiting] = []
    while len(queue) < subscription.qos_profile.depth and (
        taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)
    ):
        message, info = taken
        sent = info["source_timestamp"]  # Not every middleware notes when it came.
        queue.append(_Waiting(info["received_timestamp"] or sent, sent * 1e-9, message))
    return queue


def _span(queue: list[_Waiting]) -> float:
    """Without the longest gap, which may lie between the clocks of two senders."""
    gaps = [later - earlier for earlier, later in pairwise(sorted(own.sent for own in queue))]
    return sum(gaps) - max(gaps, default=0.0)
