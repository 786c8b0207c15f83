"""Localization by lidar in the real buildings: tracking, finding itself, and faults.

usage: buildings.py [track] [starts] [carried] [other] [clutter] [short] [hung] [blind] [late]
"""

import math
import sys
import time
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from beacon_localization import (
    Journal,
    LaserScan,
    LocalizationSettings,
    Localizer,
    Odometry,
    Pose,
    PoseHint,
    Site,
    read_map,
    smooth,
)
from beacon_localization.estimation.gaussian import Array, wrap
from beacon_localization.events import RVIZ_COVARIANCE
from beacon_localization.scoring import Path, interpolate, position_nees
from recordings import DATA

NAMES = ("intel", "fr079")
SCORED_FROM = 20.0
RIGHT = (0.5, 0.3)
"""m and rad. A pose that is further off is in a wrong place."""


@dataclass(frozen=True)
class Drive:
    site: Site
    stamps: Array
    odometry: Array
    ranges: Array
    angles: Array
    ahead: float
    reference: Array
    """A pose for each scan; NaN where there is none."""

    def part(self, kept) -> "Drive":
        names = ("stamps", "odometry", "ranges", "reference")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def events(self, wheels=True, scan_first=True):
        step, scanner = float(self.angles[1] - self.angles[0]), Pose(self.ahead)
        for stamp, pose, ranges in zip(
            self.stamps.tolist(), self.odometry.tolist(), self.ranges, strict=True
        ):
            pair = [LaserScan(stamp, ranges, float(self.angles[0]), step, 0.0, 80.0, 0.0, scanner)]
            pair += [Odometry(stamp, Pose(*pose))] * wheels
            yield from pair if scan_first else pair[::-1]


@cache
def building(name: str) -> Drive:
    data = dict(np.load(DATA / f"buildings/{name}/drive.npz"))
    reference = np.full((len(data["t"]), 3), np.nan)
    reference[data["scored"]] = data["reference"]
    site = Site(map=read_map(DATA / f"buildings/{name}/map.yaml"))
    ranges = (data["ranges_cm"] / 100).astype(np.float32)
    return Drive(
        site, data["t"], data["odometry"], ranges, data["angles"], float(data["ahead"]), reference
    )


def from_reference(drive: Drive) -> Drive:
    return drive.part(slice(int(np.isfinite(drive.reference[:, 0]).argmax()), None))


def localize(drive: Drive, hinted=False, journal=None, estimator="ekf", **options):
    localizer = Localizer(drive.site, LocalizationSettings(estimator=estimator), journal=journal)
    if hinted:
        localizer.hint(PoseHint(Pose(*drive.reference[0]), RVIZ_COVARIANCE))
    return localizer, [e for event in drive.events(**options) for e in localizer.add(event)]


def errors(drive: Drive, path: Path, start=0.0) -> Path:
    """At the scans that have a reference."""
    scans = np.searchsorted(drive.stamps, path.stamps - 1e-4).clip(0, len(drive.stamps) - 1)
    error = path.poses - drive.reference[scans]
    error[:, 2] = wrap(error[:, 2])
    kept = np.isfinite(error[:, 0]) & (path.stamps >= drive.stamps[0] + start)
    return Path(path.stamps[kept], error[kept], path.covariances[kept])


def rmse(error: Path) -> float:
    return math.sqrt((error.poses[:, :2] ** 2).sum(axis=1).mean())


def figures(drive: Drive, estimates) -> dict[str, float]:
    error = errors(drive, Path.of(estimates), SCORED_FROM)
    scored = [e.localized for e in estimates if e.stamp >= drive.stamps[0] + SCORED_FROM]
    return {
        "RMSE": rmse(error),
        "worst": np.hypot(*error.poses[:, :2].T).max(),
        "degrees": math.degrees(np.sqrt(np.mean(error.poses[:, 2] ** 2))),
        "localized": np.mean(scored),
        "inside 95%": np.mean(position_nees(error) < 5.991),
    }


@cache
def dense_path(name: str) -> Array:
    """The smoothed path of the whole drive. The reference has a pose only every few seconds, so
    this judges what is a wrong place; `track` shows that the two agree."""
    path = whole_drive(name)[2]
    return interpolate(np.column_stack([path.stamps, path.poses]), building(name).stamps)


def is_right(drive: Drive, estimates) -> Array:
    error = errors(drive, Path.of(estimates)).poses
    return (np.hypot(*error[:, :2].T) < RIGHT[0]) & (np.abs(error[:, 2]) < RIGHT[1])


@cache
def whole_drive(name: str, **options):
    start = time.process_time()
    localizer, estimates = localize(building(name), journal=Journal(), **options)
    return estimates, time.process_time() - start, smooth(localizer).path


def track(name: str, **options) -> dict[str, float]:
    drive, (estimates, seconds, path) = building(name), whole_drive(name, **options)
    smoothed, cost = rmse(errors(drive, path, SCORED_FROM)), seconds / len(drive.stamps)
    return figures(drive, estimates) | {"smoothed": smoothed, "ms a scan": 1e3 * cost}


def starts(name: str, count=20, change=lambda drive: drive, **options) -> dict[str, float]:
    whole, delays, wrong = change(replace(building(name), reference=dense_path(name))), [], 0
    for first in np.linspace(0, len(whole.stamps) - 150, count).astype(int):
        drive = whole.part(slice(first, first + 100))
        estimates = localize(drive, **options)[1]
        sure, right = np.array([e.localized for e in estimates]), is_right(drive, estimates)
        wrong += (sure & ~right).any()
        found = Path.of(estimates).stamps[sure & right]
        delays.append(found.min(initial=math.inf) - drive.stamps[0])
    return {
        "found in 10 s": np.mean(np.less(delays, 10)),
        "median s": np.median(delays),
        "wrong": wrong,
    }


def carried(name: str, count=20, seed=0) -> dict[str, float]:
    """One drive of stretches from all over the recording, with the odometry joined up."""
    whole, rng, length = (
        replace(building(name), reference=dense_path(name)),
        np.random.default_rng(seed),
        150,
    )
    firsts = [0]
    while len(firsts) <= count:
        first = int(rng.integers(len(whole.stamps) - length))
        if math.dist(whole.reference[first, :2], whole.reference[firsts[-1] + length, :2]) > 2.0:
            firsts.append(first)
    drive, last = whole.part(np.add.outer(firsts, np.arange(length)).ravel()), Pose()
    for stretch in drive.odometry.reshape(-1, length, 3):
        joint = last.then(Pose(*stretch[0]).inverse())
        stretch[:] = [joint.then(Pose(*pose)) for pose in stretch]
        last = Pose(*stretch[-1])
    drive = replace(drive, stamps=whole.stamps[: len(drive.stamps)])
    estimates = localize(drive)[1]
    stamps, right = Path.of(estimates).stamps, is_right(drive, estimates)
    sure, noticed, found = np.array([e.localized for e in estimates]), [], []
    for moved in drive.stamps[length::length]:
        noticed.append(stamps[(stamps >= moved) & (right | ~sure)].min() - moved)
        found.append(stamps[(stamps >= moved) & right & sure].min(initial=math.inf) - moved)
    return {
        "noticed in 2 s": np.mean(np.less(noticed, 2)),
        "found in 10 s": np.mean(np.less(found, 10)),
        "median s": np.median(found),
        "wrong s": (sure & ~right).sum() * (stamps[1] - stamps[0]) / count,
    }


def other(name: str, scans=None) -> dict[str, float]:
    wrong_map = building(NAMES[1 - NAMES.index(name)]).site
    estimates = localize(replace(building(name), site=wrong_map).part(slice(scans)))[1]
    return {"localized": np.mean([estimate.localized for estimate in estimates])}


def cluttered(drive: Drive, share=0.25, seed=0) -> Drive:
    """Five things that the map lacks, each for ten scans, anywhere from 0.3 m to the wall."""
    rng, ranges, beams = np.random.default_rng(seed), drive.ranges.copy(), len(drive.angles)
    width = round(share * beams / 5)
    for scans in np.array_split(ranges, len(ranges) // 10):
        for first in rng.choice(beams // width, 5, replace=False) * width:
            own = scans[:, first : first + width]
            nearest = np.minimum(own.min(axis=1, keepdims=True), 6.0)
            own[:] = np.minimum(0.3 + rng.random() * (nearest - 0.3), nearest) + rng.normal(
                0, 0.01, own.shape
            )
    return replace(drive, ranges=ranges)


def cut_short(drive: Drive) -> Drive:
    return replace(drive, ranges=np.where(drive.ranges < 3.5, drive.ranges, np.inf))


def clutter(name: str, scans=None) -> dict[str, float]:
    drive = cluttered(from_reference(building(name)).part(slice(scans)))
    return figures(drive, localize(drive, hinted=True)[1])


def short(name: str, scans=None) -> dict[str, float]:
    drive = cut_short(from_reference(building(name)).part(slice(scans)))
    return figures(drive, localize(drive, hinted=True)[1])


def hung(name: str, scans=None) -> dict[str, float]:
    """The odometry stands still for four scans of every forty, and then catches up."""
    drive = building(name).part(slice(scans))
    rows = np.arange(len(drive.stamps))
    drive = replace(drive, odometry=drive.odometry[rows - rows % 40 * (rows % 40 <= 4)])
    return figures(drive, localize(drive)[1])


def blind(name: str) -> dict[str, float]:
    """With no odometry at all."""
    return track(name, wheels=False)


def late(name: str) -> dict[str, float]:
    """Each scan comes after the odometry of its stamp, and so after that stamp's pose has gone
    out."""
    return track(name, scan_first=False)


def show(title: str, found: dict[str, float]) -> None:
    print(
        f"{title}: " + ", ".join(f"{key} {value:.4g}" for key, value in found.items()), flush=True
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (track, starts, carried, other, clutter, short, hung, blind, late)
    }
    for part in sys.argv[1:] or parts:
        for name in NAMES:
            show(f"{part}, {name}", parts[part](name))
