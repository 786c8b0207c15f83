"""Camera sightings of markers."""

import cmath
import math

import numpy as np

from ...estimation.gaussian import Array, Gaussian
from ...estimation.model import Measurement
from ...events import Sighting
from ...geometry import Pose
from ...models.marker_sighting import MarkerFacing, MarkerSighting, view_terms
from ...site import IdMatcher, Landmark, Site
from ..filter.blocks import Block, Finding, Parameter, SlowBlock
from ..filter.filter import Filter
from ..filter.links import RECENT_SECONDS, STEADY_READINGS
from ..filter.outliers import Component, OutlierModel
from ..filter.reading import Reading, SensorSpec
from ..integrity.landmark_case import Sample
from ..integrity.landmark_witness import LandmarkWitness
from ..log import Log
from .sensor import MAX_DISTANCE, Agreement, Sensor

PRINT_SIGMA = 0.007
"""Share of a marker's size. Printers scale, and paper curls."""
CAMERA = SensorSpec(
    name="camera",
    stream="sightings",
    landmark="marker",
    parameters={  # Of a camera that is mounted by hand, and calibrated with a printed board.
        "time_offset": Parameter(
            0.0, 0.15, "odometry's lead on sightings, s",
            Finding(0.1, 1, "the odometry runs {:.2f} s {} the sightings", "ahead of", "behind"),
        ),
        "scale": Parameter(
            1.0, 0.03, "marker range scale",
            Finding(0.02, 100, "markers are seen {:.1f}% too {}; check their size", "far", "near"),
        ),
        "offset": Parameter(0.0, 0.03),
        "scale_by_side": Parameter(0.0, 0.01),
        "scale_by_edge": Parameter(0.0, 0.03),
        "scale_by_distance": Parameter(0.0, 0.003),
        "mounting_angle": Parameter(
            0.0, 0.04, "camera angle, rad",
            Finding(0.01, math.degrees(1), "the camera is turned {:.1f}° to the {}"),
        ),
        "bearing_by_side": Parameter(0.0, 0.02),
        "bearing_by_edge": Parameter(0.0, 0.08),
        "mounting_forward": Parameter(0.0, 0.03),
        "mounting_left": Parameter(0.0, 0.02),
    },
    outliers=OutlierModel.symmetric(2, 0.7),  # A misread id: twice the range, or 40° off.
    noise_terms={"slow_marker_scale": 0.007, "slow_marker_bearing": 0.005},  # Share, and rad.
    free_sigmas=(0.7, 0.7, PRINT_SIGMA),  # m, m, and its size as before.
    least_noise=0.11,
    usual_delay=0.7,
    capacity=(18, 24),
    true_clock=True,
    residuals=("", "bearing"),
)  # fmt: skip
TILT_OUTLIERS = OutlierModel(  # A marker's tilt can flip to its mirror image.
    1,
    Component("clear", 0.8, 1.0),
    Component("noisy", 0.1, 4.0),
    Component("wild", 0.1, 1.0, floor=1.5**2),
)
VIEW_LENGTH = 0.25
"""m. Over about this distance, a marker moves on to other pixels and other light."""
RANGE_SHARE, BEARING_SIGMA = 0.015, 0.015
"""Share of the range, and rad. The noise where the detector states none, before any is learned."""
LEAST_ALONG, LEAST_ACROSS = 0.005, 0.002
"""m. A camera that shakes places no marker better, whatever the detector states."""
MIN_DISTANCE, MAX_ANGLE, SIGMA_LIMITS = 0.02, 7.0, (1e-6, 100.0)
"""m, rad, and m or rad. Outside these, the detector has left a field unset."""
TILT_SECONDS, TILT_HEADING = 0.5, 0.15
"""s and rad. A tilt's errors repeat, so it is used rarely, and only while the heading is vaguer."""
RING_POSES, RING_OVERLAP = 24, 0.6
"""Round one marker, and each one's sigma along the ring in spacings, so that they leave no gap."""
RING_SIGMA, RING_SHARE, RING_HEADING = 0.1, 0.05, 0.03
"""m, share of the range, and rad: the width of that ring with an uncalibrated camera."""
PUSHED = 0.35
"""m. The sigma of a pose that may have been pushed too little for a search."""
SOUND_ERROR = (0.05, 0.03)
"""m, and share of the range: how far off a sound sighting can be."""


def sighting_reading(event: Sighting, marker: Landmark) -> Reading:
    link, distance = (CAMERA.name, event.marker), event.distance
    sigmas = (
        math.hypot(event.distance_sigma or RANGE_SHARE * distance, LEAST_ALONG) / distance,
        math.hypot(event.bearing_sigma or BEARING_SIGMA, LEAST_ACROSS / distance),
    )
    place, view = complex(*marker.position[:2]), view_terms(event.bearing)
    return Reading(
        event.stamp,
        CAMERA,
        MarkerSighting(place, view),
        np.array([math.log(distance), event.bearing]),
        np.diag(np.square(sigmas)),
        event.marker,
        Block(link, (0.0, 0.0, 0.0), (marker.sigma, marker.sigma, PRINT_SIGMA)),
        SlowBlock(("slow", link), tuple(CAMERA.noise_terms), VIEW_LENGTH),
        event.camera,
        ("marker range", "marker bearing"),
        distance,
    )


class Markers(Sensor):
    event, spec = Sighting, CAMERA

    def __init__(self, site: Site) -> None:
        self.surveying = site.is_unknown
        self.in_use = bool(site.markers) or self.surveying
        self._site, self._ids = site, IdMatcher(site.markers)
        self._docks = {target.marker for target in site.targets.values()}
        self._latest: dict[str, Sighting] = {}
        self._tilt_used, self._denied = -math.inf, False
        self.witness: LandmarkWitness = LandmarkWitness(CAMERA, *SOUND_ERROR)

    def check(self, event: Sighting, log: Log) -> Sighting | str:
        given = str(event.marker)
        marker = given if self.surveying else self._ids.match(given)
        if marker is None:
            log.notice("strange marker", f"sightings: marker {given[:20]} is not in the site")
            return "not in the site"
        if marker in self._docks:
            return "a target"
        near = MIN_DISTANCE < (event.distance or 0.0) < MAX_DISTANCE
        if not (near and abs(event.bearing) < MAX_ANGLE and math.isfinite(sum(event.camera))):
            return "invalid"
        distance, bearing, facing = (
            sigma if SIGMA_LIMITS[0] < sigma < SIGMA_LIMITS[1] else 0.0
            for sigma in (event.distance_sigma, event.bearing_sigma, event.facing_sigma)
        )
        return event._replace(
            marker=marker,
            distance_sigma=distance,
            bearing_sigma=bearing,
            facing_sigma=facing if abs(event.facing) < MAX_ANGLE else 0.0,
        )

    def link_id(self, event: Sighting) -> str:
        return event.marker

    def fingerprint(self, event: Sighting) -> tuple[float, float]:
        return event.distance, event.bearing

    def remember(self, event: Sighting, belief: Filter) -> None:
        place, (x, y, yaw) = complex(*self._site.markers[event.marker].position[:2]), event.camera
        seen = event.distance, event.bearing + yaw
        self.witness.add(Sample(event.stamp, event.marker, place, 0.0, complex(x, y), *seen))
        self._latest = {
            marker: earlier
            for marker, earlier in self._latest.items()
            if marker != event.marker and event.stamp - earlier.stamp <= RECENT_SECONDS
        } | {event.marker: event}

    def readings(self, event: Sighting, belief: Filter) -> list[Reading]:
        belief.bank.split_headings()
        self._use_tilt(event, belief)
        # What the tangent misses. After a long blind drive, it is not small.
        covariance = belief.state.belief.covariance
        swing = (covariance[:, 0, 0] + covariance[:, 1, 1]) / event.distance**2
        curvature = 0.5 * swing[:, None, None] ** 2 * np.eye(2)
        reading = sighting_reading(event, self._site.markers[event.marker])
        return [reading._replace(extra_covariance=curvature)]

    def poses(self, belief: Filter) -> list[Gaussian]:
        """The ring from which the last marker that is new, or disagrees, looks as it did."""
        for marker, seen in reversed(self._latest.items()):
            link = belief.links.get((CAMERA.name, marker))
            if not link or link.bad_for:
                fresh = not belief.started or belief.now - seen.stamp <= RECENT_SECONDS
                return self._ring(seen, belief) if fresh else []
        return []

    def hinted(self, belief: Filter) -> None:
        self._denied = False

    def agreement(self, belief: Filter) -> Agreement:
        """A marker that disagrees with nothing else in view is misplaced, or the robot has been
        pushed. The next alone fits either way, so only two together clear the pose."""
        recent = [own for own in belief.links.values() if belief.now - own.heard < RECENT_SECONDS]
        if len(recent) == 1:
            self._denied |= recent[0].sensor is CAMERA and recent[0].bad_for >= STEADY_READINGS
        elif recent:
            self._denied &= any(own.good_for < STEADY_READINGS for own in recent)
        return super().agreement(belief)._replace(unchecked=PUSHED * self._denied)

    def residual(self, reading: Reading, error: Array) -> Array:
        return error * (reading.distance, 1.0)

    def _ring(self, seen: Sighting, belief: Filter) -> list[Gaussian]:
        camera = seen.camera
        local = complex(camera.x, camera.y) + cmath.rect(seen.distance, seen.bearing + camera.yaw)
        now = belief.history.since(seen.stamp).then(Pose(local.real, local.imag))
        marker = complex(*self._site.markers[seen.marker].position[:2])
        slack, poses = (RING_SIGMA + RING_SHARE * seen.distance) ** 2, []
        for yaw in np.linspace(-math.pi, math.pi, RING_POSES, endpoint=False):
            arm = complex(now.x, now.y) * cmath.rect(1.0, yaw)
            along = np.array([arm.imag, -arm.real, 1.0]) * RING_OVERLAP * math.tau / RING_POSES
            covariance = np.outer(along, along) + np.diag([slack, slack, RING_HEADING**2])
            spot = marker - arm
            poses.append(Gaussian(np.array([spot.real, spot.imag, yaw]), covariance))
        return poses

    def _use_tilt(self, seen: Sighting, belief: Filter) -> None:
        """Take the heading from the way that the marker faces, to break ties on the ring."""
        facing = self._site.markers[seen.marker].facing
        if facing is None or not seen.facing_sigma or belief.now - self._tilt_used < TILT_SECONDS:
            return
        variance = belief.bank.merged(np.arange(3)).covariance[2, 2]
        if variance > max(seen.facing_sigma / 2, TILT_HEADING) ** 2:
            self._tilt_used = belief.now
            model = MarkerFacing(facing, seen.camera.yaw + belief.history.since(seen.stamp).yaw)
            noise = TILT_OUTLIERS.mixture(np.array([[seen.facing_sigma**2]]), TILT_OUTLIERS.weights)
            belief.apply(Measurement(model, slice(2, 3), np.array([seen.facing]), noise))
