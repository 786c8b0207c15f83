"""A ROS parameter file, as the nodes would read it."""

from collections.abc import Iterator
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown_name
from ..settings import (
    NODE_SETTINGS,
    LineSettings,
    LocalizationSettings,
    MarkerSettings,
    Parameters,
    RangeSettings,
)
from .documents import mapping, naming, parse, read_text

KNOWN = {kind.node: {item.name for item in fields(kind)} for kind in NODE_SETTINGS}
EVERY_NAME = set().union(*KNOWN.values())


def belongs_to_ros(name: str) -> bool:
    return name.split(".")[0] in ("use_sim_time", "qos_overrides", "start_type_description_service")


def read_parameters(path: Path | None, namespace: str | None = None) -> Parameters:
    """Sections for other nodes are skipped, and with `namespace` those for other robots too."""
    values: dict[str, dict[str, Any]] = {node: {} for node in KNOWN}
    with naming(path):
        for name, section in _sections(parse(read_text(path), typed=True)) if path else ():
            space, _, node = name.strip("/").rpartition("/")
            if (
                namespace is not None
                and "*" not in space
                and space not in ("", namespace.strip("/"))
            ):
                continue
            section = {key: value for key, value in section.items() if not belongs_to_ros(str(key))}
            if node in KNOWN:
                values[node] |= section
            elif node in ("*", "**"):
                for key, value in section.items():
                    if key not in EVERY_NAME:
                        raise InputError(unknown_name("parameter", str(key), EVERY_NAME))
                    for own in (own for own, names in KNOWN.items() if key in names):
                        values[own][key] = value
            elif get_close_matches(node.lower(), KNOWN, cutoff=0.85):
                raise InputError(unknown_name("node", node, KNOWN))
        if "scan_topic" in (lines := values[LineSettings.node]):  # A robot has one name for it.
            values[LocalizationSettings.node].setdefault("scan_topic", lines["scan_topic"])
        return Parameters(
            RangeSettings.from_values(values[RangeSettings.node]),
            LineSettings.from_values(values[LineSettings.node]),
            MarkerSettings.from_values(values[MarkerSettings.node]),
            LocalizationSettings.from_values(values[LocalizationSettings.node]),
        )


def _sections(tree: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, entry in mapping(tree).items():
        if key == "ros__parameters":
            yield name, mapping(entry)
        elif isinstance(entry, dict):
            yield from _sections(entry, f"{name}/{key}")
        else:
            raise InputError(f"'{key}' must stand under a node's name and then 'ros__parameters:'")
