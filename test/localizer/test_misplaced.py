import pytest

import numpy as np

from beacon_localization.estimation.kalman import KalmanFilter
from beacon_localization.estimation.model import Linear, Measurement
from beacon_localization.localizer.blocks import Block
from beacon_localization.localizer.misplaced import freed_sigmas, place_of, revise
from beacon_localization.localizer.state import State

A, B = ("radio", "a"), ("radio", "b")


def fitted(freed):
    """The state after some linear readings, and their log-likelihood."""
    state, rng, total = State(1), np.random.default_rng(0), 0.0
    for link in (A, B):
        state.enter(Block(link, (0.0,) * 4, (0.05, 0.02, 0.02, 0.08)))
    if freed:
        state.restart(place_of(state, freed), 0.0, freed_sigmas(state, freed))
    true = np.zeros(11)
    true[place_of(state, A)] = 0.4, -0.3, 0.0
    for row in rng.normal(size=(40, 1, 11)):
        value = row @ true + rng.normal(0.0, 0.2)
        reading = Measurement(Linear(row), slice(None), value, np.array([[0.04]]))
        state.belief, _, _, evidence = KalmanFilter().update(state.belief, reading)
        total += evidence.log_likelihood[0]
    return state, total


@pytest.mark.parametrize(("tied", "freed"), [(None, A), (A, None), (B, A)])
def test_exchanging_a_prior_gives_what_starting_with_it_would_have(tied, freed):
    (state, before), (wanted, after) = fitted(tied), fitted(freed)
    found = revise(state, tied, freed)
    assert found.log_odds == pytest.approx(after - before, abs=1e-6)
    np.testing.assert_allclose(found.belief.mean, wanted.belief.mean[0], atol=1e-8)
    np.testing.assert_allclose(found.belief.covariance, wanted.belief.covariance[0], atol=1e-8)
