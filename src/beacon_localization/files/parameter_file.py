"""A ROS parameter file, as the nodes would read it."""

from collections.abc import Iterable, Iterator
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
from .amcl_parameters import from_amcl
from .documents import mapping, naming, parse, read_text

Section = tuple[str, dict[str, Any]]
KNOWN = {kind.node: {item.name for item in fields(kind)} for kind in NODE_SETTINGS}
EVERY_NAME = set().union(*KNOWN.values())


def belongs_to_ros(name: str) -> bool:
    return name.split(".")[0] in ("use_sim_time", "qos_overrides", "start_type_description_service")


def read_parameters(
    path: Path | None, namespace: str | None = None, nav2: Path | None = None
) -> Parameters:
    """Sections for other nodes are skipped, and with `namespace` those for other robots too.

    Either file may be Nav2's, whose amcl section stands in for what ours leave out.
    """
    values: dict[str, dict[str, Any]] = {node: {} for node in KNOWN}
    inherited = inherited_values(filter(None, (nav2, path)), namespace)
    with naming(path):
        sections = read_sections(path, namespace) if path else []
        for node, section in sections:
            if node in KNOWN:
                values[node] |= section
            elif node in ("*", "**"):
                for key, value in section.items():
                    if key not in EVERY_NAME and not is_nav2(sections):
                        raise InputError(unknown_name("parameter", str(key), EVERY_NAME))
                    for own in (own for own, names in KNOWN.items() if key in names):
                        values[own][key] = value
            elif get_close_matches(node.lower(), KNOWN, cutoff=0.85):
                raise InputError(unknown_name("node", node, KNOWN))
        if "scan_topic" in (lines := values[LineSettings.node]):  # A robot has one name for it.
            values[LocalizationSettings.node].setdefault("scan_topic", lines["scan_topic"])
        shared = {name: inherited[name] for name in inherited.keys() & KNOWN[LineSettings.node]}
        return Parameters(
            RangeSettings.from_values(values[RangeSettings.node]),
            LineSettings.from_values(shared | lines),
            MarkerSettings.from_values(values[MarkerSettings.node]),
            LocalizationSettings.from_values(inherited | values[LocalizationSettings.node]),
        )


def inherited_values(paths: Iterable[Path], namespace: str | None) -> dict[str, Any]:
    """The localization node's parameters that Nav2's sections in these files give."""
    values: dict[str, Any] = {}
    for path in paths:
        with naming(path):
            for node, section in read_sections(path, namespace):
                if node == "amcl":
                    values |= from_amcl(section)
                elif node == "bt_navigator" and "odom_topic" in section:
                    values["odom_topic"] = str(section["odom_topic"]).removeprefix("/")
    return values


def read_sections(path: Path, namespace: str | None = None) -> list[Section]:
    """Each node's name, less its namespace, with its parameters."""
    text, found = read_text(path), []
    for name, section in _sections(parse(text, typed=True, repeats=True)):
        space, _, node = name.strip("/").rpartition("/")
        if namespace is None or "*" in space or space in ("", node, namespace.strip("/")):
            found.append((node, {k: v for k, v in section.items() if not belongs_to_ros(str(k))}))
    if not is_nav2(found):  # Nav2 lets a key stand twice, and its users' files do that.
        parse(text)
    return found


def is_nav2(sections: Iterable[Section]) -> bool:
    return any(node in ("amcl", "bt_navigator", "controller_server") for node, _ in sections)


def _sections(tree: Any, name: str = "") -> Iterator[Section]:
    for key, entry in mapping(tree).items():
        if key == "ros__parameters":
            yield name, mapping(entry)
        elif isinstance(entry, dict):
            yield from _sections(entry, f"{name}/{key}")
        else:
            raise InputError(f"'{key}' must stand under a node's name and then 'ros__parameters:'")
