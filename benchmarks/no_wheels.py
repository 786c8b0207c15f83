"""The real UWB runs that have no odometry.

usage: no_wheels.py [NAME ...]
"""

import csv
import math
import sys
from functools import cache

import numpy as np

from beacon_localization import Journal, LocalizationSettings, Localizer, Range, read_site, smooth
from beacon_localization.files.tracks import read_track
from beacon_localization.scoring import Path, score
from recordings import DATA, Recording

AUTHORS = {"los1": 1.038, "los3": 0.522, "nlos2": 1.234, "nlos4": 0.501}
"""m. The RMSE of the better of their two methods."""
ANTENNAS = {
    "": (0.0, 0.0, 1.0),
    "tag0": (-0.0689, -0.1423, 0.97),
    "tag1": (-0.075, 0.1402, 0.97),
    "tag2": (0.2034, 0.1451, 0.97),
}


@cache
def recording(name: str) -> Recording:
    """`one_tag` is `three_tags` with the first alone."""
    folder = DATA / (f"radios_outdoors/{name}" if name in AUTHORS else "three_tags")
    with (folder / "ranges.csv").open() as stream:
        ranges = [
            Range(float(row["t"]), row["beacon"], float(row["range"]), 0.0, ANTENNAS[antenna])
            for row in csv.DictReader(stream)
            if (antenna := row.get("antenna", "")) == "tag0" or name != "one_tag"
        ]
    return Recording(read_site(folder / "site.yaml"), [], read_track(folder / "truth.csv"), ranges)


def localize(name: str, estimator: str = "ekf"):
    """The localizer, and the scores of its live and its smoothed path."""
    own = recording(name)
    localizer = Localizer(own.site, LocalizationSettings(estimator=estimator), journal=Journal())
    estimates = [estimate for event in own.ranges for estimate in localizer.add(event)]
    return localizer, score(Path.of(estimates), own.truth), score(smooth(localizer).path, own.truth)


def main(*names: str) -> None:
    ratios = []
    for name in names or (*AUTHORS, "three_tags", "one_tag"):
        localizer, *scores = localize(name)
        cells = [
            f"{own.position_rmse:.3f} m, {math.degrees(own.heading_rmse):.1f}°, {own.inside_95:.0%}"
            for own in scores
        ]
        scale = localizer.learned().ranges.scale
        print(f"{name}: {'; smoothed '.join(cells)}; scale {scale:.3f}", localizer.suspects())
        ratios += [[own.position_rmse / AUTHORS[name] for own in scores]] if name in AUTHORS else []
    if ratios:
        print("against the authors, live and smoothed:", np.exp(np.log(ratios).mean(axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
