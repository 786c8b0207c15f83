"""The bag commands with a Nav2 map."""

import json
import math

import pytest
from support.commands import beaconloc

import numpy as np

import through_walls
from beacon_localization import (
    InputError,
    LaserScan,
    Odometry,
    Pose,
    Range,
    Site,
    read_site,
    write_site,
)
from beacon_localization.calibration.differences import differences
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.map_file import write_map
from beacon_localization.files.tracks import write_tum
from beacon_localization.geometry import Mount
from beacon_localization.grid import FREE, OCCUPIED, Grid
from beacon_localization.perception.scan import Scan
from beacon_localization.simulation.lidar import SCANNER
from support.drives import drive_in
from support.floors import OFFICES, WAREHOUSE, map_of, mapped, office_drive, office_site, through
from support.paths import DATA, needs_data


def record(folder, topics=("/scan",), with_map=False, roll=0.0, trip=None):
    """With two topics, each lidar has every other beam."""
    trip, grid = trip or office_drive(30.0), office_site().map
    frames = [f"laser{k}" for k in range(len(topics))]
    with BagWriter(folder / "bag") as bag:
        start, mount = trip.events[0].stamp, Mount.from_offset((*SCANNER[:2], 0, roll, 0, 0))
        links = bag.transforms(start, "base_footprint", dict.fromkeys(frames, mount))
        bag.write("/tf_static", start, links)
        if with_map:
            message = bag.new("nav_msgs/msg/OccupancyGrid", data=grid.cells.ravel())
            info = message.info
            (info.height, info.width), info.resolution = grid.cells.shape, grid.resolution
            info.origin.position.x, info.origin.position.y = grid.origin[:2]
            info.origin.orientation.w = 1.0
            bag.write("/map", start, message)
        for event in trip.events:
            if isinstance(event, Odometry):
                bag.write("/odom", event.stamp, bag.odometry(event))
            if isinstance(event, Range):
                bag.write("/ranges", event.stamp, bag.range(event))
            for k, topic in enumerate(topics if isinstance(event, LaserScan) else ()):
                step = math.cos(roll) * event.angle_step
                scan = Scan(
                    event.ranges[k :: len(topics)], k * step, len(topics) * step, *event[4:7]
                )
                bag.write(topic, event.stamp, bag.scan(event.stamp, frames[k], scan))
    write_map(folder / "map.yaml", grid)
    write_tum(folder / "truth.tum", trip.truth)
    return folder / "bag"


def replay(folder, bag, *options):
    truth = ("--truth", folder / "truth.tum") if (folder / "truth.tum").exists() else ()
    beaconloc("replay", bag, "--out", folder / "out", "--score-from", 12, *truth, *options)
    return json.loads((folder / "out/summary.json").read_text())


@pytest.mark.parametrize(
    "topics", [("/scan",), ("/scan", "/scan"), ("/front/scan", "/rear/scan"), ("/scan", "/scan_2")]
)
def test_a_map_and_nothing_else(tmp_path, topics):
    summary = replay(tmp_path, record(tmp_path, topics), "--map", tmp_path / "map.yaml")
    assert summary["error"]["filtered"]["position_rmse"] < 0.02
    used, spared = (summary["readings"]["scan"][key] for key in ("used", "not needed"))
    assert used + spared > 145 * len(topics)
    assert 5 * used > spared + used  # One a second, at the least.
    assert "lines" not in summary["readings"]
    assert summary["scan_fit"] > 0.9
    assert "Scans and map" in (tmp_path / "out/report.html").read_text()


def test_the_bags_own_map_and_a_lidar_that_hangs(tmp_path):
    summary = replay(tmp_path, record(tmp_path, with_map=True, roll=math.pi))
    assert summary["error"]["filtered"]["position_rmse"] < 0.02


def test_with_no_map_anywhere(tmp_path):
    with pytest.raises(InputError, match="give --map or --site"):
        replay(tmp_path, record(tmp_path))


def test_walls_in_the_sensors_bring_the_map_and_a_start_pose_is_taken(tmp_path):
    write_site(tmp_path / "site.yaml", OFFICES)
    given = "--map", tmp_path / "map.yaml", "--site", tmp_path / "site.yaml"
    options = "--sensors", "wheels,walls", "--initial-pose", 1.4, 1.2, 0.3
    summary = replay(tmp_path, record(tmp_path), *given, *options)
    assert set(summary["readings"]) == {"wheels", "scan"}
    assert summary["localized_share"] > 0.97


def test_check_says_whether_a_bag_belongs_to_a_map(tmp_path, capsys):
    bag = record(tmp_path)
    beaconloc("check", bag, "--map", tmp_path / "map.yaml")
    said = capsys.readouterr().out
    assert "belongs to the map" in said
    assert "Nothing to change" in said
    write_map(tmp_path / "other.yaml", map_of(WAREHOUSE))
    beaconloc("check", bag, "--map", tmp_path / "other.yaml")
    assert "does not belong" in capsys.readouterr().out


def test_where_the_world_differs_from_the_map():
    """The map has a screen that is gone, and lacks a stretch of wall."""
    screen, wall = [[0.5, 2.6], [1.5, 2.6]], [[4.2, 0.0], [4.2, 3.5]]
    walls = [own for own in OFFICES.walls.tolist() if own != wall]
    site = mapped(Site(walls=np.array([*walls, screen, [[4.2, 0.0], [4.2, 2.0]]])))
    run = office_drive().localize(site=site, calibrated=False)
    scans = [reading for reading, _ in run.localizer.journal.entries[10:]]
    new, gone, _ = differences(site.map, scans)
    assert min(len(new), len(gone)) >= 8
    assert np.abs(new - (4.2 + 2.75j)).max() < 0.8
    assert np.abs(gone - (1.0 + 2.6j)).max() < 0.7


def test_walls_writes_nothing_that_cannot_be_read(tmp_path):
    rows, columns = np.mgrid[:800, :1400]
    racks = (rows % 20 < 10) & (columns % 20 < 10)
    write_map(
        tmp_path / "map.yaml", Grid(np.where(racks, OCCUPIED, FREE).astype(np.int8), 0.1, Pose())
    )
    with pytest.raises(InputError, match="give the map itself"):
        beaconloc("walls", tmp_path / "map.yaml", "--out", tmp_path / "site.yaml")
    with pytest.raises(InputError, match="could not be read again"):
        write_site(tmp_path / "site.yaml", Site(walls=np.resize(OFFICES.walls, (6000, 2, 2))))
    with pytest.raises((InputError, OSError)):
        read_site(tmp_path / "site.yaml")


@needs_data
def test_a_real_bag_in_its_owners_map(tmp_path):
    mac = DATA / "buildings/mac"
    given = "--map", mac / "mac_1st_floor_9_23.yaml", "--truth", mac / "fit.csv"
    summary = replay(tmp_path, mac / "bag", *given)
    assert summary["error"]["filtered"]["position_rmse"] <= 0.05
    assert summary["localized_share"] > 0.9


def surveyed(tmp_path, *options, offset=0.0):
    """The true beacons and those found. Beacon 1 reads long by `offset`."""
    script = through((3.0, 2.5), (3.0, 4.4), (5.6, 4.4), (5.6, 2.0), (8.0, 1.5), (8.0, 3.0))
    trip = drive_in(OFFICES, 55.0, script, ("wheels", "map"), 0, (1.2, 1.4, 0.4))
    marks, ranges = through_walls.made_up(office_site().map, trip.truth[::4], 0)
    ranges = [own._replace(distance=own.distance + offset * (own.beacon == "1")) for own in ranges]
    trip = trip._replace(events=sorted([*ranges, *trip.events], key=lambda event: event.stamp))
    bag, out = record(tmp_path, trip=trip), tmp_path / "site.yaml"
    beaconloc("survey", bag, "--map", tmp_path / "map.yaml", "--out", out, *options)
    return marks, read_site(out).beacons


def test_a_survey_is_placed_by_the_map(tmp_path):
    marks, found = surveyed(tmp_path)
    assert len(found) >= 6
    for name, mark in found.items():
        assert math.dist(mark.position[:2], marks[name].position[:2]) < 4 * mark.sigma < 1.0


def test_a_survey_in_a_map_heeds_a_beacons_stored_offset(tmp_path):
    (stored := tmp_path / "stored.yaml").write_text(
        "ranges: {scale: 1.01, offset: 0.05, beacons: {1: {scale: 1.01, offset: 1.55}}}"
    )
    marks, found = surveyed(tmp_path, "--calibration", stored, offset=1.5)
    assert math.dist(found["1"].position[:2], marks["1"].position[:2]) < 0.1
