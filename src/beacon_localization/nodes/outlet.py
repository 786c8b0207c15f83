"""Where a front end's results go."""

from collections.abc import Callable
from typing import Any

from ..messages.fields import Message


class Outlet:
    """Their topic; or straight to a localization node in this process, where only that listens."""

    def __init__(self, publisher: Any, write: Callable[[Any], Message]) -> None:
        self._publisher, self._write = publisher, write
        self.neighbour: Callable[[Any], object] | None = None

    def send(self, made: Any) -> None:
        if self.neighbour and self._publisher.get_subscription_count() <= 1:
            self.neighbour(made)
        else:
            self._publisher.publish(self._write(made))
