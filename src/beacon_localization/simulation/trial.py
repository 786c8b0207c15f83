"""One closed-loop run in the kinematic world, with each correction off, on or an oracle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..calibration import blocked_links
from ..calibration.blocked_links import BLOCKED_SIGMA, LinkWeigher, features
from ..calibration.range_table import fit_table
from ..estimation.gaussian import Array
from ..estimation.perceptron import Perceptron
from ..events import Gyro, LaserScan, Lines, Motion, Observation, Odometry, Range, Sighting
from ..geometry import Pose, rotation
from ..localizer.estimate import Estimate
from ..localizer.localizer import Localizer
from ..perception.scan import Scan
from ..pipeline.docks import dock_sighting
from ..record import Calibration
from ..scoring import Path, errors
from ..settings import LocalizationSettings
from ..site import Site
from .kinematic import CAMERA, EPOCH, World
from .lidar import SCANNER
from .mapping import draw_map
from .navigator import Navigator
from .radio import Ping, Radios
from .room import Room
from .scenario import as_surveyed

SETTLED_SECONDS = 15.0
"""s. With radios alone, the robot has found its heading by then."""
MAX_SECONDS = 400.0
"""s. Three times what a tour and a docking take."""
SHIFT = 0.1
"""How far the input-swap test moves an input: metres, or a share of the motion."""


@dataclass(frozen=True)
class Variant:
    """Each correction is "off", "on" or "oracle"."""

    sensors: tuple[str, ...] = ("ranges", "wheels")
    calibration: str = "on"
    blocked_links: str = "off"
    walls: str = "off"
    markers: str = "off"
    map: str = ""
    """Either "fresh", or "stale" for one that lacks the furniture. Empty where there is none."""
    approach: str = ""
    """Empty where the robot does not go to the site's first target."""
    shifted: str = ""
    """The input that the input-swap test moves. The robot then steers by the truth."""
    distance: float = 24.0
    estimator: str = "ekf"


class Result(NamedTuple):
    error: Path
    """From SETTLED_SECONDS on."""
    stop_error: float
    """How far from the true dock's stop the robot ended; infinite where it never stopped."""
    found_after: float = math.inf
    """The seconds until it was first localized."""
    localized: Array = np.empty(0, dtype=bool)
    """For each entry of `error`."""


class Trial:
    def __init__(self, site: Site, seed: int, variant: Variant) -> None:
        self._site, self._seed, self._variant = site, seed, variant
        self._target = next(iter(site.targets)) if variant.approach else ""
        sensing = {
            *variant.sensors,
            *["walls"] * (variant.walls == "on"),
            *["map"] * bool(variant.map),
        }
        self.world = World(
            site,
            seed,
            sensing | {"markers"} if variant.markers != "off" or self._target else sensing,
        )
        self._weigher = LinkWeigher(self._train()) if variant.blocked_links == "on" else None
        grid = draw_map(Room(site, variant.map == "fresh"), seed) if variant.map else None
        site = replace(as_surveyed(site, seed), map=grid)
        self.localizer = Localizer(
            site, LocalizationSettings(estimator=variant.estimator), self._calibration()
        )

    def run(self) -> Result:
        variant, world, target = self._variant, self.world, self._target
        planned = world.site if variant.approach == "oracle" else self._site
        navigator = Navigator(
            planned, world.room, variant.distance, target, float(variant.approach == "on")
        )
        estimates: list[Estimate] = []
        truth, command, resting = [], (0.0, 0.0), 0
        while resting < 20 and world.time < EPOCH + MAX_SECONDS:
            events = list(self._sense(command))
            truth.append((world.time, *world.pose))
            sightings = [event for event in events if isinstance(event, Sighting)]
            for event in events:
                if variant.markers != "off" or not isinstance(event, Sighting):
                    estimates += self.localizer.add(event)
                if isinstance(event, LaserScan):
                    navigator.see_scan(Scan(*event[1:7]))
            latest = estimates[-1] if estimates else None
            believed = latest.pose if latest and latest.localized else None
            if world.time > EPOCH + 3.0:
                command = navigator.command(
                    world.time,
                    world.pose if variant.shifted or variant.approach == "oracle" else believed,
                )
            if target and (dock := dock_sighting(sightings, self.localizer, latest)):
                navigator.see_dock(dock.stamp, dock.pose)
            resting += navigator.finished
        stopped = target and navigator.finished
        missed = (
            math.dist(world.site.stop_pose(target)[:2], world.pose[:2]) if stopped else math.inf
        )
        error = errors(Path.of(estimates), np.array(truth), EPOCH + SETTLED_SECONDS)
        sure = [estimate.stamp for estimate in estimates if estimate.localized]
        return Result(
            error, missed, min(sure, default=math.inf) - EPOCH, np.isin(error.stamps, sure)
        )

    def _sense(self, command: tuple[float, float]) -> Iterator[Motion | Observation]:
        world, variant = self.world, self._variant
        events, pings = world.step(*command)
        ranges = [
            Range(world.time, ping.beacon, ping.distance, self._variance(ping)) for ping in pings
        ]
        for event in (*ranges, *events):
            if isinstance(event, Sighting) and variant.markers == "oracle":
                x, y, _ = world.pose.then(CAMERA).to(
                    Pose(*world.site.markers[event.marker].position[:2])
                )
                event = event._replace(distance=math.hypot(x, y), bearing=math.atan2(y, x))
            yield _shifted(event, variant.shifted, next(iter(self._site.beacons), ""))
        if variant.walls == "oracle" and round(world.time * 20) % 4 == 0:
            scanner = world.pose.then(SCANNER)
            ends = (self._site.walls - scanner[:2]) @ rotation(scanner.yaw)
            yield Lines(world.time, ends, np.zeros((len(ends), 2, 2)), SCANNER)

    def _variance(self, ping: Ping) -> float:
        if self._weigher:
            return self._weigher.extra_variance(
                ping.beacon, self.world.time, features(*np.array(ping[1:4]))
            )
        return (10 * BLOCKED_SIGMA) ** 2 * (
            ping.blocked and self._variant.blocked_links == "oracle"
        )

    def _calibration(self) -> Calibration:
        radios, kind = self.world.radios, self._variant.calibration
        if kind == "off" or not self._site.beacons:
            return Calibration()
        return (
            radios.true_calibration()
            if kind == "oracle"
            else fit_table(*radios.tape_table(self._seed)).calibration
        )

    def _train(self) -> Perceptron:
        """From a labelled walk round the same room, with other noise."""
        room, rng = self.world.room, np.random.default_rng([self._seed, 8])
        radios = Radios(self._site, room, self._seed + 10**6)
        spots = rng.uniform(room.low, room.high, (300, 2))
        rows: Array = np.array([ping[1:] for spot in spots for ping in radios.ping(Pose(*spot))])
        return blocked_links.train(features(*rows[:, :3].T), rows[:, 3] > 0)


def _shifted(event: Motion | Observation, name: str, beacon: str) -> Motion | Observation:
    if name == "ranges" and isinstance(event, Range) and event.beacon == beacon:
        return event._replace(distance=event.distance + SHIFT)
    if name == "wheels" and isinstance(event, Odometry):
        return event._replace(
            pose=Pose(event.pose.x * (1 + SHIFT), event.pose.y * (1 + SHIFT), event.pose.yaw)
        )
    if name == "imu" and isinstance(event, Gyro):
        return event._replace(rate=event.rate * (1 + SHIFT))
    if name == "markers" and isinstance(event, Sighting):
        return event._replace(camera=event.camera.then(Pose(SHIFT)))
    if name == "walls" and isinstance(event, Lines):
        return event._replace(scanner=event.scanner.then(Pose(SHIFT)))
    return event


def run_trial(site: Site, seed: int, variant: Variant) -> Result:
    return Trial(site, seed, variant).run()
