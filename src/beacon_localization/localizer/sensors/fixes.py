"""Positions or poses from any other system: a radio kit's own fix, motion capture, GNSS."""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...estimation.gaussian import UNKNOWN_HEADING, Array, Gaussian, entries, wrap
from ...events import PositionFix
from ...geometry import Pose
from ...models.viewpoint import SensorModel, Values, turned
from ..filter.blocks import Finding, Parameter, SlowBlock
from ..filter.filter import Filter
from ..filter.links import RECENT_SECONDS
from ..filter.outliers import OutlierModel
from ..filter.reading import Reading, SensorSpec
from ..integrity.testimony import (
    WINDOW_SECONDS,
    Drive,
    Testimony,
    Witness,
    distance_cause,
    is_alike,
    turn_cause,
)
from ..log import Log
from ..motion.odometry import CREEP
from .sensor import Agreement, Sensor

FIXES = SensorSpec(
    name="fixes",
    stream="fixes",
    parameters={
        "time_offset": Parameter(
            0.0, 0.15, "odometry's lead on fixes, s",
            Finding(0.1, 1, "the fixes are stamped {:.2f} s {}", "late", "early"),
        ),
        "mounting_angle": Parameter(0.0, 0.03),
        "mounting_forward": Parameter(0.0, 0.02),
        "mounting_left": Parameter(0.0, 0.02),
    },
    outliers=OutlierModel.symmetric(3, 30.0),
    noise_terms={"slow_fix": 0.3},  # In a fix's sigmas.
    least_noise=1e-4,  # Motion capture states none, and has millimetres.
    least_period=0.05,
    usual_delay=0.7,
    residuals=("",),
)  # fmt: skip
SIGMA, YAW_SIGMA = 0.2, 0.05
"""m and rad. The noise where the source states none, before any is learned."""
SIGMA_LIMITS = (1e-4, 100.0)
"""m or rad. Below, the source has left the field unset; above, it knows nothing."""
ERROR_LENGTH = 3.0
"""m. Over about this distance, the source's errors change."""
JUMP_SIGMAS, JUMP_SECONDS = 8.0, 60.0
"""Fixes that leap so far while the wheels roll on have erred, and are not followed for so long."""
TELLING, MOST_ANGLE = 0.1, 0.35
"""A drive shows a scale that it fixes to this share; and rad, beyond any mounting error."""
LINK = (FIXES.name, "")


@dataclass
class FixModel(SensorModel):
    """States: x, y, yaw | time offset, mounting angle, forward and left | two slow errors."""

    sigma: Values
    headed: Values
    """Zero for a fix with no heading, whose third entry is then zero too."""

    angles = (2,)

    def linearize(self, x: Array) -> tuple[Array, Array]:
        *pose, angle, forward, left, east, north = entries(x)
        place = self.viewpoint.place(*pose)
        turn = turned(place.heading)
        misplaced = turn * (forward + 1j * left)
        spot = place.position + misplaced + self.sigma * (east + 1j * north)
        moves, jacobian = np.zeros(x.shape, dtype=complex), np.zeros((*x.shape[:-1], 3, 9))
        by = entries(moves)
        by[0], by[1], by[2], by[5], by[6] = 1.0, 1j, 1j * (place.arm + misplaced), turn, 1j * turn
        by[3] = place.by_time + 1j * self.viewpoint.yaw_rate * misplaced
        by[7], by[8] = self.sigma, 1j * self.sigma
        jacobian[..., 0, :], jacobian[..., 1, :] = moves.real, moves.imag
        jacobian[..., 2, 2] = jacobian[..., 2, 4] = self.headed
        jacobian[..., 2, 3] = self.headed * self.viewpoint.yaw_rate
        heading = self.headed * (place.heading + angle)
        return np.stack([spot.real, spot.imag, heading], axis=-1), jacobian


class FixWitness(Witness):
    """Lays the odometry's path onto the fixes, by a turn and a scale."""

    def __init__(self) -> None:
        self._fixes: deque[PositionFix] = deque()

    def add(self, fix: PositionFix, jumped: bool) -> None:
        if not self._fixes or fix.stamp > self._fixes[-1].stamp:
            while self._fixes and (jumped or self._fixes[0].stamp < fix.stamp - WINDOW_SECONDS):
                self._fixes.popleft()
            self._fixes.append(fix)

    def testify(self, drive: Drive, time_offset: float) -> list[Testimony]:
        first = max(drive.stamps[0], drive.since)
        fixes = [own for own in self._fixes if first < own.stamp - time_offset < drive.stamps[-1]]
        if len(fixes) < 8 or drive.stalled.any():
            return []
        stamps, x, y, headings = np.array([own[:4] for own in fixes]).T
        turns, mount = [*drive.turns.values()][-1], fixes[-1].mount
        yaws = np.cumsum(turns)
        points = np.cumsum(drive.shifts * np.exp(1j * (yaws - turns)))
        points += complex(mount.x, mount.y) * np.exp(1j * yaws)
        path, yaws = (np.interp(stamps - time_offset, drive.stamps, own) for own in (points, yaws))
        path, spots = path - path.mean(), x + 1j * y - (x + 1j * y).mean()
        if not (extent := np.vdot(path, path).real):
            return []
        factor, mirror = (np.vdot(own, spots) / extent for own in (path, path.conj()))
        left, mirrored = (np.std(spots - own) for own in (factor * path, mirror * path.conj()))
        if mirrored < left / 2:
            cause = "the fixes appear mirrored: is their y to the left of their x?"
            return [Testimony("fixes", "wheels", "turn", cause, turn_cause("wheels", -1.0, drive))]
        if left > TELLING * abs(factor) * min(math.sqrt(extent), 4 * np.std(path)):
            return []
        found = [Testimony("fixes", "wheels", "turn")] * bool(left < mirrored / 2)
        cause = f"the fixes go {abs(factor):.2f} times as far as the wheels: check their unit"
        causes = () if is_alike(abs(factor)) else (cause, distance_cause(abs(factor)))
        askew = cmath.phase(np.nansum(np.exp(1j * (headings - yaws - mount.yaw))) / factor)
        turned_by = (
            f"the fixes' heading is {abs(math.degrees(askew)):.0f}° from the way that the robot "
            "drives: set fix_offset"
        )
        wrong = abs(askew) > MOST_ANGLE and np.isfinite(headings).any()
        return [
            *found,
            Testimony("fixes", "wheels", "distance", *causes),
            Testimony("fixes", "", "place", turned_by if wrong else ""),
        ]


class Fixes(Sensor):
    event, spec = PositionFix, FIXES

    def __init__(self) -> None:
        self.witness: FixWitness = FixWitness()
        self._latest: PositionFix | None = None
        self._astray = math.inf
        """Since when the fixes have lain where they jumped to."""

    def check(self, event: PositionFix, log: Log) -> PositionFix | str:
        least, most = SIGMA_LIMITS
        if not all(abs(value) < 1e8 for value in (event.x, event.y, *event.mount)):
            return "invalid"
        if event.sigma > most:
            return "no fix"
        return event._replace(
            yaw=event.yaw if abs(event.yaw) < 1e3 and not event.yaw_sigma > 1.0 else math.nan,
            sigma=event.sigma if event.sigma > least else SIGMA,
            yaw_sigma=event.yaw_sigma if least < event.yaw_sigma <= 1.0 else YAW_SIGMA,
        )

    def fingerprint(self, event: PositionFix) -> tuple[float, float]:
        return event.x, event.y

    def remember(self, event: PositionFix, belief: Filter) -> None:
        last, self._latest, jumped = self._latest or event, event, False
        if (link := belief.links.get(LINK)) and not belief.coasting:
            most = JUMP_SIGMAS * max(math.sqrt(link.variance), SIGMA / 2)
            rolled = math.hypot(*belief.history.since(last.stamp)[:2])
            jumped = math.dist(last[1:3], event[1:3]) - 2 * rolled > most
            off = math.dist(event[1:3], belief.state.belief.mean[0, :2].tolist()) > most
            if not off or event.stamp - self._astray > JUMP_SECONDS:
                self._astray = math.inf
            elif jumped and rolled > CREEP * (event.stamp - last.stamp):  # Or it may be carried.
                self._astray = min(self._astray, event.stamp)
        self.witness.add(event, jumped)

    def readings(self, event: PositionFix, belief: Filter) -> list[Reading]:
        if self._astray < math.inf:
            return []
        headed = math.isfinite(event.yaw)
        if not headed and belief.coasting and belief.state.belief.covariance.item(0, 2, 2) > 1.0:
            event = event._replace(mount=Pose())  # With no heading, that point is what is tracked.
        return [
            Reading(
                event.stamp,
                FIXES,
                FixModel(event.sigma, float(headed)),
                np.array([event.x, event.y, event.yaw if headed else 0.0]),
                np.diag([event.sigma, event.sigma, event.yaw_sigma if headed else 1.0]) ** 2,
                slow=SlowBlock(("slow", LINK), ("slow_fix",) * 2, ERROR_LENGTH),
                mount=event.mount,
                channels=("fix", "fix", "fix heading" if headed else "no fix heading"),
            )
        ]

    def poses(self, belief: Filter) -> list[Gaussian]:
        fix = self._latest
        if not fix or belief.now - fix.stamp > RECENT_SECONDS or self._astray < math.inf:
            return []
        sensor = belief.history.since(fix.stamp).then(fix.mount)
        headed = math.isfinite(fix.yaw)
        pose = Pose(*fix[1:4]).then(sensor.inverse()) if headed else Pose(fix.x, fix.y)
        sigma = math.hypot(2 * fix.sigma, 0.0 if headed else math.hypot(*sensor[:2]))
        variances = sigma**2, sigma**2, (2 * fix.yaw_sigma) ** 2 if headed else UNKNOWN_HEADING
        return [Gaussian(np.array([*pose[:2], wrap(pose.yaw)]), np.diag(variances))]

    def agreement(self, belief: Filter) -> Agreement:
        """Where another sensor bears the pose out, it is the fixes that are wrong."""
        if self._latest is None:
            return Agreement()
        heard = {
            k: own for k, own in belief.links.items() if belief.now - own.heard < RECENT_SECONDS
        }
        link, outvoted = heard.pop(LINK, None), any(own.good_for > 1 for own in heard.values())
        if link is None or self._astray < math.inf:
            astray = self._astray < math.inf
            return Agreement(
                astray and bool(self.suspects(belief)) and not outvoted, weakened=astray
            )
        vague = link.bad_for > 0 or link.variance > (SIGMA / 2) ** 2  # It would pass for a stall.
        return Agreement(link.bad_for > 1 and not outvoted, link.good_for > 0, weakened=vague)

    def suspects(self, belief: Filter) -> list[str]:
        astray = self._latest and self._latest.stamp - self._astray > RECENT_SECONDS / 2
        return [FIXES.stream] if astray else super().suspects(belief)
