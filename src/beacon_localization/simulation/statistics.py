"""Figures pooled over seeds, with bootstrap intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array

RESAMPLES = 4000
"""Enough for the interval's ends to hold to two digits."""
Pool = Callable[[Array], Array]
"""From one value for each seed, on the last axis, to the figure."""


class Figure(NamedTuple):
    value: float
    low: float
    high: float
    """The 95% interval."""

    @property
    def is_zero(self) -> bool:
        return self.low <= 0.0 <= self.high


def rms(squares: Array) -> Array:
    return np.sqrt(squares.mean(axis=-1))


def share(flags: Array) -> Array:
    return flags.mean(axis=-1)


def pooled(pool: Pool, values: Array, less: Array | None = None) -> Figure:
    """Seeds are resampled whole. With `less`, the difference from those values on the same
    seeds.
    """
    draws = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, len(values)))
    value, resampled = pool(values), pool(values[draws])
    if less is not None:
        value, resampled = value - pool(less), resampled - pool(less[draws])
    return Figure(float(value), *np.percentile(resampled, [2.5, 97.5]).tolist())


def proportion(flags: Array) -> Figure:
    """Wilson's interval, since a bootstrap of all successes would claim certainty."""
    from scipy.stats import binomtest  # Slow to import, and no other command needs it.

    interval = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return Figure(float(flags.mean()), interval.low, interval.high)
