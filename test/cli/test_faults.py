"""What the commands do with a drive whose inputs disagree."""

from dataclasses import replace

import pytest
from support.commands import beaconloc, record

import numpy as np

from beacon_localization import InputError, read_site
from miswiring import KINDS
from support.drives import SITE, drive, lap

ROOM = replace(SITE, markers={})


def recorded(folder, kind=None):
    trip = drive(70.0, lap)
    site, events = ROOM, trip.events
    if kind:
        site, events = KINDS[kind].apply(site, events, np.random.default_rng(0), 0.0)
    return record(trip._replace(events=events), folder / "drive", site)


def test_check_names_swapped_ids_and_calibrate_refuses(tmp_path, capsys):
    folder = recorded(tmp_path, "ids swapped")
    given = folder / "bag", "--site", folder / "site.yaml"
    beaconloc("check", *given)
    assert "are swapped" in capsys.readouterr().out
    with pytest.raises(InputError, match="are swapped"):
        beaconloc("calibrate", *given, "--out", tmp_path / "calibration.yaml")
    assert not (tmp_path / "calibration.yaml").exists()


def test_known_positions_with_no_height_and_a_markers_size_alone(tmp_path):
    folder, known = recorded(tmp_path), tmp_path / "known.yaml"
    known.write_text(
        "beacons: {1: {position: [0.1, 0.1]}, 3: {position: [5.9, 4.9]}}\nmarkers: {0: {size: 0.2}}"
    )
    beaconloc("survey", folder / "bag", "--known", known, "--out", tmp_path / "site.yaml")
    for name, mark in read_site(tmp_path / "site.yaml").beacons.items():
        assert mark.position == pytest.approx(SITE.beacons[name].position, abs=0.45)


def test_a_survey_with_no_radios_says_so(tmp_path):
    trip = drive(5.0, lap, ("wheels",))
    with pytest.raises(InputError, match="no ranges or sightings"):
        beaconloc("survey", record(trip, tmp_path / "d") / "bag", "--out", tmp_path / "site.yaml")


def test_a_survey_with_reversed_wheels_is_refused_where_a_camera_can_tell(tmp_path):
    trip = drive(70.0, lap, ("ranges", "wheels", "markers"))
    _, events = KINDS["wheels reversed"].apply(SITE, trip.events, np.random.default_rng(0), 0.0)
    folder = record(trip._replace(events=events), tmp_path / "drive")
    with pytest.raises(InputError, match="wheels"):
        beaconloc("survey", folder / "bag", "--out", tmp_path / "site.yaml")
    assert not (tmp_path / "site.yaml").exists()
