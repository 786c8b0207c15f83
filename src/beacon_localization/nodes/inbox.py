"""Hands a node its sensors' messages in their order of arrival, and skips a stale backlog."""

from collections.abc import Callable
from typing import Any

from ..messages.fields import Message

STALE_SECONDS, KEPT_SECONDS = 1.0, 0.25
"""s. Where the messages that wait on a topic span more than the first, the computer cannot keep up,
and only those of the last so many seconds are used."""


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
        behind.insert(0, (behind[0][0] if behind else 0.0, first))
        starved = any(queue[-1][0] - queue[0][0] > STALE_SECONDS for queue in queues.values())
        if starved:
            self._starved()
        due = [
            (heard, self.handlers[own], message)
            for own, queue in queues.items()
            for heard, message in queue
            if not starved or queue[-1][0] - heard < KEPT_SECONDS
        ]
        for _, handle, message in sorted(due, key=lambda entry: entry[0]):
            handle(message)


def _take_all(subscription: Any) -> list[tuple[float, Message]]:
    """Each with when it came, or else was sent: not every middleware notes the former."""
    queue = []
    while len(queue) < subscription.qos_profile.depth and (
        taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)
    ):
        message, info = taken
        queue.append((1e-9 * (info["received_timestamp"] or info["source_timestamp"]), message))
    return queue
