"""Times each command and the library, on a small input and on one ten times as large.

usage: commands.py [NAME ...]; or commands.py against SRC BAG_FOLDER ..., to time `replay` and
`--help` in turns with another version's source
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from beacon_localization import (
    Journal,
    Landmark,
    LaserScan,
    Localizer,
    Odometry,
    Pose,
    Range,
    Site,
    smooth,
)
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.map_file import write_map
from beacon_localization.files.site_file import site_text
from beacon_localization.geometry import Mount
from beacon_localization.grid import FREE, OCCUPIED, Grid
from beacon_localization.perception.scan import Scan
from beacon_localization.simulation.kinematic import EPOCH, World
from beacon_localization.simulation.layouts import draw_site
from beacon_localization.simulation.lidar import SCANNER
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.navigator import Navigator

SECONDS = 60
SITE = draw_site("held out", 1)
SCRATCH = tempfile.TemporaryDirectory()


def beaconloc(*words, source: str | None = None) -> float:
    """Seconds on the clock, with Python's start."""
    command = [sys.executable, "-m", "beacon_localization.cli", *map(str, words)]
    environment, start = (
        os.environ | ({"PYTHONPATH": source} if source else {}),
        time.perf_counter(),
    )
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


@cache
def drive(sensor: str, size: int) -> tuple[World, list]:
    world, events = World(SITE, 1, ("wheels", sensor)), []
    navigator = Navigator(SITE, world.room, math.inf)
    while world.time < EPOCH + SECONDS * size:
        sensed, pings = world.step(*navigator.command(world.time, world.pose))
        events += [*(Range(world.time, *ping[:2]) for ping in pings), *sensed]
    return world, events


def recorded(events: list, site: Site) -> Path:
    (folder := new_folder()).joinpath("site.yaml").write_text(site_text(site))
    with BagWriter(folder / "bag") as bag:
        mounts = bag.transforms(EPOCH, "base_footprint", {"scan": Mount.from_offset(SCANNER[:2])})
        bag.write("/tf_static", EPOCH, mounts)
        for own in events:
            if isinstance(own, LaserScan):
                bag.write("/scan", own.stamp, bag.scan(own.stamp, "scan", Scan(*own[1:7])))
            elif isinstance(own, Odometry):
                bag.write("/odom", own.stamp, bag.odometry(own))
            else:
                bag.write("/ranges", own.stamp, bag.range(own))
    return folder


@cache
def radios(size: int) -> tuple:
    folder = recorded(drive("ranges", size)[1], Site(SITE.beacons))
    return folder / "bag", "--site", folder / "site.yaml"


def in_map(size: int) -> tuple:
    world, events = drive("map", size)
    write_map((folder := recorded(events, SITE)) / "map.yaml", draw_map(world.room, 1))
    return folder / "bag", "--map", folder / "map.yaml"


def fast_radios(size: int) -> tuple:
    """Eight beacons at 100 Hz, and no wheels, for a quarter as long."""
    spots = [(4.0 * (k % 4), 6.0 * (k // 4), 2.0) for k in range(8)]
    rng, events = np.random.default_rng(0), []
    for count in range(200 * SECONDS * size):
        here = 6.0 + 3.0 * math.cos(count / 8000), 3.0 + 2.0 * math.sin(count / 8000), 0.0
        distance = math.dist(here, spots[count % 8]) + rng.normal(0.0, 0.05)
        events.append(Range(EPOCH + count / 800, str(count % 8), distance))
    folder = recorded(events, Site({str(k): Landmark(spot) for k, spot in enumerate(spots)}))
    return folder / "bag", "--site", folder / "site.yaml"


def rooms(size: int) -> Path:
    """Twenty for each size, 5 m square."""
    room = np.pad(np.full((96, 96), FREE, np.int8), 2, constant_values=OCCUPIED)
    write_map(path := new_folder() / "map.yaml", Grid(np.tile(room, (10, 2 * size)), 0.05, Pose()))
    return path


def library(size: int) -> float:
    events, start = drive("ranges", size)[1], time.perf_counter()
    localizer = Localizer(Site(SITE.beacons), journal=Journal())
    for event in events:
        localizer.add(event)
    smooth(localizer)
    return time.perf_counter() - start


def writing(*words) -> float:
    return beaconloc(*words, "--out", new_folder() / "out")


TRIALS = "--table", "consistency", "--layouts", "held out", "--seeds"
PARTS = {
    "replay, radios": lambda size: writing("replay", *radios(size)),
    "replay, map": lambda size: writing("replay", *in_map(size)),
    "replay, 800 ranges a second": lambda size: writing("replay", *fast_radios(size)),
    "compare": lambda size: writing("compare", *radios(size)),
    "check": lambda size: beaconloc("check", *radios(size)),
    "survey": lambda size: writing("survey", radios(size)[0]),
    "calibrate": lambda size: writing("calibrate", *radios(size)),
    "walls": lambda size: writing("walls", rooms(size)),
    "trials": lambda size: beaconloc("trials", *TRIALS, 2 * size),
    "library": library,
}


def against(source: str, *folders: str) -> None:
    """Each folder holds bag and site.yaml. The best of three turns counts."""
    jobs = {own: ("replay", f"{own}/bag", "--site", f"{own}/site.yaml", "--out") for own in folders}
    for name, words in {**jobs, "--help": ("--help",)}.items():
        turns = [
            [beaconloc(*words, new_folder(), source=own) for own in (None, source)]
            for _ in range(3)
        ]
        ours, theirs = np.min(turns, axis=0)
        print(f"{name}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times", flush=True)


def main(*names: str) -> None:
    if names[:1] == ("against",):
        against(*names[1:])
        return
    for name in names or PARTS:
        small, large = map(PARTS[name], (1, 10))
        print(f"{name}: {small:.1f} s, and {large:.1f} s: {large / small:.1f} times", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
