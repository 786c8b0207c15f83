"""Subscribes to other packages' topics, whose types are known only at run time."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from ..messages.fields import Message
from .shell import Shell

EAGER_SECONDS, SELDOM_SECONDS = 15.0, 2.5
"""s. Drivers start within the first. After that, the graph is read only so often."""


def message_type(name: str) -> Any:
    """The class of a type such as nav_msgs/msg/Odometry."""
    module, _, own = name.rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), own)


class Discovery:
    def __init__(
        self,
        node: Shell[Any],
        wanted: Callable[[str, str], bool],
        handle: Callable[[str, Message], None],
        elsewhere: tuple[str, ...] = (),
    ) -> None:
        """Where the node's own namespace has none, names that start with `elsewhere` are tried."""
        self._node, self._wanted, self._handle = node, wanted, handle
        self._prefix = node.get_namespace().rstrip("/") + "/"
        self._elsewhere, self._looked = elsewhere, 0.0
        self.topics: list[str] = []

    def look(self, several: bool = False) -> None:
        """Unless `several`, one topic of each type is taken. A driver may offer two types."""
        awake = self._node.awake()
        if (self.topics and not several) or EAGER_SECONDS < awake < self._looked + SELDOM_SECONDS:
            return
        self._looked = awake
        fitting = [
            (topic, kinds[0])
            for topic, kinds in sorted(self._node.get_topic_names_and_types())
            if self._wanted(topic, kinds[0])
        ]
        found = [own for own in fitting if own[0].startswith(self._prefix)]
        found = found or [own for own in fitting if own[0].startswith(self._elsewhere)]
        found = [own for own in found if own[0] not in self.topics]
        if len(found) > len({kind for _, kind in found}) and not several:
            names = " and ".join(topic for topic, _ in found)
            self._node.complain(
                f"{names} could each be meant; name the topic in the parameter file"
            )
            return
        for topic, kind in found:
            try:
                message_class = message_type(kind)
            except (ImportError, AttributeError):
                self._node.complain(
                    f"{topic} is a {kind}; source the workspace that holds {kind.split('/')[0]}"
                )
            else:
                self._node.listen(message_class, topic, partial(self._handle, topic))
                self.topics.append(topic)
