"""The evidence that a landmark is misplaced, by exchanging the prior of its place.

The calibration absorbs a misplaced one, so its readings need not look wrong. But the state holds
each landmark's survey error, and a Gaussian's prior can be exchanged for another afterwards. That
gives the evidence for a wide prior, and the belief under it, from all that was ever measured.
"""

from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Gaussian
from ....estimation.innovation import invert
from ...filter.filter import Filter
from ...filter.reading import Link

LEAST_SIGMAS = np.array([0.02, 0.02, 0.08])
"""m, m and m². No survey counts as better than a tape measure when a shift is judged."""
NOTABLE_SIGMAS = 13.0
"""Of the survey. A smaller shift, about a quarter of a metre, may be multipath."""
KNOWN_SIGMA = 0.2
"""m. A freed landmark must be placed this well before the evidence is believed."""
MAX_SHIFT = 1.2
"""m. Beyond this, the tangents that were taken say nothing."""


class Revision(NamedTuple):
    log_odds: float
    """Against the leader's belief."""
    belief: Gaussian
    shift: float
    """How far the freed landmark then lies from the site's place, in the survey's sigmas."""
    sound: bool
    """Otherwise it shows only that something is wrong."""


def revise(belief: Filter, tied: Link | None, freed: Link | None) -> Revision | None:
    """The leader's belief if `tied`, which is free now, had been trusted, and `freed` had not."""
    links, sigmas = [link for link in (freed, tied) if link], belief.landmarks.place_sigmas
    places = np.r_[tuple(map(belief.landmarks.place, links))]
    old, new = (np.concatenate([sigmas(k, k == wide) for k in links]) for wide in (tied, freed))
    mean, covariance = (array[0] for array in belief.state.belief)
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
    exchanged = Gaussian(mean + gain @ change, covariance + gain @ (revised - known) @ gain.T)
    survey = np.maximum(sigmas(freed, False), LEAST_SIGMAS) if freed else np.inf
    shift = np.linalg.norm(shifts[:3] / survey)
    return Revision(float(log_odds), exchanged, float(shift), bool(near and sharp))
