"""A beacon's place in a map. Walls lengthen its far ranges, and so push a plain fit outwards,
often to the wrong side of a corridor."""

from dataclasses import replace

import numpy as np

from ...estimation.gaussian import Array
from ...grid import Grid
from ...localizer.sensors.beacons.obstacles import EXCESS, obstacles_between
from ...localizer.sensors.beacons.readings import RADIO
from ...site import Landmark

SEARCHES = ((2.4, 0.3), (0.3, 0.1))
"""m: the reach and the step of each search, around the best place so far."""
RANGES, NOISE = 60, 0.25
"""So many are traced for each place, and err by so many metres where it is about right."""
SQUARED_RISE_SIGMA = 3.0
"""m²."""


def among_walls(
    grid: Grid, bases: Array, distances: Array, mark: Landmark, antenna_height: float
) -> Landmark:
    """The place nearby that fits best, with the walls that its own links would cross."""
    few = np.linspace(0, len(bases) - 1, RANGES).astype(int)
    spots, distances = bases[few, 0] + 1j * bases[few, 1], distances[few]
    (x, y, z), radio = mark.position, RADIO.parameters
    sigmas = radio["offset"].sigma, radio["scale"].sigma, SQUARED_RISE_SIGMA, *EXCESS.sigmas

    def cost(place: complex) -> float:
        crossed = np.array([obstacles_between(grid, spot, place) for spot in spots.tolist()])
        slant = np.hypot(np.abs(spots - place), z - antenna_height) + 1e-3
        rows = np.column_stack([np.ones(RANGES), slant, 0.5 / slant, crossed]) * sigmas / NOISE
        errors = (distances - slant - crossed @ EXCESS.means) / NOISE
        strains = np.linalg.solve(rows.T @ rows + np.eye(len(sigmas)), rows.T @ errors)
        return float(2 * np.log1p((errors - rows @ strains) ** 2 / 2).sum() + strains @ strains)

    best = complex(x, y)
    for reach, step in SEARCHES:
        steps = np.arange(-reach, reach + step / 2, step)
        best = min((best + np.add.outer(steps, 1j * steps)).ravel().tolist(), key=cost)
    return replace(mark, position=(best.real, best.imag, z))
