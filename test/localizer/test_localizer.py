import math

import pytest

import numpy as np

from beacon_localization.events import Gyro, Lines, Odometry, Range, Sighting, WheelAngles
from beacon_localization.geometry import Pose
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path
from beacon_localization.settings import ESTIMATORS, LocalizationSettings
from faults import (
    with_bad_values,
)
from support.drives import SITE, drive, drive_in, lap, parked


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
def test_with_no_wheels_the_covariance_stays_symmetric(estimator):
    run = drive(60.0, lap, ("ranges", "markers", "walls"), seed=1).localize(estimator=estimator)
    covariance = run.localizer.tracker.filter.state.belief.covariance
    assert np.abs(covariance - covariance.swapaxes(1, 2)).max() < 1e-15
    assert run.score().position_rmse < 0.05


def test_the_iterated_filter_does_not_drift_on_ranges_alone():
    found = (
        drive(70.0, lap, ("ranges",), seed=2).localize(calibrated=False, estimator="iekf").score()
    )
    assert found.position_rmse < 0.12
    assert found.inside_95 > 0.85


def test_bad_values_are_dropped_alone_and_counted():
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


def test_a_site_far_from_the_origin():
    far = Pose(5.4e5, 5.9e6, 0.0)
    near, moved = drive().localize(), drive().localize(site=SITE.moved(far))
    np.testing.assert_allclose(
        Path.of(moved.estimates).poses[200:] - far, Path.of(near.estimates).poses[200:], atol=2e-3
    )


@pytest.mark.parametrize("sensor", ["walls", "markers"])
def test_a_parked_robot_gets_its_heading_from_what_it_sees(sensor):
    run = drive_in(
        SITE, 5.0, parked, ("ranges", "wheels", sensor), start=(3.5, 1.5, 0.3)
    ).localize()
    assert run.estimates[-1].localized
    assert run.score(4.0).heading_rmse < 0.06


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
