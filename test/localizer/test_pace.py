"""Work that is left out costs no accuracy."""

import pytest

from beacon_localization import Journal, Localizer, Pose
from beacon_localization.localizer.tracker import Tracker
from beacon_localization.simulation.kinematic import EPOCH
from support.drives import drive, drive_in
from support.floors import LIDAR, OFFICES, office_drive, office_site


def test_half_of_the_scans_and_the_odometry_do_as_well_as_all(monkeypatch):
    paced = office_drive().localize(site=office_site())
    monkeypatch.setattr(Tracker, "is_calm", False)
    busy = office_drive().localize(site=office_site())
    assert not busy.count("scan", "not needed")
    assert paced.count("scan", "used") < 0.6 * busy.count("scan", "used")
    assert len(paced.estimates) == len(busy.estimates)
    assert paced.score(15.0).position_rmse < busy.score(15.0).position_rmse + 0.002
    assert paced.score(15.0).inside_95 > 0.95


def test_ranges_in_rounds_do_as_well_as_one_by_one(monkeypatch):
    paced = drive().localize()
    monkeypatch.setattr(Tracker, "is_calm", False)
    assert paced.score().position_rmse < 1.03 * drive().localize().score().position_rmse


@pytest.mark.parametrize("moment", [8.1, 8.5, 8.7])
def test_a_push_between_two_matches_has_the_next_scan_matched(moment):
    def script(seconds, world):
        if round(seconds, 2) == moment:
            world.pose = world.pose.then(Pose(0.1, 0.15))
        return 0.1, 0.0

    run = drive_in(OFFICES, 10.0, script, LIDAR, 0, (1.2, 1.4, 0.4)).localize(site=office_site())
    matched = [own.reading.stamp - EPOCH - moment for own in run.localizer.journal.entries]
    assert run.count("scan", "not needed") > run.count("scan", "used")
    assert any(0.0 < seconds < 0.21 for seconds in matched)
    assert run.worst(moment + 1.0) < 0.06


def test_a_journal_changes_no_pose():
    trip, plain = office_drive(), Localizer(office_site())
    poses = [own.pose for event in trip.events for own in plain.add(event)]
    recording = Localizer(office_site(), journal=Journal())
    assert poses == [own.pose for event in trip.events for own in recording.add(event)]
