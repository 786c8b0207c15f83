"""Reads the public recordings, each from its authors' own format."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from beacon_localization.estimation.gaussian import Array
from beacon_localization.events import Odometry, Range, Sighting
from beacon_localization.geometry import Pose, arc
from beacon_localization.site import Landmark, Site

DATA = Path(os.environ.get("BEACONLOC_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
EPOCH = 1000.0
"""Added to clocks that start at zero, which ROS takes for "no stamp"."""
SCORED_FROM = 60.0
PEERS = {
    "labyrinth": (0.064, 0.049),
    "plaza": (0.272, 0.205),
    "woods": (0.027, 0.027),
    "mrclam6_robot2": (0.148, 0.094),
    "mrclam6_robot3": (0.108, 0.055),
}
"""The project's targets, in metres: a FilterPy EKF and a GTSAM batch, tuned on the truth."""


@dataclass
class Recording:
    site: Site
    odometry: list[Odometry]
    truth: Array
    """Rows of t, x, y, yaw; the yaw is NaN where none was recorded."""
    ranges: list[Range] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)

    def events(self) -> list[Odometry | Range | Sighting]:
        return sorted(
            [*self.ranges, *self.sightings, *self.odometry], key=lambda event: event.stamp
        )


def integrate(stamps: Array, distances: Array, turns: Array) -> list[Odometry]:
    """Each distance and turn is the motion up to its stamp."""
    pose, events = Pose(), []
    for stamp, distance, turn in zip(
        stamps.tolist(), distances.tolist(), turns.tolist(), strict=True
    ):
        pose = pose.then(arc(distance, turn)).wrapped()
        events.append(Odometry(stamp, pose))
    return events


def landmarks(rows: Array) -> dict[str, Landmark]:
    return {str(int(name)): Landmark((x, y, 0.0)) for name, x, y in rows.tolist()}


def labyrinth() -> Recording:
    lines = [line.split() for line in (DATA / "labyrinth/Data_Indoor_UWB.txt").open()]
    ranges, wheels, truth = (
        np.array([line[1:] for line in lines if line and line[0] == kind], dtype=float)
        for kind in ("range2", "odom2diff", "gt2")
    )
    seconds = np.diff(wheels[:, 0], prepend=wheels[0, 0])
    left, right = wheels[:, 1] * seconds, wheels[:, 2] * seconds
    # The set's readme swaps the wheels, and gives half the track.
    return Recording(
        Site(beacons=landmarks(np.unique(ranges[:, [5, 3, 4]], axis=0))),
        integrate(wheels[:, 0] + EPOCH, (left + right) / 2, (right - left) / 0.157),
        np.column_stack([truth[:, 0] + EPOCH, truth[:, 1:3], np.full(len(truth), np.nan)]),
        ranges=[Range(row[0] + EPOCH, str(int(row[5])), row[1]) for row in ranges.tolist()],
    )


def plaza() -> Recording:
    data = loadmat(DATA / "plaza/Plaza1_.mat")
    return Recording(
        Site(beacons=landmarks(data["TL"])),
        integrate(*data["DR"].T),
        data["GT"],
        ranges=[Range(t, str(int(name)), r) for t, _, name, r in sorted(data["TD"].tolist())],
    )


def woods() -> Recording:
    data = loadmat(DATA / "woods/dataset2.mat", squeeze_me=True)
    stamps = data["t"] + EPOCH
    seconds = np.diff(stamps, prepend=stamps[0])
    sensor = Pose(float(data["d"]))
    truth = np.column_stack([stamps, data["x_true"], data["y_true"], data["th_true"]])
    return Recording(
        Site(markers=landmarks(np.column_stack([np.arange(len(data["l"])), data["l"]]))),
        integrate(stamps, data["v"] * seconds, data["om"] * seconds),
        truth[data["true_valid"] > 0],
        sightings=[
            Sighting(
                float(stamps[k]), str(j), float(data["r"][k, j]), float(data["b"][k, j]), sensor
            )
            for k, j in np.argwhere(data["r"] > 0)
        ],
    )


def mrclam(robot: int) -> Recording:
    def load(name: str) -> Array:
        return np.loadtxt(DATA / f"mrclam6/{name}.dat")

    barcodes, marks = dict(load("Barcodes")), load("Landmark_Groundtruth")[:, :3]
    marks[:, 0] = [barcodes[subject] for subject in marks[:, 0]]
    commands = load(f"Robot{robot}_Odometry")
    seconds = np.diff(commands[:, 0])
    # Each command holds until the next, and what the set calls range is depth along the axis.
    return Recording(
        Site(markers=landmarks(marks)),
        integrate(commands[1:, 0], commands[:-1, 1] * seconds, commands[:-1, 2] * seconds),
        load(f"Robot{robot}_Groundtruth"),
        sightings=[
            Sighting(t, str(int(name)), depth / math.cos(bearing), bearing)
            for t, name, depth, bearing in load(f"Robot{robot}_Measurement").tolist()
        ],
    )


RECORDINGS: dict[str, Callable[[], Recording]] = {
    "labyrinth": labyrinth,
    "plaza": plaza,
    "woods": woods,
    "mrclam6_robot2": partial(mrclam, 2),
    "mrclam6_robot3": partial(mrclam, 3),
}
