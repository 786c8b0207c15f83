"""Asks of each beacon: what if its place in the site had never been trusted?

The calibration absorbs a misplaced beacon, so its ranges need not look wrong. But the state holds
each beacon's survey error, and a Gaussian's prior can be exchanged for another afterwards. That
gives the evidence for a wide prior, and the belief under it, from all that was ever measured.
"""

from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..estimation.innovation import invert
from .readings import LinkName
from .state import State

FREED_SIGMAS = np.array([0.7, 0.7, 2.0])
"""Of x and y in metres, and of the square of the height above the antenna."""
LEAST_SIGMAS = np.array([0.02, 0.02, 0.08])
"""No survey counts as better than this when a shift is judged."""
NOTABLE_SIGMAS = 13.0
"""A smaller shift, in the survey's sigmas, may be echoes."""
KNOWN_SIGMA = 0.2
"""A freed beacon must be placed this well, in metres, before the evidence is believed."""
MAX_SHIFT = 1.2
"""Beyond this, in metres, the tangents that were taken say nothing."""


class Revision(NamedTuple):
    log_odds: float
    """Against the leader's belief."""
    belief: Gaussian
    shift: float
    """How far the freed beacon then lies from the site's place, in the survey's sigmas."""
    sound: bool
    """Otherwise it shows only that something is wrong."""


def place_of(state: State, link: LinkName) -> slice:
    return slice(state[link].start + 1, state[link].stop)


def freed_sigmas(state: State, link: LinkName) -> Array:
    return np.maximum(state.priors[link].sigmas[1:], FREED_SIGMAS)


def revise(state: State, tied: LinkName | None, freed: LinkName | None) -> Revision | None:
    """The leader's belief if `tied`, which is free now, had been trusted, and `freed` had not."""
    links = [link for link in (freed, tied) if link]
    places = np.r_[tuple(place_of(state, link) for link in links)]
    trusted = {link: np.array(state.priors[link].sigmas[1:]) for link in links}
    old, new = (
        np.concatenate([freed_sigmas(state, k) if k == wide else trusted[k] for k in links])
        for wide in (tied, freed)
    )
    mean, covariance = (array[0] for array in state.belief)
    known = covariance.take(places, 0).take(places, 1)
    before, known_volume = invert(known)
    # Doubtful readings can leave less known than the prior knew, and then there is no answer.
    after = before + np.diag(new**-2 - old**-2)
    if np.linalg.eigvalsh(after * new * new[:, None])[0] < 0.5:
        return None
    revised, revised_volume = invert(after)
    pull = before @ mean[places]
    shifts = revised @ pull
    change = shifts - mean[places]
    near = np.linalg.norm(change.reshape(-1, 3)[:, :2], axis=1).max() < MAX_SHIFT
    sharp = not freed or revised[0, 0] + revised[1, 1] < KNOWN_SIGMA**2
    log_odds = (pull @ change - known_volume - revised_volume) / 2 + np.log(old / new).sum()
    # All else keeps its regression on these places.
    gain = covariance[:, places] @ before
    belief = Gaussian(mean + gain @ change, covariance + gain @ (revised - known) @ gain.T)
    shift = np.linalg.norm(shifts[:3] / np.maximum(trusted[freed], LEAST_SIGMAS)) if freed else 0.0
    return Revision(float(log_odds), belief, float(shift), bool(near and sharp))
