"""calibrate, nlos, survey, walls, markers, check and trials."""

import csv
import math
from dataclasses import replace

import pytest
from support.commands import beaconloc, record

import cv2
import numpy as np

from beacon_localization.cli.markers import sheet
from beacon_localization.errors import InputError
from beacon_localization.files.calibration_file import read_calibration
from beacon_localization.files.site_file import read_site, site_text
from beacon_localization.geometry import Pose, fit_rigid
from beacon_localization.perception.markers import CornerFinder, pattern
from beacon_localization.simulation.room import distances
from beacon_localization.site import Landmark, Site
from import_recordings import write_recording
from radios import distance_fit, held_out_accuracy
from recordings import RECORDINGS
from support.drives import SITE, drive, lap
from support.maps import write_map
from support.paths import ROOM, needs_data


def calibrate(tmp_path, rows):
    (tmp_path / "tape.csv").write_text(
        "true,measured,beacon\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    )
    beaconloc("calibrate", tmp_path / "tape.csv", "--out", tmp_path / "calibration.yaml")
    return read_calibration(tmp_path / "calibration.yaml")


def test_a_table_gives_each_beacon_its_line(tmp_path, capsys):
    rng, lines = (
        np.random.default_rng(0),
        {"A": (1.03, 0.1), "B": (1.03, -0.2), "C": (1.03, 0.0), "0042": (0.95, 0.3)},
    )
    rows = [
        (true, scale * true + offset + rng.normal(0, 0.03) + 3 * (rng.random() < 0.05), name)
        for name, (scale, offset) in lines.items()
        for true in np.repeat([1, 2, 4, 6, 9], 20)
    ]
    fits = calibrate(tmp_path, rows).beacons
    for name, (scale, offset) in lines.items():
        assert (fits[name].scale, fits[name].offset) == (
            pytest.approx(scale, abs=0.005),
            pytest.approx(offset, abs=0.03),
        )
    assert "held-out" in capsys.readouterr().out
    assert (tmp_path / "calibration.png").exists()


def test_one_distance_gives_the_offset_only(tmp_path, capsys):
    fit = calibrate(tmp_path, [(2, 2.1, ""), (2, 2.12, ""), (2, 2.14, "")]).ranges
    assert (fit.scale, fit.offset) == (1.0, pytest.approx(0.12))
    assert "only the offset" in capsys.readouterr().out


def test_columns_in_different_units_are_refused(tmp_path):
    with pytest.raises(InputError, match="same unit"):
        calibrate(tmp_path, [(1, 1020, ""), (2, 2030, "")])


@pytest.mark.parametrize(
    ("unit", "per_metre", "distances", "offset"),
    [
        ("cm", 100, (1, 2, 4, 8), 0.145),
        ("cm", 100, (1, 2, 4, 8), 0.0),
        ("cm", 100, (0.3, 0.6, 0.9), -0.08),
        ("mm", 1000, (1, 2, 4, 8), 0.145),
    ],
)
def test_an_unlabelled_unit_is_named(tmp_path, unit, per_metre, distances, offset):
    rows = [(round(per_metre * d), round(per_metre * (d + offset)), "") for d in distances]
    with pytest.raises(InputError, match=f"give --unit {unit}"):
        calibrate(tmp_path, rows)
    beaconloc("calibrate", tmp_path / "tape.csv", "--out", tmp_path / "c.yaml", "--unit", unit)
    assert read_calibration(tmp_path / "c.yaml").ranges.offset == pytest.approx(offset, abs=0.006)


def test_long_distances_in_metres_need_no_label(tmp_path):
    fit = calibrate(tmp_path, [(d, 1.04 * d + 0.5, "") for d in (20, 60, 120, 200)]).ranges
    assert (fit.scale, fit.offset) == pytest.approx((1.04, 0.5))


@needs_data
def test_the_real_radio_tables():
    assert distance_fit().rms_after < 0.07
    assert held_out_accuracy()["perceptron"] >= 0.84


def test_nlos_trains_on_a_table_and_labels_another(tmp_path):
    blocked = np.arange(200) % 4 == 0
    rows = "".join(
        f"=A1;{3 + k % 5};-80;{-83 - 9 * b - k % 3};{int(b)}\n" for k, b in enumerate(blocked)
    )
    (tmp_path / "links.csv").write_text("note;Range;RX power;first_path_power;blocked\n" + rows)
    beaconloc("nlos", "train", tmp_path / "links.csv", "--out", tmp_path / "model.yaml")
    beaconloc(
        "nlos",
        "classify",
        tmp_path / "links.csv",
        "--model",
        tmp_path / "model.yaml",
        "--out",
        tmp_path / "labels.csv",
    )
    labelled = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    assert [row["blocked"] == "1" for row in labelled] == blocked.tolist()
    assert labelled[0]["note"] == "'=A1"


def beacon_error(found, true, fitted=True):
    ours, theirs = (
        np.array([site.beacons[name].position[:2] for name in true.beacons])
        for site in (found, true)
    )
    return math.sqrt(
        ((((fit_rigid(ours, theirs) if fitted else Pose()).place(ours)) - theirs) ** 2)
        .sum(axis=1)
        .mean()
    )


def test_a_survey_is_pinned_by_known_beacons(tmp_path):
    folder = record(drive(90.0, lap, ("ranges", "wheels", "markers")), tmp_path / "run")
    (folder / "known.yaml").write_text(site_text(Site({name: SITE.beacons[name] for name in "13"})))
    beaconloc(
        "survey", folder / "bag", "--known", folder / "known.yaml", "--out", folder / "found.yaml"
    )
    found = read_site(folder / "found.yaml")
    assert beacon_error(found, SITE, fitted=False) < 0.2
    assert all(
        math.dist(mark.position[:2], SITE.markers[name].position[:2]) < 0.15
        for name, mark in found.markers.items()
    )
    assert found.beacons["2"].position[2] == pytest.approx(1.9, abs=0.5)
    assert len(found.markers) == len(SITE.markers)


def straight(seconds, world):
    return 0.1, 0.0


def test_a_straight_drive_cannot_be_surveyed(tmp_path):
    folder = record(drive(25.0, straight), tmp_path / "run")
    with pytest.raises(InputError, match="drive a loop"):
        beaconloc("survey", folder / "bag", "--out", folder / "found.yaml")


@needs_data
@pytest.mark.parametrize(("name", "bar"), [("labyrinth", 0.1), ("plaza", 0.3)])
def test_real_beacons_are_surveyed(tmp_path, name, bar):
    recording = RECORDINGS[name]()
    write_recording(recording, tmp_path / "run")
    beaconloc("survey", tmp_path / "run/bag", "--out", tmp_path / "found.yaml")
    assert beacon_error(read_site(tmp_path / "found.yaml"), recording.site) < bar


@pytest.mark.parametrize("frame", [Pose(), Pose(-7.0, 3.0, 0.6)])
def test_walls_come_from_a_map(tmp_path, frame):
    room = read_site(ROOM)
    moved = room.moved(frame)
    (tmp_path / "site.yaml").write_text(site_text(replace(moved, walls=room.walls[:0])))
    beaconloc("walls", write_map(tmp_path, moved.walls), "--out", tmp_path / "site.yaml")
    site = read_site(tmp_path / "site.yaml")
    assert site.beacons.keys() == room.beacons.keys()
    assert 6 <= len(site.walls) <= 8
    assert distances(site.walls.mean(axis=1), moved.walls).min(axis=1).max() < 0.035


def test_a_printed_marker_has_its_exact_size(tmp_path):
    sheet(pattern("apriltag_36h11", 5), 160.0, "title").savefig(tmp_path / "sheet.png", dpi=127)
    ((number, corners),) = CornerFinder("apriltag_36h11").find(
        cv2.imread(str(tmp_path / "sheet.png"), 0)
    )
    assert number == 5
    assert np.ptp(corners, axis=0) / 5 == pytest.approx((160, 160), abs=0.3)
    beaconloc("markers", "--site", ROOM, "--out", tmp_path / "markers.pdf")
    assert b"/Count 9" in (tmp_path / "markers.pdf").read_bytes()


def test_check_warns_of_beacons_in_a_row_and_of_ids_that_do_not_match(tmp_path, capsys):
    folder = record(
        drive(20.0), tmp_path / "run", Site({name: Landmark((int(name), 0, 2)) for name in "1239"})
    )
    beaconloc("check", "--site", folder / "site.yaml", "--out", tmp_path / "map.png")
    assert "in a row" in capsys.readouterr().out
    assert (tmp_path / "map.png").exists()
    beaconloc("check", folder / "bag", "--site", folder / "site.yaml")
    said = capsys.readouterr().out
    for words in (
        "/odom: nav_msgs/msg/Odometry, 20.",
        "not in the site: beacon 4",
        "never heard: beacon 9",
    ):
        assert words in said


def test_trials_call_one_layout_no_different_from_itself(capsys):
    beaconloc("trials", "--site", ROOM, "--site", ROOM, "--seeds", 2)
    assert "no difference" in capsys.readouterr().out
