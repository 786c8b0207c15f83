"""Subscribes to other packages' topics, whose types are known only at run time."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from ..messages.fields import Message
from .shell import Shell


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
        anywhere: bool,
    ) -> None:
        """Unless `anywhere`, only the node's own namespace is searched."""
        self._node, self._wanted, self._handle = node, wanted, handle
        self._prefix = "/" if anywhere else node.get_namespace().rstrip("/") + "/"
        self.topics: list[str] = []

    def look(self, several: bool = False) -> None:
        if self.topics and not several:
            return
        found = [
            (topic, kinds[0])
            for topic, kinds in sorted(self._node.get_topic_names_and_types())
            if topic.startswith(self._prefix)
            and topic not in self.topics
            and self._wanted(topic, kinds[0])
        ]
        if len(found) > 1 and not several:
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
