"""The straight segments of scans, matched to the site's typed walls."""

import math
from dataclasses import replace

import numpy as np

from ....events import Lines
from ....record import Calibration
from ....site import Site
from ...log import Log
from ..sensor import MAX_DISTANCE
from .readings import SCANNER, Returns
from .sensor import Lidar
from .surface import WallSurface

MIN_LENGTH = 0.5
"""m. Shorter segments are mostly legs, people and boxes."""
MAX_SWEEP, MAX_VARIANCE = 2.0, 1.0
"""s and m². Beyond these, a field holds nonsense."""
SPACING, POINTS = 0.1, 120
"""m between the points that stand for a segment, or more, to keep to this many."""


class Walls(Lidar):
    event, spec = Lines, replace(SCANNER, stream="lines", made_from="scan")

    def __init__(self, site: Site, calibration: Calibration) -> None:
        super().__init__(WallSurface(site.walls) if len(site.walls) else None, calibration)
        self.surveying = site.is_unknown
        self.in_use = bool(len(site.walls)) or self.surveying

    def check(self, event: Lines, log: Log) -> Lines | str:
        if not self.in_use:
            return "no walls in the site"
        if not (abs(event.sweep) < MAX_SWEEP and math.isfinite(sum(event.scanner))):
            return "invalid"
        with np.errstate(invalid="ignore", over="ignore"):
            first, second = event.covariances[:, 0, 0], event.covariances[:, 1, 1]
            sound = (np.abs(event.ends) < MAX_DISTANCE).all(axis=(1, 2))
            sound &= (first >= 0) & (second >= 0) & (first + second < MAX_VARIANCE)
            sound &= event.covariances[:, 0, 1] ** 2 <= 1.001 * first * second  # As float32.
        if not sound.all():
            log.count(self.spec.stream, "invalid")
        if sound.any():
            self._scanner(event.lidar).sweep.seconds = event.sweep
        return event._replace(ends=event.ends[sound], covariances=event.covariances[sound])

    def few_returns(self, event: Lines) -> Returns:
        starts, ends = (event.ends @ (1.0, 1j)).T
        lengths = np.abs(ends - starts)
        lengths[lengths < MIN_LENGTH] = 0.0
        counts = (lengths / max(SPACING, lengths.sum() / POINTS)).astype(int)
        owners = np.repeat(np.arange(len(counts)), counts)
        shares = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[
            owners
        ]
        points = starts[owners] + shares * (ends - starts)[owners]
        return Returns(event.first_beam, event.lidar, event.scanner, points[points != 0])
