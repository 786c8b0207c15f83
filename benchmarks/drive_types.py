"""Differential, mecanum and car-like robots, by radios and by lidar.

usage: drive_types.py [SEEDS]
"""

import math
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path as FilePath

import numpy as np

from beacon_localization import LaserScan, Localizer, Odometry, Pose, Range, Site, read_site
from beacon_localization.scoring import Path, score
from beacon_localization.simulation import lidar
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.radio import Radios
from beacon_localization.simulation.room import Room

SITE = read_site(FilePath(__file__).resolve().parents[1] / "config/room.yaml")
STEP, SECONDS, SCORED_FROM = 0.05, 80.0, 20.0
WHEELBASE = 0.3
"""m. The car's base frame lies half of this ahead of its rear axle."""


def true_pose(drive: str, t: float) -> Pose:
    """Round an ellipse about the pillar. The mecanum robot swings its heading, and so crabs."""
    spot = complex(4.3 + 2.3 * math.cos(t / 7), 3.0 + 1.6 * math.sin(t / 7))
    along = math.atan2(1.6 * math.cos(t / 7), -2.3 * math.sin(t / 7))
    if drive == "mecanum":
        return Pose(spot.real, spot.imag, math.sin(t / 5))
    return Pose(spot.real, spot.imag, along).then(Pose(WHEELBASE / 2 * (drive == "car-like")))


def counted(drive: str, step: Pose, rng) -> Pose:
    """Rollers slip, so that sideways motion counts 8% high. A steering angle is 1° off."""
    forward, left, turn = np.multiply(step, rng.normal((1.01, 1.0, 1.02), 0.05)).tolist()
    if drive == "mecanum":
        return Pose(forward, 1.08 * left, turn)
    return Pose(forward, left, turn + (drive == "car-like") * math.radians(1) * forward / WHEELBASE)


def run(drive: str, sensor: str, seed: int):
    rng, room = np.random.default_rng(seed), Room(SITE, furnished=sensor == "lidar")
    radios = Radios(SITE, room, seed)
    site = Site(SITE.beacons) if sensor == "radios" else replace(Site(), map=draw_map(room, seed))
    localizer, odometry, estimates, truth = Localizer(site), Pose(), [], []
    recent = deque(maxlen=5)
    for count in range(round(SECONDS / STEP)):
        t, pose = 100.0 + count * STEP, true_pose(drive, count * STEP + 9 * seed)
        step = Pose(*truth[-1][1:]).to(pose).wrapped() if truth else Pose()
        odometry, events = odometry.then(counted(drive, step, rng)), []
        truth.append((t, *pose))
        recent.append(truth[-1])
        if sensor == "radios" and count % 2:
            events = [Range(t, ping.beacon, ping.distance) for ping in radios.ping(pose)]
        elif sensor == "lidar" and count % 4 == 0 < count:
            scan = lidar.sweep(np.array(recent), room.segments, rng)
            events = [LaserScan(t, *scan, lidar.SCANNER)]
        for event in (*events, Odometry(t, odometry)):
            estimates += localizer.add(event)
    late = [own for own in estimates if own.stamp > 100.0 + SCORED_FROM]
    found = score(Path.of(late), np.array(truth))
    return found, np.mean([own.localized for own in late]), localizer.suspects()


if __name__ == "__main__":
    for kind in ("differential", "mecanum", "car-like"):
        for by in ("radios", "lidar"):
            runs = [run(kind, by, k) for k in range(int(sys.argv[1]) if sys.argv[1:] else 4)]
            rmse = math.sqrt(np.mean([own[0].position_rmse ** 2 for own in runs]))
            inside, sure = np.mean([(own[0].inside_95, own[1]) for own in runs], axis=0)
            named = {name for own in runs for name in own[2]}
            print(f"{kind}, {by}: {rmse:.3f} m, inside {inside:.0%}, localized {sure:.0%}", *named)
