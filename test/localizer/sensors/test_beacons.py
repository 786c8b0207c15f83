import math
from dataclasses import replace

import pytest

import numpy as np

from beacon_localization.events import Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.localizer.estimate import Status, position_sigma
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import position_nees
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Landmark, Site
from faults import (
    changed,
)
from support.drives import SITE, drive, drive_in, eight, parked


def long_wait(seconds, world):
    return eight(seconds - 600, world) if seconds > 600 else (0.0, 0.0)


def test_a_long_wait_with_biased_ranges_teaches_nothing():
    trip = drive(630.0, long_wait)
    waiting = [event for event in trip.events if event.stamp < EPOCH + 600]
    run = trip.localize(waiting, calibrated=False)
    assert run.localizer.learned().ranges.scale == pytest.approx(1.0, abs=0.01)
    for event in trip.events[len(waiting) :]:
        run.estimates.extend(run.localizer.add(event))
    assert position_nees(run.errors(1.0)).max() < 9.21


def test_a_parked_robot_knows_its_place_and_not_its_heading():
    run = drive(20.0, parked).localize()
    assert run.worst(2.0) < 0.12
    assert not any(estimate.localized for estimate in run.estimates)
    assert run.estimates[-1].covariance[2, 2] > 2.0
    assert "drive half a metre" in run.estimates[-1].reason
    assert drive().localize().between(5.0)[0].localized


def spin_later(seconds, world):
    return eight(seconds, world) if seconds < 20 else (0.0, 1.0)


def test_an_antenna_ahead_of_the_axle_does_not_swing_the_base():
    trip, rng = drive(45.0, spin_later), np.random.default_rng(0)
    poses = {row[0]: Pose(*row[1:]) for row in trip.truth}

    def from_antenna(event):
        spot = (*poses[event.stamp].then(Pose(0.2))[:2], 0.3)
        distance = math.dist(spot, SITE.beacons[event.beacon].position) + rng.normal(0, 0.05)
        return event._replace(distance=distance, antenna=(0.2, 0.0, 0.3))

    run = trip.localize(changed(trip.events, Range, from_antenna), calibrated=False)
    assert run.worst(25.0) < 0.06


def test_only_beacons_lately_heard_hold_states():
    spots = [(2.0 * (k // 2), 4.0 * (k % 2), 2.0) for k in range(200)]
    localizer = Localizer(Site({str(k): Landmark(spot) for k, spot in enumerate(spots)}))
    rng, sizes = np.random.default_rng(0), []
    for step in range(600):
        stamp, x = 1.0 + step / 10, 3.0 + step / 10
        for k in sorted(range(200), key=lambda k: abs(spots[k][0] - x))[:8]:
            localizer.add(
                Range(stamp, str(k), math.dist(spots[k], (x, 1.0, 0.0)) + rng.normal(0, 0.05))
            )
        estimates = localizer.add(Odometry(stamp, Pose(x)))
        sizes.append(len(localizer.tracker.filter.links))
    assert max(sizes) <= 16
    assert estimates[-1].pose[:2] == pytest.approx((x, 1.0), abs=0.1)


def test_silent_beacons():
    trip = drive(65.0)
    run = trip.localize(changed(trip.events, Range, lambda _: None, 20.0, 50.0))
    blind = run.between(23.0, 50.0)
    assert {estimate.status for estimate in blind} == {Status.DEAD_RECKONING}
    assert position_sigma(blind[-1].covariance) > 2 * position_sigma(
        run.between(19.0)[0].covariance
    )
    assert run.worst(53.0) < 0.15
    assert run.estimates[-1].status is Status.TRACKING


@pytest.mark.parametrize("estimator", ["ekf", "trilateration"])
@pytest.mark.parametrize("script", [parked, eight])
def test_beacons_in_a_row_are_ambiguous_until_the_robot_turns(estimator, script):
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


def carried(seconds, world):
    if abs(seconds - 20.0) < 0.01:
        world.pose = Pose(4.0, 2.8, 2.5)
    return eight(seconds, world)


def test_a_flood_of_strange_ids_silences_no_other_notice():
    trip = drive(35.0, carried)
    strangers = [Range(EPOCH + 0.05, f"stranger {number}", 3.0) for number in range(1000)]
    run = trip.localize([*strangers, *trip.events])
    assert len(run.notices("stranger")) == 100
    assert run.notices("found again")
