import pytest

import numpy as np

from beacon_localization.estimation.kalman import KalmanFilter
from beacon_localization.estimation.model import Linear, Measurement
from beacon_localization.localizer.filter.bank import Bank
from beacon_localization.localizer.filter.blocks import Block
from beacon_localization.localizer.filter.forgetting import KEPT, faded
from beacon_localization.localizer.filter.landmarks import ActiveLandmarks
from beacon_localization.localizer.filter.noise import ProcessNoise


def test_the_same_weak_evidence_for_ever_never_outweighs_the_prior():
    bank = Bank(ProcessNoise({}, {}))
    bank.state.enter(Block("weak and strong", (1.0, 1.0), (0.1, 0.1)))
    lap = Measurement(Linear(np.eye(2)), slice(3, 5), np.full(2, 2.0), np.diag([1.0, 1e-4]))
    for _ in range(200):
        bank.state.belief = KalmanFilter().update(bank.state.belief, lap).belief
        bank.state.belief = faded(bank, ActiveLandmarks(bank))
    laps = KEPT / (1.0 - KEPT)
    weak, strong = bank.state.belief.mean[0, 3:]
    assert weak == pytest.approx(1.0 + laps / (laps + 100.0))
    assert strong == pytest.approx(2.0, abs=0.01)


def test_days_of_forgetting_leave_the_covariance_symmetric_and_positive():
    bank, rng = Bank(ProcessNoise({}, {})), np.random.default_rng(0)
    bank.state.enter(Block("calibration", (0.0,) * 4, (0.1,) * 4))
    for rows in rng.normal(size=(2000, 2, 7)):
        reading = Measurement(Linear(rows), slice(None), np.zeros(2), 0.01 * np.eye(2))
        bank.state.belief = KalmanFilter().update(bank.state.belief, reading).belief
        bank.state.belief = faded(bank, ActiveLandmarks(bank))
    (covariance,) = bank.state.belief.covariance
    np.testing.assert_allclose(covariance, covariance.T, atol=1e-12)
    assert np.linalg.eigvalsh(covariance).min() > 0
