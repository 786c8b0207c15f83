"""Field cases about being lost."""

import math
from dataclasses import replace

import pytest

import numpy as np

from beacon_localization.events import PoseHint, Range, Sighting
from beacon_localization.geometry import Pose
from beacon_localization.localizer.estimate import Status, position_sigma
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Landmark, Site
from faults import changed, with_long_beacon, with_odometry_reset
from support.drives import SITE, drive, drive_in, eight, lap, parked


def carried(seconds, world):
    if abs(seconds - 20.0) < 0.01:
        world.pose = Pose(4.0, 2.8, 2.5)
    return eight(seconds, world)


@pytest.mark.parametrize(
    "sensors", [("ranges", "wheels"), ("ranges", "wheels", "walls", "markers")]
)
def test_case_11_a_carried_robot_is_found_again(sensors):
    run = drive(35.0, carried, sensors).localize()
    lost = [estimate for estimate in run.between(20.0, 22.0) if estimate.status is Status.LOST]
    assert lost
    assert not any(estimate.localized for estimate in lost)
    assert run.worst(25.0) < 0.15
    assert run.estimates[-1].localized
    assert run.notices("found again")


def test_case_11_by_markers_alone():
    run = drive(60.0, carried, ("markers", "wheels")).localize()
    assert run.worst(45.0) < 0.2


@pytest.mark.parametrize("metres", [-1.5, 0.4, 1.0, 5.0])
def test_case_17_one_bad_beacon_is_named_and_later_used_again(metres):
    trip = drive(60.0)
    events = with_long_beacon(trip.events, "3", metres, 20.0, 40.0)
    run = trip.localize([event for event in events if event.stamp < EPOCH + 39])
    assert run.localizer.supervisor.suspects() == ["beacon 3"]
    run = trip.localize(events)
    assert run.worst(20.0, 43.0) < 0.15
    assert run.score().position_rmse < 0.08
    assert all(estimate.localized for estimate in run.between(10.0))
    assert run.localizer.supervisor.suspects() == []
    verdicts = [
        outcome.verdict for r, outcome in run.localizer.journal.entries[-200:] if r.link[1] == "3"
    ]
    assert verdicts.count("used") > 0.8 * len(verdicts)


def test_case_17_a_blocked_beacon_casts_no_doubt_on_the_one_opposite():
    trip = drive(50.0, seed=3)
    run = trip.localize(with_long_beacon(trip.events, "3", 0.4, 20.0, 40.0))
    assert run.worst(10.0) < 0.15
    assert not run.notices("beacon 1")


@pytest.mark.parametrize("seed", [2, 3])
def test_case_17_beacons_that_are_hidden_in_turn_are_not_taken_for_misplaced(seed):
    trip = drive(70.0, lap, seed=seed)
    events = trip.events
    for name, start in zip("1234", (15.0, 25.0, 35.0, 45.0), strict=True):
        events = with_long_beacon(events, name, 0.45, start, start + 8.0)
    run = trip.localize(events)
    assert len(run.notices("not trusted")) <= 1
    assert run.worst(10.0) < 0.15


def against_a_wall(seconds, world):
    world.stalled = 20.0 < seconds < 30.0
    return (0.22, 0.0) if world.stalled else eight(seconds, world)


def test_case_12_wheels_that_spin_against_a_wall():
    run = drive(45.0, against_a_wall, ("ranges", "wheels", "walls")).localize()
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "slipping")


def test_case_12_radios_alone_see_a_stall():
    run = drive(45.0, against_a_wall).localize()
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "slipping")


def test_case_12_odometry_that_restarts_from_zero():
    run = drive().localize(with_odometry_reset(drive().events, 15.0))
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "jump") == 1


def test_case_13_silent_beacons():
    trip = drive(65.0)
    run = trip.localize(changed(trip.events, Range, lambda _: None, 20.0, 50.0))
    blind = run.between(23.0, 50.0)
    assert {estimate.status for estimate in blind} == {Status.DEAD_RECKONING}
    assert position_sigma(blind[-1].covariance) > 2 * position_sigma(
        run.between(19.0)[0].covariance
    )
    assert run.worst(53.0) < 0.15
    assert run.estimates[-1].status is Status.TRACKING


def test_wheels_that_fall_silent_and_return():
    trip = drive(50.0)
    events = [e for e in trip.events if isinstance(e, Range) or not 15 < e.stamp - EPOCH < 25]
    run = trip.localize(events)
    assert np.diff([estimate.stamp for estimate in run.estimates]).max() < 0.25
    assert run.worst(10.0) < 0.3
    assert run.estimates[-1].localized


@pytest.mark.parametrize("estimator", ["ekf", "trilateration"])
@pytest.mark.parametrize("script", [parked, eight])
def test_case_14_beacons_in_a_row_are_ambiguous_until_the_robot_turns(estimator, script):
    row = Site({str(k): Landmark((2.0 * k, 0.0, 0.0)) for k in range(3)})
    run = drive_in(replace(row, walls=SITE.walls - 1), 30.0, script, start=(2, 1.5, 0)).localize(
        site=row, estimator=estimator
    )
    last = run.estimates[-1]
    if script is parked:
        assert {estimate.status for estimate in run.between(1.0)} == {Status.AMBIGUOUS}
        assert last.covariance[1, 1] > 1.0
    else:
        assert last.localized
        assert run.worst(28.0) < 0.5


@pytest.mark.parametrize("slip", [(0.6, 0.0), (0.0, -1.0), (-1.0, -1.0), (3.0, 0.0), (53.1, 0.0)])
def test_case_18_a_mistyped_beacon_is_named_and_does_not_drag(slip):
    x, y, z = SITE.beacons["3"].position
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((x + slip[0], y + slip[1], z))})
    run = drive(110.0, lap).localize(site=typed, calibrated=False)
    assert run.localizer.supervisor.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


def test_case_18_a_mistyped_height():
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((5.9, 4.9, 0.23))})
    run = drive(110.0, lap).localize(site=typed, calibrated=False)
    assert run.localizer.supervisor.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


def test_case_18_a_mistyped_beacon_that_first_looks_blocked():
    typed = replace(SITE, beacons=SITE.beacons | {"3": Landmark((4.9, 3.9, 2.3))})
    run = drive(50.0, lap, seed=3).localize(site=typed, calibrated=False)
    assert run.localizer.supervisor.suspects() == ["beacon 3"]
    assert run.score(30.0).position_rmse < 0.15


@pytest.mark.parametrize("shift", [(0.0, -1.0), (-0.7, 0.7), (2.0, 0.0)])
def test_case_18_a_beacon_that_is_moved_during_the_drive(shift):
    trip, spot = drive(110.0, lap, seed=1), np.array(SITE.beacons["3"].position)
    places = {row[0]: (*row[1:3], 0.0) for row in trip.truth}

    def moved(event):
        before, after = (
            math.dist(at, places[event.stamp]) for at in (spot, np.add(spot, (*shift, 0.0)))
        )
        return event._replace(distance=event.distance + (event.beacon == "3") * (after - before))

    run = trip.localize(changed(trip.events, Range, moved, 40.0), calibrated=False)
    assert run.localizer.supervisor.suspects() == ["beacon 3"]
    assert run.worst(40.0) < 0.15


@pytest.mark.parametrize(
    ("name", "slip", "seed"),
    [("1", (-1.13, 2.78), 104), ("3", (1.48, -0.23), 402), ("2", (-4.64, 3.8), 805)],
)
def test_case_18_a_sound_beacon_does_not_take_the_blame(name, slip, seed):
    x, y, z = SITE.beacons[name].position
    typed = replace(SITE, beacons=SITE.beacons | {name: Landmark((x + slip[0], y + slip[1], z))})
    run = drive(80.0, lap, seed=seed).localize(site=typed, calibrated=False)
    assert run.localizer.supervisor.suspects() == [f"beacon {name}"]
    assert run.score(55.0).position_rmse < 0.15
    assert run.worst(5.0) < 1.0


def test_a_flood_of_strange_ids_silences_no_other_notice():
    trip = drive(35.0, carried)
    strangers = [Range(EPOCH + 0.05, f"stranger {number}", 3.0) for number in range(1000)]
    run = trip.localize([*strangers, *trip.events])
    assert len(run.notices("stranger")) == 100
    assert run.notices("found again")


def test_a_wrong_hint_is_overruled_and_a_right_one_gives_the_heading():
    trip = drive(10.0, parked)
    for hint, localized in ((Pose(3.0, 2.5, 0.3), True), (Pose(1.0, 1.0, 0.3), False)):
        run = trip.localize(trip.events[:100])
        run.localizer.hint(PoseHint(hint, np.diag([0.1, 0.1, 0.1]) ** 2))
        run.estimates.extend(e for event in trip.events[100:] for e in run.localizer.add(event))
        assert run.worst(8.0) < 0.15
        assert run.estimates[-1].localized == localized


def test_case_33_a_tilt_that_flips_moves_nothing():
    trip = drive_in(SITE, 20.0, parked, ("ranges", "wheels", "markers"), start=(4.5, 2.0, 0.0))

    def flip(event):
        tilt = math.radians(15) * (-1) ** int(event.stamp * 5)
        return event._replace(facing=math.pi + tilt, facing_sigma=0.05)

    poses = trip.localize(changed(trip.events, Sighting, flip)).errors(5.0).poses
    assert (np.ptp(poses, axis=0) < (0.02, 0.02, math.radians(1))).all()


def straight(seconds, world):
    return 0.22, -2.0 * world.pose.yaw


def test_case_37_a_corridor_fixes_only_the_way_across():
    corridor = Site(walls=np.array([[[-20, 0], [40, 0]], [[-20, 2], [40, 2.0]]]))
    trip = drive_in(corridor, 20.0, straight, ("wheels", "walls"), start=(0, 0.8, 0))
    run = trip.localize([], site=corridor)
    run.localizer.hint(PoseHint(Pose(0.0, 0.9, 0.05), np.diag([0.3, 0.3, 0.1]) ** 2))
    run.estimates.extend(e for event in trip.events for e in run.localizer.add(event))
    along, across, _ = np.sqrt(run.estimates[-1].covariance.diagonal())
    assert across < 0.03
    assert along > 0.29
    assert np.abs(run.errors(2.0).poses[:, 1]).max() < 0.02


def test_a_sideboard_along_a_wall_is_not_taken_for_it():
    real = replace(SITE, walls=np.concatenate([SITE.walls, [[[1.5, 0.25], [4.5, 0.25]]]]))
    run = drive_in(real, 40.0, sensors=("ranges", "wheels", "walls")).localize()
    assert run.score().position_rmse < 0.02
