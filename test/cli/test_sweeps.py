"""Lidars that sweep either way, and stamp either end, through a bag and with no setting."""

import json
import math

import pytest
from support.commands import beaconloc

import numpy as np

from beacon_localization.estimation.gaussian import wrap
from beacon_localization.events import Range
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.calibration_file import read_calibration
from beacon_localization.files.site_file import site_text
from beacon_localization.files.tracks import write_tum
from beacon_localization.perception.scan import Scan
from beacon_localization.scoring import interpolate
from beacon_localization.simulation.room import cast
from recordings import integrate
from support.drives import SITE, drive

LIDARS = {  # When the first beam and the last are measured, from the stamp.
    "turtlebot3": (0.0, -0.2),
    "rplidar": (0.2, 0.0),
    "as the message says": (0.0, 0.2),
    "stamped in the middle": (0.05, -0.05),
}


def zigzag(seconds, world):
    return 0.25, 0.9 if seconds % 14 < 7 else -0.9


def record(folder, first, last):
    trip, rng, step = drive(45.0, zigzag), np.random.default_rng(0), math.tau / 300
    with BagWriter(folder / "bag") as bag:
        messages = [(e.stamp, "/ranges", bag.range(e)) for e in trip.events if isinstance(e, Range)]
        # The simulator's own wheels slip by 0.2° between two scans, which no lidar can mend.
        steps = np.diff(trip.truth[:, 1:], axis=0)
        metres, turns = 1.01 * np.hypot(*steps[:, :2].T), 1.02 * wrap(steps[:, 2])
        wheels = integrate(trip.truth[1:, 0], metres, turns + rng.normal(0, 3e-4, len(turns)))
        messages += [(event.stamp, "/odom", bag.odometry(event)) for event in wheels]
        for stamp in trip.truth[5:-5:4, 0]:
            x, y, yaw = interpolate(trip.truth, stamp + np.linspace(first, last, 300)).T
            rays = np.exp(1j * (yaw + step * np.arange(300)))
            ranges = cast(x + 1j * y, rays, SITE.walls).min(axis=1) + rng.normal(0, 0.01, 300)
            scan = Scan(ranges, 0.0, step, 0.1, 8.0, abs(last - first))
            arrival = stamp + max(first, last) + 0.01
            messages.append((arrival, "/scan", bag.scan(stamp, "base_footprint", scan)))
        for arrival, topic, message in sorted(messages, key=lambda entry: entry[0]):
            bag.write(topic, arrival, message)
    (folder / "site.yaml").write_text(site_text(SITE))
    write_tum(folder / "truth.tum", trip.truth)
    return folder / "bag", "--site", folder / "site.yaml"


def error(folder, given, *options):
    beaconloc("replay", *given, "--truth", folder / "truth.tum", "--out", folder / "out", *options)
    summary = json.loads((folder / "out/summary.json").read_text())
    assert not any("stamps" in notice for notice in summary["notices"])
    return summary["error"]["filtered"]


@pytest.mark.parametrize("lidar", LIDARS)
def test_any_sweep_is_learned(tmp_path, lidar):
    found = error(tmp_path, record(tmp_path, *LIDARS[lidar]), "--score-from", 20)
    assert found["position_rmse"] < 0.012
    assert found["heading_rmse"] < math.radians(0.3)


def test_the_calibration_keeps_the_sweep_and_the_stamps_place_in_it(tmp_path):
    given, file = record(tmp_path, *LIDARS["rplidar"]), tmp_path / "calibration.yaml"
    beaconloc("calibrate", *given, "--out", file)
    scanner = read_calibration(file).sensors["scanner"]
    assert scanner["sweep"].value == pytest.approx(-0.2, abs=0.015)
    assert scanner["time_offset"].value == pytest.approx(-0.1, abs=0.015)
    found = error(tmp_path, given, "--calibration", file, "--score-from", 3)
    assert found["heading_rmse"] < math.radians(0.3)
    beaconloc("lines", given[0], "--calibration", file, "--out", tmp_path / "lines.csv")
    assert np.genfromtxt(tmp_path / "lines.csv", delimiter=",", names=True)["sweep"].max() < -0.17
