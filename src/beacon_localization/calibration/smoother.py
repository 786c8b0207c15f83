"""The best path and calibration that a whole recording supports."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation import batch
from ..estimation.gaussian import UNKNOWN_HEADING, Array, wrap, wrap_at
from ..geometry import moved
from ..localizer.estimate import Status, unseen_variance
from ..localizer.journal import Entry, Journal
from ..localizer.localizer import Localizer
from ..localizer.motion.history import VELOCITY_SECONDS
from ..localizer.sensors.sensor import Anchor
from ..localizer.time.true_clock import anchor_of
from ..record import Calibration
from ..scoring import Path, interpolate
from .breaks import Break, find_breaks
from .keyframes import Keyframes
from .problem import Problem

SURE_HEADING = 0.3**2
"""rad². With a vaguer heading, the filter's pose is no first guess for Gauss-Newton."""


class Residual(NamedTuple):
    entry: Entry
    error: Array
    """Measured less predicted, from the smoothed path and calibration: metres, and any bearing."""


class Smoothed(NamedTuple):
    path: Path
    calibration: Calibration
    residuals: list[Residual]


def smooth(localizer: Localizer) -> Smoothed:
    """Solve all that a localizer has journalled. The path has a pose for every step."""
    journal, tracker = localizer.journal, localizer.tracker
    if journal is None:
        raise InputError("to smooth a drive, make its localizer with journal=Journal()")
    if not any(journal.estimates):
        raise InputError("there is nothing to smooth: the localizer has given no estimate")
    tracker.end_round()
    sensors, breaks = {sensor.spec: sensor for sensor in tracker.sensors}, find_breaks(journal)
    broken = {step: variance for step, _, variance in breaks}
    frames = Keyframes(journal.steps, journal.stalled, broken)
    lead = anchor_of(tracker.sensors, tracker.filter.landmarks.blocks()).lag
    guess = _first_guess(journal, frames, breaks, lead)
    keys = np.searchsorted(frames.indices, list(broken)).tolist()
    cuts = dict(zip(keys, broken.values(), strict=True))
    problem = Problem(frames, _usable(journal.entries), tracker.filter, guess, cuts)
    problem.solve()
    residuals = [
        Residual(entry, sensors[spec].residual(entry.reading, error))
        for spec, (entries, factors) in problem.readings.items()
        for entry, error in zip(entries, batch.residuals(factors, problem.x), strict=True)
    ]
    blocks = problem.learned()
    anchor = anchor_of(tracker.sensors, blocks)
    path = path_of(problem, frames, anchor.lag)
    if any(anchor.shift):
        path = _anchored(path, path_of(problem, frames, 0.0), anchor)
    path.covariances[:, :2, :2] += np.square(journal.unchecked)[:, None, None] * np.eye(2)
    return Smoothed(path, tracker.learned(blocks), residuals)


def path_of(problem: Problem, frames: Keyframes, lead: float) -> Path:
    """Every step's pose: odometry from the keyframes on either side, blended."""
    moments = frames.stamps - lead
    position, poses = frames.position(moments), problem.poses()
    before = position.astype(int)
    after = np.minimum(before + 1, len(frames) - 1)
    forward = frames.carry(poses[before], before, moments)
    gap = frames.carry(poses[after], after, moments) - forward
    gap[:, 2] = wrap(gap[:, 2])
    blended = forward + (position - before)[:, None] * gap
    blended[:, 2] = wrap(blended[:, 2])
    velocity = (
        forward - frames.carry(poses[before], before, moments - VELOCITY_SECONDS)
    ) / VELOCITY_SECONDS
    covariances = problem.pose_covariances()[position.round().astype(int)] + unseen_variance(
        velocity
    )
    shrink = np.sqrt(np.minimum(UNKNOWN_HEADING / covariances[:, 2, 2], 1.0))[:, None]
    covariances[:, 2, :] *= shrink
    covariances[:, :, 2] *= shrink
    return Path(frames.stamps, blended, covariances)


def _anchored(path: Path, by_wheels: Path, anchor: Anchor) -> Path:
    poses = moved(path.poses, anchor.shift)
    apart = wrap_at(poses - by_wheels.poses, (2,))
    return Path(path.stamps, poses, path.covariances + anchor.variance(apart))


def _usable(entries: list[Entry]) -> list[Entry]:
    """Not what matched no landmark, nor any reading of one that was mostly doubted."""
    heard = Counter(entry.reading.link for entry in entries if entry.outcome)
    doubted = Counter(r.link for r, outcome in entries if outcome and outcome.verdict == "doubted")
    return [
        Entry(reading, outcome)
        for reading, outcome in entries
        if 2 * doubted[reading.link] < max(heard[reading.link], 1)
        and not (reading.unmatched or (outcome and outcome.verdict == "doubted"))
    ]


def _first_guess(journal: Journal, frames: Keyframes, breaks: list[Break], lead: float) -> Array:
    """The filter's path where it was sure; elsewhere, odometry back from where it next was."""
    estimates = [estimate for estimate in journal.estimates if estimate]
    path = Path.of(estimates)
    stamps = frames.stamps[frames.indices]
    guess = interpolate(np.column_stack([path.stamps, path.poses]), stamps + lead)
    good = (Status.TRACKING, Status.DEAD_RECKONING)
    sure = np.array([e.status in good and e.covariance[2, 2] < SURE_HEADING for e in estimates])
    if not sure.any():
        sure[-1] = True
    trusted = np.interp(stamps + lead, path.stamps, sure, left=0.0) == 1.0
    for step, noticed, _ in breaks:
        trusted[(frames.indices > step) & (stamps <= noticed)] = False
    keys = np.arange(len(frames))
    following = np.minimum.accumulate(np.where(trusted, keys, keys[-1])[::-1])[::-1]
    carried = frames.carry(guess[following], following, stamps)
    wheels = np.append(frames.sources, "-") != ""
    return np.where(wheels[:, None], carried, guess)
