"""One seeded Gazebo run: its files and its processes, the same under ros2 launch and ./run sim."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..calibration.range_table import fit_table
from ..errors import InputError, unknown_name
from ..files.calibration_file import calibration_text
from ..files.documents import write_whole
from ..files.map_file import write_map
from ..files.site_file import read_site, site_text
from ..settings import SENSORS
from ..site import Site
from .mapping import draw_map
from .radio import Radios
from .robot import Faults
from .room import Room
from .sdf import world_text

DOCK_ERROR = 0.08
"""m. Docks get pushed about."""
CORNER_ERROR = 0.01
"""m. Walls are easier to measure than what hangs on them."""


def with_docks_moved(site: Site, rng: np.random.Generator) -> Site:
    """The site as it really is: each target's marker up to DOCK_ERROR from its mapped place."""
    markers = dict(site.markers)
    for target in site.targets.values():
        shift = DOCK_ERROR * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        x, y, z = site.markers[target.marker].position
        markers[target.marker] = replace(
            markers[target.marker], position=(x + shift.real, y + shift.imag, z)
        )
    return replace(site, markers=markers)


def as_surveyed(site: Site, seed: int) -> Site:
    """What the localizer is told: each landmark off by its sigma, and each corner of the walls."""
    rng = np.random.default_rng([seed, 11])
    beacons, markers = (
        {
            name: replace(
                own, position=tuple(rng.normal(own.position, own.sigma).round(4).tolist())
            )
            for name, own in marks.items()
        }
        for marks in (site.beacons, site.markers)
    )
    docks = {own.marker: site.markers[own.marker] for own in site.targets.values()}
    corners, ends = np.unique(site.walls.reshape(-1, 2), axis=0, return_inverse=True)
    walls = rng.normal(corners, CORNER_ERROR).round(4)[ends.ravel()].reshape(-1, 2, 2)
    return replace(site, beacons=beacons, markers=markers | docks, walls=walls)


def uses_map(sensors: Collection[str]) -> bool:
    """A simulated site always has its walls, and they serve the lidar unless they are left out."""
    return "map" in sensors and "walls" not in sensors


def isolation() -> dict[str, str]:
    """A simulated cmd_vel must never reach a real robot, so stay on this machine."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        **({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"beacon_localization_{os.getpid()}",
    }


@dataclass(frozen=True)
class Scenario:
    site: Path
    folder: Path
    seed: int = 0
    sensors: tuple[str, ...] = SENSORS
    distance: float = 24.0
    target: str = ""
    odometry: str = "wheels"
    radios_off: tuple[float, ...] = ()
    calibrated: bool = True
    speed: float = 1.0
    upstream: bool = False
    exact_site: bool = False

    @property
    def world(self) -> Path:
        return self.folder / "world/world.sdf"

    @property
    def calibration(self) -> Path:
        return self.folder / "tape_calibration.yaml"

    @property
    def surveyed(self) -> Path:
        return self.folder / "surveyed_site.yaml"

    @property
    def map(self) -> Path:
        return self.folder / "map.yaml"

    @property
    def uses_map(self) -> bool:
        return uses_map(self.sensors)

    def true_site(self) -> Site:
        return with_docks_moved(read_site(self.site), np.random.default_rng([self.seed, 3]))

    def prepare(self) -> None:
        """Write the world, its map, its survey, and the calibration from a tape-measure table."""
        site, rng = read_site(self.site), np.random.default_rng([self.seed, 0])
        if self.target and self.target not in site.targets:
            raise InputError(f"{self.site}: {unknown_name('target', self.target, site.targets)}")
        room = Room(site)
        self.world.parent.mkdir(parents=True, exist_ok=True)
        text = world_text(
            self.true_site(),
            room,
            self.world.parent,
            start=room.start(rng),
            faults=Faults.draw(rng),
            camera="markers" in self.sensors and bool(site.markers),
            speed=self.speed,
            upstream=self.upstream,
        )
        write_whole(self.world, text)
        write_map(self.map, draw_map(room, self.seed))
        write_whole(
            self.surveyed, site_text(site if self.exact_site else as_surveyed(site, self.seed))
        )
        self.calibration.unlink(missing_ok=True)
        if self.calibrated and site.beacons:
            fit = fit_table(*Radios(site, room, self.seed).tape_table(self.seed))
            write_whole(self.calibration, calibration_text(fit.calibration))

    def gazebo(self) -> list[str]:
        seed = str(self.seed + 1)  # Gazebo takes zero for no seed.
        return ["gz", "sim", "-s", "-r", "--headless-rendering", "--seed", seed, str(self.world)]

    def nodes(self) -> dict[str, dict[str, object]]:
        """The simulation's own executables, and their parameters."""
        outage = dict(zip(("off_from", "off_until"), self.radios_off, strict=False))
        return {
            "gazebo_bridge": {"odometry": self.odometry},
            "simulated_beacons": {"site": str(self.site), "seed": self.seed, **outage},
            "simulated_driver": {
                "site": str(self.site),
                "distance": self.distance,
                "target": self.target,
            },
        }
