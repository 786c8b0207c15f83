"""Beacons as a sensor."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from ....errors import unknown_name
from ....estimation.gaussian import Gaussian
from ....estimation.trilateration import Fix
from ....events import Range
from ....geometry import Pose
from ....grid import NO_MAP, Grid
from ....record import Calibration, Known, RangeFit
from ....site import MAX_ID_LENGTH, MAX_RANGE, IdMatcher, Site, longest_range
from ...filter.bank import WIDE_HEADING
from ...filter.blocks import Block
from ...filter.filter import Filter
from ...filter.links import PASSING_SECONDS, RECENT_SECONDS, STEADY_READINGS, same_slot
from ...filter.reading import Link, Reading
from ...integrity.landmark_case import Sample
from ...integrity.landmark_witness import LandmarkWitness
from ...integrity.testimony import Drive, Testimony
from ...log import Log
from ..sensor import Agreement, Sensor
from .antennas import AntennaWitness
from .faults import MIN_BEACONS, BeaconFaults
from .fixes import FRESH_SECONDS, LatestRanges, calibrated, excess, fix_from, poses_from
from .obstacles import EXCESS_SIGMA, Obstacles, obstacles_between
from .readings import RADIO, RANGE_SIGMA, range_reading
from .unaided import Unaided

TOO_LONG_RUN = 10
"""So many impossible ranges are no outliers, but another unit."""
MAX_ANTENNAS, MAX_LEVER = 8, 10.0
"""How many a robot may have, and m from its base."""
RETRACE_METRES = 0.08
"""m. The obstacles on a link are counted again after so much motion."""
VARIANCE_LIMITS = (1e-8, 1e6)
"""m². Outside these, the driver has left the field unset."""
FIRST_FIX_BEACONS, ROUND_BEACONS = 6, 4
"""The first fix waits for this many, or for a whole round of this many, so as to outvote one."""
SNAPSHOT_SECONDS = 1.0
"""s. Ranges this new are shown, and make the trilateration estimator's fix."""
CALM_FAULTS = 0.1
"""A link that agrees, with under this share of faults, needs no watching."""
SPARE_GAIN, SPARE_SECONDS = 0.1, 0.9
"""Where the position's variance is under this share of a range's, one in each slot of so many
seconds does."""
JUMP_SIGMAS = 5.0
"""Two sound ranges from one spot differ by less."""
WILD_SHARE = 0.3
"""Of a link's recent readings. So many short or wild ones are not from a blocked path."""
LONG_RUN = 5
"""Readings in a row on one side. Noise changes sides sooner."""
MOST_EXPOSURE = 0.4
"""m. The sigma of a pose where some beacon is wrong by a metre, and nothing shows which."""
SOUND_ERROR = (0.08, 0.005)
"""m, and share of the range: what echoes and a beacon's own offset do to a sound range."""


class Beacons(Sensor):
    event, spec = Range, RADIO

    def __init__(self, site: Site, calibration: Calibration) -> None:
        self.surveying = site.is_unknown
        self.in_use = bool(site.beacons) or self.surveying
        self._site, self._calibration, self._ids = site, calibration, IdMatcher(site.beacons)
        self._span, self._too_long = site.span(), 0
        self._latest = LatestRanges()
        self._faults = BeaconFaults()
        self.witness: LandmarkWitness = LandmarkWitness(RADIO, *SOUND_ERROR)
        self._map, self._unseen, self._outside = site.map, 0.0, False
        self._unaided, self._shape = Unaided(site), AntennaWitness()
        self._antennas: dict[tuple[float, float, float], int] = {}
        self._between: dict[str, tuple[complex, Obstacles]] = {}
        self._last_walled: dict[Link, float] = {}
        self._stated: dict[str, float] = {}
        """Each beacon's latest range, also where that was refused."""
        self._newest: Reading | None = None
        self._first_heard, self._round_complete = 0.0, False

    def check(self, event: Range, log: Log) -> Range | str:
        given = str(event.beacon)
        beacon = given[:MAX_ID_LENGTH] if self.surveying else self._ids.match(given)
        if beacon is None:
            hint = unknown_name("beacon", given, list(self._site.beacons)[:20])
            log.notice("strange beacon", f"ranges: {hint}")
            return "not in the site"
        if not (0.0 < (event.distance or 0.0) < math.inf and math.isfinite(sum(event.antenna))):
            return "invalid"
        if max(map(abs, event.antenna)) > MAX_LEVER:
            text = f"an antenna cannot be over {MAX_LEVER:g} m from the base; give metres"
            log.notice("antenna", f"ranges: {text}")
            return "invalid"
        if not self._is_possible(beacon, event.distance):
            self._too_long += 1
            if self._too_long == TOO_LONG_RUN:
                # Centimetres read up to 100 times the site's size, and millimetres ten times that.
                unit = "milli" if event.distance > 150.0 * max(self._span, 3.0) else "centi"
                log.notice(
                    "unit",
                    f"ranges: {event.distance:g} m is too long for the site; "
                    f"the driver may send {unit}metres: set range_unit",
                )
            return "too long"
        self._too_long = max(self._too_long - 1, 0)
        stated = VARIANCE_LIMITS[0] < event.variance < VARIANCE_LIMITS[1]
        variance = event.variance if stated else 0.0
        x, y, z = event.antenna
        return Range(event.stamp, beacon, event.distance, variance, (x, y, z))

    def link_id(self, event: Range) -> str:
        antenna = self._antennas.get(event.antenna)
        if antenna is None:
            # An antenna that keeps moving on the robot is taken for the first.
            antenna = len(self._antennas) % MAX_ANTENNAS
            if len(self._antennas) < MAX_ANTENNAS:
                self._antennas[event.antenna] = antenna
        return f"{event.beacon}@{antenna}" if antenna else event.beacon

    def fingerprint(self, event: Range) -> float:
        return event.distance

    def remember(self, event: Range, belief: Filter) -> None:
        beacon, fit = self._site.beacons[event.beacon], self._calibration.for_beacon(event.beacon)
        (x, y, z), (forward, left, up) = beacon.position, event.antenna
        spot, lever = complex(x, y), complex(forward, left)
        between = self._obstacles(event.beacon, spot, belief)
        distance = fit.correct(event.distance) - excess(belief, *between)
        if between.walls and belief.started:
            self._last_walled[RADIO.name, event.beacon] = event.stamp
        slack = EXCESS_SIGMA * between.walls
        sample = Sample(event.stamp, event.beacon, spot, z - up, lever, distance, slack=slack)
        self.witness.add(sample)
        if len(self._antennas) > 1 and event.antenna in self._antennas:
            self._shape.add(sample)
        self._newest = self._reading(event, between)
        self._round_complete = self._latest.add(self._newest)
        self._first_heard = self._first_heard or event.stamp

    def readings(self, event: Range, belief: Filter) -> list[Reading]:
        reading, several = self._newest, len(self._antennas) > 1
        assert reading
        self._unseen, self._outside = 0.0, False
        if several:
            belief.bank.split_headings()
        if not belief.coasting:
            return [reading]
        if not several and belief.state.belief.covariance.item(0, 2, 2) > WIDE_HEADING:
            # With no heading, it is the antenna that is tracked.
            self._unseen, reading = math.hypot(*reading.mount[:2]), reading._replace(mount=Pose())
        if all(record.sensor is RADIO for record in belief.links.values()):
            reading, unseen, self._outside = self._unaided.adapt(reading, belief)
            self._unseen = math.hypot(self._unseen / math.sqrt(2), unseen)
        return [reading]

    def set_map(self, grid: Grid) -> None:
        self._map, self._between = grid, {}

    def can_wait(self, event: Range, belief: Filter) -> bool:
        return not belief.coasting and self._is_expected(event, belief)

    def is_needed(self, event: Range, belief: Filter) -> bool:
        """Where another sensor holds the pose, about a range a second watches a sound beacon."""
        link = belief.links.get((RADIO.name, event.beacon))
        if not (link and same_slot(event.stamp, link.heard, SPARE_SECONDS)):
            return True
        covariance = belief.state.belief.covariance
        sharp = covariance.item(0, 0, 0) + covariance.item(0, 1, 1) < SPARE_GAIN * link.variance
        return not (sharp and sum(link.faults) < CALM_FAULTS and self._is_expected(event, belief))

    def unfused(self, event: Range, belief: Filter) -> list[Reading]:
        _, between = self._between.get(event.beacon, (0j, Obstacles()))
        return [self._reading(event, between)]

    def poses(self, belief: Filter) -> list[Gaussian]:
        if belief.started or not self._newest:
            recent = self._latest.since(belief.now - FRESH_SECONDS, belief.bank.leader.doubted)
            return poses_from(recent, belief)
        ranges = self._latest.since(since := self._newest.stamp - RECENT_SECONDS)
        wanted = min(
            len(self._site.beacons), ROUND_BEACONS if self._round_complete else FIRST_FIX_BEACONS
        )
        ready = len(ranges) >= wanted or self._first_heard < since
        return poses_from(ranges, belief) if ready else []

    def snapshot(self, belief: Filter, yaw: float | None) -> Fix | None:
        ranges = self._latest.since(belief.now - SNAPSHOT_SECONDS, belief.bank.leader.doubted)
        return fix_from(ranges, belief, yaw) if len(ranges) >= 3 else None

    def circles(self, belief: Filter) -> list[tuple[float, float, float]]:
        ranges = self._latest.since(belief.now - SNAPSHOT_SECONDS)
        anchors, distances, _ = calibrated(ranges, belief, None)
        radii = np.sqrt(np.maximum(distances**2 - anchors[:, 2] ** 2, 0.0))
        return [(x, y, r) for x, y, r in np.column_stack([anchors[:, :2], radii]).tolist()]

    def agreement(self, belief: Filter) -> Agreement:
        leader, links = belief.bank.leader, belief.links
        recent = belief.landmarks.heard(RADIO, belief.now - RECENT_SECONDS)
        heard = [links[link] for link in recent if link != leader.doubted]
        bad = [record for record in heard if record.bad_for]
        unblocked = len(bad) == len(heard) or any(own.faults[-1] > WILD_SHARE for own in bad)
        # A small or slow shift passes for noise, but leaves one beacon long and another short.
        runs = [links[link].run for link in recent] or [0]
        faulty = any(own.bad_for for own in links.values() if own.sensor is RADIO)
        # Where one beacon is wrong so may another be, and three cannot show that.
        exposed = self._exposure(belief) if leader.doubted and len(heard) < MIN_BEACONS else 0.0
        return Agreement(
            contradicts=len(bad) >= max(2, len(heard) / 2) and unblocked,
            suffices=len(heard) >= 3,
            doubts=min(max(runs), -min(runs)) >= LONG_RUN,
            weakened=faulty or bool(leader.ignored),
            unchecked=math.hypot(exposed, self._unseen),
        )

    def suspects(self, belief: Filter) -> list[str]:
        """A link that the map blocks is expected to disagree."""
        excused = {
            RADIO.label(link) for link in self._walled(belief) - {belief.bank.leader.doubted}
        }
        return [name for name in super().suspects(belief) if name not in excused]

    def testify(self, drive: Drive | None, time_offset: float) -> list[Testimony]:
        """Misplaced antennas would pass for a mistyped site."""
        found = self._shape.testify(drive)
        return found + (
            [] if any(own.cause for own in found) else super().testify(drive, time_offset)
        )

    def review(self, belief: Filter) -> None:
        if not self._outside:  # From there, any one beacon's error fits another bearing.
            self._faults.review(belief, self.witness.case, self._walled(belief))

    def recalibrate(self, calibration: Calibration, belief: Filter) -> None:
        self._calibration = calibration
        belief.recalibrate(self.prior(calibration))

    def record(self, calibration: Calibration, blocks: Mapping[Hashable, Block]) -> Calibration:
        """The scale and the offsets go into the range fits, which `range_calibration` applies."""
        record, stored = super().record(calibration, blocks), calibration.ranges
        scale, offset = (record.sensors[RADIO.name].pop(name) for name in ("scale", "offset"))
        heard = {
            name[1]: Known(block.means[0], block.sigmas[0])
            for name, block in blocks.items()
            if isinstance(name, tuple) and len(name) == 2 and name[0] == RADIO.name
        }
        beacons = {}
        for beacon in sorted({*calibration.beacons, *heard}):
            old = calibration.for_beacon(beacon)
            own = heard.get(beacon, Known(old.offset - stored.offset, old.offset_sigma))
            own_scale = math.fsum([scale.value, old.scale, -stored.scale])
            beacons[beacon] = RangeFit(own_scale, offset.value + own.value, scale.sigma, own.sigma)
        ranges = RangeFit(scale.value, offset.value, scale.sigma, offset.sigma)
        return replace(record, ranges=ranges, beacons=beacons)

    def _is_expected(self, event: Range, belief: Filter) -> bool:
        """Of a beacon that nothing speaks against, and with no jump as of a carried robot."""
        link = belief.links.get(name := (RADIO.name, event.beacon))
        last = self._latest.by_link.get(name)
        if not (link and last) or link.good_for < STEADY_READINGS or name in belief.bank.doubted:
            return False
        beyond = abs(event.distance - last.distance) - JUMP_SIGMAS * math.sqrt(link.variance)
        return beyond <= 0.0 or beyond <= math.hypot(*belief.history.since(link.heard)[:2])

    def _walled(self, belief: Filter) -> set[Link]:
        return {
            link
            for link, record in belief.links.items()
            if self._last_walled.get(link, -math.inf) > record.heard - PASSING_SECONDS
        }

    def _reading(self, event: Range, between: Obstacles) -> Reading:
        beacon, antenna = self._site.beacons[event.beacon], self._antennas.get(event.antenna, 0)
        return range_reading(event, beacon, self._calibration, antenna, between)

    def _exposure(self, belief: Filter) -> float:
        """m. A second wrong beacon would hide in what has been learned of the scale and offset."""
        prior, ranges = belief.priors[RADIO.name], self._latest.since(belief.now - RECENT_SECONDS)
        _, scale, offset = np.subtract(belief.landmarks.believed(prior).means, prior.means)
        hidden = abs(scale * np.mean([own.distance for own in ranges] or 0.0) + offset)
        return float(np.clip(hidden, RANGE_SIGMA, MOST_EXPOSURE))

    def _is_possible(self, beacon: str, distance: float) -> bool:
        """From far outside the site, all beacons are about equally far. In another unit, not."""
        self._stated[beacon] = distance
        if distance <= longest_range(self._span):
            return True
        alike = sum(abs(own - distance) < self._span + 1.0 for own in self._stated.values())
        return distance < MAX_RANGE and 2 * alike > len(self._stated) > 1

    def _obstacles(self, beacon: str, spot: complex, belief: Filter) -> Obstacles:
        if self._map is None or self._map is NO_MAP:
            return Obstacles()
        if not belief.started:
            return Obstacles(1, 1)  # So that the first fix allows for some.
        here = complex(*belief.state.belief.mean[0, :2].tolist())
        if beacon not in self._between or abs(here - self._between[beacon][0]) > RETRACE_METRES:
            self._between[beacon] = here, obstacles_between(self._map, here, spot)
        return self._between[beacon][1]
