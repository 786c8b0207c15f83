"""Matches returns to one map, and learns how deep behind its surfaces the real ones lie."""

import numpy as np

from ....estimation.gaussian import Array, Gaussian
from . import places
from .matching import Match, match, seen_through
from .places import Places
from .readings import Returns
from .scanner import Scanner
from .search import PEAKS, Region, Search
from .surface import Surface
from .trust import VIEW_METRES

DEPTH_MEMORY, LEAST_NEWS = 100.0, 0.08
"""Views. The depth is the same all over a map, and is learned only from a spot that is this new."""


class Matcher:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._depth, self._depth_weight = 0.0, 2.0

    def match(
        self, returns: Returns, starts: Array, priors: Array, widths: tuple[float, ...] = (2.0,)
    ) -> Match:
        points, by_sweep = returns.points, returns.by_sweep
        return match(self.surface, points, starts, priors, widths, self._depth, by_sweep)

    def through(self, returns: Returns, poses: Array) -> Array:
        return seen_through(self.surface, returns.points, poses, returns.voids)

    def search(self, returns: Returns, region: Region | None = None, peaks: int = PEAKS) -> Search:
        return Search(self.surface, returns.points, region, peaks, self._depth, returns.voids)

    def near(
        self, returns: Returns, priors: Gaussian, log_odds: Array, region: Region, peaks: int = 40
    ) -> Places:
        """The places in a small region, each joined to one of these poses of the scanner."""
        found = self.search(returns, region, peaks).work()
        assert found
        return places.given(found, priors, log_odds)

    def learn(self, found: Match, returns: Returns, scanner: Scanner, travel: float) -> None:
        """The depth and the lidar's sweep, each from what the pose cannot explain."""
        news = min((travel - scanner.learned_at) / VIEW_METRES, 1.0)
        if news < LEAST_NEWS / (1 if returns.by_sweep is None else 2):
            return
        scanner.learned_at, information, gradient = travel, found.information[0], found.gradient[0]
        explained = np.linalg.solve(information[:3, :3] + np.eye(3), information[:3, 3:]).T
        left = (information[3:, 3:] - explained @ information[:3, 3:]).diagonal().tolist()
        scores = (explained @ gradient[:3] - gradient[3:]).tolist()
        weight = news * left[0] / information[3, 3]
        self._depth_weight = min(self._depth_weight + weight, DEPTH_MEMORY)
        depth = self._depth + scores[0] / (left[0] + 1e-9) * weight / self._depth_weight
        self._depth = min(max(depth, -2 * self.surface.sigma), 2 * self.surface.sigma)
        if returns.by_sweep is not None:
            scanner.sweep.learn(scores[1], left[1], returns.period, 1.0)
