"""One real Gazebo run, and that nothing outlives one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.commands import beaconloc

from beacon_localization.files.map_file import read_map
from beacon_localization.files.model_file import read_model
from support.paths import ROOT

pytest.importorskip("gz")
pytestmark = pytest.mark.skipif(not shutil.which("gz"), reason="Gazebo is not installed")
SIM = [sys.executable, "-m", "beacon_localization.cli.sim", "--config", ROOT / "config"]


def test_a_turtlebot_is_localized_and_docks(tmp_path):
    subprocess.run(
        [*SIM, "--out", tmp_path, "--distance", "10", "--target", "dock", "--exact-site"],
        check=True,
        timeout=900,
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    error = summary["error"]
    assert summary["driven"] >= 15
    assert error["filtered"]["position_rmse"] <= 0.02 < error["odometry"]["position_rmse"]
    assert error["filtered"]["heading_rmse"] <= 0.0175
    assert summary["replay_against_live_rms"] <= 0.01
    assert summary["stop_error"] <= 0.02

    paths = (
        "{range_topic: ranges/with_powers, range_field: point.x, "
        "rx_power_field: point.y, first_path_power_field: point.z}"
    )
    (tmp_path / "robot.yaml").write_text(f"/**:\n  ros__parameters: {paths}")
    files = {"site": "site.yaml", "params": "robot.yaml", "out": "model.yaml"}
    beaconloc(
        "nlos",
        "train",
        tmp_path / "bag",
        *(f"--{key}={tmp_path / file}" for key, file in files.items()),
    )
    model = read_model(tmp_path / "model.yaml")
    assert model.score([-90, 11, 1.6]) > 0 > model.score([-86, 3, 1.6])


def test_the_lidar_alone_finds_itself_among_several_rooms(tmp_path):
    options = "--site", ROOT / "config/offices.yaml", "--sensors", "wheels,map", "--distance", "6"
    subprocess.run([*SIM, "--out", tmp_path, *options], check=True, timeout=900)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["error"]["filtered"]["position_rmse"] <= 0.02
    assert summary["readings"].keys() == {"wheels", "scan"}
    assert read_map(tmp_path / "map.yaml").occupied.sum() > 1000


def running_in(folder):
    def mentions(process):
        try:
            return str(folder).encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if mentions(process)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(tmp_path, ending):
    with subprocess.Popen(
        [*SIM, "--out", tmp_path, "--sensors", "ranges,wheels"],
        env=os.environ | {"MARK": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
    ) as sim:
        # The bar is drawn once Gazebo sends scans. The command gives up by itself if it never does.
        said = ""
        while "driving" not in said:
            said += (letter := sim.stderr.read(1))
            assert letter, said
        assert len(running_in(tmp_path)) >= 6
        sim.send_signal(ending)
        assert "Traceback" not in sim.stderr.read()
    for _ in range(100):  # Counted, not timed, so that a pause uses up only one.
        if running_in(tmp_path):
            time.sleep(0.1)
    assert sim.returncode != 0
    assert running_in(tmp_path) == []
