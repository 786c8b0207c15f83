"""The site: its map, and where the beacons, markers and walls are in it."""

from __future__ import annotations

import cmath
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .estimation.gaussian import Array
from .geometry import Pose
from .grid import Grid
from .shared import Shared

MAX_LANDMARKS = 2000
MAX_WALLS = 5000
MAX_ID_LENGTH = 64
MAX_RANGE = 300.0
"""m. No UWB link is longer."""
EQUATOR_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
SURVEY_SIGMA = 0.02
"""How well a tape measure places a beacon, marker or wall, in metres."""


@dataclass(frozen=True)
class Landmark:
    """A beacon or a marker."""

    position: tuple[float, float, float]
    sigma: float = SURVEY_SIGMA
    facing: float | None = None
    """The direction that a marker's printed side looks in."""
    size: float | None = None

    def __post_init__(self) -> None:
        if len(self.position) not in (2, 3):
            raise InputError(f"a position is (x, y, z) or (x, y), not {self.position}")
        object.__setattr__(self, "position", (*self.position, 0.0)[:3])


@dataclass(frozen=True)
class Target:
    """A place to stop: `standoff` metres in front of a marker, facing it."""

    marker: str
    standoff: float


class Origin(NamedTuple):
    """Where the map's origin is on Earth, in degrees; and its x axis, in radians from east."""

    latitude: float
    longitude: float
    yaw: float = 0.0

    def place(self, latitude: float, longitude: float) -> complex:
        """A point of WGS 84's ellipsoid, on the plane that touches it at the origin."""
        (out, up), (own_out, own_up) = _on_ellipsoid(latitude), _on_ellipsoid(self.latitude)
        turned, slope = (
            cmath.rect(out, math.radians(longitude - self.longitude)),
            math.radians(self.latitude),
        )
        north = (up - own_up) * math.cos(slope) - (turned.real - own_out) * math.sin(slope)
        return complex(turned.imag, north) * cmath.rect(1.0, -self.yaw)


def _on_ellipsoid(latitude: float) -> tuple[float, float]:
    """The distance from the Earth's axis, and from the equator's plane."""
    sin, cos = math.sin(math.radians(latitude)), math.cos(math.radians(latitude))
    radius = EQUATOR_RADIUS / math.sqrt(1.0 - ECCENTRICITY_SQUARED * sin**2)
    return radius * cos, radius * (1.0 - ECCENTRICITY_SQUARED) * sin


@dataclass(frozen=True)
class Site(Shared):
    beacons: dict[str, Landmark] = field(default_factory=dict)
    markers: dict[str, Landmark] = field(default_factory=dict)
    walls: Array = field(default_factory=lambda: np.empty((0, 2, 2)))
    targets: dict[str, Target] = field(default_factory=dict)
    map: Grid | None = None
    """Where there is one, the lidar is matched to it and not to the walls."""
    origin: Origin | None = None
    to_survey: bool = False
    """Whether its landmarks are yet to be placed, though it has a map."""

    def __post_init__(self) -> None:
        for name in ("beacons", "markers"):  # Ids are text, also where a program gives numbers.
            object.__setattr__(self, name, {str(k): v for k, v in getattr(self, name).items()})

    @property
    def is_unknown(self) -> bool:
        """An empty site stands for one that is yet to be surveyed."""
        return self.to_survey or not (
            self.beacons or self.markers or len(self.walls) or self.map or self.origin
        )

    def points(self) -> Array:
        """Every beacon, marker and wall end, in the plane."""
        marks = [mark.position[:2] for mark in (*self.beacons.values(), *self.markers.values())]
        return np.concatenate([np.reshape(marks, (-1, 2)), self.walls.reshape(-1, 2)])

    def span(self) -> float:
        """From corner to corner. One that is yet to be surveyed is taken to be large."""
        points = np.nan_to_num(self.points())
        return float(np.hypot(*np.ptp(points, axis=0))) if len(points) else 100.0

    def moved(self, pose: Pose) -> Site:
        """This site in a frame in which its own lies at `pose`."""

        def move(marks: dict[str, Landmark]) -> dict[str, Landmark]:
            return {name: _moved(mark, pose) for name, mark in marks.items()}

        return Site(move(self.beacons), move(self.markers), pose.place(self.walls), self.targets)

    def stop_pose(self, target: str) -> Pose:
        """Where the map says that the robot should stop for this target."""
        marker = self.markers[self.targets[target].marker]
        front = Pose(*marker.position[:2], marker.facing or 0.0)
        return front.then(Pose(self.targets[target].standoff, 0.0, np.pi)).wrapped()


def longest_range(span: float) -> float:
    """No range in a site of this size is longer, even from a robot well outside it."""
    return 3.0 * span + 30.0


def _moved(mark: Landmark, pose: Pose) -> Landmark:
    x, y, facing = pose.then(Pose(*mark.position[:2], mark.facing or 0.0)).wrapped()
    return replace(
        mark, position=(x, y, mark.position[2]), facing=None if mark.facing is None else facing
    )


def id_value(name: str) -> int | None:
    """The number that an id spells, in decimal or 0x hex."""
    if re.fullmatch(r"[0-9]{1,20}", name):
        return int(name)
    return int(name, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", name) else None


class IdMatcher(Shared):
    """Finds the site's id for a driver's: as typed, or else by value."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._by_value = {id_value(name): name for name in sorted(self._names)}
        self._by_value.pop(None, None)
        bare = (
            (re.fullmatch(r"(?:0x)?([0-9a-f]{1,4})", k.lower()), k) for k in sorted(self._names)
        )
        self._by_digits = {
            own[1].zfill(4): name for own, name in bare if own and not name.isdecimal()
        }

    def split(self, name: str) -> tuple[str, str]:
        """The id and the antenna's frame of BEACON@FRAME. An id that is known whole has none."""
        if "@" not in name or self.match(name):
            return self.match(name) or name, ""
        beacon, _, frame = name.rpartition("@")
        return self.match(beacon) or beacon, frame.lstrip("/")

    def match(self, name: str) -> str | None:
        if name in self._names:
            return name
        if re.fullmatch(r"-[0-9]{1,19}", name):  # An unsigned id sent in a signed field.
            widths = (bits for bits in (8, 16, 32, 64) if -int(name) <= 2 ** (bits - 1))
            found = (self._by_value.get(int(name) % 2**bits) for bits in widths)
            return next((match for match in found if match is not None), None)
        # A DWM1001 sends four hex digits with no 0x.
        return self._by_value.get(id_value(name)) or self._by_digits.get(name.lower())
