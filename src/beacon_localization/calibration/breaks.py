"""When the robot was moved without its wheels, which is some time before the filter saw it."""

from typing import NamedTuple

import numpy as np

from ..localizer.estimate import Status
from ..localizer.journal import Journal

LONGEST_UNNOTICED = 5.0
"""s. A moved robot is noticed sooner."""
USUAL_SURPRISE, MOST_SURPRISE = 2.0, 9.0
"""Squared innovations, in nominal variances: twice a sound one's mean, and a cap on outliers."""
CARRIED, SLIPPED = 10.0**2, 0.3**2
"""m² or rad². A carried robot may be anywhere, and one that slipped is nearby."""


class Break(NamedTuple):
    step: int
    """The last before the robot was moved."""
    noticed: float
    variance: float


def find_breaks(journal: Journal) -> list[Break]:
    stamps = np.array([step.stamp for step in journal.steps])
    # The scan that showed a slip counts for the nearest step, so the break must come before that.
    nearest = np.interp(journal.slips, stamps, np.arange(len(stamps))).round().astype(int)
    steps = (nearest - 1).clip(0).tolist()
    return [Break(step, stamps[step], SLIPPED) for step in steps] + _carries(journal)


def _carries(journal: Journal) -> list[Break]:
    """Each lies where the readings up to its notice are, in sum, most surprising."""
    notices = _notices(journal)
    if not notices:
        return []
    stamps, surprises = np.array(
        sorted(
            (
                reading.stamp,
                np.inf if reading.unmatched else outcome.innovation[0] ** 2 / reading.nominal[0, 0],
            )
            for reading, outcome in journal.entries
            if outcome
        )
    ).T
    excess = np.minimum(surprises, MOST_SURPRISE) - USUAL_SURPRISE
    steps, breaks = np.array([step.stamp for step in journal.steps]), []
    for earlier, noticed in zip([0.0, *notices], notices, strict=False):
        # A slip is taken only where the scan then fits, so the robot was still in its place.
        fitted = max((own for own in journal.slips if own < noticed), default=0.0)
        since = max(earlier, fitted, noticed - LONGEST_UNNOTICED)
        first, last = np.searchsorted(stamps, (since, noticed))
        sums = np.cumsum(excess[first:last][::-1])
        onset = stamps[last - 1 - sums.argmax()] if len(sums) else noticed
        breaks.append(Break(max(int(np.searchsorted(steps, onset)) - 1, 0), noticed, CARRIED))
    return breaks


def _notices(journal: Journal) -> list[float]:
    """When it became lost, or was found elsewhere without having seemed so."""
    notices, was_lost, found = [], False, 0
    for estimate, latest in zip(journal.estimates, journal.relocations, strict=True):
        lost = estimate is not None and estimate.status is Status.LOST
        if estimate and not was_lost and (lost or latest != found):
            notices.append(estimate.stamp)
        was_lost, found = lost, latest
    return notices
