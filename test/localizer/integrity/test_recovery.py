import pytest

import numpy as np

from beacon_localization.calibration.smoother import smooth
from beacon_localization.events import Odometry, PoseHint
from beacon_localization.geometry import Pose
from beacon_localization.localizer.estimate import Status
from beacon_localization.scoring import errors
from beacon_localization.simulation.kinematic import EPOCH
from faults import changed
from support.drives import drive, eight, parked


def carried(seconds, world):
    if abs(seconds - 20.0) < 0.01:
        world.pose = Pose(4.0, 2.8, 2.5)
    return eight(seconds, world)


@pytest.mark.parametrize(
    "sensors", [("ranges", "wheels"), ("ranges", "wheels", "walls", "markers")]
)
def test_a_carried_robot_is_found_again(sensors):
    run = drive(35.0, carried, sensors).localize()
    lost = [estimate for estimate in run.between(20.0, 22.0) if estimate.status is Status.LOST]
    assert lost
    assert not any(estimate.localized for estimate in lost)
    assert run.worst(25.0) < 0.15
    assert run.estimates[-1].localized
    assert run.notices("found again")


def test_a_carried_robot_is_found_by_markers_alone():
    run = drive(60.0, carried, ("markers", "wheels")).localize()
    assert run.worst(45.0) < 0.2


def test_a_wrong_hint_is_overruled_and_a_right_one_gives_the_heading():
    trip = drive(10.0, parked)
    for hint, localized in ((Pose(3.0, 2.5, 0.3), True), (Pose(1.0, 1.0, 0.3), False)):
        run = trip.localize(trip.events[:100])
        run.localizer.hint(PoseHint(hint, np.diag([0.1, 0.1, 0.1]) ** 2))
        run.estimates.extend(e for event in trip.events[100:] for e in run.localizer.add(event))
        assert run.worst(8.0) < 0.15
        assert run.estimates[-1].localized == localized


def moved_by(x, y, yaw, parks=True):
    def script(seconds, world):
        if abs(seconds - 20.0) < 0.01:
            world.pose = Pose(world.pose.x + x, world.pose.y + y, world.pose.yaw + yaw)
        return (0.0, 0.0) if parks and seconds > 18.0 else eight(seconds, world)

    return script


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_a_parked_robot_is_moved_half_a_metre(seed):
    run = drive(30.0, moved_by(0.5, 0.0, 0.0), seed=seed).localize()
    assert run.worst(25.0) < 0.15
    assert run.notices("found again")
    assert run.localizer.suspects() == []
    assert not run.estimates[-1].localized


RADIOS = ("ranges", "wheels")


def worst_turn(run, start):
    return np.abs(run.errors(start).poses[:, 2]).max()


@pytest.mark.parametrize("move", [(0.0, 0.0, 1.1), (0.0, 0.0, 3.1), (0.12, 0.1, 0.1)])
def test_a_lidar_sees_that_a_parked_robot_is_turned_or_nudged(move):
    run = drive(28.0, moved_by(*move), (*RADIOS, "walls"), seed=2).localize()
    assert run.worst(25.0) < 0.03
    assert worst_turn(run, 25.0) < 0.02
    assert run.estimates[-1].localized


@pytest.mark.parametrize("yaw", [0.2, 0.5, -0.9])
def test_a_lidar_sees_that_a_driving_robot_is_knocked_askew(yaw):
    run = drive(28.0, moved_by(0.0, 0.0, yaw, parks=False), (*RADIOS, "walls"), seed=1).localize()
    assert run.worst(22.0) < 0.03
    assert worst_turn(run, 22.0) < 0.03


@pytest.mark.parametrize("sensors", [RADIOS, (*RADIOS, "walls")])
@pytest.mark.parametrize("move", [(0.5, 0.0, 0.0), (1.2, -0.8, 0.0)])
def test_the_smoothed_path_jumps_when_the_robot_did(sensors, move):
    trip = drive(30.0, moved_by(*move), sensors, seed=1)
    misses = errors(smooth(trip.localize().localizer).path, trip.truth)
    wrong = misses.stamps[np.hypot(*misses.poses[:, :2].T) > 0.15]
    assert (np.abs(wrong - EPOCH - 20.0) < 0.2).all()


def test_a_lone_marker_shows_that_a_parked_robot_is_moved():
    run = drive(28.0, moved_by(0.5, 0.0, 0.0), ("markers", "wheels"), seed=1).localize()
    assert run.between(19.0)[0].localized
    assert not any(estimate.localized for estimate in run.between(22.0))


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_a_driving_robot_is_turned_round(seed):
    run = drive(30.0, moved_by(0.0, 0.0, 3.1, parks=False), seed=seed).localize()
    assert run.worst(25.0) < 0.15
    assert worst_turn(run, 28.0) < 0.3
    assert run.estimates[-1].localized


@pytest.mark.parametrize("sensors", [RADIOS, (*RADIOS, "walls")])
def test_a_robot_is_slid_two_metres_while_its_wheels_stand_still(sensors):
    trip = drive(45.0, eight, sensors, seed=1)
    still = next(e.pose for e in trip.events if isinstance(e, Odometry) and e.stamp > EPOCH + 20)
    run = trip.localize(changed(trip.events, Odometry, lambda e: e._replace(pose=still), 20, 30))
    assert run.worst(20.0) < 0.6
    assert np.hypot(*run.errors(20.0, 30.0).poses[:, :2].T).mean() < 0.25
    assert not any(estimate.localized for estimate in run.between(23.0, 30.0) if sensors == RADIOS)
    assert run.worst(35.0) < 0.15
    assert run.estimates[-1].localized
