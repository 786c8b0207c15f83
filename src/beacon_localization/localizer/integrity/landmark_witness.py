"""Asks whether ranges or sightings fit the site and the odometry, and if not, what would mend
that."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...estimation.gaussian import wrap
from ..filter.reading import SensorSpec
from .landmark_case import BETTER, GOOD, Case, Repair, Sample, Standing
from .path_fit import ANGLE, DISTANCE, HEIGHT, SCALE, SIGMAS, TURN
from .testimony import (
    LONGEST_WINDOW,
    WINDOW_SECONDS,
    Drive,
    Testimony,
    Witness,
    distance_cause,
    is_alike,
    turn_cause,
)

SAMPLE_SECONDS, LEAST_SAMPLES = 0.25, 24
"""s between the readings that are kept of one landmark, and how many make a case."""
FLAWLESS, BAD = 0.5, 1.2
"""Spreads, in sigmas. A fit under the first needs no repair, and no sound robot's passes the
second."""
CLEARED_SECONDS = 9.0
"""s. Repairs are costly to try, and are not tried again so soon where one has been found
thrice, or one landmark explained all."""
TELLING = 0.1
"""A drive shows a scale that it fixes to this share."""
PLAIN = 3.0
"""Sigmas of a window's fit. A sound robot's pose lies nearer to it."""
MOST_SWAPPED = 6
"""Swaps are tried among so many of the landmarks that are heard most."""
FOOT = 0.3048


class LandmarkWitness(Witness):
    """A sound reading errs by up to `metres` and `share` of its distance, beside its white
    noise."""

    def __init__(self, spec: SensorSpec, metres: float, share: float) -> None:
        self._spec, self._bounds = spec, (metres, share)
        self._samples: deque[Sample] = deque()
        self._tried, self._fitted = -math.inf, math.inf
        self._asked, self._agreed = -math.inf, math.inf
        """When it last fitted a window, and since when all have borne the whole motion out."""
        self._found: list[Testimony] = []
        self._repeats = self._accusations = 0
        """How many audits in a row have found a repair, and a fault that none mends."""
        self._kept: dict[str, float] = {}
        self.case: Case | None = None
        """The latest window."""

    def add(self, sample: Sample) -> None:
        if sample.stamp > self._kept.get(sample.landmark, -math.inf) + SAMPLE_SECONDS:
            self._kept[sample.landmark] = sample.stamp
            self._samples.append(sample)
            while self._samples[0].stamp < sample.stamp - LONGEST_WINDOW:
                self._samples.popleft()

    def testify(self, drive: Drive, time_offset: float) -> list[Testimony]:
        """Fits are costly, so a whole window of agreement earns a rest while all stays calm."""
        now = drive.stamps[-1]
        if drive.calm and self._agreed + WINDOW_SECONDS < self._asked > now - CLEARED_SECONDS:
            return []
        self.case, self._asked, self.apart = self._case(drive, time_offset), now, 0.0
        found = self._judge(self.case, drive, time_offset) if self.case else []
        if not found or any(own.cause for own in found):
            self._agreed = math.inf
        elif {"turn", "distance"} <= {own.quantity for own in found}:
            self._agreed = min(self._agreed, now)
        return found

    def _judge(self, whole: Case, drive: Drive, time_offset: float) -> list[Testimony]:
        stream = self._spec.stream
        fits = {source: whole.standing(source) for source in drive.turns}
        best = min(fits.values(), key=lambda own: own.spread)
        self.apart = _apart(best, drive) if len(whole.names) > 1 else 0.0  # One may be misplaced.
        if best.spread < BAD or self._fitted == math.inf:
            self._fitted = drive.stamps[-1]
        odd = min(own.stated for own in fits.values()) > GOOD and best.spread > FLAWLESS
        rested = drive.stamps[-1] > self._tried + CLEARED_SECONDS
        if odd and self._repeats > 2 and not rested:
            return self._found
        repeats, self._repeats = self._repeats, 0
        if odd and (best.spread > GOOD or rested):
            # Some repair roughly joins the two halves of a drive in which the robot was carried.
            most = GOOD if drive.since > drive.stamps[0] else BAD
            if found := self._repaired(whole, drive, min(BETTER * best.spread, most)):
                self._found, self._tried, self._repeats = [found], drive.stamps[-1], repeats + 1
                return self._found
            # A robot that was knocked once fits again afterwards, and was not at fault before.
            since = max(drive.since, drive.stamps[-1] - WINDOW_SECONDS / 3)
            recent = self._case(drive, time_offset, since)
            failing = drive.stamps[-1] - self._fitted > WINDOW_SECONDS + CLEARED_SECONDS / 3
            case = whole if failing or not drive.turns["wheels"].any() else None
            if not case and recent and min(recent.standing(own).stated for own in fits) > BAD:
                case = recent if drive.since > drive.stamps[0] else whole
            if case and (found := self._unexplained(case)):
                self._accusations += 1
                return [found]
            if best.spread > GOOD:
                return []
            self._tried = drive.stamps[-1]
        if odd and self._accusations > 2:  # To fit without one landmark no longer clears a site.
            return []
        self._accusations = 0
        return [Testimony(stream, "", "place"), *self._of_motion(fits, drive)]

    def _case(self, drive: Drive, time_offset: float, since: float = -math.inf) -> Case | None:
        first = max(drive.stamps[0], since) + time_offset
        kept = [s for s in self._samples if first < s.stamp <= drive.stamps[-1] + time_offset]
        if len(kept) < LEAST_SAMPLES:
            return None
        return Case(kept, drive, time_offset, self._bounds)

    def _of_motion(self, fits: dict[str, Standing], drive: Drive) -> Iterator[Testimony]:
        """At least one source of turns fits."""
        stream, sound = self._spec.stream, min(fits, key=lambda source: fits[source].spread)
        if drive.shifts[-5:].any():
            yield Testimony("wheels", "", "motion")
        if _shows(fits[sound], DISTANCE):
            yield Testimony(stream, "wheels", "distance")
        for source, turns in drive.turns.items():
            if fits[sound].spread < BETTER * fits[source].spread and fits[source].stated > GOOD:
                ratio = (drive.turns[sound] @ turns + 1e-3) / (turns @ turns + 1e-6)
                yield Testimony(
                    stream, source, "turn", self._doubt(), turn_cause(source, ratio, drive)
                )
            elif _shows(fits[source], TURN) and is_alike(
                turns @ turns / (turns @ drive.turns[sound] + 1e-9)
            ):
                yield Testimony(stream, source, "turn")

    def _repaired(self, case: Case, drive: Drive, most: float) -> Testimony | None:
        """The one slip that would bring the spread under `most`."""
        stream, landmark, repairs = self._spec.stream, self._spec.landmark, [*self._repairs(case)]
        fits = case.repaired(repairs)
        values = [
            row[repair.unknown or 0] for repair, row in zip(repairs, fits.values, strict=True)
        ]
        faults = [_is_fault(own.unknown, value) for own, value in zip(repairs, values, strict=True)]
        costs = np.where((fits.spread < most) & faults, fits.spread, np.inf)
        if np.isinf(costs.min()):
            return None
        repair, value = repairs[costs.argmin()], values[costs.argmin()]
        if repair.unknown == TURN:
            wheels = turn_cause("wheels", value, drive)
            if repair.both or not is_alike(-value):
                return Testimony(stream, "wheels", "turn", self._doubt(), wheels)
            mirrored = f"the {stream} fit a mirrored site: is its y to the left of its x?"
            return Testimony(stream, "wheels", "turn", mirrored, wheels, "site")
        if repair.unknown == DISTANCE:
            return Testimony(stream, "wheels", "distance", self._doubt(), distance_cause(value))
        degrees = abs(math.degrees(wrap(value)))
        causes = {
            SCALE: f"the {stream} read {value:.2f} times the distance: check their unit, or the "
            f"{landmark}s' size",
            ANGLE: f"the camera appears turned by {degrees:.0f}° from /tf_static",
        }
        if repair.unknown in causes:
            return Testimony(stream, "", "place", causes[repair.unknown])
        higher = (
            f"the {stream} fit if the {landmark}s hang {math.sqrt(abs(value)):.1f} m from the "
            "antenna's height: are their heights in the site?"
        )
        return Testimony(stream, "", "place", repair.cause or higher, name="site")

    def _repairs(self, case: Case) -> Iterator[Repair]:
        stream, landmark, anchors = self._spec.stream, self._spec.landmark, case.anchors
        yield from (Repair(TURN, ratio) for ratio in (-1.0, 0.5, 2.0))
        yield from (Repair(DISTANCE, r, both=both) for r in (0.5, 2.0) for both in (False, True))
        yield from (Repair(SCALE, ratio) for ratio in (0.5, 2.0, 1 / FOOT))
        if case.samples.bearings is None:
            yield Repair(HEIGHT, 4.0)
        else:
            yield Repair(TURN, -1.0, both=True)  # To ranges, this is the same as the turn alone.
            yield from (Repair(ANGLE, turns * math.pi / 2) for turns in range(4))
        for unit, metres in (("feet", FOOT), ("inches", FOOT / 12), ("centimetres", 0.01)):
            cause = f"the {stream} fit if the site is in {unit}; it must be in metres"
            yield Repair(value=metres, anchors=anchors * metres, cause=cause)
        links = case.samples.links
        for pair in combinations(sorted(np.argsort(-np.bincount(links))[:MOST_SWAPPED]), 2):
            swapped = anchors.copy()
            for own, other in (pair, pair[::-1]):
                swapped[links == own] = anchors[links == other][:1].sum()
            names = " and ".join(case.names[link] for link in pair)
            cause = f"the {stream} fit if {landmark}s {names} are swapped"
            yield Repair(anchors=swapped, cause=cause)

    def _unexplained(self, case: Case) -> Testimony | None:
        """None where one landmark, or the landmarks' own offsets, would account for it."""
        stream, landmark, drive = self._spec.stream, self._spec.landmark, case.drive
        spread = min(case.standing(source).spread for source in drive.turns)
        # Some point beside a dead straight path fits almost any distances.
        straight = drive.shifts.any() and not drive.turns["wheels"].any()
        if not straight and (alone := case.spread_alone()) < min(BETTER * spread, BAD):
            if spread < FLAWLESS or BETTER * case.spread_with_offsets() < alone:
                return None
            cause = (
                f"the {stream} fit the drive but not the site: two or more {landmark}s are "
                "mistyped or have been moved; measure them again"
            )
            return Testimony(stream, "", "place", cause, name="site")
        if spread < BAD:
            return None
        if not drive.shifts.any():
            return Testimony("wheels", "", "motion", distance_cause(math.inf))
        if straight:
            return Testimony(
                stream, "wheels", "turn", self._doubt(), turn_cause("wheels", math.inf, drive)
            )
        wheels = f"the odometry does not fit the {stream}: check the wheels and their encoders"
        return Testimony(stream, "wheels", "distance", self._doubt(), wheels)

    def _doubt(self) -> str:
        return f"the {self._spec.stream} do not fit the robot's motion: check them and the site"


def _apart(fit: Standing, drive: Drive) -> float:
    shift, spread = fit.values[:2] - drive.pose[:2], np.linalg.inv(fit.information)[:2, :2]
    plain = fit.stated < GOOD and shift @ np.linalg.solve(spread, shift) > PLAIN**2
    return math.hypot(*shift) * bool(plain)


def _shows(fit: Standing, unknown: int) -> bool:
    """Whether the readings alone fix this scale, and near to one."""
    total = 1 / np.linalg.inv(fit.information)[unknown, unknown]
    own = total - SIGMAS[unknown] ** -2.0
    return own > TELLING**-2.0 and is_alike(1.0 + (fit.values[unknown] - 1.0) * total / own)


def _is_fault(unknown: int | None, value: float) -> bool:
    """Whether a repair has come to a value that no sound robot has, and a faulty one could."""
    if unknown in (DISTANCE, SCALE, TURN):
        return not is_alike(value) and (unknown == TURN or value > 0.0)
    if unknown == ANGLE:
        return abs(wrap(value)) > 4 * SIGMAS[ANGLE]
    return unknown is None or value > 1.0
