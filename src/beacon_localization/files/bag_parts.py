"""The storage files of a bag, each made readable: decompressed, and salvaged if cut off."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1
from rosbags.rosbag2 import Reader

from ..errors import InputError
from .bag_salvage import salvage
from .documents import parse, read_text

PART = re.compile(r"(?P<plain>(?P<stem>.+)(?P<storage>\.mcap|\.db3))(?P<packed>\.zstd?)?")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def is_bag(path: Path) -> bool:
    named = path.name == "metadata.yaml" or bool(PART.fullmatch(path.name))
    return named or path.is_dir() or is_ros1(path)


def is_ros1(path: Path) -> bool:
    return path.suffix.lower() == ".bag" and not path.is_dir()


def open_parts(path: Path, stack: ExitStack, notices: list[str]) -> dict[str, Any]:
    """By file name, in the order of recording. `notices` is told of every file left out."""
    path.stat()
    if is_ros1(path):
        try:
            return {path.name: stack.enter_context(rosbag1.Reader(path))}
        except rosbag1.ReaderError as error:
            raise InputError(
                f"this ROS 1 bag cannot be read; try 'rosbag reindex': {error}"
            ) from None
    path = path.parent if path.name == "metadata.yaml" else path
    files = list(_files_in(path, notices)) if path.is_dir() else [path]
    parts = [part for file in files if (part := PART.fullmatch(file.name))]
    if not parts:
        found = "".join(f"; {notice}" for notice in notices if "skipped" in notice)
        raise InputError(f"this is not a ROS 2 bag: there is no .mcap or .db3 file{found}")
    readers: dict[str, Reader] = {}
    whole: set[str] = set()
    # A recorder that stops while it compresses leaves a part twice. The plain one comes first.
    for part in sorted(parts, key=lambda p: ([*map(int, re.findall(r"\d+", p["stem"]))], p[0])):
        if part["plain"] in whole:
            notices.append(f"{part[0]} is skipped: it is a copy of {part['plain']}")
            continue
        file = files[0].with_name(part[0])
        reader, damaged = _open(file, part, stack)
        count = reader.message_count if reader else 0
        if damaged:
            notices.append(f"{file.name} is cut off or damaged; {count} messages are readable")
        elif count:
            whole.add(part["plain"])
        twin = readers.get(part["plain"])
        if reader and count > (twin.message_count if twin else 0):
            readers.pop(part["plain"], None)
            readers[file.name] = reader
    if not readers:
        raise InputError("; ".join(["no message can be read", *notices]))
    return readers


def decompressed(message: bytes) -> bytes:
    """A recorder may compress each message. No CDR message starts as a zstd frame does."""
    packed = message[:4] == ZSTD_MAGIC
    return zstandard.ZstdDecompressor().decompressobj().decompress(message) if packed else message


def _files_in(folder: Path, notices: list[str]) -> Iterator[Path]:
    """The parts that metadata.yaml lists, and others of their series. Without it, all."""
    files = sorted(file for file in folder.iterdir() if re.search(r"\.(mcap|db3)", file.name))
    listed = _listed(folder / "metadata.yaml", notices)
    present = {_plain(file.name) for file in files}
    notices += [f"{name} is in metadata.yaml, but missing" for name in sorted(listed - present)]
    series = {_series(name) for name in listed} if listed & present else None
    for file in files:
        if file.name.startswith(".") or not (PART.fullmatch(file.name) and file.is_file()):
            notices.append(f"{file.name} is skipped: it is no .mcap or .db3 file, plain or zstd")
        elif series and _series(file.name) not in series:
            notices.append(f"{file.name} is skipped: it is not in metadata.yaml")
        else:
            if listed and _plain(file.name) not in listed:
                notices.append(f"{file.name} is not in metadata.yaml, and is read too")
            yield file


def _listed(metadata: Path, notices: list[str]) -> set[str]:
    with suppress(InputError, OSError, UnicodeError, LookupError, TypeError):
        names = parse(read_text(metadata))["rosbag2_bagfile_information"]["relative_file_paths"]
        return {_plain(Path(name).name) for name in names}
    state = "damaged" if metadata.exists() else "missing"
    notices.append(f"metadata.yaml is {state}, so the bag's files are read directly")
    return set()


def _plain(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def _series(name: str) -> str:
    """What the parts of one recording share: their name without its number."""
    return re.sub(r"_\d+(?=\.\w+$)", "", _plain(name))


def _open(file: Path, part: re.Match[str], stack: ExitStack) -> tuple[Reader | None, bool]:
    """A reader, if any message is left, and whether the file is damaged."""

    def scratch() -> Path:
        return Path(stack.enter_context(tempfile.TemporaryDirectory()), f"part{part['storage']}")

    if part["packed"]:
        packed, file = file, scratch()
        # What was written before an error is salvaged below.
        with packed.open("rb") as source, file.open("wb") as target, suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(source, target)
    with suppress(Exception):  # A damaged file can fail anywhere in its parser.
        return stack.enter_context(Reader(file)), False
    saved = scratch()
    return stack.enter_context(Reader(saved)) if salvage(file, saved) else None, True
