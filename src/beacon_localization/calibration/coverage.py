"""How well a site's beacons can fix a robot, at each place on its floor."""

from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..grid import NO_MAP
from ..localizer.sensors.beacons.obstacles import EXCESS_SIGMA, obstacles_between
from ..site import Site

RANGE_SIGMA = 0.1
"""m. That of a usual UWB range."""
WEAK = 0.3
"""m. A fix that errs by more will not take a robot through a door."""
CELLS = 80
"""Along each side of the picture."""
NEAREST = 12
"""Beacons. The localizer's fixes use no more."""


class Coverage(NamedTuple):
    xs: Array
    ys: Array
    errors: Array
    """The RMS error of one fix, from ranges good to RANGE_SIGMA in the open."""


def coverage(site: Site) -> Coverage:
    """With a map, a link through walls is as much worse as the filter takes it to be."""
    points, grid = site.points(), site.map if site.map is not NO_MAP else None
    size = np.ptp(points, axis=0)
    margin = np.maximum(0.0, (0.4 * size.max() + 0.5 - size) / 2)
    cells = CELLS // 2 if grid else CELLS
    xs, ys = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, cells).T
    beacons = np.array([mark.position for mark in site.beacons.values()])
    places, errors = beacons[:, 0] + 1j * beacons[:, 1], np.empty((cells, cells))
    for row, y in enumerate(ys):
        offsets = np.column_stack([xs, np.full(cells, y), np.zeros(cells)])[:, None] - beacons
        slant = np.linalg.norm(offsets, axis=-1) + 1e-9
        weights = (slant <= np.sort(slant)[:, :NEAREST][:, -1:]) / RANGE_SIGMA**2
        for column, beacon in np.argwhere(weights) if grid else ():
            assert grid
            walls = obstacles_between(grid, complex(xs[column], y), places[beacon]).walls
            weights[column, beacon] = 1.0 / (RANGE_SIGMA**2 + walls * EXCESS_SIGMA**2)
        slopes = offsets[..., :2] * (np.sqrt(weights) / slant)[..., None]
        spread = np.linalg.inv(slopes.swapaxes(1, 2) @ slopes + 1e-4 * np.eye(2))
        errors[row] = np.sqrt(np.trace(spread, axis1=1, axis2=2))
    return Coverage(xs, ys, errors)


def weaknesses(site: Site) -> list[str]:
    spots, found = np.reshape([mark.position[:2] for mark in site.beacons.values()], (-1, 2)), []
    if len(spots) >= 2:
        length, width = np.linalg.svd(spots - spots.mean(axis=0), compute_uv=False)
        if width < 0.1 * length:
            found.append(
                "the beacons stand nearly in a row, so a place and its mirror image "
                "look alike; move one well off that line"
            )
        if (share := float(np.mean(coverage(site).errors > WEAK))) > 0.05:
            found.append(
                f"on {share:.0%} of the floor one fix errs by over {WEAK} m; spread the "
                "beacons round it"
            )
        if len(np.unique(spots.round(2), axis=0)) < len(spots):
            found.append("two beacons have the same x and y")
    if 0 < len(spots) < 4:
        found.append(
            f"with {len(spots)} beacon(s), a blocked or misplaced one cannot be noticed; "
            "use at least four"
        )
    if len(site.points()) and site.span() > 1500.0:
        found.append("the site is over a kilometre across; positions are in metres")
    return found
