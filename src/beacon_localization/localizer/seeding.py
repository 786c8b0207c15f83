"""Starts rivals from poses that the readings alone suggest."""

from collections.abc import Sequence

from ..estimation.gaussian import Gaussian
from .bank import Hypothesis
from .state import POSE
from .tracker import Tracker


def seed(tracker: Tracker, poses: Sequence[Gaussian], rival: Hypothesis, log_odds: float) -> slice:
    """One for each pose, with the leader's calibration. Returns their rows."""
    state = tracker.state
    rows = tracker.bank.spawn(0, [rival] * len(poses), log_odds)
    for row, pose in enumerate(poses, start=rows.start):
        state.restart(POSE, pose.mean, 0.0, row)
        state.belief.covariance[row, POSE, POSE] = pose.covariance
    for name in tracker.links:
        tracker.roster.restart_slow(name, rows)
    tracker.wake()
    return rows


def unlearn(tracker: Tracker, rows: slice) -> None:
    """Return these rows' calibration to its prior."""
    state = tracker.state
    for name, block in state.priors.items():
        if any(block.sigmas):
            state.restart(state[name], block.means, block.sigmas, rows)
