"""Where the robot could be, from the latest readings alone."""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..estimation.least_squares import IllConditionedError
from ..estimation.trilateration import Fix, trilaterate
from ..geometry import Pose
from ..models.beacon_range import BeaconRange
from ..models.marker_sighting import MarkerSighting
from .blocks import sensor_block
from .odometry import Trail
from .readings import CAMERA, RADIO, LinkName, Reading, seen_at
from .tracker import UNKNOWN_HEADING, Tracker

WINDOW_SECONDS = 3.0
MAX_RANGES = 12
RING_POSES = 24


class Snapshot:
    """The latest reading of each beacon and marker."""

    def __init__(self, tracker: Tracker, trail: Trail) -> None:
        self._tracker, self._trail = tracker, trail
        self._latest: dict[LinkName, Reading] = {}

    def add(self, reading: Reading) -> bool:
        """True where this link had been heard already, so that a round is complete."""
        repeated = self._latest.pop(reading.link, None) is not None
        self._latest[reading.link] = reading
        oldest = next(iter(self._latest.values()))
        if reading.stamp - oldest.stamp > WINDOW_SECONDS:
            del self._latest[oldest.link]
        return repeated

    def ranges(self, since: float, without: str | None = None) -> list[Reading]:
        fresh = [
            reading
            for reading in self._latest.values()
            if reading.sensor is RADIO and reading.stamp >= since and reading.link[1] != without
        ]
        return sorted(fresh, key=lambda reading: reading.distance)[:MAX_RANGES]

    def radii(self, since: float) -> dict[str, float]:
        """Each beacon's calibrated range, as seen from above."""
        ranges = self.ranges(since)
        anchors, distances, _ = self.calibrated(ranges, None)
        flat = np.sqrt(np.maximum(distances**2 - anchors[:, 2] ** 2, 0.0))
        return {
            reading.link[1]: radius for reading, radius in zip(ranges, flat.tolist(), strict=True)
        }

    def fix(self, ranges: list[Reading], yaw: float | None, afresh: bool = False) -> Fix | None:
        """Trilaterate the base. Without its heading, motion and the antenna's lever are noise."""
        try:
            return trilaterate(*self.calibrated(ranges, yaw, afresh)) if len(ranges) >= 2 else None
        except IllConditionedError:
            return None

    def calibrated(
        self, ranges: list[Reading], yaw: float | None, afresh: bool = False
    ) -> tuple[Array, Array, Array]:
        """Anchors, ranges and sigmas, as if all were measured now from the base."""
        believed = (lambda prior: prior) if afresh else self._tracker.roster.believed
        radio = believed(sensor_block(RADIO.block, self._tracker.calibration))
        (_, scale, offset), (_, scale_sigma, offset_sigma) = radio.means, radio.sigmas
        anchors, distances, sigmas = [], [], []
        for reading in ranges:
            assert isinstance(reading.model, BeaconRange)
            antenna = self._trail.since(reading.stamp).then(reading.mount)
            lever, own = complex(antenna.x, antenna.y), believed(reading.landmark)
            spot = reading.model.beacon - (0.0 if yaw is None else lever * cmath.rect(1.0, yaw))
            anchors.append((spot.real, spot.imag, reading.model.rise))
            gain = scale + reading.model.own_scale
            distances.append(max((reading.distance - offset - own.means[0]) / gain, 0.0))
            white = math.sqrt(self._tracker.white_covariance(reading)[0, 0])
            unknown = (scale_sigma * reading.distance, offset_sigma, own.sigmas[0])
            sigmas.append(math.hypot(white, *unknown, abs(lever) if yaw is None else 0.0))
        return np.reshape(anchors, (-1, 3)), np.array(distances), np.array(sigmas)

    def around_beacons(
        self, since: float, without: str | None = None, afresh: bool = False
    ) -> list[Gaussian]:
        """One pose, or a mirrored pair, of unknown heading. `afresh` leaves out what has been
        learned of the radios, and gives nothing unless the ranges agree.
        """
        fix = self.fix(self.ranges(since, without), None, afresh)
        if fix is None or (afresh and fix.chi_square > 12.0):
            return []
        spots = [fix.position] if fix.mirror is None else [fix.position, fix.mirror]
        # Wide, because the filter will be given these beacons' ranges again.
        variance = 2.0 * np.trace(fix.covariance) + 0.2**2
        if fix.mirror is not None:
            variance = min(variance, (math.dist(*spots) / 4) ** 2 + 0.1**2)
        covariance = np.diag([variance, variance, UNKNOWN_HEADING])
        return [Gaussian(np.append(spot, 0.0), covariance) for spot in spots]

    def around_marker(self, wanted: Callable[[LinkName], bool] = bool) -> list[Gaussian]:
        """The ring of poses from which the marker last seen looks as it did."""
        sightings = [r for r in self._latest.values() if r.sensor is CAMERA and wanted(r.link)]
        if not sightings:
            return []
        reading = sightings[-1]
        assert isinstance(reading.model, MarkerSighting)
        local = seen_at(reading)
        now = self._trail.since(reading.stamp).then(Pose(local.real, local.imag))
        poses = []
        for yaw in np.linspace(-math.pi, math.pi, RING_POSES, endpoint=False):
            arm = complex(now.x, now.y) * cmath.rect(1.0, yaw)
            spot = reading.model.marker - arm
            along_ring = np.array([arm.imag, -arm.real, 1.0]) * 0.6 * math.tau / RING_POSES
            slack = (0.1 + 0.05 * reading.distance) ** 2
            covariance = np.outer(along_ring, along_ring) + np.diag([slack, slack, 0.03**2])
            poses.append(Gaussian(np.array([spot.real, spot.imag, yaw]), covariance))
        return poses
