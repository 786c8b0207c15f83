"""Made-up beacons beside a real building's drive, which read 0.25 m long for each wall.

usage: through_walls.py [SEEDS]
"""

import math
import sys
from dataclasses import replace

import numpy as np

import buildings
from beacon_localization import Journal, Landmark, Localizer, Range
from beacon_localization.calibration.survey.in_map import MapSurveyor

SCANS, BEACONS, REACH, EXCESS = 1500, 8, 15.0, 0.25


def walls_between(grid, start: complex, end: complex) -> int:
    """Unlike the localizer, it counts each entry into an obstacle, in steps of a whole cell."""
    cells = grid.locate(np.linspace(start, end, int(abs(end - start) / grid.resolution) + 2))
    solid = grid.cells[cells.imag.astype(int), cells.real.astype(int)] > 50
    return int((np.diff(solid.astype(int)) > 0).sum())


def made_up(grid, truth, seed: int) -> tuple[dict[str, Landmark], list[Range]]:
    """Each beacon hangs within 1.5 m of the path. `truth` has rows of t, x and y."""
    rng, path, marks = np.random.default_rng(seed), truth[:, 1] + 1j * truth[:, 2], {}
    for index, part in enumerate(np.array_split(path, BEACONS)):
        spot = rng.choice(part) + rng.uniform(0.3, 1.5) * np.exp(2j * np.pi * rng.random())
        marks[str(index)] = Landmark((spot.real, spot.imag, rng.uniform(1.8, 2.4)))
    ranges = []
    for stamp, here in zip(truth[:, 0].tolist(), path.tolist(), strict=True):
        for name, mark in marks.items():
            slant = math.dist((here.real, here.imag, 0.0), mark.position)
            if slant < REACH:
                walls = walls_between(grid, here, complex(*mark.position[:2]))
                noise = rng.normal(0.05, 0.05)
                ranges.append(Range(stamp, name, 1.01 * slant + EXCESS * walls + noise))
    return marks, ranges


def run(name: str, seed: int, scans: int = SCANS) -> dict[str, float]:
    drive = buildings.building(name).part(slice(scans))
    truth = np.column_stack([drive.stamps, buildings.dense_path(name)[:scans]])
    marks, ranges = made_up(drive.site.map, truth, seed)
    events = sorted([*ranges, *drive.events()], key=lambda event: event.stamp)
    surveying = Localizer(replace(drive.site, to_survey=True), journal=Journal())
    using, named = Localizer(replace(drive.site, beacons=marks)), set()
    for event in events:
        surveying.add(event)
        if using.add(event):
            named.update(using.suspects())
    found = MapSurveyor(surveying, {}).solve().site.beacons
    misses = np.array([math.dist(found[k].position[:2], marks[k].position[:2]) for k in found])
    return {
        "placed": len(found),
        "rms": math.sqrt(np.mean(misses**2)),
        "most sigmas": (misses / [mark.sigma for mark in found.values()]).max(),
        "suspects": len(named),
    }


if __name__ == "__main__":
    for building in buildings.NAMES:
        for own in range(int(sys.argv[1]) if sys.argv[1:] else 3):
            buildings.show(f"{building}, seed {own}", run(building, own))
