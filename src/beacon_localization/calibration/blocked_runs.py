"""Finds runs of long ranges in a batch solution, for a survey, which has no filter to tell it."""

from collections import defaultdict

import numpy as np
from scipy.ndimage import median_filter

from ..estimation import batch
from ..estimation.least_squares import robust_sigma
from ..localizer.journal import Outcome
from ..localizer.readings import RADIO, LinkName
from .problem import Problem

RUN = 11
SIGMAS = 1.5
"""How far above a link's clear level the median of a run must lie."""
BLOCKED = Outcome("blocked", np.zeros(1), RADIO.tails.lasting / RADIO.tails.lasting.sum() + 1e-6)


def blocked_runs(problem: Problem) -> dict[tuple[LinkName, float], Outcome]:
    """By link and stamp."""
    if RADIO.block not in problem.readings:
        return {}
    entries, factors = problem.readings[RADIO.block]
    # The slow error, which is the model's last state, would have absorbed part of each run.
    errors = batch.residuals(factors, problem.x)[:, 0] + problem.x[factors.columns[:, -1]]
    by_link, found = defaultdict(list), dict[tuple[LinkName, float], Outcome]()
    for index, entry in enumerate(entries):
        by_link[entry.reading.link].append(index)
    for link, indices in by_link.items():
        level = median_filter(errors[indices], RUN)
        noise = robust_sigma(errors[indices] - level)
        long = level > np.quantile(level, 0.35) + SIGMAS * noise
        found |= {
            (link, entries[index].reading.stamp): BLOCKED for index in np.array(indices)[long]
        }
    return found
