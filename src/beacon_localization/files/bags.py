"""Reads ROS 2 bags in MCAP or sqlite3, and ROS 1 bags, with no ROS installed."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from ..errors import InputError
from .bag_parts import decompressed, is_ros1, open_parts
from .documents import naming, read_text

if TYPE_CHECKING:
    from typing_extensions import Self


class Recorded(NamedTuple):
    topic: str
    arrival: float
    message: Any


class Recording(ABC):
    """Messages on topics. What it holds is known once it has been entered."""

    path: Path
    notices: list[str]
    types: dict[str, str]
    counts: Counter[str]
    seconds: float

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Recorded]:
        """In the order of their arrival."""

    def describe(self) -> str:
        return (
            ", ".join(f"{topic} ({kind})" for topic, kind in sorted(self.types.items())) or "none"
        )


class Bag(Recording):
    """A bag's folder or one of its files. `definitions` are .msg files, or folders of them."""

    def __init__(self, path: Path, definitions: Sequence[Path] = ()) -> None:
        self.path, self.notices = path, list[str]()
        self._stack, self._ros1 = ExitStack(), is_ros1(path)
        self._definitions = _read_definitions(definitions)
        self._decoders: dict[tuple[str, str], list[Any]] = {}

    def __enter__(self) -> Self:
        with naming(self.path), ExitStack() as stack:
            self._parts = open_parts(self.path, stack, self.notices)
            self._stack = stack.pop_all()
        readers = self._parts.values()
        connections = [connection for reader in readers for connection in reader.connections]
        self.counts = Counter()
        for connection in connections:
            self.counts[connection.topic] += connection.msgcount
        start = min(reader.start_time for reader in readers)
        self.seconds = max((max(reader.end_time for reader in readers) - start) * 1e-9, 1e-9)
        self.types = {
            c.topic: c.msgtype.replace("tf/msg/tfMessage", "tf2_msgs/msg/TFMessage")
            for c in connections
            if self.counts[c.topic]
        }
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def messages(self, topics: Collection[str]) -> Iterator[Recorded]:
        broken: Counter[str] = Counter()
        for connection, nanoseconds, data in self._raw(topics):
            message = self._decode(connection, data)
            if message is None:
                broken[connection.topic] += 1
            else:
                yield Recorded(connection.topic, nanoseconds * 1e-9, message)
        self.notices += [
            f"{topic}: {n} messages could not be decoded" for topic, n in broken.items()
        ]

    def _raw(self, topics: Collection[str]) -> Iterator[tuple[Connection, int, bytes]]:
        for name, reader in self._parts.items():
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            try:
                yield from reader.messages(wanted) if wanted else ()
            except Exception as error:
                self.notices.append(f"{name} is damaged, and is used up to that point: {error}")

    def _decode(self, connection: Connection, data: bytes) -> Any:
        key = (connection.msgtype, connection.msgdef.data)
        if key not in self._decoders:
            self._decoders[key] = self._typestores(connection)
        for store in self._decoders[key]:
            try:
                if self._ros1:
                    return _as_ros2(store.deserialize_ros1(data, connection.msgtype))
                return store.deserialize_cdr(decompressed(data), connection.msgtype)
            except Exception:
                continue
        return None

    def _typestores(self, connection: Connection) -> list[Any]:
        """The bag's own definition; without one, Jazzy's and then Humble's, whose Range is
        shorter.
        """
        own, text = dict(self._definitions), connection.msgdef.data
        if text and connection.msgdef.format == MessageDefinitionFormat.MSG:
            own |= get_types_from_msg(text, connection.msgtype)
        elif text:
            for part in re.split(r"^=+\nIDL: .*\n", text, flags=re.MULTILINE):
                own |= get_types_from_idl(part) if part.strip() else {}
        stores = []
        for release in (Stores.ROS2_JAZZY,) if text else (Stores.ROS2_JAZZY, Stores.ROS2_HUMBLE):
            known = get_typestore(release).fielddefs | own
            if missing := next(
                (name for name in _needed(connection.msgtype, known) if name not in known), None
            ):
                raise InputError(
                    f"{self.path}: {connection.topic} needs the definition of {missing}, which the "
                    "bag does not hold; give its .msg file, or its package's folder, with --msg"
                )
            store = get_typestore(Stores.EMPTY)
            store.register({name: known[name] for name in _needed(connection.msgtype, known)})
            stores.append(store)
        return stores


def _as_ros2(message: Any) -> Any:
    """ROS 1's CameraInfo has capitals for its matrices."""
    for name in "KDP" if hasattr(message, "K") else ():
        setattr(message, name.lower(), getattr(message, name))
    return message


def _needed(name: str, known: dict[str, Any]) -> set[str]:
    """A type and all that it contains."""
    needed, unread = set(), [name]
    while unread:
        needed.add(name := unread.pop())
        for _, (_, detail) in known[name][1] if name in known else ():
            inner = detail if isinstance(detail, str) else detail[0]
            inner = inner if isinstance(inner, str) else inner[1]
            if isinstance(inner, str) and "/" in inner and inner not in needed:
                unread.append(inner)
    return needed


def _read_definitions(paths: Sequence[Path]) -> dict[str, Any]:
    """A file's package is the folder above its `msg` folder, or else its own folder."""
    types: dict[str, Any] = {}
    for path in paths:
        for file in sorted(path.rglob("*.msg")) if path.is_dir() else [path]:
            folder = file.resolve().parent
            package = folder.parent.name if folder.name == "msg" else folder.name
            with naming(file):
                text = read_text(file)
                try:
                    types |= get_types_from_msg(text, f"{package}/msg/{file.stem}")
                except Exception:
                    raise InputError("this is not a message definition") from None
    return types
