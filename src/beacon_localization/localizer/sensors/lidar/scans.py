"""Whole scans, matched to an occupancy map."""

import math

import numpy as np

from ....estimation.gaussian import Array
from ....events import LaserScan
from ....grid import NO_MAP, Grid
from ....perception.scan import MAX_BEAMS, MAX_PERIOD, Scan, points_of
from ....perception.sweep import MIN_TURN
from ....record import Calibration
from ....site import Site
from ...estimate import Status
from ...filter.filter import Filter
from ...log import Log
from ..sensor import Agreement
from .matching import NO_VOIDS, RAYS
from .readings import SCANNER, Returns
from .scanner import Scanner
from .sensor import Lidar
from .surface import Surface

BEAMS = 180
"""Denser scans are thinned to about this many, which loses nothing against a map's errors."""
VOID_REACH = 3.0
"""m. A lidar may miss walls that are further off, or than 0.9 of its longest return."""
MASK_METRES = 2.0
"""m. A beam that has had no return in so long a drive is masked, and says nothing."""


class Scans(Lidar):
    event, spec = LaserScan, SCANNER

    def __init__(self, site: Site, calibration: Calibration) -> None:
        super().__init__(None if site.map in (None, NO_MAP) else Surface(site.map), calibration)

    def set_map(self, grid: Grid) -> None:
        self.set_surface(Surface(grid))

    def agreement(self, belief: Filter) -> Agreement:
        if self._finder is None:
            return Agreement(
                unsure=None if belief.links else (Status.STARTING, "no map has come yet")
            )
        return super().agreement(belief)

    def check(self, event: LaserScan, log: Log) -> LaserScan | str:
        if self._finder is None:
            return "no map yet"
        ranges = np.asarray(event.ranges)
        if len(ranges) > MAX_BEAMS:
            log.notice("beams", f"scan: there are {len(ranges)} beams; the limit is {MAX_BEAMS}")
        if len(ranges) > MAX_BEAMS or not math.isfinite(sum(event.scanner)):
            return "invalid"
        return event._replace(
            ranges=ranges, period=event.period if 0 < event.period < MAX_PERIOD else 0.0
        )

    def fingerprint(self, event: LaserScan) -> int:
        return hash(event.ranges[::4].tobytes())

    def few_returns(self, event: LaserScan) -> Returns:
        points = points_of(Scan(*event[1:7]), RAYS)[0]
        return Returns(event.stamp, event.lidar, event.scanner, points)

    def returns(self, event: LaserScan, scanner: Scanner, belief: Filter) -> Returns:
        """As seen from the middle of the sweep."""
        points, beams, every = points_of(Scan(*event[1:7]), BEAMS)
        period, by_sweep = scanner.sweep.period(event.period, event.stamp), None
        speed, turn_rate = belief.rates(self.spec, event.stamp, event.scanner)
        voids = _voids(event, scanner, beams, np.abs(points), every, belief.travel)
        phases = beams * (every / max(len(event.ranges), 1)) - 0.5
        if speed or turn_rate:
            seconds = scanner.sweep.seconds * phases
            points = points * np.exp(1j * turn_rate * seconds) + speed * seconds
        if abs(turn_rate) * period > MIN_TURN:
            by_sweep = phases * (speed + 1j * turn_rate * points)
        return Returns(event.stamp, event.lidar, event.scanner, points, period, by_sweep, voids)


def _voids(
    scan: LaserScan, scanner: Scanner, beams: Array, ranges: Array, every: int, travel: float
) -> Array:
    """Where whole runs of beams met nothing."""
    count = len(scan.ranges[::every])
    if scanner.reached is None or len(scanner.reached) != count:
        scanner.reached = np.zeros(count)
    scanner.reached[beams] = np.maximum(scanner.reached[beams], ranges)
    run = max(count // RAYS, 1)
    if len(beams) > count - run:
        return NO_VOIDS
    empty = (scanner.reached > 0.0) | (travel < MASK_METRES) & ~np.isnan(scan.ranges[::every])
    empty[beams] = False
    runs = np.flatnonzero(empty[: count // run * run].reshape(-1, run).all(axis=1))
    angles = scan.first_angle + scan.angle_step * every * (run * runs + (run - 1) / 2)
    return min(VOID_REACH, 0.9 * scanner.reached.max()) * np.exp(1j * angles)
