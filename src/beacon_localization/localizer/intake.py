"""The door to the filter: refuses what cannot be true, and knows the site's ids."""

import math

import numpy as np

from ..errors import unknown_name
from ..events import Lines, Motion, Observation, Odometry, Range, Sighting, WheelAngles
from ..site import MAX_ID_LENGTH, IdMatcher, Site
from .log import Log

REPEAT_SECONDS = 0.02
"""One reading of a link in each slot this long is used, which also bounds the work in a burst."""
MAX_SIGHT = 100.0
MAX_SWEEP = 2.0


def is_sound(event: Motion) -> bool:
    if isinstance(event, Odometry):
        return all(abs(value) < 1e8 for value in event.pose)
    if isinstance(event, WheelAngles):
        return abs(event.left) < 1e10 and abs(event.right) < 1e10
    return math.isfinite(event.rate)


class Intake:
    def __init__(self, site: Site, log: Log) -> None:
        self._site, self._log = site, log
        self._beacons, self._markers = IdMatcher(site.beacons), IdMatcher(site.markers)
        self._docks = {target.marker for target in site.targets.values()}
        points = site.points()
        self._span = float(np.hypot(*np.ptp(points, axis=0))) if len(points) else 100.0
        self._seen: dict[tuple[str, int], None] = {}
        self._too_long = 0

    def check(self, event: Observation) -> Observation | str:
        """The event with the site's id, or the reason why it is refused."""
        if isinstance(event, Range):
            return self._check_range(event)
        if isinstance(event, Sighting):
            return self._check_sighting(event)
        return self._check_lines(event)

    def is_repeat(self, event: Observation) -> bool:
        link = "" if isinstance(event, Lines) else event[1]
        key = (type(event).__name__ + str(link), int(event.stamp / REPEAT_SECONDS))
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > 4000:
            self._seen = dict.fromkeys(list(self._seen)[2000:])
        return False

    def _check_range(self, event: Range) -> Range | str:
        beacon = (
            event.beacon[:MAX_ID_LENGTH]
            if self._site.is_unknown
            else self._beacons.match(event.beacon)
        )
        if beacon is None:
            hint = unknown_name("beacon", event.beacon, list(self._site.beacons)[:20])
            self._log.notice("strange beacon", f"ranges: {hint}")
            return "not in the site"
        if not 0.0 < event.distance < math.inf:
            return "invalid"
        if event.distance > 3.0 * self._span + 30.0:
            self._too_long += 1
            if self._too_long == 10:
                unit = (
                    "millimetres"
                    if event.distance > 150.0 * max(self._span, 3.0)
                    else "centimetres"
                )
                self._log.notice(
                    "unit",
                    f"ranges: {event.distance:g} m cannot be, in a site {self._span:.1f} m across; "
                    f"the driver may send {unit}: set range_unit",
                )
            return "too long"
        self._too_long = max(self._too_long - 1, 0)
        variance = event.variance if 1e-8 < event.variance < 1e6 else 0.0
        return Range(event.stamp, beacon, event.distance, variance, event.antenna)

    def _check_sighting(self, event: Sighting) -> Sighting | str:
        marker = event.marker if self._site.is_unknown else self._markers.match(event.marker)
        if marker is None:
            self._log.notice(
                "strange marker", f"sightings: marker {event.marker[:20]} is not in the site"
            )
            return "not in the site"
        if marker in self._docks:
            return "a target"
        if not (0.02 < event.distance < MAX_SIGHT and abs(event.bearing) < 7.0):
            return "invalid"
        sigmas = (event.distance_sigma, event.bearing_sigma, event.facing_sigma)
        distance, bearing, facing = (sigma if 1e-6 < sigma < 100.0 else 0.0 for sigma in sigmas)
        return event._replace(
            marker=marker,
            distance_sigma=distance,
            bearing_sigma=bearing,
            facing_sigma=facing if abs(event.facing) < 7.0 else 0.0,
        )

    def _check_lines(self, event: Lines) -> Lines | str:
        if not (len(self._site.walls) or self._site.is_unknown):
            return "no walls in the site"
        with np.errstate(invalid="ignore", over="ignore"):
            first, second = event.covariances[:, 0, 0], event.covariances[:, 1, 1]
            sound = (np.abs(event.ends) < MAX_SIGHT).all(axis=(1, 2))
            sound &= (first >= 0) & (second >= 0) & (first + second < 1.0)
            sound &= event.covariances[:, 0, 1] ** 2 <= 1.001 * first * second
        if not abs(event.sweep) < MAX_SWEEP:
            return "invalid"
        if not sound.all():
            self._log.count("lines", "invalid")
        return event._replace(ends=event.ends[sound], covariances=event.covariances[sound])
