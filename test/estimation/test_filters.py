import math

import pytest

import numpy as np

from beacon_localization.estimation.gaussian import Gaussian, merge, wrap
from beacon_localization.estimation.innovation import weigh
from beacon_localization.estimation.kalman import (
    ExtendedKalmanFilter,
    IteratedKalmanFilter,
    KalmanFilter,
    UnscentedKalmanFilter,
)
from beacon_localization.estimation.model import Linear, Measurement, Mixture, Model, Transition
from beacon_localization.estimation.smoothers import smooth

ALL = slice(None)
NONLINEAR = [ExtendedKalmanFilter(), IteratedKalmanFilter(), UnscentedKalmanFilter()]
MOVE = np.eye(4) + 0.1 * np.eye(4, k=2)
STEP = Transition(Linear(MOVE), ALL, ALL, 0.01 * np.eye(4))


class Polar(Model):
    angles = (1,)

    def linearize(self, x):
        east, north = x[..., 0], x[..., 1]
        square = east**2 + north**2
        jacobian = np.zeros((*x.shape[:-1], 2, x.shape[-1]))
        jacobian[..., 0, 0], jacobian[..., 0, 1] = east / square**0.5, north / square**0.5
        jacobian[..., 1, 0], jacobian[..., 1, 1] = -north / square, east / square
        return np.stack([square**0.5, np.arctan2(north, east)], axis=-1), jacobian


def random_belief(seed, size=4):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size, size)) * 0.2
    return Gaussian(rng.normal(3.0, 0.5, size), root @ root.T + 0.01 * np.eye(size))


def linear_run(kalman):
    rng, belief, history = np.random.default_rng(1), random_belief(0), []
    for _ in range(20):
        belief = kalman.predict(belief, STEP)
        for _ in range(4):
            reading = Measurement(
                Linear(rng.normal(size=(1, 2))), np.array([0, 1]), rng.normal(size=1), np.eye(1)
            )
            belief = kalman.update(belief, reading).belief
        history.append(belief)
    return history


def assert_same(ours, mean, covariance):
    np.testing.assert_allclose(ours.mean, mean, rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours.covariance, covariance, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kalman", NONLINEAR)
def test_filters_and_smoothers_agree_on_a_linear_model(kalman):
    exact, ours = linear_run(KalmanFilter()), linear_run(kalman)
    smoothed = smooth(KalmanFilter(), exact, [STEP] * 19), smooth(kalman, ours, [STEP] * 19)
    for theirs, own in zip(exact + smoothed[0], ours + smoothed[1], strict=True):
        assert_same(own, *theirs)


def test_the_smoother_matches_filterpy():
    reference = pytest.importorskip("filterpy.kalman")
    filtered = linear_run(KalmanFilter())
    means, covariances = map(np.array, zip(*filtered, strict=True))
    theirs = reference.rts_smoother(means, covariances, [MOVE] * 20, [STEP.noise] * 20)
    for own, mean, covariance in zip(
        smooth(KalmanFilter(), filtered, [STEP] * 19), *theirs[:2], strict=True
    ):
        assert_same(own, mean, covariance)


@pytest.mark.parametrize("seed", range(5))
def test_the_ekf_matches_filterpy(seed):
    reference = pytest.importorskip("filterpy.kalman").ExtendedKalmanFilter(4, 2)
    belief, value, noise = random_belief(seed), np.array([4.5, 0.7]), np.diag([0.01, 0.002])
    reference.x, reference.P, reference.F, reference.Q = *belief, MOVE, STEP.noise
    reference.predict()
    reference.update(value, lambda x: Polar().linearize(x)[1], Polar().evaluate, noise)
    kalman = ExtendedKalmanFilter()
    update = kalman.update(kalman.predict(belief, STEP), Measurement(Polar(), ALL, value, noise))
    assert_same(update.belief, reference.x, reference.P)
    assert update.evidence.log_likelihood == pytest.approx(reference.log_likelihood)


@pytest.mark.parametrize("seed", range(5))
def test_the_ukf_matches_filterpy(seed):
    filterpy = pytest.importorskip("filterpy.kalman")
    points = filterpy.MerweScaledSigmaPoints(4, alpha=1.0, beta=2.0, kappa=-1.0)
    reference = filterpy.UnscentedKalmanFilter(4, 2, 0.1, Polar().evaluate, lambda x, _: x, points)
    belief, value, noise = random_belief(seed), np.array([4.5, 0.7]), np.diag([0.01, 0.002])
    reference.x, reference.P, reference.Q = *belief, np.zeros((4, 4))
    reference.predict()
    reference.update(value, noise)
    update = UnscentedKalmanFilter().update(belief, Measurement(Polar(), ALL, value, noise))
    assert_same(update.belief, reference.x, reference.P)


def test_the_iterated_filter_reaches_a_precise_reading_that_one_tangent_misses():
    belief = Gaussian(np.array([1.0, 0.0]), np.eye(2))
    reading = Measurement(Polar(), ALL, np.array([2.0, 0.8]), 1e-6 * np.eye(2))
    misses = [
        np.abs(Polar().evaluate(kalman.update(belief, reading).belief.mean) - reading.value).max()
        for kalman in NONLINEAR[:2]
    ]
    assert misses[0] > 0.1
    assert misses[1] < 1e-3


def test_the_plain_filter_refuses_a_curved_model():
    with pytest.raises(TypeError, match="not linear"):
        KalmanFilter().update(random_belief(0), Measurement(Polar(), ALL, np.ones(2), np.eye(2)))


@pytest.mark.parametrize("kalman", NONLINEAR)
def test_a_bank_is_its_members(kalman):
    members = [random_belief(seed) for seed in range(3)]
    reading = Measurement(Polar(), np.array([0, 1]), np.array([4.4, 0.8]), np.diag([0.01, 0.002]))
    bank = Gaussian(*map(np.array, zip(*members, strict=True)))
    together = kalman.update(kalman.predict(bank, STEP), reading).belief
    for index, member in enumerate(members):
        alone = kalman.update(kalman.predict(member, STEP), reading).belief
        np.testing.assert_allclose(together.mean[index], alone.mean, atol=1e-3)


@pytest.mark.parametrize("kalman", NONLINEAR)
def test_a_bearing_across_the_cut_is_near(kalman):
    belief = Gaussian(2.0 * np.array([math.cos(3.13), math.sin(3.13)]), 0.01 * np.eye(2))
    update = kalman.update(
        belief, Measurement(Polar(), ALL, np.array([2.0, -3.13]), 0.05**2 * np.eye(2))
    )
    assert update.innovation[1] == pytest.approx(0.023, abs=1e-3)
    assert math.dist(update.belief.mean, belief.mean) < 0.05


@pytest.mark.parametrize("variance", [2.1, 3.3, 10.0])
def test_a_vague_heading_keeps_its_mean(variance):
    stay = Linear(np.eye(3))
    stay.angles = (2,)
    belief = Gaussian(np.zeros(3), np.diag([1.0, 1.0, variance]))
    assert_same(
        UnscentedKalmanFilter().predict(belief, Transition(stay, ALL, ALL, np.zeros((3, 3)))),
        *belief,
    )


@pytest.mark.parametrize("kalman", NONLINEAR)
def test_many_precise_updates_leave_the_covariance_positive(kalman):
    belief, rng = random_belief(2), np.random.default_rng(0)
    truth = Polar().evaluate(belief.mean)
    for value in truth + rng.normal(0.0, 1e-3, (10_000, 2)):
        belief = kalman.update(
            belief, Measurement(Polar(), slice(0, 2), value, 1e-6 * np.eye(2))
        ).belief
    assert np.linalg.eigvalsh(belief.covariance).min() > 0
    np.testing.assert_allclose(belief.covariance, belief.covariance.T, atol=1e-14)


def test_a_mixture_update_has_the_moments_of_the_exact_posterior():
    noise = Mixture(np.array([0.7, 0.3]), np.array([[0.0], [1.0]]), np.array([[[0.1]], [[2.0]]]))
    x = np.linspace(-12, 12, 40_001)
    parts = zip(noise.weights, noise.means[:, 0], noise.covariances[:, 0, 0], strict=True)
    density = np.exp(-(x**2) / 2) * sum(
        w * np.exp(-((2.0 - x - m) ** 2) / 2 / v) / v**0.5 for w, m, v in parts
    )
    mean = np.average(x, weights=density)
    evidence = weigh(np.array([2.0]), np.eye(1), noise)
    assert evidence.pull[0] == pytest.approx(mean)
    assert 1 - evidence.information[0, 0] == pytest.approx(
        np.average((x - mean) ** 2, weights=density)
    )


def test_angles_merge_across_the_cut():
    bank = Gaussian(np.array([[3.0], [-3.0]]), np.zeros((2, 1, 1)))
    mean, covariance = merge(np.array([0.5, 0.5]), bank, (0,))
    assert wrap(mean[0] - math.pi) == pytest.approx(0.0)
    assert covariance[0, 0] == pytest.approx((math.pi - 3.0) ** 2)
