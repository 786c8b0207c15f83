import json
import os
import shutil
import subprocess
import sys
import termios
from dataclasses import replace

import pytest
from support.commands import beaconloc, record

import numpy as np

from beacon_localization.errors import InputError
from beacon_localization.events import Odometry, Range
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.calibration_file import read_calibration
from beacon_localization.files.site_file import site_text
from beacon_localization.simulation.kinematic import EPOCH
from faults import late_and_repeated
from support.drives import SITE, drive, lap


def replay(folder, *options, bag="bag", out="out"):
    beaconloc(
        "replay", folder / bag, "--site", folder / "site.yaml", "--out", folder / out, *options
    )
    return json.loads((folder / out / "summary.json").read_text())


def rows(folder, name="filtered", out="out"):
    return np.loadtxt(folder / out / f"{name}.csv", delimiter=",", skiprows=1)


def write_bag(path, arrivals, namespace="", change=lambda message: None):
    with BagWriter(path) as bag:
        for event, arrival in arrivals:
            wheels = isinstance(event, Odometry)
            message = bag.odometry(event) if wheels else bag.range(event)
            if wheels:
                change(message)
            bag.write(f"{namespace}/{'odom' if wheels else 'ranges'}", arrival, message)


@pytest.fixture
def folder(tmp_path):
    return record(drive(20.0), tmp_path / "run")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("sensors", [("ranges", "wheels"), ("ranges",), ("markers", "wheels")])
def test_replay_writes_everything(tmp_path, storage, sensors):
    folder = record(drive(sensors=sensors), tmp_path / "run", storage=storage)
    summary = replay(folder, "--truth", folder / "truth.tum", "--score-from", 15)
    filtered, smoothed = rows(folder), rows(folder, "smoothed")
    assert (
        (folder / "out/filtered.csv").read_text().startswith("t,x,y,yaw,var_x,cov_xy,var_y,var_yaw")
    )
    assert np.isfinite(np.vstack([filtered[:, :-1], smoothed])).all()
    lines = (folder / "out/filtered.csv").read_text().splitlines()
    assert (lines[0].split(",")[-1], lines[1][-2:]) == ("localized", ",0")
    assert filtered[:, -1].mean() == pytest.approx(summary["localized_share"])
    assert filtered[-1, -1] == ("wheels" in sensors)
    assert np.diff(filtered[:, 0]).max() < 0.25
    assert smoothed[0, 0] < EPOCH + 0.15
    assert np.loadtxt(folder / "out/smoothed.tum")[:, :3].tolist() == smoothed[:, :3].tolist()
    assert max(error["position_rmse"] for error in summary["error"].values()) < 0.2
    assert "http" not in (folder / "out/report.html").read_text().split("base64")[0]


def test_filtered_rows_are_causal_even_where_messages_came_late(folder):
    arrivals = late_and_repeated(drive(20.0).events)
    for name, count in (("whole", len(arrivals)), ("cut", len(arrivals) // 2)):
        write_bag(folder / name, arrivals[:count])
        replay(folder, bag=name, out=f"{name}_out")
    whole, cut = ((folder / f"{name}_out/filtered.csv").read_text() for name in ("whole", "cut"))
    assert len(whole) > len(cut) > len(whole) / 3
    assert whole.startswith(cut)


def test_odometry_covariances_change_nothing(folder):
    for name, value in (("zero", 0.0), ("huge", 1e12)):
        write_bag(
            folder / name,
            [(e, e.stamp) for e in drive(20.0).events],
            change=lambda m, v=value: m.pose.covariance.fill(v),
        )
        replay(folder, bag=name, out=f"{name}_out")
    assert (rows(folder, out="zero_out") == rows(folder, out="huge_out")).all()


def test_a_bag_that_loops(folder):
    events = drive(20.0).events
    write_bag(
        folder / "loop", [(event, event.stamp + shift) for shift in (0, 20) for event in events]
    )
    assert replay(folder, bag="loop")["readings"]["clock"] == {"restarted": 1}
    both = rows(folder)
    (turn,) = np.flatnonzero(np.diff(both[:, 0]) < 0)
    assert both[-1, :4] == pytest.approx(both[turn, :4], abs=0.03)


def test_a_robot_in_a_namespace_is_found(folder):
    write_bag(folder / "named", [(e, e.stamp) for e in drive(20.0).events], namespace="/a")
    assert replay(folder, bag="named")["topics"] == {"/a/odom": "wheels", "/a/ranges": "ranges"}


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_no_metadata_and_a_power_cut(tmp_path, storage):
    folder = record(drive(90.0), tmp_path / "run", storage=storage)
    (folder / "bag/metadata.yaml").unlink()
    whole = replay(folder)
    assert "metadata.yaml is missing" in whole["notices"][0]
    (file,) = (folder / "bag").iterdir()
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.8)])
    cut = replay(folder)
    assert whole["poses"] / 2 < cut["poses"] < whole["poses"]
    assert any("cut off" in notice for notice in cut["notices"])


def test_a_missing_topic_is_one_message_that_lists_the_others(folder):
    write_bag(
        folder / "wheels", [(e, e.stamp) for e in drive(20.0).events if isinstance(e, Odometry)]
    )
    words = ["replay", folder / "wheels", "--site", folder / "site.yaml", "--out", folder / "out"]
    done = subprocess.run(
        [sys.executable, "-m", "beacon_localization.cli", *words], capture_output=True, text=True
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "wheels" in line
    assert "/odom (nav_msgs/msg/Odometry)" in line


@pytest.mark.parametrize("bag", ["absent", "site.yaml", "junk.mcap", "junk.db3"])
def test_what_is_no_bag_is_refused_by_name(folder, bag):
    if "junk" in bag:
        (folder / bag).write_bytes(b"junk" * 500)
    with pytest.raises(InputError, match=bag):
        replay(folder, bag=bag)


def test_millimetres_and_strange_ids_are_named(folder):
    events = [
        e._replace(distance=e.distance * 1000) if isinstance(e, Range) else e
        for e in drive(20.0).events
    ]
    write_bag(folder / "mm", [(e, e.stamp) for e in events])
    with pytest.raises(InputError, match="millimetres"):
        replay(folder, bag="mm")
    (folder / "site.yaml").write_text(
        site_text(replace(SITE, beacons={k: SITE.beacons[k] for k in "123"}))
    )
    assert sum("unknown beacon '4'" in notice for notice in replay(folder)["notices"]) == 1


def test_replay_shows_its_progress_on_a_terminal(folder):
    ours, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    words = ["replay", folder / "bag", "--site", folder / "site.yaml", "--out", folder / "out"]
    command = [sys.executable, "-m", "beacon_localization.cli", *words]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(ours, 1000)
    os.close(ours)
    assert process.returncode == 0
    assert b"replay:   0%" in shown


def test_ids_stay_text_in_the_report(folder):
    name = "<script>$\\x{$"
    (folder / "site.yaml").write_text(
        site_text(replace(SITE, beacons=SITE.beacons | {name: SITE.beacons["4"]}))
    )
    events = [e._replace(beacon=name) if e[1] == "4" else e for e in drive(20.0).events]
    write_bag(folder / "odd", [(e, e.stamp) for e in events])
    replay(folder, bag="odd")
    page = (folder / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_nothing_is_corrected_twice(tmp_path):
    trip = drive(60.0, lap)
    folder, scales, options = record(trip, tmp_path / "run"), [], []
    for _ in range(3):
        beaconloc(
            "calibrate",
            folder / "bag",
            "--site",
            folder / "site.yaml",
            "--out",
            folder / "new.yaml",
            *options,
        )
        shutil.copy(folder / "new.yaml", folder / "old.yaml")
        scales.append(read_calibration(folder / "new.yaml").ranges.scale)
        options = ["--calibration", folder / "old.yaml"]
    assert np.ptp(scales) < 0.003
    assert scales[0] == pytest.approx(trip.world.radios.true_calibration().ranges.scale, abs=0.015)
