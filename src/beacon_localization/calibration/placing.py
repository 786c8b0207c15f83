"""A first place for a beacon or marker, from readings along a known path."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from ..estimation.gaussian import Array
from ..events import Range, Sighting
from ..geometry import Pose
from ..record import RangeFit
from ..site import Landmark

MIN_RANGES, MIN_SIGHTINGS = 20, 3
MAX_RANGES = 300
USUAL_RISE = 1.5
MIRROR_MARGIN = 25.0
"""How much worse, in χ², a beacon's mirror image must fit before the beacon is placed."""


def place_beacon(
    bases: Array, ranges: Sequence[Range], fit: RangeFit, height: float | None
) -> Landmark | None:
    """From starts all round the drive. None while another place fits nearly as well."""
    if len(ranges) < MIN_RANGES:
        return None
    every, antenna = len(ranges) // MAX_RANGES + 1, ranges[0].antenna
    spots = np.array([Pose(*base).then(Pose(*antenna[:2]))[:2] for base in bases[::every].tolist()])
    distances = np.array([fit.correct(event.distance) for event in ranges[::every]])
    centre, reach = spots.mean(axis=0), float(np.median(distances))
    sigma = 0.1 + 0.015 * reach
    if np.linalg.svd(spots - centre, compute_uv=False)[-1] / math.sqrt(len(spots)) < sigma:
        return None  # Too nearly a straight line.

    def misfit(guess: Array) -> Array:
        """Of x, y, rise and range scale."""
        rise = guess[2] if height is None else height - antenna[2]
        slant = np.sqrt(((spots - guess[:2]) ** 2).sum(axis=1) + rise**2)
        priors = [guess[2] - USUAL_RISE, (guess[3] - 1.0) / 0.02]
        return np.append((guess[3] * slant - distances) / sigma, priors)

    ring = complex(*centre) + reach * np.exp(1j * np.arange(6) * math.tau / 6)
    starts = [(spot.real, spot.imag, USUAL_RISE, 1.0) for spot in ring]
    fits = [least_squares(misfit, start, loss="soft_l1", max_nfev=40) for start in starts]
    best = min(fits, key=lambda found: found.cost)
    rivals = [found.cost for found in fits if math.dist(found.x[:2], best.x[:2]) > 0.25 * reach]
    spread = np.linalg.inv(best.jac.T @ best.jac + 1e-6 * np.eye(4))[:2, :2]
    if (
        2 * (min(rivals, default=math.inf) - best.cost) < MIRROR_MARGIN
        or np.trace(spread) > (0.15 * reach) ** 2
    ):
        return None
    z = antenna[2] + abs(best.x[2]) if height is None else height
    return Landmark((float(best.x[0]), float(best.x[1]), float(z)))


def place_marker(bases: Array, sightings: Sequence[Sighting]) -> Landmark | None:
    """The median of where it was seen, and of the way that it faced where that could be told."""
    if len(sightings) < MIN_SIGHTINGS:
        return None
    poses = np.array(
        [
            Pose(*base)
            .then(s.camera)
            .then(
                Pose(s.distance * math.cos(s.bearing), s.distance * math.sin(s.bearing), s.facing)
            )
            for base, s in zip(bases.tolist(), sightings, strict=True)
        ]
    )
    x, y = np.median(poses[:, :2], axis=0).tolist()
    normals = np.exp(1j * poses[[sighting.facing_sigma > 0 for sighting in sightings], 2])
    facing = (
        math.atan2(np.median(normals.imag), np.median(normals.real))
        if len(normals) >= MIN_SIGHTINGS
        else None
    )
    return Landmark(
        (x, y, float(np.median([sighting.height for sighting in sightings]))), facing=facing
    )
