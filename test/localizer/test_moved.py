"""Field case 11 in its quieter forms: a short way, slowly, or only round."""

import math

import pytest

import numpy as np

from beacon_localization.calibration.smoother import smooth
from beacon_localization.events import Lines, Odometry
from beacon_localization.geometry import Pose
from beacon_localization.scoring import errors
from beacon_localization.simulation.kinematic import EPOCH
from faults import changed, with_long_beacon
from support.drives import SITE, drive, drive_in, eight, parked

RADIOS = ("ranges", "wheels")


def moved_by(x, y, yaw, parks=True):
    def script(seconds, world):
        if abs(seconds - 20.0) < 0.01:
            world.pose = Pose(world.pose.x + x, world.pose.y + y, world.pose.yaw + yaw)
        return (0.0, 0.0) if parks and seconds > 18.0 else eight(seconds, world)

    return script


def worst_turn(run, start):
    return np.abs(run.errors(start).poses[:, 2]).max()


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_case_11_a_parked_robot_is_moved_half_a_metre(seed):
    run = drive(30.0, moved_by(0.5, 0.0, 0.0), seed=seed).localize()
    assert run.worst(25.0) < 0.15
    assert run.notices("found again")
    assert run.localizer.supervisor.suspects() == []
    assert not run.estimates[-1].localized


@pytest.mark.parametrize("move", [(0.0, 0.0, 1.1), (0.0, 0.0, 3.1), (0.12, 0.1, 0.1)])
def test_case_11_a_lidar_sees_that_a_parked_robot_is_turned_or_nudged(move):
    run = drive(28.0, moved_by(*move), (*RADIOS, "walls"), seed=2).localize()
    assert run.worst(25.0) < 0.03
    assert worst_turn(run, 25.0) < 0.02
    assert run.estimates[-1].localized


@pytest.mark.parametrize("yaw", [0.2, 0.5, -0.9])
def test_case_11_a_lidar_sees_that_a_driving_robot_is_knocked_askew(yaw):
    run = drive(28.0, moved_by(0.0, 0.0, yaw, parks=False), (*RADIOS, "walls"), seed=1).localize()
    assert run.worst(22.0) < 0.03
    assert worst_turn(run, 22.0) < 0.03


@pytest.mark.parametrize("sensors", [RADIOS, (*RADIOS, "walls")])
@pytest.mark.parametrize("move", [(0.5, 0.0, 0.0), (1.2, -0.8, 0.0)])
def test_case_11_the_smoothed_path_jumps_when_the_robot_did(sensors, move):
    trip = drive(30.0, moved_by(*move), sensors, seed=1)
    misses = errors(smooth(trip.localize().localizer).path, trip.truth)
    wrong = misses.stamps[np.hypot(*misses.poses[:, :2].T) > 0.15]
    assert (np.abs(wrong - EPOCH - 20.0) < 0.2).all()


def test_case_11_a_lone_marker_shows_that_a_parked_robot_is_moved():
    run = drive(28.0, moved_by(0.5, 0.0, 0.0), ("markers", "wheels"), seed=1).localize()
    assert run.between(19.0)[0].localized
    assert not any(estimate.localized for estimate in run.between(22.0))


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_case_11_a_driving_robot_is_turned_round(seed):
    run = drive(30.0, moved_by(0.0, 0.0, 3.1, parks=False), seed=seed).localize()
    assert run.worst(25.0) < 0.15
    assert worst_turn(run, 28.0) < 0.3
    assert run.estimates[-1].localized


@pytest.mark.parametrize("sensors", [RADIOS, (*RADIOS, "walls")])
def test_case_11_a_robot_is_slid_two_metres_while_its_wheels_stand_still(sensors):
    trip = drive(45.0, eight, sensors, seed=1)
    still = next(e.pose for e in trip.events if isinstance(e, Odometry) and e.stamp > EPOCH + 20)
    run = trip.localize(changed(trip.events, Odometry, lambda e: e._replace(pose=still), 20, 30))
    assert run.worst(20.0) < 0.6
    assert np.hypot(*run.errors(20.0, 30.0).poses[:, :2].T).mean() < 0.25
    assert not any(estimate.localized for estimate in run.between(23.0, 30.0) if sensors == RADIOS)
    assert run.worst(35.0) < 0.15
    assert run.estimates[-1].localized


@pytest.mark.parametrize("metres", [-0.4, 0.2, 0.4, 1.0])
def test_case_11_one_bad_beacon_does_not_move_a_parked_robot(metres):
    trip = drive(40.0, moved_by(0.0, 0.0, 0.0), seed=1)
    run = trip.localize(with_long_beacon(trip.events, "3", metres, 20.0, 40.0))
    assert run.worst(20.0) < 0.15
    assert not run.notices("found again")
    assert all(estimate.localized for estimate in run.between(15.0))


@pytest.mark.parametrize("seed", range(8))
def test_case_11_boxes_put_round_a_parked_robot_do_not_turn_it(seed):
    rng, count = np.random.default_rng(seed), 2 + seed % 3
    start = (*rng.uniform(0.6, 4.4, 2), rng.uniform(-3.0, 3.0))
    trip = drive_in(SITE, 12.0, parked, (*RADIOS, "walls"), seed, start)
    turns = np.exp(1j * (rng.uniform(0.0, math.tau) + np.arange(count) * math.pi / 2))
    ends = (rng.uniform(0.4, 1.5, (count, 1)) + np.array([-0.6j, 0.6j])) * turns[:, None]
    boxes = {"ends": np.dstack([ends.real, ends.imag]), "covariances": np.zeros((count, 2, 2))}
    run = trip.localize(changed(trip.events, Lines, lambda e: e._replace(**boxes), 6.0))
    assert run.worst(5.0) < 0.05
    assert worst_turn(run, 5.0) < 0.05
    assert run.estimates[-1].localized
