"""A robot that is wired wrongly, or a site that is mistyped, is noticed and the cause named."""

from dataclasses import replace
from functools import cache

import pytest

import numpy as np

import campaign
from beacon_localization import Gyro, Landmark, Pose, Range
from faults import changed, with_long_beacon
from miswiring import KINDS, confidently_wrong, of_wheels
from support.drives import SITE, drive, drive_in, parked
from support.floors import OFFICES, map_of, office_drive, office_site, through
from support.paths import needs_data

ROOM = replace(SITE, markers={})
RADIOS = ("ranges", "wheels")


def round_the_room():
    return through(*[(4.8, 1.0), (4.8, 4.0), (1.2, 4.0), (1.2, 1.0)] * 2, speed=0.3)


@cache
def laps(sensors, seconds=60.0):
    return drive_in(ROOM, seconds, round_the_room(), sensors, 3, (1.5, 1.0, 0.0))


def run_with(kind, sensors, onset=0.0):
    trip, site = laps(sensors), replace(ROOM, map=map_of(ROOM) if "map" in sensors else None)
    site, events = KINDS[kind].apply(site, trip.events, np.random.default_rng(1), onset)
    return trip.localize(events, site, calibrated=False)


def wrong_seconds(run):
    return confidently_wrong(run.estimates, run.truth, run.estimates[0].stamp + 25.0)


@pytest.mark.parametrize(
    ("kind", "sensors"),
    [
        ("lidar turned", (*RADIOS, "map")),
        ("lidar mirrored", (*RADIOS, "map")),
        ("gyro dead", (*RADIOS, "imu")),
        ("gyro flipped", (*RADIOS, "imu")),
        ("gyro in degrees", (*RADIOS, "imu")),
        ("ranges frozen", (*RADIOS, "map")),
        ("wheels reversed", (*RADIOS, "map")),
        ("wheel separation", (*RADIOS, "map")),
        ("odometry frozen", (*RADIOS, "map")),
    ],
)
def test_the_odd_one_of_three_is_named_and_the_rest_carry_on(kind, sensors):
    run = run_with(kind, sensors, 20.0 * (kind == "ranges frozen"))
    assert tuple(run.localizer.suspects()) == KINDS[kind].names
    assert run.notices(KINDS[kind].words) == run.localizer.faults()
    assert wrong_seconds(run) <= 3.0
    assert np.mean([estimate.localized for estimate in run.between(45.0)]) > 0.95
    assert run.score(45.0).position_rmse < 0.15


@pytest.mark.parametrize(
    "kind",
    [
        "wheels reversed",
        "wheel separation",
        "odometry frozen",
        "heading frozen",
        "ids swapped",
        "site mirrored",
        "site in feet",
        "two beacons wrong",
    ],
)
def test_with_radios_and_wheels_alone_it_is_not_localized(kind):
    run = run_with(kind, RADIOS)
    assert {*KINDS[kind].names} <= {*run.localizer.suspects()}
    assert not any(name.startswith("beacon") for name in run.localizer.suspects())
    assert run.notices(KINDS[kind].words)
    assert wrong_seconds(run) <= 3.0
    assert not run.estimates[-1].localized


def test_reversed_wheels_give_no_heading_beside_a_gyro():
    run = run_with("wheels reversed", (*RADIOS, "imu"))
    assert "wheels" in run.localizer.suspects()
    assert wrong_seconds(run) <= 3.0


def test_markers_that_keep_putting_the_robot_elsewhere_are_not_believed():
    trip = drive_in(SITE, 90.0, round_the_room(), ("markers", "wheels"), 3, (1.5, 1.0, 0.0))
    fault = KINDS["site mirrored"].apply
    site, events = fault(replace(SITE, beacons={}), trip.events, np.random.default_rng(1), 0.0)
    run = trip.localize(events, site, calibrated=False)
    assert not any(estimate.localized for estimate in run.between(55.0))
    assert any("each new landmark" in estimate.reason for estimate in run.estimates)


def drawn(seed, kind):
    _, site, events, truth, _ = campaign.draw(seed, kind)
    return site, campaign.localize(kind, site, events, truth, 25.0)


def test_a_mirrored_lidar_is_noticed_with_no_second_corner():
    site, outcome = drawn(79, "lidar mirrored")
    assert not site.beacons
    assert not site.markers
    assert outcome.named
    assert outcome.wrong <= 3.0


@pytest.mark.parametrize(("seed", "kind"), [(110, "wheels reversed"), (9, "heading frozen")])
def test_faulty_wheels_are_named_beside_markers_alone(seed, kind):
    site, outcome = drawn(seed, kind)
    assert not site.beacons
    assert not site.map
    assert outcome.named


def test_a_sensor_that_agrees_again_is_taken_back_and_the_notice_withdrawn():
    trip = laps((*RADIOS, "imu"), 90.0)
    dead = changed(trip.events, Gyro, lambda event: event._replace(rate=0.0), 0.0, 30.0)
    run = trip.localize(dead, ROOM)
    assert any("gyro" in estimate.reason for estimate in run.between(10.0, 30.0))
    assert not run.localizer.suspects()
    assert not run.notices("gyro")
    assert run.estimates[-1].localized


def test_a_driver_that_sends_a_new_frame_only_every_two_seconds():
    held = {}

    def repeated(event):
        return held.setdefault((event.beacon, event.stamp // 2), event)._replace(stamp=event.stamp)

    run = laps(RADIOS).localize(changed(laps(RADIOS).events, Range, repeated), ROOM)
    assert wrong_seconds(run) == 0.0
    assert run.count("ranges", "frozen") > 1000


def test_one_blocked_link_of_a_parked_robot_blames_no_other():
    trip = drive(40.0, parked)
    run = trip.localize(with_long_beacon(trip.events, "2", 0.8, 10.0, 40.0))
    assert set(run.localizer.suspects()) <= {"beacon 2"}
    assert all("beacon 2" in text for text in run.notices("beacon"))


def test_beacons_overrule_the_map_only_after_a_turn():
    spots = {"1": (0, 0, 2.4), "2": (6, 0, 2.4), "3": (6, 3, 2.4), "4": (0, 3, 2.4)}
    true, shifted = (
        {k: Landmark((x + east, y, z)) for k, (x, y, z) in spots.items()} for east in (0, 2)
    )
    site, sensors = replace(OFFICES, beacons=true), (*RADIOS, "map")
    trip = drive_in(site, 12.0, lambda *_: (0.15, 0.0), sensors, start=(1.2, 1.4, 0.4))
    run = trip.localize(site=replace(office_site(), beacons=shifted), calibrated=False)
    assert confidently_wrong(run.estimates, run.truth, 0.0) <= 3.0
    assert run.estimates[-1].localized
    assert run.worst(8.0) < 0.1


@needs_data
@pytest.mark.parametrize(
    "job",
    [
        ("plaza", "heading frozen"),
        ("mrclam6_robot2", "camera turned"),
        ("mrclam6_robot2", "wheel radius"),
    ],
)
def test_wheels_that_nothing_has_borne_out_excuse_nothing(job):
    assert campaign.real(job).wrong <= 5.0


def test_a_mirrored_site_does_not_overrule_the_map():
    run = run_with("site mirrored", (*RADIOS, "map"))
    assert wrong_seconds(run) <= 3.0
    assert any("the ranges and the scan disagree" in own.reason for own in run.estimates)


def test_the_map_shows_that_it_is_the_wheels_that_have_the_wrong_size():
    fault = of_wheels(lambda _: (1.8, 1.0))
    site, events = fault(office_site(), office_drive().events, np.random.default_rng(0), 0.0)
    run = office_drive().localize(events, site, calibrated=False)
    assert run.localizer.suspects() == ["wheels"]
    assert run.notices("wheel_radius")
    assert run.estimates[-1].localized
    assert run.score(25.0).position_rmse < 0.1


def test_the_lidar_of_a_slow_robot_judges_its_wheels_too():
    site, outcome = drawn(71, "wheel radius")
    assert site.map
    assert outcome.suspects == ["wheels"]
    assert outcome.named


@pytest.mark.parametrize("factors", [(0.5, 0.5), (1.7, 1.7), (1.7, 1.0)])
def test_wheels_of_another_size_are_named_beside_radios_and_a_gyro(factors):
    trip, fault = laps((*RADIOS, "imu")), of_wheels(lambda _: factors)
    run = trip.localize(fault(ROOM, trip.events, np.random.default_rng(0), 0.0)[1], ROOM)
    assert "wheels" in run.localizer.suspects()
    assert not run.count("ranges", "distrusted")
    assert wrong_seconds(run) <= 3.0


def test_markers_that_fit_the_drive_dispute_a_mistyped_site_also_once_out_of_view():
    site, outcome = drawn(166, "ids swapped")
    assert site.markers
    assert outcome.named
    assert outcome.wrong <= 3.0


def test_a_slow_robot_is_judged_over_a_longer_time():
    script = through((4.8, 1.0), (4.8, 4.0), speed=0.07)
    trip = drive_in(ROOM, 70.0, script, RADIOS, 3, (2.5, 1.0, 0.0))
    beacons = ROOM.beacons | {"1": ROOM.beacons["3"], "3": ROOM.beacons["1"]}
    run = trip.localize(site=replace(ROOM, beacons=beacons), calibrated=False)
    assert "site" in run.localizer.suspects()
    assert not any(estimate.localized for estimate in run.between(60.0))


def test_two_carries_in_a_row_are_no_fault_of_the_radios():
    places = {20.0: Pose(1.2, 3.5, -1.0), 33.0: Pose(5.0, 1.5, 2.0)}

    def script(seconds, world):
        world.pose = places.get(round(seconds, 2), world.pose)
        return 0.3, 0.4

    trip = drive_in(ROOM, 55.0, script, (*RADIOS, "map"), 0, (3.0, 1.5, 0.0))
    run = trip.localize(site=replace(ROOM, map=map_of(ROOM)))
    assert len(run.notices("found again")) == 2
    assert not run.count("ranges", "distrusted")
    assert all(estimate.localized for estimate in run.between(37.0))


def test_markers_that_put_the_robot_elsewhere_widen_the_pose_that_wrong_beacons_hold():
    """Two of the four are wrong, and leaving one out fits this drive."""
    kind, site, events, truth, _ = campaign.draw(66, "two beacons wrong")
    assert campaign.localize(kind, site, events, truth, 50.0).wrong <= 3.0
