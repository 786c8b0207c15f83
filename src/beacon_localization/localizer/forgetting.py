"""Keeps lap after lap from counting as news.

Echoes and lens errors come back whenever the robot does. Taken as fresh evidence for hours, they
would outweigh the priors and draw the calibration off along whatever is only weakly observable. So
the belief fades towards its priors as the robot drives: p ← p^λ · prior^(1 - λ).
"""

import numpy as np

from ..estimation.gaussian import Gaussian, symmetric
from ..estimation.kalman import KalmanFilter
from ..estimation.model import Linear, Measurement
from ..site import Site
from .misplaced import freed_sigmas, place_of
from .tracker import VELOCITY, Tracker

KEPT = 0.9
"""λ, for each tenth of the memory."""
LEAST_METRES, METRES_PER_AREA = 150.0, 2.0


def memory_of(site: Site) -> float:
    """About how far a robot drives here before it only goes over old ground, in metres."""
    points = site.points()
    area = float(np.ptp(points, axis=0).prod()) if len(points) else 0.0
    return max(LEAST_METRES, METRES_PER_AREA * area)


def forget(tracker: Tracker) -> None:
    state, (mean, covariance) = tracker.state, tracker.state.belief
    means, sigmas = np.zeros((2, *mean.shape))
    for name, prior in state.priors.items():
        if name != VELOCITY.name:
            means[:, state[name]], sigmas[:, state[name]] = prior.means, prior.sigmas
    for row, member in enumerate(tracker.bank.by_row):
        if (link := member.moved) and link in state:
            place = place_of(state, link)
            means[row, place], sigmas[row, place] = mean[row, place], freed_sigmas(state, link)
    fixed = np.flatnonzero(sigmas.all(axis=0))
    identity = np.eye(len(fixed))
    noise = sigmas[:, fixed, None] ** 2 / (1.0 - KEPT) * identity
    priors = Measurement(Linear(identity), fixed, means[:, fixed], noise)
    widened = Gaussian(mean, symmetric(covariance) / KEPT)
    state.belief = KalmanFilter().update(widened, priors).belief
