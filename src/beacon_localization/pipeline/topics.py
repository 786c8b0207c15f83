"""Finds one robot's topics in a bag."""

from collections.abc import Callable, Collection

from ..errors import InputError
from ..files.bags import Recording


class Topics:
    """With no `namespace`, a name may lie in any, as long as that leaves one choice."""

    def __init__(self, bag: Recording, namespace: str | None = None) -> None:
        self._bag = bag
        self._prefix = (
            f"/{namespace.strip('/')}/".replace("//", "/") if namespace is not None else None
        )

    def find(self, name: str, *types: str, besides: Collection[str] = ()) -> list[str]:
        """The topic of this name and one of these types, or none."""
        exact = name if name.startswith("/") else f"{self._prefix or '/'}{name}"
        known = {
            f"/{topic.lstrip('/')}": topic
            for topic, kind in self._bag.types.items()
            if kind in types and topic not in besides
        }
        if exact in known:
            return [known[exact]]
        if self._prefix is not None:
            return []
        return self.matching(
            lambda topic, _: topic in known.values() and topic.endswith(f"/{name}")
        )

    def matching(
        self,
        wanted: Callable[[str, str], bool],
        several: bool = False,
        elsewhere: tuple[str, ...] = (),
    ) -> list[str]:
        """Unless `several`, one of each type. `elsewhere` are absolute names' beginnings."""
        found = [topic for topic, kind in sorted(self._bag.types.items()) if wanted(topic, kind)]
        own = [topic for topic in found if topic.startswith(self._prefix or "")]
        own = own or [topic for topic in found if topic.startswith(elsewhere)]
        if self._prefix == "/" and not several:
            own = [topic for topic in own if topic.count("/") == 1] or own
        if len(own) > len({self._bag.types[topic] for topic in own}) and not several:
            raise InputError(
                f"{self._bag.path}: {' and '.join(own)} could each be meant; choose the robot "
                "with --namespace, or name the topic in the parameter file"
            )
        return own

    def static_transforms(self) -> list[str]:
        kind = "tf2_msgs/msg/TFMessage"
        return [*{*self.find("/tf_static", kind), *self.find("tf_static", kind)}]
