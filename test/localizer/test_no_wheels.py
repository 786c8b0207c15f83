"""Radios with no odometry, several antennas, and robots that do not steer as a TurtleBot3 does."""

import math

import pytest

import numpy as np

import drive_types
import no_wheels
from beacon_localization import Gyro, Localizer, Odometry, Pose, Range, Site
from beacon_localization.scoring import Path, score
from faults import changed
from miswiring import confidently_wrong
from support.drives import SITE
from support.paths import needs_data

BEACONS = Site(SITE.beacons)
ANTENNAS = [(0.2, 0.15, 0.3), (-0.2, 0.15, 0.3), (0.0, -0.2, 0.3)]


def ranges_along(path, seconds, antennas=((0.0, 0.0, 0.3),), rate=10, memory=0.0, gyro=False):
    """Noise of 5 cm, which lasts for `memory` seconds; each further antenna reads 6 cm longer."""
    rng, events, truth = np.random.default_rng(0), [], []
    kept, noise = math.exp(-1 / rate / memory) if memory else 0.0, np.zeros((len(antennas), 4))
    for t in (np.arange(seconds * rate) / rate).tolist():
        pose, noise = (
            path(t),
            kept * noise + rng.normal(0, 0.05 * (1 - kept**2) ** 0.5, noise.shape),
        )
        truth.append((100 + t, *pose))
        if gyro:
            turn = (pose.yaw - path(t - 1 / rate).yaw) * rate
            events.append(Gyro(100 + t, turn + rng.normal(0.003, 0.005), math.nan))
        for k, antenna in enumerate(antennas):
            spot = (*pose.then(Pose(*antenna[:2]))[:2], antenna[2])
            for (name, mark), error in zip(SITE.beacons.items(), noise[k], strict=True):
                distance = math.dist(spot, mark.position) + 0.06 * k + error
                events.append(Range(100 + t, name, distance, 0.0, antenna))
    return events, np.array(truth)


def circling(t):
    turn = 0.5 * t + 0.6 * math.sin(t)
    return Pose(3 + 1.2 * math.sin(turn), 2.5 - 1.2 * math.cos(turn), turn)


def localize(events, truth, site=BEACONS):
    localizer = Localizer(site)
    estimates = [estimate for event in events for estimate in localizer.add(event)]
    return localizer, estimates, score(Path.of(estimates), truth, 105.0)


@pytest.mark.parametrize("yaw", [0.3, 2.0, -2.8])
def test_several_antennas_give_a_heading_while_parked(yaw):
    localizer, estimates, found = localize(*ranges_along(lambda _: Pose(2, 3, yaw), 8, ANTENNAS))
    assert all(estimate.localized for estimate in estimates if estimate.stamp > 103.0)
    assert found.position_rmse < 0.06
    assert found.heading_rmse < 0.2
    assert not localizer.log.counts["ranges", "repeated"]


def test_a_gyro_helps_with_no_wheels():
    alone, helped = (localize(*ranges_along(circling, 30, ANTENNAS, gyro=on))[2] for on in (0, 1))
    assert helped.heading_rmse < 0.7 * alone.heading_rmse
    assert helped.position_rmse < alone.position_rmse


def wrong_seconds(estimates, truth):
    return confidently_wrong(estimates, truth, 105.0)


@pytest.mark.parametrize(("factor", "words"), [(57.3, "degrees"), (-1, "wrong way"), (0, "dead")])
def test_a_miswired_gyro_is_named_and_never_used(factor, words):
    events, truth = ranges_along(circling, 16, ANTENNAS, gyro=True)
    events = changed(events, Gyro, lambda event: event._replace(rate=event.rate * factor))
    localizer, estimates, _ = localize(events, truth)
    assert wrong_seconds(estimates, truth) == 0.0
    assert localizer.suspects() == ["imu"]
    assert words in localizer.faults()[0]
    assert estimates[-1].localized


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ([ANTENNAS[1], ANTENNAS[0], ANTENNAS[2]], "swapped"),
        (np.multiply(ANTENNAS, (3.28, 3.28, 1)), "apart"),
    ],
)
def test_antennas_that_do_not_sit_as_stated_are_named(stated, words):
    events, truth = ranges_along(circling, 14, ANTENNAS)
    moved = dict(zip(ANTENNAS, map(tuple, stated), strict=True))
    events = changed(events, Range, lambda event: event._replace(antenna=moved[event.antenna]))
    localizer, estimates, _ = localize(events, truth)
    assert words in localizer.faults()[0]
    assert not any(own.localized for own in estimates if own.stamp > 108.0)


@pytest.mark.parametrize("swapped", [False, True])
def test_the_wheels_show_that_two_antennas_are_swapped(swapped):
    events, truth = ranges_along(circling, 14, pair := [(0.0, 0.25, 0.3), (0.0, -0.25, 0.3)])
    moved = dict(zip(pair, pair[::-1] if swapped else pair, strict=True))
    events = changed(events, Range, lambda event: event._replace(antenna=moved[event.antenna]))
    events += [Odometry(t, Pose(*pose)) for t, *pose in truth.tolist()]
    localizer, estimates, _ = localize(sorted(events, key=lambda event: event.stamp), truth)
    assert ["antennas appear turned" in own for own in localizer.faults()] == [True] * swapped
    assert estimates[-1].localized != swapped


def test_an_antenna_in_centimetres_is_refused():
    localizer = Localizer(BEACONS)
    localizer.add(Range(100.0, "1", 3.0, 0.0, (0.0, 25.0, 30.0)))
    assert "give metres" in "".join(localizer.log.notices)


def test_fast_radios_are_no_more_certain_than_their_errors_allow():
    localizer, _, found = localize(*ranges_along(circling, 30, rate=100, memory=1.0))
    assert found.inside_95 > 0.85
    assert math.isnan(found.heading_rmse)
    assert not localizer.suspects()


def test_a_tag_far_outside_the_beacons_keeps_its_ranges_and_their_scale():
    localizer, _, found = localize(*ranges_along(lambda t: Pose(8 + t, 2 + math.sin(t / 9)), 70))
    assert not localizer.log.counts["ranges", "too long"]
    assert found.position_rmse < 0.02 * 45.0  # Of the mean distance.
    assert found.inside_95 > 0.9
    assert localizer.learned().ranges.scale == pytest.approx(1.0, abs=0.005)


@needs_data
def test_the_real_outdoor_runs_beat_their_authors():
    ratios = []
    for name, theirs in no_wheels.AUTHORS.items():
        localizer, *scores = no_wheels.localize(name)
        ratios.append([own.position_rmse / theirs for own in scores])
        assert localizer.learned().ranges.scale == pytest.approx(1.0, abs=0.01)
    assert np.max(ratios) <= 1.0
    assert np.exp(np.log(ratios).mean(axis=0)).max() <= 0.8


@needs_data
def test_the_smoother_does_not_follow_the_snapshot_fixes_astray():
    assert no_wheels.localize("los3", "trilateration")[2].position_rmse < no_wheels.AUTHORS["los3"]


@needs_data
def test_three_real_tags():
    localizer, live, _ = no_wheels.localize("three_tags")
    assert live.position_rmse <= 0.06
    assert live.heading_rmse <= math.radians(6.5)
    assert live.inside_95 >= 0.8
    assert not localizer.suspects()


@needs_data
def test_one_real_tag_blames_no_beacon():
    own = no_wheels.recording("one_tag")
    localizer, _, found = localize(own.ranges, own.truth, own.site)
    assert found.inside_95 >= 0.8
    assert not localizer.suspects()


@pytest.mark.parametrize("drive", ["mecanum", "car-like"])
@pytest.mark.parametrize(("sensor", "most"), [("radios", 0.12), ("lidar", 0.04)])
def test_other_drives(drive, sensor, most):
    found, localized, suspects = drive_types.run(drive, sensor, 0)
    assert found.position_rmse < most
    assert localized > 0.95
    assert not suspects
