import pytest

import numpy as np

from beacon_localization.calibration.blocked_links import BLOCKED_SIGMA, LinkWeigher
from beacon_localization.estimation.perceptron import Perceptron
from beacon_localization.geometry import Pose
from beacon_localization.simulation.layouts import FAMILIES, draw_site
from beacon_localization.simulation.navigator import APPROACH_CAP, Navigator
from beacon_localization.simulation.room import Room
from beacon_localization.simulation.scenario import as_surveyed
from beacon_localization.simulation.statistics import pooled, proportion, rms
from beacon_localization.simulation.trial import Trial, Variant, run_trial


@pytest.mark.parametrize("group", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_every_layout_has_a_clear_route(group, seed):
    site = draw_site(group, seed)
    room = Room(site)
    start = np.array(room.start(np.random.default_rng(seed))[:2])
    way = np.vstack([start, room.route(start, room.tour()[2])])
    assert room.clearance(np.linspace(way[:-1], way[1:]).reshape(-1, 2)).min() > 0.3
    assert not np.array_equal(site.walls, draw_site(group, seed + 6).walls)


def test_the_camera_brings_the_robot_to_a_dock_that_is_not_where_the_map_says():
    site = draw_site("development", 0)
    trials = [
        Trial(site, 0, Variant(walls="on", markers="on", approach=level, distance=1.0))
        for level in ("off", "on")
    ]
    off, on = (trial.run().stop_error for trial in trials)
    assert on < 0.02 < off
    assert ("camera", "20") not in trials[1].localizer.tracker.filter.landmarks.blocks()


def test_the_goal_moves_no_further_than_the_cap():
    site = draw_site("development", 0)
    navigator, goal = Navigator(site, Room(site), 0.0, "dock"), site.stop_pose("dock")
    pose = goal.then(Pose(-0.9))
    for step in range(2000):
        speed, turn = navigator.command(step / 20, pose)
        pose = pose.then(Pose(speed / 20, 0.0, turn / 20))
        navigator.see_dock(step / 20, pose.to(goal.then(Pose(0.45, 0.3))))
    assert navigator.finished
    assert goal.to(pose).y == pytest.approx(APPROACH_CAP, abs=0.02)


def test_a_trial_repeats_exactly():
    first, second = (
        run_trial(draw_site("development", 1), 1, Variant(distance=4.0)) for _ in range(2)
    )
    assert (first.error.poses == second.error.poses).all()


def test_paired_seeds_show_what_unpaired_ones_hide():
    base = np.random.default_rng(0).uniform(1, 9, 30)
    assert not pooled(rms, base * 1.05, base).is_zero
    assert pooled(rms, base[::-1] * 1.05, base).is_zero
    assert proportion(np.ones(20, dtype=bool)).low < 0.9


def test_the_robot_is_never_starved_of_ranges():
    weigher = LinkWeigher(Perceptron(np.zeros(3), np.ones(3), np.ones(3), 0.0))
    for _ in range(2):
        extra = [weigher.extra_variance(str(k), 1.0, np.full(3, k + 1.0)) for k in range(5)]
    assert extra == [0, 0, 0, BLOCKED_SIGMA**2, BLOCKED_SIGMA**2]


def test_the_surveyed_site_is_centimetres_off_and_its_walls_still_meet():
    site = draw_site("development", 0)
    told = as_surveyed(site, 0)
    misses = np.linalg.norm(told.points() - site.points(), axis=1)
    assert 0.01 < np.sqrt(np.mean(misses**2)) < 0.04
    corners = (np.unique(own.walls.reshape(-1, 2), axis=0) for own in (site, told))
    assert len({*map(len, corners)}) == 1
