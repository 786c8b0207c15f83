"""One window's ranges or sightings, fitted to the odometry in several ways."""

import math
from typing import NamedTuple

import numpy as np

from ...estimation.gaussian import Array, Gaussian
from ...estimation.least_squares import robust_sigma
from . import path_fit
from .path_fit import DISTANCE, MEANS, OFFSET, SCALE, SIGMAS, TURN, Fits, Guesses, Samples
from .testimony import Drive

MOST_SAMPLES, MOST_SPARED = 120, 8
"""Readings that are fitted, and landmarks that are left out in turn."""
GOOD = 0.8
"""A spread, in sigmas, below which nothing more is tried. Sound robots stay under it nine times in
ten."""
BETTER = 0.68
"""An explanation counts where it leaves at most this share of the spread."""
MOST_OFFSET = 0.35
"""m. How far the radios of one kit can differ before they are calibrated."""
BEARING_SIGMA = 0.05
"""rad. What a lens, and a tenth of a second in a turn, can do to a bearing."""


class Sample(NamedTuple):
    stamp: float
    landmark: str
    anchor: complex
    rise: float
    lever: complex
    distance: float
    bearing: float = math.nan
    """From the base's heading."""
    slack: float = 0.0
    """m. What it may be off by, beyond the usual."""


class Repair(NamedTuple):
    """One slip that is assumed: an unknown set free from a value, or other places for landmarks."""

    unknown: int | None = None
    value: float = 0.0
    anchors: Array | None = None
    cause: str = ""
    both: bool = False
    """Wheels that are reversed, or of another size, err alike in the distance and the turn."""


class Standing(NamedTuple):
    """The spread as things are stated, and the best fit with at most one landmark left out."""

    stated: float
    spread: float
    values: Array
    information: Array


class Refit(NamedTuple):
    """The landmark without which a window fits best, and that fit."""

    landmark: str
    stamp: float
    pose: Gaussian
    seen_from: Array
    """(n, 3): where it was measured from, less its place in the site."""
    distances: Array


class Case:
    """One window's readings, to be fitted."""

    def __init__(
        self, kept: list[Sample], drive: Drive, time_offset: float, bounds: tuple[float, float]
    ) -> None:
        stamps, names, anchors, rises, levers, distances, bearings, slacks = map(
            np.array, zip(*kept, strict=True)
        )
        unique, links = np.unique(names, return_inverse=True)
        order = np.argsort(links, kind="stable")
        bends = np.diff(distances[order], 2)[links[order][2:] == links[order][:-2]]
        white = robust_sigma(bends) / math.sqrt(6) if len(bends) else 0.0
        few = order[np.linspace(0, len(kept) - 1, min(len(kept), MOST_SAMPLES)).astype(int)]
        nodes = np.interp(stamps - time_offset, drive.stamps, np.arange(len(drive.stamps)) + 1.0)
        sigmas = np.hypot(white, bounds[0] + bounds[1] * distances + slacks)
        self.drive, self.names, self.anchors = drive, unique.tolist(), anchors[few]
        self._rises, self._rolled = rises[few], drive.shifts * ~drive.stalled
        self.samples = Samples(
            nodes[few], links[few], levers[few], distances[few], sigmas[few],
            None if math.isnan(bearings[0]) else bearings[few], BEARING_SIGMA,
        )  # fmt: skip

    def standing(self, source: str) -> Standing:
        """One faulty landmark, and wheels that the filter knows to have spun, are no dispute."""
        guesses, shifts, turns = self._guesses([Repair()]), self._rolled, self.drive.turns[source]
        tries = [path_fit.fit(shifts, turns, self.samples, guesses, 3)]
        if tries[0].spread[0] > GOOD:
            guesses = self._each_left_out()[1]
            tries.append(path_fit.fit(shifts, turns, self.samples, guesses, 4))
            if tries[-1].spread.min() > GOOD / 2:
                tries.append(self._anywhere(turns, guesses, self.drive.shifts))
        best = min(tries, key=lambda fits: fits.spread.min())
        row = best.spread.argmin()
        stated = min(fits.spread[0] for fits in tries)
        return Standing(stated, best.spread[row], best.values[row], best.information[row])

    def refit(self) -> Refit | None:
        """Leaves out each landmark in turn, and owes nothing to the filter's pose."""
        (spared, guesses), samples = self._each_left_out(), self.samples
        if not len(spared):
            return None
        turns = [*self.drive.turns.values()][-1]
        fits = self._anywhere(turns, guesses, self._rolled)
        row = int(fits.spread.argmin())
        if not fits.spread[row] < BETTER * fits.spread[0]:
            return None
        values, own = fits.values[row], samples.links == spared[row - 1]
        points, yaws = path_fit.path_of(self._rolled, turns, values[None])
        nodes = samples.nodes[own].round().astype(int)
        spots = points[0, nodes] + samples.levers[own] * np.exp(1j * yaws[0, nodes])
        spots -= self.anchors[own]
        return Refit(
            self.names[spared[row - 1]],
            self.drive.stamps[-1],
            Gaussian(values[:3], np.linalg.inv(fits.information[row])[:3, :3]),
            np.column_stack([spots.real, spots.imag, self._rises[own]]),
            (samples.distances[own] - values[OFFSET]) / values[SCALE],
        )

    def repaired(self, repairs: list[Repair]) -> Fits:
        return self._anywhere(self.drive.turns["wheels"], self._guesses(repairs), self.drive.shifts)

    def spread_alone(self) -> float:
        """Where each landmark's distances need only be those of some point beside the path."""
        samples, errors = self.samples, []
        points = path_fit.path_of(self.drive.shifts, self.drive.turns["wheels"], MEANS[None])[0][0]
        points = points[samples.nodes.round().astype(int)]
        for link in set(samples.links.tolist()):
            own, distances = points[mine := samples.links == link], samples.distances[mine]
            rows = np.column_stack([own.real, own.imag, np.ones(len(own))])
            squares = distances**2 - np.abs(own) ** 2
            misses = squares - rows @ np.linalg.lstsq(rows, squares, rcond=1e-3)[0]
            errors.append(np.abs(misses / (2 * distances) / samples.sigmas[mine]))
        return _spread(np.concatenate(errors))

    def spread_with_offsets(self) -> float:
        """Where each landmark may read long or short by its own amount."""
        samples, guesses = self.samples, self._guesses([Repair()])
        guesses = path_fit.placed(
            self.drive.shifts, turns := self.drive.turns["wheels"], samples, guesses
        )
        for _ in range(6):
            fits = path_fit.fit(self.drive.shifts, turns, samples, guesses, 2)
            errors = fits.errors[0, : len(samples.links)]
            means = np.bincount(samples.links, errors) / np.maximum(np.bincount(samples.links), 1)
            offsets = 1.5 * means[samples.links] * samples.sigmas  # The fit has taken up some.
            offsets += self.samples.distances - samples.distances
            offsets = np.clip(offsets, -MOST_OFFSET, MOST_OFFSET)
            samples = samples._replace(distances=self.samples.distances - offsets)
            guesses.starts[:, :3] = fits.values[:, :3]
        return _spread(errors)

    def _each_left_out(self) -> tuple[Array, Guesses]:
        """The landmarks that are heard most; and guesses with all, and then without each."""
        links = self.samples.links
        spared = np.argsort(-np.bincount(links))[: MOST_SPARED * (len(self.names) > 2)]
        guesses = self._guesses([Repair()] * (1 + len(spared)))
        guesses.used[1:] = links != spared[:, None]
        return spared, guesses

    def _guesses(self, repairs: list[Repair]) -> Guesses:
        starts, sigmas = np.tile(MEANS, (len(repairs), 1)), np.tile(SIGMAS, (len(repairs), 1))
        starts[:, :3] = self.drive.pose
        for row, (unknown, value, *_, both) in enumerate(repairs):
            if unknown is not None:
                freed = [DISTANCE, TURN] if both else unknown
                starts[row, freed], sigmas[row, freed] = value, max(abs(value), 1.0)
        anchors = np.array([self.anchors if own is None else own for _, _, own, *_ in repairs])
        units = np.array(
            [own.value if own.unknown is None and own.value else 1.0 for own in repairs]
        )
        return Guesses(
            starts,
            sigmas,
            anchors,
            np.outer(units, self._rises),
            np.ones(anchors.shape, dtype=bool),
        )

    def _anywhere(self, turns: Array, guesses: Guesses, shifts: Array) -> Fits:
        guesses = path_fit.placed(shifts, turns, self.samples, guesses)
        return path_fit.fit(shifts, turns, self.samples, guesses, 6)


def _spread(errors: Array) -> float:
    return math.sqrt(math.expm1(np.log1p(errors**2).mean()))
