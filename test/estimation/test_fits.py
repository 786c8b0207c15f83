import math

import pytest

import numpy as np
from scipy import sparse

from beacon_localization.estimation import least_squares, perceptron
from beacon_localization.estimation.arrow import ArrowMatrix
from beacon_localization.estimation.ransac import ransac, required_trials
from beacon_localization.estimation.trilateration import trilaterate

X = np.linspace(0, 10, 50)
DESIGN = np.column_stack([X, np.ones(50)])
SQUARE = np.array([[0, 0, 2.5], [6, 0, 2.5], [6, 6, 2.5], [0, 6, 2.5], [3, -1, 2.0]])


def ranges_from(anchors, point):
    return np.linalg.norm(anchors - point, axis=1)


def test_ordinary_and_weighted_fits_match_polyfit():
    rng = np.random.default_rng(0)
    sigmas = rng.uniform(0.1, 1.0, 50)
    y = 2 * X + 1 + rng.normal(0, sigmas)
    for fit, (solution, covariance) in (
        (least_squares.ordinary(DESIGN, y), np.polyfit(X, y, 1, cov=True)),
        (
            least_squares.weighted(DESIGN, y, sigmas**-2),
            np.polyfit(X, y, 1, w=1 / sigmas, cov="unscaled"),
        ),
    ):
        np.testing.assert_allclose(fit.solution, solution)
        np.testing.assert_allclose(fit.covariance, covariance)


@pytest.mark.parametrize("loss", [least_squares.huber, least_squares.cauchy])
def test_a_robust_fit_ignores_outliers(loss):
    y = 2 * X + 1 + np.random.default_rng(0).normal(0, 0.01, 50)
    y[::7] += 30
    np.testing.assert_allclose(
        least_squares.robust(DESIGN, y, loss=loss).solution, [2, 1], atol=0.02
    )


def test_dependent_columns_are_refused_but_units_are_not():
    with pytest.raises(least_squares.IllConditionedError):
        least_squares.ordinary(np.column_stack([X, 2 * X]), X)
    assert least_squares.ordinary(DESIGN * (1e12, 1), X).condition < 10


@pytest.mark.parametrize("seed", range(30))
def test_exact_ranges_give_the_exact_place(seed):
    rng = np.random.default_rng(seed)
    anchors, point = (
        rng.uniform((-9, -9, 0), (9, 9, 3), (5, 3)),
        np.append(rng.uniform(-5, 5, 2), 0.2),
    )
    fix = trilaterate(anchors, ranges_from(anchors, point), np.full(5, 0.01), height=0.2)
    np.testing.assert_allclose(fix.position, point[:2], atol=1e-4)


def test_a_long_range_is_rejected():
    ranges = ranges_from(SQUARE, (2, 3, 0)) + np.array([0, 1.5, 0, 0, 0])
    fix = trilaterate(SQUARE, ranges, np.full(5, 0.05))
    assert fix.inliers.tolist() == [True, False, True, True, True]
    np.testing.assert_allclose(fix.position, (2, 3), atol=1e-3)


def test_dilution_in_the_middle_of_a_square_is_one():
    flat = SQUARE[:4] * (1, 1, 0)
    fix = trilaterate(flat, ranges_from(flat, (3, 3, 0)), np.full(4, 0.1))
    assert fix.dilution == pytest.approx(1.0)
    assert math.sqrt(np.trace(fix.covariance)) == pytest.approx(0.1, rel=0.01)
    assert fix.mirror is None


def test_beacons_in_a_row_give_a_mirrored_pair():
    fix = trilaterate(
        np.array([[0, 0, 0], [2, 0, 0], [4, 0, 0.0]]), np.array([2.5, 1.5, 2.5]), np.full(3, 0.05)
    )
    np.testing.assert_allclose(
        sorted([fix.position, fix.mirror], key=lambda p: p[1]), [(2, -1.5), (2, 1.5)], atol=0.01
    )


def test_a_range_shorter_than_the_beacon_is_high():
    ranges = ranges_from(SQUARE[:4], (0, 0, 0.2))
    ranges[0] = 2.28
    fix = trilaterate(SQUARE[:4], ranges, np.full(4, 0.05), height=0.2)
    np.testing.assert_allclose(fix.position, (0, 0), atol=0.02)
    assert np.isfinite(fix.covariance).all()


class Slope:
    sample_size = 2

    def __init__(self, y):
        self.y, self.size = y, len(y)

    def fit_samples(self, samples):
        return np.linalg.solve(DESIGN[samples], self.y[samples][..., None])[..., 0]

    def inliers(self, models):
        return np.abs(models @ DESIGN.T - self.y) < 0.1

    def refit(self, inliers):
        return least_squares.ordinary(DESIGN[inliers], self.y[inliers]).solution


def test_ransac_adapts_its_trials_and_refits():
    rng = np.random.default_rng(0)
    y = 2 * X + 1 + rng.normal(0, 0.02, 50)
    dirty = np.where(np.arange(50) % 5 < 3, rng.uniform(30, 90, 50), y)
    found = ransac(Slope(dirty), seed=3)
    np.testing.assert_allclose(found.model, [2, 1], atol=0.03)
    assert found.inliers.sum() == 20
    assert required_trials(0.99, 0.4, 2) == 27 <= found.trials < 100
    np.testing.assert_array_equal(found.model, ransac(Slope(dirty), seed=3).model)
    assert ransac(Slope(dirty), seed=3, enough=0.1, batch=1).trials < found.trials


def test_the_arrow_solver_matches_the_dense_inverse():
    rng, size = np.random.default_rng(0), 205
    root = np.triu(np.tril(rng.normal(size=(size, size)), 6))
    root[:, -5:] = rng.normal(size=(size, 5))
    dense, vector = root.T @ root + np.eye(size), rng.normal(size=size)
    arrow, inverse = ArrowMatrix(sparse.csr_matrix(dense), 5), np.linalg.inv(dense)
    np.testing.assert_allclose(arrow.solve(vector), inverse @ vector, atol=1e-10)
    np.testing.assert_allclose(arrow.border_covariance(), inverse[-5:, -5:], atol=1e-10)
    for start, block in zip(range(198), arrow.band_covariances(np.arange(198), 3), strict=True):
        np.testing.assert_allclose(block, inverse[start : start + 3, start : start + 3], atol=1e-10)


@pytest.mark.parametrize(("gap", "least"), [(12.0, 1.0), (2.0, 0.8)])
def test_the_perceptron_stops_whether_or_not_the_classes_part(gap, least):
    rng = np.random.default_rng(0)
    labels = rng.random(1000) < 0.1
    inputs = (rng.normal(size=(1000, 2)) + np.outer(labels, (gap, 0))) * (1e-3, 1e3) + 500
    model = perceptron.train(inputs, labels)
    assert perceptron.balanced_accuracy(model.score(inputs) > 0, labels) >= least
