"""Where the robot could be, from each beacon's latest range alone."""

import cmath
import math

import numpy as np

from ....estimation.gaussian import UNKNOWN_HEADING, Array, Gaussian
from ....estimation.least_squares import IllConditionedError
from ....estimation.trilateration import Fix, trilaterate
from ....models.beacon_range import BeaconRange
from ...filter.filter import Filter
from ...filter.links import RECENT_SECONDS
from ...filter.reading import Link, Reading
from .obstacles import EXCESS
from .readings import RADIO

FRESH_SECONDS = 1.5
"""s. For a search only ranges this new are used, since the robot may just have been moved."""
MAX_RANGES = 12
"""The nearest so many give a fix. More add cost and blocked paths, and little else."""
FIX_SIGMA, MIRRORED_SIGMA = 0.2, 0.1
"""m. Added to a fix, since the filter is given its ranges again; less, to keep a mirror apart."""


class LatestRanges:
    def __init__(self) -> None:
        self.by_link: dict[Link, Reading] = {}

    def add(self, reading: Reading) -> bool:
        """True where this beacon had been heard already, so that a round is complete."""
        repeated = self.by_link.pop(reading.link, None) is not None
        self.by_link[reading.link] = reading
        oldest = next(iter(self.by_link.values()))
        if reading.stamp - oldest.stamp > RECENT_SECONDS:
            del self.by_link[oldest.link]
        return repeated

    def since(self, stamp: float, without: Link | None = None) -> list[Reading]:
        fresh = [r for link, r in self.by_link.items() if r.stamp >= stamp and link != without]
        return sorted(fresh, key=lambda reading: reading.distance)[:MAX_RANGES]


def calibrated(
    ranges: list[Reading], belief: Filter, yaw: float | None
) -> tuple[Array, Array, Array]:
    """Anchors, ranges and sigmas, as if all were measured now from the base.

    Without the heading, motion and the antenna's lever count as noise.
    """
    believed = belief.landmarks.believed
    _, (_, scale, offset), (_, scale_sigma, offset_sigma) = believed(belief.priors[RADIO.name])
    anchors, distances, sigmas = [], [], []
    for reading in ranges:
        assert isinstance(reading.model, BeaconRange)
        assert reading.landmark
        antenna = belief.history.since(reading.stamp).then(reading.mount)
        lever, own = complex(antenna.x, antenna.y), believed(reading.landmark)
        spot = reading.model.beacon - (0.0 if yaw is None else lever * cmath.rect(1.0, yaw))
        anchors.append((spot.real, spot.imag, reading.model.rise))
        gain = scale + reading.model.own_scale
        detour = excess(belief, reading.model.walls, reading.model.surfaces)
        distances.append(max((reading.distance - offset - own.means[0] - detour) / gain, 0.0))
        white = math.sqrt(belief.white.covariance(reading)[0, 0])
        unknown = (scale_sigma * reading.distance, offset_sigma, own.sigmas[0])
        sigmas.append(math.hypot(white, *unknown, abs(lever) if yaw is None else 0.0))
    return np.reshape(anchors, (-1, 3)), np.array(distances), np.array(sigmas)


def excess(belief: Filter, walls: int, surfaces: int) -> float:
    """What so many obstacles are believed to add to a range."""
    if not walls:
        return 0.0
    per_wall, per_surface = belief.landmarks.believed(EXCESS).means
    return walls * per_wall + surfaces * per_surface


def fix_from(ranges: list[Reading], belief: Filter, yaw: float | None) -> Fix | None:
    try:
        return trilaterate(*calibrated(ranges, belief, yaw)) if len(ranges) >= 2 else None
    except IllConditionedError:
        return None


def poses_from(ranges: list[Reading], belief: Filter) -> list[Gaussian]:
    """One pose, or a mirrored pair, of unknown heading."""
    fix = fix_from(ranges, belief, None)
    if fix is None:
        return []
    spots = [fix.position] if fix.mirror is None else [fix.position, fix.mirror]
    variance = 2.0 * np.trace(fix.covariance) + FIX_SIGMA**2
    if fix.mirror is not None:
        variance = min(variance, (math.dist(*spots) / 4) ** 2 + MIRRORED_SIGMA**2)
    covariance = np.diag([variance, variance, UNKNOWN_HEADING])
    return [Gaussian(np.append(spot, 0.0), covariance) for spot in spots]
