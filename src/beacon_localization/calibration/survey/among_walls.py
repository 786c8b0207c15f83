"""A beacon's place in a map. Walls lengthen its far ranges, and so push a plain fit outwards,
often to the wrong side of a corridor."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ...estimation.gaussian import Array
from ...grid import Grid
from ...localizer.filter.blocks import Block
from ...localizer.sensors.beacons.obstacles import EXCESS, count_obstacles
from ...localizer.sensors.beacons.readings import RADIO
from ...site import Landmark
from .landmarks import SQUARED_RISE_SIGMA

SEARCHES = ((2.4, 0.3, 40), (0.2, 0.1, 120), (0.05, 0.05, 120))
"""The reach and the step of each search around the best places so far, in m; and the ranges that
are traced for each place. Most are short ones, which cross the fewest walls."""
KEPT = 5
"""Places from each search, since the cost jumps wherever a link meets another wall."""
NOISE, NOISE_SHARE = 0.04, 0.03
"""m, and share of the range: their error where the place is about right."""
LEAST_SIGMAS = (0.005, 0.05, 0.0, 0.03, 0.03)
"""Of the scale, offset, squared rise and excesses. Beacons and walls differ a little."""


def among_walls(
    grid: Grid,
    bases: Array,
    distances: Array,
    mark: Landmark,
    antenna_height: float,
    learned: Mapping[Hashable, Block],
) -> Landmark:
    """The place nearby that fits best, with the walls that its own links would cross.

    `distances` are without the beacon's own stored offset.
    `learned` is what all beacons together have shown of the radios and the walls.
    """
    (x, y, z), excess = mark.position, learned.get(EXCESS.name, EXCESS)
    _, (_, scale, offset), (_, *common) = learned[RADIO.name]
    sigmas = np.maximum([*common, SQUARED_RISE_SIGMA, *excess.sigmas], LEAST_SIGMAS)

    def cost(spots: Array, measured: Array, shift: complex) -> float:
        place, noise = complex(x, y) + shift, NOISE + NOISE_SHARE * measured
        crossed = count_obstacles(grid, spots, place)
        slant = np.hypot(np.abs(spots - place), z - antenna_height) + 1e-3
        rows = np.column_stack([slant, np.ones(len(spots)), 0.5 / slant, crossed])
        rows *= sigmas / noise[:, None]
        errors = (measured - scale * slant - offset - crossed @ excess.means) / noise
        strains = np.linalg.solve(rows.T @ rows + np.eye(len(sigmas)), rows.T @ errors)
        return float(2 * np.log1p((errors - rows @ strains) ** 2 / 2).sum() + strains @ strains)

    order, shifts = np.argsort(distances), [0j]
    for reach, step, count in SEARCHES:
        few = order[(np.linspace(0, 1, count) ** 2 * (len(order) - 1)).astype(int)]
        own = partial(cost, bases[few, :2] @ (1.0, 1j), distances[few])
        steps = np.arange(-reach, reach + step / 2, step)
        tried = np.unique(np.add.outer(shifts, np.add.outer(steps, 1j * steps)).round(3))
        shifts = sorted(tried.tolist(), key=own)[:KEPT]
    return replace(mark, position=(x + shifts[0].real, y + shifts[0].imag, z))
