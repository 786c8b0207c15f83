"""Range scale and offset from readings at known distances."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation import least_squares
from ..estimation.gaussian import Array
from ..record import Calibration, RangeFit

PLACEMENT_SIGMA = 0.01
"""What the readings at one distance share, in metres: the tape's error, and that spot's echoes."""
MIN_SPAN = 0.25
"""Distances that differ by less than this, in metres, cannot give a scale."""
MAX_FOLDS = 30


class Stations(NamedTuple):
    """The readings of each beacon at each distance, reduced to one."""

    beacons: Array
    true: Array
    measured: Array
    variances: Array

    def where(self, mask: Array) -> "Stations":
        return Stations(*(column[mask] for column in self))


class TableFit(NamedTuple):
    calibration: Calibration
    stations: Stations
    rms_before: float
    rms_after: float | None
    """Of single readings, each corrected by a fit that left its distance out."""
    notes: list[str]


def fit_table(true: Array, measured: Array, beacons: Sequence[str]) -> TableFit:
    """A beacon named "" has no fit of its own."""
    names, sound = np.array(beacons), (true > 0) & (measured > 0) & np.isfinite(true + measured)
    notes = [f"{(~sound).sum()} missing or non-positive readings were left out"] * (not sound.all())
    true, measured, names = true[sound], measured[sound], names[sound]
    if not len(true):
        raise InputError("there are no readings")
    ratio = float(np.median(measured / true))
    if not 0.2 < ratio < 5.0:
        raise InputError(
            f"measured is {ratio:.4g} times true, so they are not in the same unit; "
            "give --true-unit and --measured-unit"
        )
    stations = _stations(true, measured, names)
    calibration = _fit(stations)
    if not 0.5 < calibration.ranges.scale < 2.0:
        raise InputError(f"the scale would be {calibration.ranges.scale:.3g}; check the columns")
    if np.ptp(true) < MIN_SPAN:
        notes.append(
            "there is only one distance, so only the offset is fitted and the scale stays 1"
        )
    return TableFit(
        calibration,
        stations,
        _rms(measured - true),
        _held_out(stations, true, measured, names),
        notes,
    )


def _stations(true: Array, measured: Array, names: Array) -> Stations:
    keys = np.column_stack([np.unique(names, return_inverse=True)[1], true])
    _, firsts, owner = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(owner.ravel(), kind="stable")
    groups = np.split(measured[order], np.cumsum(np.bincount(owner.ravel()))[:-1])
    medians, counts = np.array([np.median(g) for g in groups]), np.array([len(g) for g in groups])
    repeats = [
        group - median for group, median in zip(groups, medians, strict=True) if len(group) > 2
    ]
    noise = least_squares.robust_sigma(np.concatenate(repeats)) if repeats else 0.05
    variances = PLACEMENT_SIGMA**2 + math.pi / 2 * noise**2 / counts  # That of a median.
    return Stations(names[firsts], true[firsts], medians, variances)


def _fit(stations: Stations) -> Calibration:
    """One scale, and an offset for each beacon. A beacon gets its own scale where that
    stands out.
    """
    names = np.unique(stations.beacons)
    members = stations.beacons[:, None] == names
    scaled = any(np.ptp(stations.true[own]) >= MIN_SPAN for own in members.T)
    if not scaled and np.ptp(stations.true) >= MIN_SPAN:  # One distance each: offsets must share.
        return Calibration(_line(stations, np.ones((len(members), 1)), True)[0])
    fits = _line(stations, members, scaled)
    offsets = np.array([fit.offset for fit in fits])
    sigma = float(np.mean([fit.offset_sigma for fit in fits]))
    common = RangeFit(fits[0].scale, float(offsets.mean()), fits[0].scale_sigma, sigma)
    beacons = {}
    for name, own, fit in zip(names.tolist(), members.T, fits, strict=True):
        alone = stations.where(own)
        if len(alone.true) >= 4 and np.ptp(alone.true) >= MIN_SPAN:
            free = _line(alone, np.ones((own.sum(), 1)), True)[0]
            fit = free if abs(free.scale - common.scale) > 3.0 * free.scale_sigma else fit
        if name:
            beacons[name] = fit
    return Calibration(common, beacons)


def _line(stations: Stations, members: Array, scaled: bool) -> list[RangeFit]:
    design = np.column_stack([members, stations.true]) if scaled else members.astype(float)
    excess, weights = stations.measured - stations.true, 1.0 / stations.variances
    plain = least_squares.weighted(design, excess, weights)
    fit = (
        least_squares.robust(design, excess, weights)
        if len(excess) > design.shape[1] + 1
        else plain
    )
    # The scatter about the line may add to the stated errors, but a lucky few may not shrink them.
    sigmas = np.sqrt(np.maximum(fit.covariance.diagonal(), plain.covariance.diagonal())).tolist()
    values = fit.solution.tolist()
    scale, scale_sigma = (1.0 + values[-1], sigmas[-1]) if scaled else (1.0, 0.0)
    return [RangeFit(scale, values[k], scale_sigma, sigmas[k]) for k in range(members.shape[1])]


def _held_out(stations: Stations, true: Array, measured: Array, names: Array) -> float | None:
    distances = np.unique(true)
    if len(distances) < 3:
        return None
    errors = []
    for fold in range(min(len(distances), MAX_FOLDS)):
        left_out = distances[fold::MAX_FOLDS]
        calibration = _fit(stations.where(~np.isin(stations.true, left_out)))
        for name in np.unique(names).tolist():
            own = np.isin(true, left_out) & (names == name)
            fit = calibration.for_beacon(name)
            errors.append((measured[own] - fit.offset) / fit.scale - true[own])
    return _rms(np.concatenate(errors))


def _rms(errors: Array) -> float:
    return math.sqrt(np.mean(errors**2))
