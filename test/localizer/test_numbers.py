"""Field cases about numbers and angles, and the localizer's ordinary work."""

import math

import pytest

import numpy as np

from beacon_localization.events import Gyro, Lines, Odometry, Range, Sighting, WheelAngles
from beacon_localization.geometry import Pose, arc
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.localizer.log import Log
from beacon_localization.localizer.wheels import Wheels
from beacon_localization.scoring import Path, position_nees
from beacon_localization.settings import ESTIMATORS, LocalizationSettings
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Landmark, Site
from faults import changed, with_bad_values
from support.drives import SITE, drive, drive_in, eight, lap, parked


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_each_estimator_finds_position_and_heading(estimator):
    score = drive().localize(estimator=estimator).score()
    assert score.position_rmse < (0.15 if estimator == "trilateration" else 0.06)
    assert score.heading_rmse < 0.08


@pytest.mark.parametrize(
    ("sensors", "bar"),
    [
        (("ranges",), 0.12),
        (("markers", "wheels"), 0.08),
        (("ranges", "walls"), 0.06),
        (("ranges", "wheels", "imu", "markers", "walls"), 0.015),
    ],
)
def test_any_input_may_be_absent(sensors, bar):
    assert drive(sensors=sensors).localize().score(15.0).position_rmse < bar


@pytest.mark.parametrize("estimator", ["ekf", "iekf", "ukf"])
def test_case_06_with_no_wheels_the_covariance_stays_symmetric(estimator):
    run = drive(60.0, lap, ("ranges", "markers", "walls"), seed=1).localize(estimator=estimator)
    covariance = run.localizer.tracker.state.belief.covariance
    assert np.abs(covariance - covariance.swapaxes(1, 2)).max() < 1e-15
    assert run.score().position_rmse < 0.05


def test_the_iterated_filter_does_not_drift_on_ranges_alone():
    found = (
        drive(70.0, lap, ("ranges",), seed=2).localize(calibrated=False, estimator="iekf").score()
    )
    assert found.position_rmse < 0.12
    assert found.inside_95 > 0.85


def test_case_01_bad_values_are_dropped_alone_and_counted():
    run = drive().localize(with_bad_values(drive().events))
    assert run.score().position_rmse < 1.2 * drive().localize().score().position_rmse
    assert (
        min(
            run.count("ranges", "invalid"),
            run.count("wheels", "invalid"),
            run.count("wheels", "jump"),
        )
        > 3
    )


def test_case_03_a_turn_across_the_cut_is_small():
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


def test_case_08_uncertainty_grows_with_motion_and_not_with_time_or_rate():
    np.testing.assert_allclose(*blind_after(600, 0.25, 0.0), rtol=1e-9)
    (before, slow), (_, fast) = blind_after(10, 0.05, 0.2), blind_after(10, 0.001, 0.2)
    assert np.trace(slow) > 1.5 * np.trace(before)
    np.testing.assert_allclose(fast.diagonal(), slow.diagonal(), rtol=0.05)


def long_wait(seconds, world):
    return eight(seconds - 600, world) if seconds > 600 else (0.0, 0.0)


def test_case_09_a_long_wait_with_biased_ranges_teaches_nothing():
    trip = drive(630.0, long_wait)
    waiting = [event for event in trip.events if event.stamp < EPOCH + 600]
    run = trip.localize(waiting, calibrated=False)
    assert run.localizer.learned().ranges.scale == pytest.approx(1.0, abs=0.01)
    for event in trip.events[len(waiting) :]:
        run.estimates.extend(run.localizer.add(event))
    assert position_nees(run.errors(1.0)).max() < 9.21


def test_case_10_a_site_far_from_the_origin():
    far = Pose(5.4e5, 5.9e6, 0.0)
    near, moved = drive().localize(), drive().localize(site=SITE.moved(far))
    np.testing.assert_allclose(
        Path.of(moved.estimates).poses[200:] - far, Path.of(near.estimates).poses[200:], atol=2e-3
    )


def test_case_15_a_parked_robot_knows_its_place_and_not_its_heading():
    run = drive(20.0, parked).localize()
    assert run.worst(2.0) < 0.12
    assert not any(estimate.localized for estimate in run.estimates)
    assert run.estimates[-1].covariance[2, 2] > 2.0
    assert "drive half a metre" in run.estimates[-1].reason
    assert drive().localize().between(5.0)[0].localized


@pytest.mark.parametrize("sensor", ["walls", "markers"])
def test_a_parked_robot_gets_its_heading_from_what_it_sees(sensor):
    run = drive_in(
        SITE, 5.0, parked, ("ranges", "wheels", sensor), start=(3.5, 1.5, 0.3)
    ).localize()
    assert run.estimates[-1].localized
    assert run.score(4.0).heading_rmse < 0.06


def spin_later(seconds, world):
    return eight(seconds, world) if seconds < 20 else (0.0, 1.0)


def test_case_19_an_antenna_ahead_of_the_axle_does_not_swing_the_base():
    trip, rng = drive(45.0, spin_later), np.random.default_rng(0)
    poses = {row[0]: Pose(*row[1:]) for row in trip.truth}

    def from_antenna(event):
        spot = (*poses[event.stamp].then(Pose(0.2))[:2], 0.3)
        distance = math.dist(spot, SITE.beacons[event.beacon].position) + rng.normal(0, 0.05)
        return event._replace(distance=distance, antenna=(0.2, 0.0, 0.3))

    run = trip.localize(changed(trip.events, Range, from_antenna), calibrated=False)
    assert run.worst(25.0) < 0.06


def test_the_gyro_is_used_only_where_the_odometry_is_not_already_its_own():
    trip = drive(sensors=("ranges", "wheels", "imu"))
    assert trip.localize().localizer.wheels.gyro.independent
    yaws = {round(e.stamp, 3): e.pose.yaw for e in trip.events if isinstance(e, Odometry)}

    def as_on_a_turtlebot(event):
        stamp = round(event.stamp + 0.025, 3)
        return Gyro(stamp, event.rate, yaws[stamp] + 1.0)

    assert (
        "gyro"
        not in trip.localize(changed(trip.events, Gyro, as_on_a_turtlebot)).localizer.tracker.state
    )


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
        sizes.append(len(localizer.tracker.links))
    assert max(sizes) <= 16
    assert estimates[-1].pose[:2] == pytest.approx((x, 1.0), abs=0.1)


@pytest.mark.parametrize("seed", range(16))
def test_any_stream_of_events_gives_finite_positive_rising_estimates(seed):
    rng = np.random.default_rng(seed)
    localizer, estimates = Localizer(SITE, LocalizationSettings(estimator=ESTIMATORS[seed % 4])), []

    def value(usual):
        odd = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1e-300, 1e300, 1e7, 40.0]
        return float(rng.choice(odd)) if rng.random() < 0.08 else float(usual)

    for now in 10.0 + np.cumsum(rng.exponential(0.03, 500) + 3.0 * (rng.random(500) < 0.01)):
        stamp, wander = value(now - rng.exponential(0.1)), rng.normal(0, 0.02, 3) + now / 10
        ends = rng.normal(0, 2, (2, 2, 2)) * value(1)
        event = [
            Range(stamp, str(rng.integers(6)), value(rng.uniform(2, 7)), value(0)),
            Odometry(stamp, Pose(*map(value, wander)))
            if seed % 3
            else WheelAngles(stamp, value(now), value(2 * now)),
            Sighting(
                stamp,
                str(rng.integers(6)),
                *map(value, rng.uniform(0, 4, 2)),
                Pose(),
                *map(value, rng.random(4)),
            ),
            Lines(stamp, ends, np.full((2, 2, 2), value(1e-4))),
            Gyro(stamp, value(rng.normal()), value(0.0)),
        ][rng.choice(5, p=[0.5, 0.3, 0.1, 0.05, 0.05] if seed < 12 else [0.8, 0, 0.1, 0.1, 0])]
        estimates += localizer.add(event, now)
    path = Path.of(estimates)
    assert len(estimates) > 20
    assert np.isfinite(path.poses).all()
    assert np.linalg.eigvalsh(path.covariances).min() > 0
    assert (np.diff(path.stamps) > 0).all()


def test_doubtful_sightings_from_one_spot_leave_the_covariance_positive():
    trip = drive_in(SITE, 15.0, parked, ("markers", "wheels"), start=(3.5, 2.0, 0.3))
    rng = np.random.default_rng(0)
    events = changed(
        trip.events,
        Sighting,
        lambda e: e._replace(bearing=e.bearing + 0.01 * rng.standard_cauchy()),
    )
    covariance = trip.localize(events).localizer.tracker.state.belief.covariance
    assert np.linalg.eigvalsh(covariance).min() > -1e-12
