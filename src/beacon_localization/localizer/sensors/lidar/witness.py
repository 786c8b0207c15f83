"""The lidar's own account of the motion, from each scan to the next, with no map."""

import cmath
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....estimation.gaussian import Array, median, wrap
from ....geometry import Pose
from ...integrity.testimony import Drive, Testimony, Witness, distance_cause, is_alike, turn_cause
from ...motion.history import OdometryHistory
from .matching import match
from .readings import RAGGED, Returns
from .search import LOOSE, spread_out
from .surface import RETURN_SIGMA

PAIR_SECONDS, CALM_SECONDS = (0.15, 1.25), 10.0
"""s between the two scans of a pair, and between pairs while all is well."""
TURNS, WIDTHS, POINTS, MOST_MISSED = np.arange(-2, 3) * 0.13, (4.0, 2.0), 50, 0.5
"""A pair is matched from these turns, through these kernel widths, with so many returns, of which
this share may find no partner."""
LEAST_SHIFT, LEAST_TURN, PAIRS = 0.02, 0.03, 9
"""m and rad. A pair with less motion says nothing. The median of so many of the latest counts."""
IDLE_PAIRS = 36
"""Nobody slides or carries a robot level for so long, with its wheels still."""
HEADING_JUMP = 0.5
"""rad. More than a robot turns between two scans."""
MOST_ANGLE = 0.14
"""rad. A lidar that is turned further than this from what is stated is not just badly screwed
on."""


class Outline:
    """An earlier scan, as a surface to match to."""

    sigma, spacing = RETURN_SIGMA, 0.15

    def __init__(self, points: Array) -> None:
        self._points = points = spread_out(points, 2 * POINTS)
        before, after = points - np.roll(points, 1), np.roll(points, -1) - points
        smooth = np.abs(np.angle(after * before.conj())) < 0.6
        self._normals = 1j * np.exp(1j * np.angle(before + after)) * smooth

    def nearest(self, points: Array) -> tuple[Array, Array]:
        own = self._points
        pairs = points.view(float).reshape(-1, 2) @ own.view(float).reshape(-1, 2).T
        index = (np.abs(own) ** 2 / 2 - pairs).argmin(axis=1).reshape(points.shape)
        return own[index], self._normals[index]


class Motion(NamedTuple):
    """Of the scanner between two stamps, in its own frame."""

    start: float
    end: float
    mount: Pose
    step: Pose
    information: Array


class ScanWitness(Witness):
    def __init__(self) -> None:
        self._earlier: Returns | None = None
        self._paired = -math.inf
        self._motions: deque[Motion] = deque(maxlen=50)
        self._ratios: dict[tuple[str, str], deque[complex]] = defaultdict(
            lambda: deque(maxlen=IDLE_PAIRS)
        )
        """By the other input and the quantity: what the lidar says, over what that does."""
        self._agreed: set[str] = set()
        self._found: list[Testimony] = []
        self._idle = self._faced_ahead = False
        self._takeovers, self._yaw, self._confirmed = 0, 0.0, False

    def follow(self, takeovers: int, yaw: float, confirmed: bool) -> None:
        """What was agreed before the heading jumped is in question again: a fault may be why."""
        if takeovers > self._takeovers and abs(wrap(yaw - self._yaw)) > HEADING_JUMP:
            for key in [key for key in self._ratios if key[1] in self._agreed]:
                del self._ratios[key]
            self._agreed, self._faced_ahead = set(), False
        self._takeovers, self._yaw, self._confirmed = takeovers, yaw, confirmed

    def add(self, returns: Returns, fitting: bool, odometry: OdometryHistory) -> None:
        """`fitting`: the scans fit the map as usual."""
        earlier = self._earlier or returns._replace(stamp=-math.inf)
        seconds, step = returns.stamp - earlier.stamp, odometry.since(earlier.stamp)
        shown = {"distance": abs(step.x) > LEAST_SHIFT, "turn": abs(step.yaw) > LEAST_TURN}
        urgent = not fitting or self._idle
        # A slow robot takes longer to show anything.
        soonest = PAIR_SECONDS[0] if urgent or any(shown.values()) else PAIR_SECONDS[1] / 2
        if seconds < (soonest if returns.lidar == earlier.lidar else CALM_SECONDS):
            return
        self._earlier = returns
        wanted = urgent or any(shown[name] for name in shown.keys() - self._agreed)
        if seconds > PAIR_SECONDS[1] or not (wanted or returns.stamp - self._paired > CALM_SECONDS):
            return
        self._paired, starts = returns.stamp, np.outer(TURNS, (0.0, 0.0, 1.0))
        few = spread_out(returns.points, POINTS)
        found = match(Outline(earlier.points), few, starts, np.linalg.inv(LOOSE), WIDTHS)
        if found.missed[best := found.missed.argmin()] < MOST_MISSED:
            own, information = Pose(*found.poses[best].tolist()), found.information[best, :2, :2]
            self._motions.append(
                Motion(earlier.stamp, returns.stamp, returns.mount, own, information)
            )

    def testify(self, drive: Drive, time_offset: float) -> list[Testimony]:
        """A median is its own second look, so what it disputes stands until it is outvoted."""
        news = {own[1:3] for own in self._found if own.other and own.cause}
        while self._motions and self._motions[0].end - time_offset < drive.stamps[-1]:
            for key, ratio in _ratios(self._motions.popleft(), drive, time_offset):
                self._ratios[key].append(ratio)
                news.add(key)
        found = []
        for source, quantity in sorted(news):
            ratios = np.array(self._ratios[source, quantity])
            # Wheels that were sound may count wrongly for some seconds, which a slip rides out.
            parts = np.array_split(
                ratios, max(len(ratios) // PAIRS, 1) if quantity != "motion" else 1
            )
            medians = [_median(own) for own in parts if len(own) >= PAIRS]
            heard = [_judged(source, quantity, own, drive) for own in medians]
            if quantity == "motion" and heard:
                idle = len(ratios) == IDLE_PAIRS and not ratios.any()
                found.append(Testimony(source, "", quantity, distance_cause(math.inf) * idle))
            elif heard and (all(own.cause for own in heard) or not heard[-1].cause):
                found += self._settled(heard[-1], medians[-1])
        self._found = found
        self._agreed |= {own.quantity for own in found}
        self._agreed -= {own.quantity for own in found if own.cause}
        self._idle = ("wheels", "motion") in news and not self._ratios["wheels", "motion"][-1]
        return found

    def _settled(self, own: Testimony, ratio: complex) -> list[Testimony]:
        """Scans that fit the map have the right scale, so the wheels are then at fault alone.

        A lidar that faces backwards can fit too, but has not turned round while it was tracking.
        """
        if own.other != "wheels":
            return [own]
        alone = Testimony("wheels", "", own.quantity)
        if not own.cause:
            self._faced_ahead |= own.quantity == "distance"
            return [own, alone]
        scaled = abs(cmath.phase(ratio)) < MOST_ANGLE
        reversing = self._faced_ahead and ratio.real < 0 and own.quantity == "distance"
        sure = self._confirmed and (scaled or reversing)
        return [alone._replace(cause=own.other_cause) if sure else own]


def _ratios(
    motion: Motion, drive: Drive, time_offset: float
) -> Iterator[tuple[tuple[str, str], complex]]:
    span = np.array([motion.start, motion.end]) - time_offset
    shift, *turns = (
        np.diff(np.interp(span, drive.stamps, np.cumsum(own))).item()
        for own in (drive.shifts, *drive.turns.values())
    )
    own, turn = complex(*motion.step[:2]), motion.step.yaw
    if abs(own) < LEAST_SHIFT / 2 and abs(turn) < LEAST_TURN / 4:
        return  # Wheels that spin against a wall are the filter's to deal with.
    yield ("wheels", "motion"), float(bool(shift or turns[0]))
    for source, stated in zip(drive.turns, turns, strict=True):
        if (shift or turns[0]) and max(abs(turn), abs(stated)) > LEAST_TURN:
            yield (source, "turn"), turn / (stated or 1e-6)
    least, most = np.linalg.eigvalsh(motion.information)
    lever = complex(motion.mount.x, motion.mount.y)
    # In a tight turn, the lidar's place would count for more than its angle.
    if abs(shift) > max(LEAST_SHIFT, abs(turn) / 2) and least > RAGGED[1] * most:
        stated = (shift + 1j * turn * lever) * cmath.rect(1.0, -motion.mount.yaw)
        yield ("wheels", "distance"), own / stated


def _median(ratios: Array) -> complex:
    return complex(median(ratios.real.tolist()), median(np.imag(ratios).tolist()))


def _judged(source: str, quantity: str, ratio: complex, drive: Drive) -> Testimony:
    sound, loose = Testimony("scan", source, quantity), "the scans do not follow the robot's motion"
    if quantity == "turn":
        mirrored = "the lidar appears mirrored: does it hang upside down, or turn the other way?"
        cause, other = mirrored if ratio.real < 0 else loose, turn_cause(source, ratio.real, drive)
        return sound if is_alike(ratio.real) else sound._replace(cause=cause, other_cause=other)
    if abs(angle := cmath.phase(ratio)) > MOST_ANGLE:
        return sound._replace(
            cause=f"the lidar appears turned by {abs(math.degrees(angle)):.0f}° from /tf_static",
            other_cause="the robot does not go the way that its wheels say: are they reversed?",
        )
    scaled = f"the lidar reads {abs(ratio):.2f} times the distance: its ranges must be in metres"
    if is_alike(abs(ratio)):
        return sound
    return sound._replace(cause=scaled, other_cause=distance_cause(abs(ratio)))
