"""YAML documents, read as typed and within limits, and files written whole or not at all."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError, unknown_name

FORMAT_VERSION = 1
MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
"""Counting what each alias stands for."""
WRITTEN_BY = "beacon_localization"


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file's or key's name in front of any error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(f"{place}: this is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    return path.read_text(encoding="utf-8-sig")


def parse(text: str, typed: bool = False, repeats: bool = False) -> Any:
    """Scalars stay text unless `typed`, so that ids such as 0042 and no survive.

    With `repeats`, a key may be given twice, and the last counts.
    """
    try:
        _check_extent(text, repeats)
        return yaml.load(text, yaml.CSafeLoader if typed else yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        tabs = " (YAML is indented with spaces, not tabs)" if "\n\t" in text else ""
        raise InputError(f"{line}{error.problem}{tabs}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"not YAML: {error}") from None


def _check_extent(text: str, repeats: bool) -> None:
    """Walk the events before anything is built: depth, expanded size and repeated keys."""
    total, sizes = 0, dict[str | None, int]()
    open_nodes: list[tuple[str | None, int, set[str] | None]] = []
    children = [0]
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before, _ = open_nodes.pop()
            sizes[anchor] = total - before
            children.pop()
        elif isinstance(event, yaml.NodeEvent):
            keys = open_nodes[-1][2] if open_nodes and children[-1] % 2 == 0 else None
            if keys is not None and isinstance(event, yaml.ScalarEvent):
                if event.value in keys and not repeats:
                    line = event.start_mark.line + 1 if event.start_mark else "?"
                    raise InputError(f"line {line}: '{event.value[:80]}' is given twice")
                keys.add(event.value)
            children[-1] += 1
            total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if isinstance(event, yaml.CollectionStartEvent):
                is_map = isinstance(event, yaml.MappingStartEvent)
                open_nodes.append((event.anchor, total, set() if is_map else None))
                children.append(0)
        if len(open_nodes) > MAX_DEPTH or total > MAX_VALUES:
            raise InputError(f"over the limit of {MAX_DEPTH} levels or {MAX_VALUES} values")


def mapping(value: Any, keys: Collection[str] | None = None) -> dict[str, Any]:
    """A section, empty where left blank. Known `keys` match in any letter case."""
    if value in (None, "", "null", "~", []):
        return {}
    if not isinstance(value, dict):
        raise InputError(f"expected 'name: value' entries, not {value!r:.60}")
    if keys is None:
        return value
    for key in value:
        if str(key).lower() not in keys:
            raise InputError(unknown_name("key", str(key), keys))
    lowered = {key.lower(): entry for key, entry in value.items()}
    if len(lowered) < len(value):
        raise InputError("a key is given twice, in different letter case")
    return lowered


def document(content: Any, keys: Collection[str]) -> dict[str, Any]:
    """The top level of one of our files, as parsed, with its version checked."""
    top = mapping(content)
    if number(top.get("format_version", 1), "format_version") > FORMAT_VERSION:
        raise InputError(f"format_version {top['format_version']} is from a later release; upgrade")
    return mapping(top, (*keys, "format_version", "written_by"))


def number(value: Any, name: str, low: float = -1e8, high: float = 1e8) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError):
        comma = "; decimals take a point" if isinstance(value, str) and "," in value else ""
        raise InputError(f"{name} must be a number, not {value!r:.40}{comma}") from None
    if not low <= result <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value:.40}")
    return result


def dump(content: dict[str, Any]) -> str:
    header = {"format_version": FORMAT_VERSION, "written_by": WRITTEN_BY}
    return yaml.safe_dump(
        header | content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )


def write_whole(path: Path, content: str | bytes) -> None:
    """A reader, or a power cut, finds the old file or the new one and never a part."""
    with naming(path):
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must stay.
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".writing-{os.urandom(8).hex()}")
        try:
            with draft.open("xb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_keeping(path: Path, text: str) -> str:
    """Write a file that users also type or edit. Returns what to tell them.

    What was there moves to a numbered backup, since even a file of ours may hold their edits.
    """
    note = f"wrote {path}"
    with naming(path):
        if path.is_file() and (old := path.read_bytes()) != text.encode():
            names = (path.with_name(f"{path.name}.{count}.bak") for count in range(1, 10**6))
            backup = next(name for name in names if not name.exists())
            write_whole(backup, old)
            note += f"; the earlier file is kept as {backup.name}"
    write_whole(path, text)
    return note
