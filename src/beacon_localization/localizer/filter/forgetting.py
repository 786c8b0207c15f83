"""Discounts old calibration evidence.

Multipath and lens errors repeat on every lap. Counted as independent for hours, they would outweigh
the priors and draw the calibration off along whatever is only weakly observable. So the belief
fades towards its priors as the robot drives: p ← p^λ · prior^(1 - λ).
"""

from collections.abc import Collection, Hashable

import numpy as np

from ...estimation.gaussian import Array, Gaussian, symmetric
from ...estimation.kalman import KalmanFilter
from ...estimation.model import Linear, Measurement
from .bank import Bank
from .landmarks import ActiveLandmarks

KEPT = 0.9
"""λ. It is applied ten times in each memory length, which is smooth enough and costs little."""
LEAST_MEMORY = 150.0
"""m. A few laps of one room."""
MEMORY_PER_AREA = 2.0
"""m/m². Lanes half a metre apart cover a floor, and multipath differs from one to the next."""


def memory_length(points: Array) -> float:
    """About how far a robot drives among these points before it only repeats itself, in metres."""
    area = float(np.ptp(points, axis=0).prod()) if len(points) else 0.0
    return max(LEAST_MEMORY, MEMORY_PER_AREA * area)


def faded(bank: Bank, landmarks: ActiveLandmarks, moving: Collection[Hashable] = ()) -> Gaussian:
    """The bank's belief after one step of fading. `moving` are blocks with no lasting prior."""
    state, (mean, covariance) = bank.state, bank.state.belief
    means, sigmas = np.zeros((2, *mean.shape))
    for name, prior in state.priors.items():
        if name not in moving:
            means[:, state[name]], sigmas[:, state[name]] = prior.means, prior.sigmas
    for row, member in enumerate(bank.by_row):
        if (link := member.moved) and link in state:
            place = landmarks.place(link)
            means[row, place] = mean[row, place]
            sigmas[row, place] = landmarks.place_sigmas(link, free=True)
    fixed = np.flatnonzero(sigmas.all(axis=0))
    identity = np.eye(len(fixed))
    noise = sigmas[:, fixed, None] ** 2 / (1.0 - KEPT) * identity
    priors = Measurement(Linear(identity), fixed, means[:, fixed], noise)
    return KalmanFilter().update(Gaussian(mean, symmetric(covariance) / KEPT), priors).belief
