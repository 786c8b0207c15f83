"""Real lidar drives in real buildings, with one set of defaults."""

import pytest

import buildings
from support.paths import needs_data

pytestmark = [needs_data, pytest.mark.parametrize("name", buildings.NAMES)]


def test_tracking_from_no_start_pose(name):
    found = buildings.track(name)
    assert found["RMSE"] <= 0.05
    assert found["smoothed"] <= found["RMSE"] + 0.001
    assert found["localized"] >= 0.98
    assert found["inside 95%"] >= 0.85


def test_finding_itself_from_anywhere(name):
    found = buildings.starts(name)
    assert found["found in 10 s"] >= 0.9
    assert found["wrong"] == 0


def test_being_carried(name):
    found = buildings.carried(name)
    assert min(found["noticed in 2 s"], found["found in 10 s"]) >= 0.9


def test_the_other_buildings_map(name):
    assert buildings.other(name, 1500)["localized"] <= 0.05


@pytest.mark.parametrize("hardship", [buildings.clutter, buildings.short, buildings.hung])
def test_clutter_a_short_lidar_and_odometry_that_hangs(name, hardship):
    assert hardship(name, 2000)["RMSE"] <= 0.1
