import pytest

import numpy as np

from beacon_localization.events import Gyro, Odometry, Range
from beacon_localization.geometry import Pose, arc
from beacon_localization.localizer.log import Log
from beacon_localization.localizer.motion.wheels import Wheels
from beacon_localization.settings import LocalizationSettings
from beacon_localization.simulation.kinematic import EPOCH
from faults import (
    changed,
    with_odometry_reset,
)
from support.drives import drive


def test_a_turn_across_the_cut_is_small():
    wheels = Wheels(LocalizationSettings(), Log())
    wheels.add(Odometry(1.0, Pose(0, 0, 3.13)))
    assert wheels.add(Odometry(1.05, Pose(0, 0, -3.13))).turn == pytest.approx(0.023, abs=5e-4)


def blind_after(seconds, period, speed):
    """The covariance after a quarter of this time on odometry alone, and at its end."""
    run = drive(20.0).localize()
    last = [event for event in drive(20.0).events if isinstance(event, Odometry)][-1]
    estimates = []
    for elapsed in np.arange(1, seconds / period + 1) * period:
        pose = last.pose.then(arc(speed * elapsed, speed * elapsed)).wrapped()
        estimates += run.localizer.add(Odometry(last.stamp + elapsed, pose))
    return estimates[len(estimates) // 4].covariance, estimates[-1].covariance


def test_uncertainty_grows_with_motion_and_not_with_time_or_rate():
    np.testing.assert_allclose(*blind_after(600, 0.25, 0.0), rtol=1e-9)
    (before, slow), (_, fast) = blind_after(10, 0.05, 0.2), blind_after(10, 0.001, 0.2)
    assert np.trace(slow) > 1.5 * np.trace(before)
    np.testing.assert_allclose(fast.diagonal(), slow.diagonal(), rtol=0.05)


def test_the_gyro_is_used_only_where_the_odometry_is_not_already_its_own():
    trip = drive(sensors=("ranges", "wheels", "imu"))
    assert "gyro" in trip.localize().localizer.learned().sensors
    yaws = {round(e.stamp, 3): e.pose.yaw for e in trip.events if isinstance(e, Odometry)}

    def as_on_a_turtlebot(event):
        stamp = round(event.stamp + 0.025, 3)
        return Gyro(stamp, event.rate, yaws[stamp] + 1.0)

    assert (
        "gyro"
        not in trip.localize(changed(trip.events, Gyro, as_on_a_turtlebot))
        .localizer.learned()
        .sensors
    )


def test_odometry_that_restarts_from_zero():
    run = drive().localize(with_odometry_reset(drive().events, 15.0))
    assert run.worst(10.0) < 0.15
    assert run.count("wheels", "jump") == 1


def test_wheels_that_fall_silent_and_return():
    trip = drive(50.0)
    events = [e for e in trip.events if isinstance(e, Range) or not 15 < e.stamp - EPOCH < 25]
    run = trip.localize(events)
    assert np.diff([estimate.stamp for estimate in run.estimates]).max() < 0.25
    assert run.worst(10.0) < 0.3
    assert run.estimates[-1].localized
