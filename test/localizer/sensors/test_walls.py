import math
from dataclasses import replace

import pytest

import numpy as np

from beacon_localization.events import Lines, PoseHint
from beacon_localization.geometry import Pose
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Site
from faults import (
    changed,
)
from miswiring import confidently_wrong
from support.drives import SITE, drive_in, parked


def straight(seconds, world):
    return 0.22, -2.0 * world.pose.yaw


def test_a_corridor_fixes_only_the_way_across():
    corridor = Site(walls=np.array([[[-20, 0], [40, 0]], [[-20, 2], [40, 2.0]]]))
    trip = drive_in(corridor, 20.0, straight, ("wheels", "walls"), start=(0, 0.8, 0))
    run = trip.localize([], site=corridor)
    run.localizer.hint(PoseHint(Pose(0.0, 0.9, 0.05), np.diag([0.3, 0.3, 0.1]) ** 2))
    run.estimates.extend(e for event in trip.events for e in run.localizer.add(event))
    along, across, _ = np.sqrt(run.estimates[-1].covariance.diagonal())
    assert across < 0.03
    assert along > 0.29
    assert np.abs(run.errors(2.0).poses[:, 1]).max() < 0.02


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_sideboard_along_a_wall_is_not_taken_for_it(seed):
    real = replace(SITE, walls=np.concatenate([SITE.walls, [[[1.5, 0.25], [4.5, 0.25]]]]))
    run = drive_in(real, 40.0, sensors=("ranges", "wheels", "walls"), seed=seed).localize()
    assert run.score().position_rmse < 0.02


def test_beacons_widen_a_pose_that_the_scans_hold_elsewhere():
    trip = drive_in(SITE, 20.0, sensors=("ranges", "wheels", "walls"))
    run = trip.localize(site=replace(SITE, walls=SITE.walls + np.array([0.0, 0.4])))
    assert confidently_wrong(run.estimates, run.truth, EPOCH + 8.0) == 0.0


def test_a_sideboard_that_comes_into_view_is_no_slip_to_the_lidar_alone():
    real = replace(SITE, walls=np.concatenate([SITE.walls, [[[1.5, 0.25], [4.5, 0.25]]]]))
    run = drive_in(real, 40.0, sensors=("wheels", "walls"), seed=3).localize(
        site=replace(SITE, beacons={}, markers={})
    )
    assert not run.count("wheels", "slipping")


RADIOS = ("ranges", "wheels")


def worst_turn(run, start):
    return np.abs(run.errors(start).poses[:, 2]).max()


@pytest.mark.parametrize("seed", range(8))
def test_boxes_put_round_a_parked_robot_do_not_turn_it(seed):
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


def round_the_screen(seconds, world):
    return 0.3, 0.3 / 1.8


def test_a_wall_that_is_seen_from_both_sides():
    """It stands 3 cm from where it is typed: nearer from one side, and further from the other."""
    typed, real = (
        replace(SITE, walls=np.concatenate([SITE.walls, [[[1.8, y], [4.2, y]]]]))
        for y in (2.5, 2.53)
    )
    trip = drive_in(real, 80.0, round_the_screen, ("ranges", "wheels", "walls"), start=(3, 0.7, 0))
    run = trip.localize(site=typed)
    assert run.score(40.0).position_rmse < 0.015
    assert run.score(40.0).inside_95 > 0.95
