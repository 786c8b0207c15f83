import pytest

import numpy as np

from beacon_localization import Calibration, Landmark, Localizer, Range, Site
from beacon_localization.estimation.kalman import KalmanFilter
from beacon_localization.estimation.model import Linear, Measurement
from beacon_localization.localizer.sensors.beacons.misplaced import revise
from beacon_localization.localizer.sensors.beacons.readings import range_reading

A, B = ("radio", "a"), ("radio", "b")
BEACON = Landmark((0.0, 0.0, 2.0))


def fitted(freed):
    """The filter after some linear readings, and their log-likelihood."""
    belief, rng, total = Localizer(Site()).tracker.filter, np.random.default_rng(0), 0.0
    state, landmarks = belief.state, belief.landmarks
    for _, name in (A, B):
        landmarks.admit(range_reading(Range(1.0, name, 1.0), BEACON, Calibration()), 0.0)
    if freed:
        state.restart(landmarks.place(freed), 0.0, landmarks.place_sigmas(freed, free=True))
    true = np.zeros(state.belief.mean.shape[1])
    true[landmarks.place(A)] = 0.4, -0.3, 0.0
    for row in rng.normal(size=(40, 1, len(true))):
        value = row @ true + rng.normal(0.0, 0.2)
        reading = Measurement(Linear(row), slice(None), value, np.array([[0.04]]))
        state.belief, _, _, evidence = KalmanFilter().update(state.belief, reading)
        total += evidence.log_likelihood[0]
    return belief, total


@pytest.mark.parametrize(("tied", "freed"), [(None, A), (A, None), (B, A)])
def test_exchanging_a_prior_gives_what_starting_with_it_would_have(tied, freed):
    (belief, before), (wanted, after) = fitted(tied), fitted(freed)
    found = revise(belief, tied, freed)
    assert found.log_odds == pytest.approx(after - before, abs=1e-6)
    np.testing.assert_allclose(found.belief.mean, wanted.state.belief.mean[0], atol=1e-8)
    np.testing.assert_allclose(
        found.belief.covariance, wanted.state.belief.covariance[0], atol=1e-8
    )
