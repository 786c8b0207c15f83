"""Asks whether several antennas sit as stated, from each one's own fix. Points are complex."""

import cmath
import math
from collections import deque
from itertools import combinations

import numpy as np

from ....estimation.gaussian import Array
from ....estimation.least_squares import IllConditionedError
from ....estimation.trilateration import trilaterate
from ....shared import Shared
from ...integrity.landmark_case import BETTER, Sample
from ...integrity.testimony import WINDOW_SECONDS, Drive, Testimony

SHAPE_SECONDS, LEAST_SHAPES = 0.5, 6
"""s between the shapes that are kept, each of ranges from half that time; and how many tell."""
SOUND = 0.1
"""m. What a sound range errs by, and an antenna's place in a shape."""
MOST_ANGLE, LEAST_DRIVE = 0.8, 1.0
"""rad, which no errors of the ranges turn the antennas by; and m, that show the way of driving."""


class AntennaWitness(Shared):
    def __init__(self) -> None:
        self._latest: dict[complex, dict[str, Sample]] = {}
        self._shapes: deque[tuple[float, Array]] = deque()
        self._taken = -math.inf

    def add(self, sample: Sample) -> None:
        if sample.lever not in self._latest:
            self._shapes.clear()
        self._latest.setdefault(sample.lever, {})[sample.landmark] = sample
        if len(self._latest) > 1 and sample.stamp > self._taken + SHAPE_SECONDS:
            self._taken = sample.stamp
            spots = np.array([self._fix(own) for own in self._latest.values()])
            self._shapes += [(sample.stamp, spots)] * bool(np.isfinite(spots).all())
            while self._shapes and self._shapes[0][0] < sample.stamp - WINDOW_SECONDS:
                self._shapes.popleft()

    def testify(self, drive: Drive | None) -> list[Testimony]:
        if len(self._shapes) < LEAST_SHAPES:
            return []
        stamps, spots = map(np.array, zip(*self._shapes, strict=True))
        levers = np.array([*self._latest])
        found = [Testimony("ranges", "", "antennas", cause := _misshapen(levers, spots))]
        if drive and not cause and np.std(levers) > SOUND:
            found += _against_the_drive(levers, stamps, spots, drive)
        return found

    def _fix(self, samples: dict[str, Sample]) -> complex:
        """NaN where the beacons do not fix it sharply."""
        fresh = [own for own in samples.values() if own.stamp > self._taken - SHAPE_SECONDS / 2]
        if len(fresh) < 3:
            return math.nan
        rows = np.array([(s.anchor.real, s.anchor.imag, s.rise, s.distance) for s in fresh])
        try:
            fix = trilaterate(rows[:, :3], rows[:, 3], np.full(len(rows), SOUND), keep_all=True)
        except IllConditionedError:
            return math.nan
        sharp = fix.mirror is None and np.trace(fix.covariance) < (2 * SOUND) ** 2
        return complex(*fix.position) if sharp and fix.chi_square < 9 * len(rows) else math.nan


def _laid(levers: Array, spots: Array) -> tuple[float, Array]:
    """The typical miss where the levers are laid on each shape, and the turn and scale that fit."""
    levers, spots = levers - levers.mean(), spots - spots.mean(axis=1, keepdims=True)
    factors = spots @ levers.conj() / np.vdot(levers, levers).real
    misses = spots - np.exp(1j * np.angle(factors))[:, None] * levers
    return float(np.median(np.sqrt((np.abs(misses) ** 2).mean(axis=1)))), factors


def _misshapen(levers: Array, spots: Array) -> str:
    miss, factors = _laid(levers, spots)
    for pair in combinations(range(len(levers)), 2) if miss > SOUND else ():
        swapped = levers.copy()
        swapped[[*pair]] = levers[[*pair[::-1]]]
        if _laid(swapped, spots)[0] < BETTER**2 * miss:
            places = " and ".join(f"({own.real:g}, {own.imag:g})" for own in levers[[*pair]])
            return f"the ranges fit if the antennas at {places} are swapped"
    if miss > 3 * SOUND:
        ratio = np.median(np.abs(factors))
        return f"the antennas are {ratio:.2f} times as far apart as stated: check their offsets"
    return ""


def _against_the_drive(levers: Array, stamps: Array, spots: Array, drive: Drive) -> list[Testimony]:
    """Each step of the wheels, turned to the antennas' heading, against the antennas' own step."""
    facing = np.exp(1j * np.angle(_laid(levers, spots)[1]))
    yaws = np.cumsum(turns := drive.turns["wheels"])
    path = np.cumsum(drive.shifts * np.exp(1j * (yaws - turns)))
    path, yaws = (np.interp(stamps, drive.stamps, own) for own in (path, yaws))
    steps = np.diff(path) * (facing * np.exp(-1j * yaws))[1:] * (stamps[:-1] > drive.since)
    if np.abs(steps).sum() < LEAST_DRIVE:
        return []
    factor = np.vdot(steps, np.diff(spots.mean(axis=1) - facing * levers.mean()))
    if abs(factor) < np.vdot(steps, steps).real / 2:
        return []
    degrees = abs(math.degrees(cmath.phase(factor)))
    causes = (
        f"the antennas appear turned by {degrees:.0f}°: are they swapped?",
        "the wheels drive another way than they say: are they reversed?",
    )
    return [
        Testimony("ranges", "wheels", "heading", *causes * (degrees > math.degrees(MOST_ANGLE)))
    ]
