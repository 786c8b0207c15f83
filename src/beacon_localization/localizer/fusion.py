"""Steps and observations in, estimates out. Its whole state follows from those, in their order."""

import bisect
import math
from functools import partial

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..estimation.kalman import ExtendedKalmanFilter, IteratedKalmanFilter, UnscentedKalmanFilter
from ..events import Lines, Observation, PoseHint, Range, Sighting
from ..geometry import Pose, rotation
from ..models.differential_drive import step_noise
from ..models.wall_distance import WallDistance
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import Site
from .estimate import Estimate
from .forgetting import KEPT, forget, memory_of
from .journal import Entry, Journal, Outcome
from .judge import Judge
from .learned import learned_record
from .log import Log
from .noise import MOTION_TERMS
from .odometry import MIN_STEP_SECONDS, VELOCITY_SECONDS, Step, Trail
from .readings import CAMERA, Reading, range_reading, sighting_reading
from .snapshot import WINDOW_SECONDS, Snapshot
from .supervisor import Supervisor
from .tracker import VELOCITY, Tracker
from .walls import UNMATCHED_VARIANCE, WallMatcher, count_long

FILTERS = {
    "trilateration": ExtendedKalmanFilter,
    "ekf": ExtendedKalmanFilter,
    "iekf": IteratedKalmanFilter,
    "ukf": UnscentedKalmanFilter,
}
WHEELS_TIMEOUT = 1.2
"""Readings wait this long, in seconds, for the odometry to reach their stamp."""
SETTLING_SECONDS = 1.0
REVIEW_SECONDS = 0.09
STILL_NOISE = 1e-8 * np.eye(3)


def in_time(item: Step | Observation) -> tuple[float, int, str]:
    """The order that does not depend on arrival. What is measured at a stamp precedes its step."""
    if isinstance(item, Range | Sighting):
        return item.stamp, isinstance(item, Sighting), item[1]
    return item.stamp, 2 + isinstance(item, Step), ""


class Fusion:
    def __init__(
        self,
        site: Site,
        settings: LocalizationSettings,
        calibration: Calibration,
        journal: Journal | None,
        log: Log,
    ) -> None:
        self.site, self.journal, self.log = site, journal, log
        terms: tuple[str, ...] = (*MOTION_TERMS, "acceleration")
        terms += ("slow_range",) * (bool(site.beacons) or site.is_unknown)
        terms += ("slow_marker_scale", "slow_marker_bearing") * (
            bool(site.markers) or site.is_unknown
        )
        self.tracker, self._trail = (
            Tracker(FILTERS[settings.estimator](), terms, calibration),
            Trail(),
        )
        self.snapshot = Snapshot(self.tracker, self._trail)
        self.supervisor = Supervisor(self.tracker, self.snapshot, log)
        self._judge = Judge(self.tracker, self.snapshot, self._trail, settings)
        self._walls = WallMatcher(site, self.tracker, self._trail)
        self.started = False
        self.now = self.reported = -math.inf
        """The stamp of the last step, and of the last that gave an estimate or could have."""
        self._waiting: list[Observation] = []
        self._coasting = False
        self._started_at = self._reviewed = self._recorded = self._tilt_used = -math.inf
        self._first_heard: float | None = None
        self._reviewed_travel = 0.0
        self._memory = self._forget_at = memory_of(site)

    def add(self, item: Step | Observation) -> list[Estimate]:
        if isinstance(item, Step):
            if item.stamp <= self.now:
                return []
            self.log.count("wheels", "used")
            if self._coasting:  # The motion over the gap has been estimated already.
                item, self._coasting = item._replace(seconds=0.0, shift=0j, turn=0.0), False
            return self._advance(item)
        if item.stamp <= self.now + (MIN_STEP_SECONDS if self._coasting else 0.0):
            self._observe(item)
            return []
        bisect.insort(self._waiting, item, key=in_time)
        return self._coast_if_wheels_are_silent()

    def hint(self, hint: PoseHint) -> None:
        sigmas = np.sqrt(np.clip(np.nan_to_num(hint.covariance.diagonal()), 0.05**2, 10.0**2))
        self.supervisor.start([Gaussian(np.array(hint.pose), np.diag(sigmas**2))])
        self.started = True

    def velocity(self) -> tuple[Pose, Array]:
        if VELOCITY.name in self.tracker.state:
            mean, covariance = (array[0] for array in self.tracker.state.belief)
            to_base, spread = rotation(-mean[2]), np.eye(3)
            spread[:2, :2] = to_base @ covariance[3:5, 3:5] @ to_base.T
            return Pose(*(to_base @ mean[3:5]).tolist()), spread
        step = self._trail.since(self.now - VELOCITY_SECONDS).inverse()
        variances = self.tracker.bank.variances(MOTION_TERMS)[0]
        noise = step_noise(0.0, abs(step.x), abs(step.yaw), variances) + STILL_NOISE
        return Pose(*(value / VELOCITY_SECONDS for value in step)), noise / VELOCITY_SECONDS**2

    def _coast_if_wheels_are_silent(self) -> list[Estimate]:
        waiting = self._waiting
        # From the second reading, so that a step of the clock is not taken for a long silence.
        recent = waiting[len(waiting) // 4]
        self._coasting |= waiting[-1].stamp - recent.stamp > WHEELS_TIMEOUT and len(waiting) > 3
        estimates = []
        while self._coasting and waiting:
            stamp = waiting[0].stamp
            estimates += self._advance(Step(stamp, stamp - self.now if self.now > 0 else 0.0))
        return estimates

    def _advance(self, step: Step) -> list[Estimate]:
        # Before the step, so that it matters not whether a reading came before the last or after.
        if self.started:
            self._review()
        self.now = step.stamp
        self._trail.extend(step)
        if self.started:
            if step.steered_by:
                self.supervisor.split_headings()
            self.tracker.move(step)
        while self._waiting and self._waiting[0].stamp <= step.stamp:
            self._observe(self._waiting.pop(0))
        if step.stamp <= self.reported:
            return []
        self.reported = step.stamp
        estimate = self._judge.estimate(step.stamp, step.odometry) if self.started else None
        if self.journal is not None:
            self.journal.steps.append(step)
            self.journal.estimates.append(estimate)
            self.journal.stalled.append(self.tracker.bank.leader.stalled)
            self.journal.finds.append(self.tracker.finds)
            if self.started and step.stamp - self._recorded > 2.0:
                self._recorded = step.stamp
                self.journal.calibrations.append((step.stamp, learned_record(self.tracker)))
        return [estimate] if estimate else []

    def _observe(self, event: Observation) -> None:
        if self.site.is_unknown and self.journal is not None:
            self.journal.unplaced.append(event)
            return
        if isinstance(event, Lines):
            self.tracker.sweep = event.sweep if len(event.ends) else self.tracker.sweep
            # A rough first fix would match furniture as readily as walls.
            if self.started and self.now - self._started_at > SETTLING_SECONDS:
                self._fuse_scan(event)
            return
        if isinstance(event, Range):
            reading = range_reading(event, self.site, self.tracker.calibration)
        else:
            reading = sighting_reading(event, self.site)
        round_complete = self.snapshot.add(reading)
        if not self.started and not self._start(reading, round_complete):
            self._set_aside(reading, "before the first fix")
            return
        if self.tracker.can_spare(reading):
            self._set_aside(reading, "not needed")
            return
        if isinstance(event, Sighting):
            self.supervisor.split_headings()
            self._use_tilt(event)
        late = self.now - event.stamp if self._coasting else 0.0
        blur = (0.3 * late) ** 2 * np.eye(len(reading.value)) if late > 0.05 else None
        used = self._fuse(reading, blur)
        if isinstance(event, Sighting):
            self.supervisor.witness(used, self.now)

    def _fuse_scan(self, lines: Lines) -> None:
        self.supervisor.split_headings()
        used = sum(self._fuse(reading, blur) for reading, blur in self._walls.readings(lines))
        seen = count_long(lines)
        agrees, disagrees = used > 0 and 2 * used >= seen, seen >= 2 and 3 * used <= seen
        if agrees or disagrees:
            self.supervisor.witness(agrees, self.now, partial(self._walls.turned_poses, lines))

    def _set_aside(self, reading: Reading, reason: str) -> None:
        self.log.count(reading.sensor.stream, reason)
        if self.journal is not None:
            self.journal.entries.append(Entry(reading, None))

    def _fuse(self, reading: Reading, blur: Array | None) -> bool:
        """True where the leader found it sound."""
        verdict, innovation = self.tracker.observe(reading, self._trail, blur)
        if isinstance(reading.model, WallDistance):
            reading.model.wall = reading.model.wall[0].copy()  # The leader's match is the record.
            reading.model.surveyed = float(reading.model.surveyed[0])
            if blur is not None and blur[0, 0, 0] == UNMATCHED_VARIANCE:
                verdict = "no wall there"
        self.log.count(reading.sensor.stream, verdict)
        if verdict == "used":
            self._judge.heard = self.now
        if self.journal is not None:
            outcome = Outcome(verdict, innovation, self.tracker.tails_of(reading))
            self.journal.entries.append(Entry(reading, outcome))
        return verdict == "used"

    def _start(self, reading: Reading, round_complete: bool) -> bool:
        if reading.sensor is CAMERA:
            poses = self.snapshot.around_marker()
        else:
            self._first_heard = self._first_heard or reading.stamp
            since = reading.stamp - WINDOW_SECONDS
            heard = len(self.snapshot.ranges(since))
            enough = heard >= min(len(self.site.beacons), 6) or (heard >= 4 and round_complete)
            ready = enough or self._first_heard < since
            poses = self.snapshot.around_beacons(since) if ready else []
        if poses:
            self.supervisor.start(poses)
            self.started, self._started_at = True, self.now
        return self.started

    def _use_tilt(self, sighting: Sighting) -> None:
        facing = self.site.markers[sighting.marker].facing
        if facing is None or not sighting.facing_sigma or self.now - self._tilt_used < 0.5:
            return
        if (
            self.tracker.bank.merged(np.arange(3)).covariance[2, 2]
            > max(sighting.facing_sigma / 2, 0.15) ** 2
        ):
            self._tilt_used = self.now
            self.tracker.observe_facing(sighting, facing, self._trail.since(sighting.stamp).yaw)

    def _review(self) -> None:
        if self.now - self._reviewed >= REVIEW_SECONDS:
            rolling = not self._coasting and self.tracker.rolled > self._reviewed_travel
            self._reviewed, self._reviewed_travel = self.now, self.tracker.rolled
            self.supervisor.review(self.now, rolling)
            if self.tracker.travel > self._forget_at:
                self._forget_at = self.tracker.travel + (1.0 - KEPT) * self._memory
                forget(self.tracker)
