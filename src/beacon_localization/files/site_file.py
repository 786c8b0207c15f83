"""The site file."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, unknown_name
from ..grid import NO_MAP
from ..site import (
    MAX_ID_LENGTH,
    MAX_LANDMARKS,
    MAX_WALLS,
    SURVEY_SIGMA,
    IdMatcher,
    Landmark,
    Origin,
    Site,
    Target,
    id_value,
)
from .documents import document, dump, mapping, naming, number, parse, read_text, write_keeping
from .map_file import read_map
from .outputs import SITE, check_outputs


def read_site(path: Path | str) -> Site:
    """Raises InputError, whose text names the file and the cause."""
    with naming(path):
        return _parse_site(read_text(Path(path)))


def read_known(path: Path) -> Site:
    """What is known before a survey. A height or a position that is left out is NaN."""
    with naming(path):
        return _parse_site(read_text(path), math.nan)


def _parse_site(text: str, unknown: float = 0.0) -> Site:
    if {"image", "resolution"} <= mapping(content := parse(text)).keys():
        raise InputError("this is a Nav2 map: give it as the map, and not as the site")
    top = document(content, ("beacons", "markers", "walls", "targets", "origin"))
    with naming("beacons"):
        beacons = _landmarks(top.get("beacons"), ("position", "sigma"), unknown)
    with naming("markers"):
        markers = _landmarks(top.get("markers"), ("position", "sigma", "facing", "size"), unknown)
        for name in markers:
            if id_value(name) is None:
                raise InputError(f"'{name}' must be the marker's number")
    with naming("walls"):
        walls = _walls(top.get("walls") or [])
    with naming("targets"):
        targets = {
            name: _target(name, entry, markers)
            for name, entry in mapping(top.get("targets")).items()
        }
    with naming("origin"):
        origin = _origin(mapping(top.get("origin"), (*Origin._fields, "altitude")))
    site = Site(beacons, markers, walls, targets, origin=origin)
    if site.is_unknown:
        raise InputError("there are no beacons, markers or walls in it, and no origin")
    return site


def read_place(site: Path | str, map_file: Path | str) -> Site:
    """A site file, a map or both; either may be "". With neither, the map is yet to come."""
    place = read_site(Path(site).expanduser()) if site else Site(map=NO_MAP)
    return replace(place, map=read_map(Path(map_file).expanduser())) if map_file else place


def write_site(path: Path | str, site: Site) -> str:
    """An earlier site is kept as a backup, and no other file is replaced."""
    check_outputs({Path(path): SITE})
    text = site_text(site)
    with naming(f"{path} is not written, since it could not be read again"):
        _parse_site(text)
    return write_keeping(Path(path), text)


def site_text(site: Site) -> str:
    content = {
        "beacons": {name: _entry(mark) for name, mark in site.beacons.items()},
        "markers": {name: _entry(mark) for name, mark in site.markers.items()},
        "walls": site.walls.round(4).tolist(),
        "targets": {name: vars(target) for name, target in site.targets.items()},
        "origin": site.origin and site.origin._asdict(),
    }
    return dump({section: entries for section, entries in content.items() if entries})


def _entry(mark: Landmark) -> dict[str, object]:
    extras = {"facing": mark.facing, "size": mark.size, "sigma": mark.sigma}
    return {
        "position": [round(float(value), 4) for value in mark.position],
        **{key: round(float(value), 4) for key, value in extras.items() if value is not None},
    }


def _landmarks(section: Any, keys: tuple[str, ...], unknown: float) -> dict[str, Landmark]:
    entries, marks, values = mapping(section), {}, dict[int | None, str]()
    if len(entries) > MAX_LANDMARKS:
        raise InputError(f"there are {len(entries)}; the limit is {MAX_LANDMARKS}")
    for name, entry in entries.items():
        if not 0 < len(name) <= MAX_ID_LENGTH or not name.isprintable():
            raise InputError(
                f"the id {name!r:.80} must be 1 to {MAX_ID_LENGTH} printable characters"
            )
        if id_value(name) is not None and values.setdefault(id_value(name), name) != name:
            raise InputError(f"'{values[id_value(name)]}' and '{name}' are the same id")
        with naming(name):
            if isinstance(entry, list):
                raise InputError("write it as {position: [x, y, z]}")
            own = mapping(entry, keys)
            facing, size = own.get("facing"), own.get("size")
            marks[name] = Landmark(
                (unknown,) * 3
                if unknown and "position" not in own
                else _point(own.get("position"), "position", unknown),
                number(own.get("sigma", SURVEY_SIGMA), "sigma", 1e-4, 100.0),
                None
                if facing is None
                else number(facing, "facing, in radians,", -math.tau, math.tau),
                None if size is None else number(size, "size, in metres,", 0.005, 5.0),
            )
    return marks


def _origin(own: dict[str, Any]) -> Origin | None:
    if not own:
        return None
    return Origin(
        number(own.get("latitude"), "latitude, in degrees,", -90.0, 90.0),
        number(own.get("longitude"), "longitude, in degrees,", -180.0, 360.0),
        number(own.get("yaw", 0.0), "yaw, in radians,", -math.tau, math.tau),
    )


def _point(value: Any, name: str, height: float = 0.0) -> tuple[float, float, float]:
    if not isinstance(value, list) or len(value) not in (2, 3):
        comma = "; decimals take a point" if isinstance(value, list) and len(value) > 3 else ""
        raise InputError(f"{name} must be [x, y, z] or [x, y] in metres, not {value!r:.60}{comma}")
    x, y, z = [*(number(entry, name) for entry in value), height][:3]
    return x, y, z


def _walls(section: Any) -> Any:
    if not isinstance(section, list) or len(section) > MAX_WALLS:
        raise InputError(f"expected a list of at most {MAX_WALLS} walls, each [[x, y], [x, y]]")
    walls = []
    for count, entry in enumerate(section, start=1):
        with naming(f"number {count}"):
            if not isinstance(entry, list) or len(entry) != 2:
                raise InputError("a wall is [[x, y], [x, y]]")
            if any(isinstance(end, list) and len(end) > 2 for end in entry):
                raise InputError("a wall's end is [x, y]; decimals take a point")
            walls.append([_point(end, "a wall's end")[:2] for end in entry])
            if math.dist(*walls[-1]) < 0.01:
                raise InputError("its ends are the same point")
    return np.reshape(walls, (-1, 2, 2))


def _target(name: str, entry: Any, markers: dict[str, Landmark]) -> Target:
    with naming(name):
        own = mapping(entry, ("marker", "standoff"))
        marker = IdMatcher(markers).match(str(own.get("marker")))
        if marker is None:
            raise InputError(unknown_name("marker", str(own.get("marker")), markers))
        if markers[marker].facing is None:
            raise InputError(f"marker {marker} needs a facing")
        return Target(marker, number(own.get("standoff"), "standoff", 0.05, 10.0))
