import math
from dataclasses import replace

import pytest

import numpy as np

from beacon_localization.events import Range
from beacon_localization.geometry import Pose
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Landmark
from faults import (
    changed,
    with_long_beacon,
)
from support.drives import SITE, drive, eight, lap


@pytest.mark.parametrize("metres", [-1.5, 0.4, 1.0, 5.0])
def test_one_bad_beacon_is_named_and_later_used_again(metres):
    trip = drive(60.0)
    events = with_long_beacon(trip.events, "3", metres, 20.0, 40.0)
    run = trip.localize([event for event in events if event.stamp < EPOCH + 39])
    assert run.localizer.suspects() == ["beacon 3"]
    run = trip.localize(events)
    assert run.worst(20.0, 43.0) < 0.15
    assert run.score().position_rmse < 0.08
    assert all(estimate.localized for estimate in run.between(10.0))
    assert run.localizer.suspects() == []
    verdicts = [
        outcome.verdict for r, outcome in run.localizer.journal.entries[-200:] if r.link[1] == "3"
    ]
    assert verdicts.count("used") > 0.8 * len(verdicts)


def test_a_blocked_beacon_casts_no_doubt_on_the_one_opposite():
    trip = drive(50.0, seed=3)
    run = trip.localize(with_long_beacon(trip.events, "3", 0.4, 20.0, 40.0))
    assert run.worst(10.0) < 0.15
    assert not run.notices("beacon 1")


@pytest.mark.parametrize("seed", [2, 3])
def test_beacons_that_are_hidden_in_turn_are_not_taken_for_misplaced(seed):
    trip = drive(70.0, lap, seed=seed)
    events = trip.events
    for name, start in zip("1234", (15.0, 25.0, 35.0, 45.0), strict=True):
        events = with_long_beacon(events, name, 0.45, start, start + 8.0)
    run = trip.localize(events)
    assert len(run.notices("not trusted")) <= 1
    assert run.worst(10.0) < 0.15


@pytest.mark.parametrize("slip", [(0.6, 0.0), (0.0, -1.0), (-1.0, -1.0), (3.0, 0.0), (53.1, 0.0)])
def test_a_mistyped_beacon_is_named_and_does_not_drag(slip):
    x, y, z = SITE.beacons["3"].position
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((x + slip[0], y + slip[1], z))})
    run = drive(110.0, lap).localize(site=typed, calibrated=False)
    assert run.localizer.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


def test_a_mistyped_height():
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((5.9, 4.9, 0.23))})
    run = drive(110.0, lap).localize(site=typed, calibrated=False)
    assert run.localizer.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


def test_a_mistyped_beacon_that_first_looks_blocked():
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((4.9, 3.9, 2.3))})
    run = drive(50.0, lap, seed=3).localize(site=typed, calibrated=False)
    assert run.localizer.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


@pytest.mark.parametrize("shift", [(0.0, -1.0), (-0.7, 0.7), (2.0, 0.0)])
def test_a_beacon_that_is_moved_during_the_drive(shift):
    trip, spot = drive(110.0, lap, seed=1), np.array(SITE.beacons["3"].position)
    places = {row[0]: (*row[1:3], 0.0) for row in trip.truth}

    def moved(event):
        before, after = (
            math.dist(at, places[event.stamp]) for at in (spot, np.add(spot, (*shift, 0.0)))
        )
        return event._replace(distance=event.distance + (event.beacon == "3") * (after - before))

    run = trip.localize(changed(trip.events, Range, moved, 40.0), calibrated=False)
    assert run.localizer.suspects() == ["beacon 3"]
    assert run.worst(40.0) < 0.15


@pytest.mark.parametrize(
    ("name", "slip", "seed"),
    [("1", (-1.13, 2.78), 104), ("3", (1.48, -0.23), 402), ("2", (-4.64, 3.8), 805)],
)
def test_a_sound_beacon_does_not_take_the_blame(name, slip, seed):
    x, y, z = SITE.beacons[name].position
    typed = replace(SITE, beacons=SITE.beacons | {name: Landmark((x + slip[0], y + slip[1], z))})
    run = drive(80.0, lap, seed=seed).localize(site=typed, calibrated=False)
    assert run.localizer.suspects() == [f"beacon {name}"]
    assert run.score(55.0).position_rmse < 0.15
    assert run.worst(5.0) < 1.0


def moved_by(x, y, yaw, parks=True):
    def script(seconds, world):
        if abs(seconds - 20.0) < 0.01:
            world.pose = Pose(world.pose.x + x, world.pose.y + y, world.pose.yaw + yaw)
        return (0.0, 0.0) if parks and seconds > 18.0 else eight(seconds, world)

    return script


@pytest.mark.parametrize("metres", [-0.4, 0.2, 0.4, 1.0])
def test_one_bad_beacon_does_not_move_a_parked_robot(metres):
    trip = drive(40.0, moved_by(0.0, 0.0, 0.0), seed=1)
    run = trip.localize(with_long_beacon(trip.events, "3", metres, 20.0, 40.0))
    assert run.worst(20.0) < 0.15
    assert not run.notices("found again")
    assert all(estimate.localized for estimate in run.between(15.0))


@pytest.mark.parametrize("seed", [0, 4, 10])
def test_a_beacon_whose_error_creeps_in_is_named_and_does_not_drag(seed):
    trip = drive(110.0, lap, seed=seed)

    def creeping(event):
        excess = 0.01 * (event.stamp - EPOCH - 30.0) * (event.beacon == "3")
        return event._replace(distance=event.distance + excess)

    run = trip.localize(changed(trip.events, Range, creeping, 30.0))
    assert run.localizer.suspects() == ["beacon 3"]
    assert run.worst(30.0) < 0.25


def test_with_one_of_four_in_doubt_the_pose_claims_no_more_than_a_range_does():
    trip = drive(60.0)
    before, after = (
        trip.localize(with_long_beacon(trip.events, "3", -1.5, 20.0, 40.0)).between(at)[0]
        for at in (19.0, 39.0)
    )
    assert before.covariance[0, 0] < 0.07**2 < 0.12**2 < after.covariance[0, 0]
