"""No command destroys an input, or a file that it did not write."""

import os
import shutil

import pytest
from support.commands import beaconloc, record

import cv2
import numpy as np
from matplotlib.figure import Figure

from beacon_localization.cli.lines import SEGMENTS
from beacon_localization.cli.sim_folder import clear_folder
from beacon_localization.errors import InputError
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.outputs import check_outputs
from beacon_localization.files.tracks import write_tum
from beacon_localization.messages.clouds import LINE_FIELDS
from beacon_localization.simulation.scenario import Scenario
from support.drives import SITE, drive
from support.maps import write_map
from support.paths import ROOM

TO_A_FILE = [
    "lines bag",
    "survey bag",
    "walls map.yaml",
    "calibrate tape.csv",
    "calibrate bag --site site.yaml",
    "check --site site.yaml",
    "nlos train links.csv",
    "nlos classify links.csv --model model.yaml",
    "trials --seeds 2",
]
REPLAY = "replay bag --site site.yaml"


def run(line):
    beaconloc(*line.split())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, line, cause):
    before = contents(folder)
    with pytest.raises(InputError, match=cause) as refusal:
        run(line)
    assert "\n" not in str(refusal.value)
    assert contents(folder) == before


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = record(drive(20.0), tmp_path_factory.mktemp("inputs") / "run")
    write_map(folder, SITE.walls)
    (folder / "tape.csv").write_text("true,measured\n1,1.1\n2,2.1\n3,3.1\n")
    rows = "".join(f"{3 + k % 5},-80,{-83 - 9 * (k % 2) - k % 3},{k % 2}\n" for k in range(100))
    (folder / "links.csv").write_text("range,rx_power,first_path_power,blocked\n" + rows)
    (folder / "robot.yaml").write_text("/**: {ros__parameters: {estimator: ekf}}")
    (folder / "notes.txt").write_text("Lab 2: the door was open")
    beaconloc("nlos", "train", folder / "links.csv", "--out", folder / "model.yaml")
    return folder


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "run"))
    return tmp_path / "run"


@pytest.mark.parametrize("command", TO_A_FILE)
def test_a_file_of_another_kind_is_kept(folder, command):
    for name in (*folder.glob("map.*"), *folder.glob("bag/*"), "robot.yaml", "notes.txt"):
        assert_refused(folder, f"{command} --out {name}", "not overwritten")


@pytest.mark.parametrize("command", TO_A_FILE)
def test_a_folder_is_refused_where_a_file_is_wanted(folder, command):
    for name in (".", "..", "bag", "/", "new/..", "notes.txt/result"):
        assert_refused(folder, f"{command} --out {name}", "folder")


def test_a_file_is_refused_where_a_folder_is_wanted(folder):
    assert_refused(folder, f"{REPLAY} --out notes.txt", "a folder is needed")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_kept_under_any_name(folder, link):
    link("links.csv", "alias.csv")
    assert_refused(folder, "nlos classify links.csv --model model.yaml --out alias.csv", "input")


def test_a_site_is_not_replaced_by_a_calibration(folder):
    assert_refused(folder, "calibrate bag --site site.yaml --out site.yaml", "not a calibration")


def test_files_written_beside_the_output_are_checked_too(folder):
    cv2.imwrite("photo.png", np.zeros((450, 800), np.uint8))
    Figure().savefig("chart.png")
    shutil.copy("robot.yaml", "new_calibration.yaml")
    assert_refused(folder, "calibrate tape.csv --out photo.yaml", r"photo\.png")
    assert_refused(folder, "calibrate tape.csv --out chart.yaml", r"chart\.png")
    assert_refused(folder, "calibrate tape.csv --out new.png", "plot's name")
    assert_refused(folder, "survey bag --out new.yaml", r"new_calibration\.yaml")


def test_another_pdf_is_kept(folder):
    Figure().savefig("chart.pdf")
    assert_refused(folder, "markers 1 --out chart.pdf", "not overwritten")


@pytest.mark.parametrize("name", ["filtered.csv", "smoothed.tum", "summary.json", "report.html"])
def test_replay_keeps_a_foreign_file_in_its_folder(folder, name):
    shutil.copy("truth.tum", name)
    assert_refused(folder, f"{REPLAY} --out .", name)


def test_replay_replaces_its_results_unless_one_is_the_truth(folder):
    run(f"{REPLAY} --out w")
    for name in ("smoothed.csv", "filtered.tum"):
        assert_refused(folder, f"{REPLAY} --truth w/{name} --out w", "also an input")
    path = folder / "w/filtered.csv"
    path.write_text(path.read_text().replace("\n", ",another_column\n", 1))
    run(f"{REPLAY} --truth truth.tum --out w")
    assert "another_column" not in path.read_text()


@pytest.mark.parametrize(
    "line",
    [
        "calibrate tape.csv --out c.yaml",
        "check --site site.yaml",
        "markers 1 --out sheets.pdf",
        "nlos train links.csv --out model.yaml",
        "nlos classify links.csv --model model.yaml --out labels.csv",
        "walls map.yaml --out site.yaml",
    ],
)
def test_a_command_runs_again_onto_its_output(folder, line):
    run(line)
    run(line)


def test_segments_are_recognised_with_more_columns(tmp_path):
    (tmp_path / "lines.csv").write_text(",".join(("t", "frame", *LINE_FIELDS, "more")) + "\n")
    check_outputs({tmp_path / "lines.csv": SEGMENTS})


def test_a_typed_calibration_is_updated_with_a_backup(folder):
    (folder / "c.yaml").write_text(typed := "# mine\nWheels: {scale: 0.99}\n")
    run("calibrate tape.csv --calibration c.yaml --out c.yaml")
    assert (folder / "c.yaml.1.bak").read_text() == typed


def simulate(folder):
    """What a run leaves behind, with no Gazebo."""
    clear_folder(scenario := Scenario(ROOM, folder), [ROOM])
    scenario.prepare()
    with BagWriter(folder / "bag"):
        write_tum(folder / "truth.tum", np.ones((2, 4)))
    (folder / "logs").mkdir(exist_ok=True)
    (folder / "logs/gazebo.log").write_text("started")
    shutil.copy(ROOM, folder / "site.yaml")
    return scenario


def test_a_simulation_replaces_only_an_earlier_one(tmp_path):
    simulate(tmp_path)
    scenario = simulate(tmp_path)
    with pytest.raises(InputError, match="also an input"):
        clear_folder(scenario, [scenario.calibration])
    (tmp_path / "bag/bag_0.mcap").write_text("a real drive")
    with pytest.raises(InputError, match=r"bag_0\.mcap"):
        simulate(tmp_path)
    assert (tmp_path / "bag/bag.mcap").exists()


@pytest.mark.parametrize(
    "name", ["bag/bag.mcap", "truth.tum", "site.yaml", "tape_calibration.yaml", "logs/gazebo.log"]
)
def test_a_simulation_keeps_files_that_only_look_like_its_own(tmp_path, name):
    simulate(tmp_path / "earlier")
    (kept := tmp_path / "mine" / name).parent.mkdir(parents=True)
    shutil.copy(tmp_path / "earlier" / name, kept)
    with pytest.raises(InputError, match=name):
        simulate(tmp_path / "mine")
    assert contents(tmp_path / "mine").keys() == {kept}
