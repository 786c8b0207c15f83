"""Starts rivals from poses that the readings alone suggest."""

from collections.abc import Sequence

from ..estimation.gaussian import Gaussian
from .bank import Hypothesis
from .state import POSE
from .tracker import Tracker


def seed(
    tracker: Tracker,
    poses: Sequence[Gaussian],
    rival: Hypothesis,
    log_odds: float,
    uncalibrated: bool = False,
    alone: bool = False,
) -> None:
    """One for each pose, with the leader's calibration or the prior. `alone` ends all others."""
    state, bank, first = tracker.state, tracker.bank, len(tracker.bank.hypotheses)
    rows = bank.spawn(0, [rival] * len(poses), log_odds)
    for row, pose in enumerate(poses, start=rows.start):
        state.restart(POSE, pose.mean, 0.0, row)
        state.belief.covariance[row, POSE, POSE] = pose.covariance
    for name in tracker.links:
        tracker.roster.restart_slow(name, rows)
    for block in state.priors.values() if uncalibrated else ():
        if any(block.sigmas):
            state.restart(state[block.name], block.means, block.sigmas, rows)
    if alone:
        bank.keep(range(first, len(bank.hypotheses)))
    bank.cap()
    tracker.wake()
