"""Lays a stretch of odometry among landmarks, under many assumptions at once. Points are complex.

The path may bend and stretch a little, as sound odometry does, and the sensor's calibration may be
anything that is physically likely.
"""

import math
from typing import NamedTuple

import numpy as np

from ...estimation.gaussian import Array

KNOTS, BEND, STRETCH = 5, 0.04, 0.05
"""At so many moments the heading may change, by rad / √(m + rad); and each part's length by a
share."""
X, Y, YAW, DISTANCE, TURN, SCALE, OFFSET, HEIGHT, ANGLE = range(9)
"""The unknowns: the last pose; true over reported distance and turn; the sensor's range scale and
offset; what adds to the squared height; and the camera's angle. Those of the knots follow."""
MEANS = np.array([0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, *[0.0] * 2 * KNOTS])
SIGMAS = np.array([1e3, 1e3, 1e2, 0.05, 0.08, 0.04, 0.15, 0.05, 0.04, *[1.0] * 2 * KNOTS])
HEADINGS = 16
"""Starts that are tried where nothing is known of the pose."""
INDEPENDENT = 30.0
"""What a window's readings are worth, since neighbours share their errors."""


class Samples(NamedTuple):
    """A row for each reading. `bearings` is None for ranges."""

    nodes: Array
    """Where along the path, as a fractional index."""
    links: Array
    levers: Array
    distances: Array
    sigmas: Array
    bearings: Array | None
    """From the base's heading, which `bearing_sigma` is of."""
    bearing_sigma: float = 0.0


class Guesses(NamedTuple):
    """A row for each assumption: its start, its prior, and its view of the readings."""

    starts: Array
    sigmas: Array
    anchors: Array
    rises: Array
    used: Array


class Fits(NamedTuple):
    values: Array
    spread: Array
    """In sigmas: the error that, in every reading, would cost as much as the fit does."""
    information: Array
    errors: Array


def _slopes(shifts: Array, turns: Array) -> tuple[Array, Array]:
    """Of each step's length, and of the heading at each node, by the unknowns."""
    count, knots = len(shifts), np.arange(KNOTS)
    part = np.arange(count) * KNOTS // count == knots[:, None]
    work = np.sqrt(part @ (np.abs(shifts) + np.abs(turns)))
    later = np.cumsum(part[:, ::-1], axis=1)[:, ::-1] / np.maximum(part.sum(axis=1), 1)[:, None]
    by_yaw = np.zeros((len(MEANS), count + 1))
    by_yaw[YAW], by_yaw[TURN, :-1] = 1.0, -np.cumsum(turns[::-1])[::-1]
    by_yaw[-KNOTS:, :-1] = BEND * work[:, None] * later
    by_length = np.zeros((len(MEANS), count))
    by_length[DISTANCE], by_length[-2 * KNOTS : -KNOTS] = 1.0, STRETCH * part
    return by_length, by_yaw


def _laid(shifts: Array, values: Array, by_length: Array, by_yaw: Array) -> tuple[Array, ...]:
    """Points, headings, and each step before and after it is stretched."""
    yaws = values @ by_yaw
    steps = shifts * np.exp(1j * yaws[:, :-1])
    moves = steps * (values @ by_length)
    points = np.zeros((len(values), len(shifts) + 1), dtype=complex)
    points[:, :-1] = -np.cumsum(moves[:, ::-1], axis=1)[:, ::-1]
    return points + values[:, X, None] + 1j * values[:, Y, None], yaws, steps, moves


def path_of(shifts: Array, turns: Array, values: Array) -> tuple[Array, ...]:
    """Points and headings at each node, back from the last."""
    return _laid(shifts, values, *_slopes(shifts, turns))[:2]


def fit(shifts: Array, turns: Array, samples: Samples, guesses: Guesses, rounds: int) -> Fits:
    """Gauss-Newton with Cauchy weights. An unknown's prior is centred on its start."""
    values, means = guesses.starts.copy(), guesses.starts
    precision, count = guesses.sigmas**-2.0, len(shifts)
    # The share of each step that comes after each reading, and each node's part in its pose.
    after = _single(np.clip(np.arange(1, count + 1)[:, None] - samples.nodes, 0.0, 1.0))
    blend = np.maximum(1.0 - np.abs(np.arange(count + 1)[:, None] - samples.nodes), 0.0)
    sides = 1 if samples.bearings is None else 2
    used = np.tile(guesses.used, sides)
    worth = used * np.minimum(INDEPENDENT * sides / used.sum(axis=1, keepdims=True), 1.0)
    by_length, by_yaw = _slopes(shifts, turns)
    turning, places = by_yaw @ blend, blend.astype(complex)
    # The slopes only steer the steps, so single precision does, at twice the speed.
    stretching, bending, swinging = map(_single, (by_length, by_yaw[:, :-1], turning))
    for left in range(rounds, -1, -1):
        points, _, steps, moves = _laid(shifts, values, by_length, by_yaw)
        yaws = values @ turning
        arms = samples.levers * np.exp(1j * yaws)
        away = guesses.anchors - points @ places - arms
        errors, slant = _errors(samples, values, guesses.rises, away, yaws)
        if not left:
            break
        east, north = (
            _single(step[:, None]) * stretching + _single(move[:, None]) * bending
            for step, move in ((-steps.real, moves.imag), (-steps.imag, -moves.real))
        )
        east, north = east @ after, north @ after
        rows = _rows(samples, values, slant, away, arms, east, north, swinging)
        # Wide at first, so that a poor start is not stuck with the readings that it happens to fit.
        weights = worth / (1.0 + errors**2 / (2.0 + left**2))
        rows = rows.astype(float)
        information = (rows * weights[:, None]) @ rows.swapaxes(1, 2)
        pull = (rows @ (weights * errors)[..., None])[..., 0] - precision * (values - means)
        normal = information + precision[:, None] * np.eye(len(MEANS))
        normal[:, (X, Y, YAW), (X, Y, YAW)] += 1.0  # What the readings leave free stays put.
        values = values + np.linalg.solve(normal, pull[..., None])[..., 0]
    strains = (values - means) / guesses.sigmas
    cost = (worth * np.log1p(errors**2)).sum(axis=1) + (strains**2).sum(axis=1) / 2
    spread = np.sqrt(np.expm1(cost / worth.sum(axis=1)))
    return Fits(values, spread, normal, errors)


def _single(values: Array) -> Array:
    return values.astype(np.float32)


def _errors(
    samples: Samples, values: Array, rises: Array, away: Array, yaws: Array
) -> tuple[Array, Array]:
    """Measured less predicted, in sigmas; and the slant distances."""
    level = away.real**2 + away.imag**2 + 1e-4
    slant = np.sqrt(np.maximum(level + rises**2 + values[:, HEIGHT, None], 1e-2))
    predicted = values[:, SCALE, None] * slant + values[:, OFFSET, None]
    errors = (samples.distances - predicted) / samples.sigmas
    if samples.bearings is None:
        return errors, slant
    aside = np.angle(np.exp(1j * (samples.bearings + yaws + values[:, ANGLE, None])) * away.conj())
    return np.hstack([errors, aside / samples.bearing_sigma]), slant


def _rows(
    samples: Samples,
    values: Array,
    slant: Array,
    away: Array,
    arms: Array,
    east: Array,
    north: Array,
    turning: Array,
) -> Array:
    """The predictions' slopes, in sigmas. `east`, `north` and `turning` are those of the base."""
    east[:, X] = north[:, Y] = 1.0

    def along(direction: Array) -> Array:
        swing = (direction * arms.conj()).imag
        parts = _single(np.array([direction.real, direction.imag, swing]))[:, :, None]
        return east * parts[0] + north * parts[1] + turning * parts[2]

    gain = values[:, SCALE, None] / slant / samples.sigmas
    rows = along(-away * gain)
    rows[:, SCALE], rows[:, OFFSET] = slant / samples.sigmas, 1.0 / samples.sigmas
    rows[:, HEIGHT] = gain / 2
    if samples.bearings is None:
        return rows
    turned = along(-1j * away / (np.abs(away) ** 2 + 1e-4)) - turning
    turned[:, ANGLE] = -1.0
    return np.concatenate([rows, turned / samples.bearing_sigma], axis=2)


def placed(shifts: Array, turns: Array, samples: Samples, guesses: Guesses) -> Guesses:
    """With each start moved to its best of several headings, each placed by linear least
    squares."""
    starts, few = guesses.starts.copy(), slice(None, None, 2)
    starts[:, :3] = 0.0
    nodes, used = samples.nodes[few].round().astype(int), guesses.used[:, None, few]
    points, yaws = path_of(shifts, turns, starts)
    headings = np.arange(HEADINGS) * math.tau / HEADINGS
    looking = np.exp(1j * (yaws[:, None, nodes] + headings[:, None]))
    points = points[:, None, nodes] * np.exp(1j * headings[:, None]) + samples.levers[few] * looking
    spots = guesses.anchors[:, None, few] - points
    squares = (samples.distances[few] / starts[:, SCALE, None]) ** 2 - guesses.rises[:, few] ** 2
    level = np.sqrt(np.maximum(squares - starts[:, HEIGHT, None], 0.0))[:, None]
    if samples.bearings is not None:
        spots -= (
            level * looking * np.exp(1j * (samples.bearings[few] + starts[:, ANGLE, None, None]))
        )
    centre = (spots * used).sum(axis=2) / np.maximum(used.sum(axis=2), 1)
    spots -= centre[..., None]
    if samples.bearings is None:
        rows = (
            np.stack([-2 * spots.real, -2 * spots.imag, np.ones(spots.shape)], axis=2)
            * used[:, None]
        )
        sides = rows @ (level**2 - np.abs(spots) ** 2)[..., None]
        solved = np.linalg.solve(rows @ rows.swapaxes(2, 3) + 0.1 * np.eye(3), sides)[..., 0]
        centre += (shift := solved[..., 0] + 1j * solved[..., 1])
        misses = np.abs(np.abs(spots - shift[..., None]) - level)
    else:
        misses = np.abs(spots)
    best = (misses * used).sum(axis=2).argmin(axis=1)
    centre = centre[np.arange(len(best)), best]
    starts[:, X], starts[:, Y], starts[:, YAW] = centre.real, centre.imag, headings[best]
    return guesses._replace(starts=starts)
