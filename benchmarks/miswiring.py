"""Ways to wire a robot wrongly or mistype its site, as changes to a site and a list of events."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beacon_localization import Gyro, LaserScan, Odometry, Pose, Range, Sighting
from beacon_localization.scoring import Path, errors
from faults import changed


class Fault(NamedTuple):
    needs: str
    """The sensor that it is a fault of."""
    names: tuple[str, ...]
    """The suspects, any of which is the right one."""
    words: str
    """What the stated cause must hold."""
    apply: Callable
    """Takes the site, the events, a random generator and the onset; gives the site and events."""


def of_events(kind, change):
    """`change` takes an event, and a number from 0 to 1 that is drawn once."""

    def apply(site, events, rng, onset):
        draw = rng.random()
        return site, changed(events, kind, lambda event: change(event, draw), onset)

    return apply


def either_way(draw, least=1.5, most=2.5):
    """A factor, or its inverse."""
    return (least + (most - least) * (2 * draw % 1)) ** (1 if draw < 0.5 else -1)


def of_wheels(factors):
    """`factors` gives those of the distance and of the turn."""

    def apply(site, events, rng, onset):
        (far, turn), last, pose = factors(rng.random()), None, None

        def change(event):
            nonlocal last, pose
            step = (last or event.pose).to(event.pose).wrapped()
            step = Pose(far * step.x, far * step.y * np.sign(turn * far), turn * step.yaw)
            last, pose = event.pose, (pose or event.pose).then(step).wrapped()
            return event._replace(pose=pose)

        return site, changed(events, Odometry, change, onset)

    return apply


def of_site(change):
    """`change` takes the landmarks' places, the one heard most first, and a random generator."""

    def apply(site, events, rng, onset):
        section = "beacons" if site.beacons else "markers"
        heard = [event[1] for event in events if isinstance(event, Range | Sighting)]
        marks = dict(sorted(getattr(site, section).items(), key=lambda pair: -heard.count(pair[0])))
        places = change(np.array([mark.position for mark in marks.values()]), rng).tolist()
        marks = {k: replace(marks[k], position=own) for k, own in zip(marks, places, strict=True)}
        return replace(site, **{section: marks}), events

    return apply


def frozen(kind):
    def apply(site, events, rng, onset):
        last = {}

        def change(event):
            link = event.lidar if kind is LaserScan else event[1]
            return last.setdefault(link, event)._replace(stamp=event.stamp)

        return site, changed(events, kind, change, onset)

    return apply


def of_beacons(excess):
    """`excess` takes a beacon's rank by its id, and the seconds since the start."""

    def apply(site, events, rng, onset):
        def change(event):
            rank, seconds = sorted(site.beacons).index(event.beacon), event.stamp - events[0].stamp
            return event._replace(distance=event.distance + excess(rank, seconds))

        return site, changed(events, Range, change, onset)

    return apply


def swapped(places, rng):
    places[[0, 1]] = places[[1, 0]]
    return places


def two_wrong(places, rng):
    for index in rng.choice(min(len(places), 4), 2, replace=False):
        shift = cmath.rect(rng.uniform(1.0, 2.0), rng.uniform(0.0, math.tau))
        places[index, :2] += shift.real, shift.imag
    return places


def gyro(factor):
    return of_events(Gyro, lambda event, draw: event._replace(rate=event.rate * factor(draw)))


def turned(field):
    """By 20° to 340°."""

    def change(event, draw):
        yaw = math.radians(20 + 320 * draw)
        return event._replace(**{field: getattr(event, field).then(Pose(yaw=yaw))})

    return change


def mirrored(scan, _):
    return scan._replace(first_angle=-scan.first_angle, angle_step=-scan.angle_step)


def scaled(event, draw):
    return event._replace(distance=event.distance * either_way(draw, 1.5, 3.3))


SITE, WHEELS = ("site",), ("wheels",)
KINDS = {
    "lidar turned": Fault("map", ("scan",), "turned by", of_events(LaserScan, turned("scanner"))),
    "lidar mirrored": Fault("map", ("scan",), "mirrored", of_events(LaserScan, mirrored)),
    "gyro dead": Fault("imu", ("imu",), "dead", gyro(lambda _: 0.0)),
    "gyro flipped": Fault("imu", ("imu",), "upside down", gyro(lambda _: -1.0)),
    "gyro in degrees": Fault("imu", ("imu",), "degrees", gyro(lambda _: math.degrees(1))),
    "ranges frozen": Fault("ranges", ("ranges",), "do not change", frozen(Range)),
    "wheels reversed": Fault("wheels", WHEELS, "reversed", of_wheels(lambda _: (-1, -1))),
    "wheel separation": Fault("wheels", WHEELS, "separation",
                              of_wheels(lambda d: (1, either_way(d)))),
    "odometry frozen": Fault("wheels", WHEELS, "twist", of_wheels(lambda _: (0, 0))),
    "heading frozen": Fault("wheels", WHEELS, "heading", of_wheels(lambda _: (1, 0))),
    "ids swapped": Fault("ranges", SITE, "swapped", of_site(swapped)),
    "site mirrored": Fault("ranges", SITE, "mirrored", of_site(lambda own, _: own * (1, -1, 1))),
    "site in feet": Fault("ranges", SITE, "feet", of_site(lambda own, _: own * 3.281)),
    "heights left out": Fault("ranges", SITE, "height", of_site(lambda own, _: own * (1, 1, 0))),
    "two beacons wrong": Fault("ranges", SITE, "mistyped", of_site(two_wrong)),
}  # fmt: skip
HELD_OUT = {
    "camera turned": Fault("markers", ("sightings",), "turned by",
                           of_events(Sighting, turned("camera"))),
    "marker size": Fault("markers", ("sightings",), "size", of_events(Sighting, scaled)),
    "range scale": Fault("ranges", ("ranges",), "unit", of_events(Range, scaled)),
    "gyro scale": Fault("imu", ("imu",), "times", gyro(either_way)),
    "wheel radius": Fault("wheels", WHEELS, "radius", of_wheels(lambda d: (either_way(d), 1))),
    "scan frozen": Fault("map", ("scan",), "do not change", frozen(LaserScan)),
}  # fmt: skip
"""No default may be chosen by its effect on these."""
OF_BEACONS = {
    "a beacon creeps": of_beacons(lambda rank, seconds: (rank == 0) * max(seconds - 30, 0) / 100),
    "radios short": of_beacons(lambda rank, _: -(0.2, 0.6, 0.2, 0.8)[rank % 4]),
}
"""For the real recordings only. They have no one cause to name."""


def confidently_wrong(estimates, truth, start):
    """Seconds localized, while over 5 sigmas and 0.25 m or 10° off."""
    sure = [estimate for estimate in estimates if estimate.localized]
    if not sure:
        return 0.0
    _, misses, covariances = errors(Path.of(sure), truth, start)
    sigmas = (
        np.sqrt(np.linalg.eigvalsh(covariances[:, :2, :2])[:, 1]),
        np.sqrt(covariances[:, 2, 2]),
    )
    far = np.hypot(*misses[:, :2].T) > np.maximum(5 * sigmas[0], 0.25)
    askew = np.abs(np.nan_to_num(misses[:, 2])) > np.maximum(5 * sigmas[1], math.radians(10))
    return float((far | askew).sum() * np.median(np.diff([own.stamp for own in estimates])))
