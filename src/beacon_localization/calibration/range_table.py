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
"""Bounds the time that cross-validation takes."""
MAX_DESIGN = 2_000_000
"""Stations times beacons: the size of the dense matrix that each fold solves several times."""
MAX_DISTANCE = 300.0
"""Metres. Beacons reach no further."""
MAX_ERROR = 2.0
"""Metres. No radio's offset or scatter is this large; in centimetres, nearly every one's is."""
MIN_CENTIMETRES = 10.0
"""Nobody measures only closer than this, so a table of smaller numbers is in metres."""
MAX_CENTIMETRES = 1250.0
"""A typical distance of 4 m reads 400 or 4,000, and this is their geometric mean."""


class Stations(NamedTuple):
    """The readings of each beacon at each distance, reduced to one."""

    beacons: Array
    """Of Python strings, so that one long id does not widen every row."""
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
    scatter: float
    """The robust standard deviation of single readings about the fit."""


def fit_table(true: Array, measured: Array, beacons: Sequence[str]) -> TableFit:
    """A beacon named "" has no fit of its own."""
    names = sorted({*beacons})
    numbers = {name: number for number, name in enumerate(names)}
    owners = np.fromiter(map(numbers.__getitem__, beacons), np.int32, len(beacons))
    sound = (true > 0) & (measured > 0) & np.isfinite(true + measured)
    notes = [f"{(~sound).sum()} missing or non-positive readings were left out"] * (not sound.all())
    true, measured, owners = true[sound], measured[sound], owners[sound]
    if not len(true):
        raise InputError("there are no readings")
    ratio = float(np.median(measured / true))
    if not 0.2 < ratio < 5.0:
        raise InputError(
            f"measured is {ratio:.4g} times true, so they are not in the same unit; "
            "give --true-unit and --measured-unit"
        )
    stations, station_of = _stations(true, measured, owners, names)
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
        _held_out(stations, station_of, true, measured),
        notes,
        least_squares.robust_sigma(_corrected(measured, station_of, stations, calibration) - true),
    )


def likely_unit(fit: TableFit) -> str:
    """For a table that names no unit, and was fitted as metres."""
    error, true = max(abs(fit.calibration.ranges.offset), fit.scatter), fit.stations.true
    plausible = true.max() < MIN_CENTIMETRES or (true.max() <= MAX_DISTANCE and error <= MAX_ERROR)
    return "m" if plausible else small_unit(float(np.median(true)))


def small_unit(typical: float) -> str:
    """The unit of a typical distance that is too large to be metres."""
    return "cm" if typical < MAX_CENTIMETRES else "mm"


def _stations(
    true: Array, measured: Array, owners: Array, names: list[str]
) -> tuple[Stations, Array]:
    """Also returns each reading's station. Distances within the tape's error are one spot."""
    spots = np.unique(np.round(true / PLACEMENT_SIGMA), return_inverse=True)[1]
    _, firsts, station_of, counts = np.unique(
        owners * (np.int64(spots.max()) + 1) + spots,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if len(counts) * (beacons := len(np.unique(owners))) > MAX_DESIGN:
        raise InputError(
            f"{len(counts):,} pairs of beacon and distance, times {beacons:,} beacons, is over "
            f"the limit of {MAX_DESIGN:,}; calibrate fewer beacons at a time"
        )
    excess, starts = measured - true, np.cumsum(counts) - counts
    ordered = excess[np.lexsort((excess, station_of))]
    medians = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    repeats = (excess - medians[station_of])[counts[station_of] > 2]
    noise = least_squares.robust_sigma(repeats) if len(repeats) else 0.05
    variances = PLACEMENT_SIGMA**2 + math.pi / 2 * noise**2 / counts  # That of a median.
    ids = np.array(names, object)[owners[firsts]]
    return Stations(ids, true[firsts], true[firsts] + medians, variances), station_of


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


def _held_out(stations: Stations, station_of: Array, true: Array, measured: Array) -> float | None:
    distances, ranks = np.unique(stations.true, return_inverse=True)
    if len(distances) < 3:
        return None
    errors = []
    for fold in range(min(len(distances), MAX_FOLDS)):
        left_out = ranks % MAX_FOLDS == fold
        calibration, own = _fit(stations.where(~left_out)), left_out[station_of]
        errors.append(_corrected(measured[own], station_of[own], stations, calibration) - true[own])
    return _rms(np.concatenate(errors))


def _corrected(
    measured: Array, station_of: Array, stations: Stations, calibration: Calibration
) -> Array:
    fits = {name: calibration.for_beacon(name) for name in {*stations.beacons}}
    scales, offsets = np.array([(fits[n].scale, fits[n].offset) for n in stations.beacons]).T
    return (measured - offsets[station_of]) / scales[station_of]


def _rms(errors: Array) -> float:
    return math.sqrt(np.mean(errors**2))
