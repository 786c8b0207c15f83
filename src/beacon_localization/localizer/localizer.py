"""Events in, estimates out."""

import bisect
import math
from collections.abc import Hashable

import numpy as np

from ..estimation.gaussian import Array, Gaussian
from ..estimation.kalman import ExtendedKalmanFilter, IteratedKalmanFilter, UnscentedKalmanFilter
from ..events import (
    Gyro,
    Lines,
    Motion,
    Observation,
    Odometry,
    PoseHint,
    Range,
    Sighting,
    WheelAngles,
)
from ..geometry import Pose, rotation
from ..models.differential_drive import step_noise
from ..models.wall_distance import WallDistance
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import Site
from .blocks import DEFAULTS, Block
from .clocks import MAX_LATE, NOTABLE, Clocks
from .estimate import Estimate
from .intake import Intake, is_sound
from .journal import Entry, Journal
from .judge import Judge
from .learned import as_record
from .log import Log
from .noise import MOTION_TERMS
from .odometry import MIN_STEP_SECONDS, VELOCITY_SECONDS, Step, Trail
from .readings import CAMERA, RADIO, SCANNER, SENSORS, Reading, range_reading, sighting_reading
from .snapshot import WINDOW_SECONDS, Snapshot
from .supervisor import Supervisor
from .tracker import VELOCITY, Tracker
from .walls import UNMATCHED_VARIANCE, WallMatcher
from .wheels import Wheels

FILTERS = {
    "trilateration": ExtendedKalmanFilter,
    "ekf": ExtendedKalmanFilter,
    "iekf": IteratedKalmanFilter,
    "ukf": UnscentedKalmanFilter,
}
SENSOR_OF = {Range: RADIO, Sighting: CAMERA, Lines: SCANNER}
WHEELS_TIMEOUT = 1.2
"""Readings wait this long, in seconds, for the odometry to reach their stamp."""
SETTLING_SECONDS = 1.0
REVIEW_SECONDS = 0.09
CALIBRATING_TRAVEL = 1.0
"""Until the robot has driven this far, what looks like calibration is only the errors of one
spot.
"""


class Localizer:
    """Call `add` with each event as it arrives.

    Raises ClockRestartedError when time starts again; the caller then makes a new one.
    """

    def __init__(
        self,
        site: Site,
        settings: LocalizationSettings | None = None,
        calibration: Calibration | None = None,
        journal: Journal | None = None,
        log: Log | None = None,
    ) -> None:
        self.settings = settings = settings or LocalizationSettings()
        self.site, self.journal, self.log = site, journal, log or Log()
        terms: tuple[str, ...] = (*MOTION_TERMS, "acceleration")
        terms += ("slow_range",) * (bool(site.beacons) or site.is_unknown)
        terms += ("slow_marker_scale", "slow_marker_bearing") * (
            bool(site.markers) or site.is_unknown
        )
        self.tracker = Tracker(FILTERS[settings.estimator](), terms, calibration or Calibration())
        self._trail, self._clocks = Trail(), Clocks(self.log)
        self.snapshot = Snapshot(self.tracker, self._trail)
        self.supervisor = Supervisor(self.tracker, self.snapshot, self.log)
        self._judge = Judge(self.tracker, self.snapshot, self._trail, settings)
        self._intake, self._walls = (
            Intake(site, self.log),
            WallMatcher(site, self.tracker, self._trail),
        )
        self.wheels = Wheels(settings, self.log)
        self.started = False
        self._waiting: list[Observation] = []
        self._coasting = False
        self._started_at = self._now = self._reviewed = self._recorded = self._tilt_used = -math.inf
        self._first_heard: float | None = None
        self._reviewed_travel = 0.0
        self._widened: set[str] = set()

    def add(self, event: Motion | Observation, arrival: float | None = None) -> list[Estimate]:
        """The estimates that this event completes. `arrival` may be on any steady clock."""
        arrival = event.stamp if arrival is None else arrival
        if isinstance(event, Range | Sighting | Lines):
            return self._add_observation(event, arrival)
        stream = "imu" if isinstance(event, Gyro) else "wheels"
        if not is_sound(event):
            self.log.count(stream, "invalid")
        elif (stamp := self._clocks.align(stream, event.stamp, arrival)) is None:
            self.log.count(stream, "off the clock")
        elif isinstance(event, Gyro):
            self.log.count(
                stream, "used" if self.wheels.gyro.add(event._replace(stamp=stamp)) else "invalid"
            )
        else:
            return self._add_wheels(event._replace(stamp=stamp))
        return []

    def hint(self, hint: PoseHint) -> None:
        """Start again from a pose that the user gives. Measurements can still overrule it."""
        sigmas = np.sqrt(np.clip(np.nan_to_num(hint.covariance.diagonal()), 0.05**2, 10.0**2))
        self.supervisor.start([Gaussian(np.array(hint.pose), np.diag(sigmas**2))])
        self.started = True

    def velocity(self) -> tuple[Pose, Array]:
        """Forward, leftward and turning speed in the base frame, with their covariance."""
        mean, covariance = (array[0] for array in self.tracker.state.belief)
        if VELOCITY.name in self.tracker.state:
            to_base, spread = rotation(-mean[2]), np.eye(3)
            spread[:2, :2] = to_base @ covariance[3:5, 3:5] @ to_base.T
            return Pose(*(to_base @ mean[3:5]).tolist()), spread
        step = self._trail.since(self._now - VELOCITY_SECONDS).inverse()
        variances = self.tracker.bank.variances(MOTION_TERMS)[0]
        noise = step_noise(np.zeros(()), abs(step.x), abs(step.yaw), variances) + 1e-8 * np.eye(3)
        return Pose(*(value / VELOCITY_SECONDS for value in step)), noise / VELOCITY_SECONDS**2

    def learned(self) -> Calibration:
        """The stored calibration, with what driving has since made observable."""
        tracker = self.tracker
        if tracker.travel < CALIBRATING_TRAVEL:
            return tracker.calibration
        return as_record(tracker.calibration, self.blocks(), tracker.bank.noise.sigmas())

    def blocks(self) -> dict[Hashable, Block]:
        """What the leader believes of every block that has ever been in the state."""
        state = self.tracker.state
        retired: dict[Hashable, Block] = {kept.name: kept for kept in self.tracker.retired.values()}
        return retired | {name: state.marginal(name) for name in state.priors}

    def _add_wheels(self, event: Odometry | WheelAngles) -> list[Estimate]:
        step = self.wheels.add(event)
        if step is None or step.stamp <= self._now:
            return []
        self.log.count("wheels", "used")
        if self._coasting:  # The motion over the gap has been estimated already.
            step, self._coasting = Step(step.stamp, 0.0, steered_by=step.steered_by), False
        return self._advance(step)

    def _add_observation(self, raw: Observation, arrival: float) -> list[Estimate]:
        stream = SENSOR_OF[type(raw)].stream
        event = self._intake.check(raw)
        if isinstance(event, str):
            self.log.count(stream, event)
            return []
        stamp = self._clocks.align(stream, event.stamp, arrival)
        if stamp is None or stamp < self._now - MAX_LATE:
            self.log.count(stream, "too late or too early")
        elif self._intake.is_repeat(event := event._replace(stamp=stamp)):
            self.log.count(stream, "repeated")
        elif stamp <= self._now + (MIN_STEP_SECONDS if self._coasting else 0.0):
            self._observe(event)
        else:
            bisect.insort(self._waiting, event, key=lambda waiting: waiting.stamp)
            return self._coast_if_wheels_are_silent()
        return []

    def _coast_if_wheels_are_silent(self) -> list[Estimate]:
        waiting = self._waiting
        # From the second reading, so that a step of the clock is not taken for a long silence.
        recent = waiting[len(waiting) // 4]
        self._coasting |= waiting[-1].stamp - recent.stamp > WHEELS_TIMEOUT and len(waiting) > 3
        estimates = []
        while self._coasting and waiting:
            stamp = waiting[0].stamp
            estimates += self._advance(Step(stamp, stamp - self._now if self._now > 0 else 0.0))
        return estimates

    def _advance(self, step: Step) -> list[Estimate]:
        self._now = step.stamp
        self._trail.extend(step)
        if self.started:
            if step.steered_by:
                self.supervisor.split_headings()
            self.tracker.move(step)
        while self._waiting and self._waiting[0].stamp <= step.stamp:
            self._observe(self._waiting.pop(0))
        estimate = None
        if self.started:
            self._review(step)
            estimate = self._judge.estimate(
                step.stamp, self.wheels.pose if step.steered_by else None
            )
        if self.journal is not None:
            self.journal.steps.append(step)
            self.journal.estimates.append(estimate)
            self.journal.stalled.append(self.tracker.bank.leader.stalled)
            if self.started and step.stamp - self._recorded > 2.0:
                self._recorded = step.stamp
                self.journal.calibrations.append((step.stamp, self.learned()))
        return [estimate] if estimate else []

    def _observe(self, event: Observation) -> None:
        if self.site.is_unknown and self.journal is not None:
            self.journal.unplaced.append(event)
            return
        if isinstance(event, Lines):
            # A rough first fix would match furniture as readily as walls.
            if self.started and self._now - self._started_at > SETTLING_SECONDS:
                self.supervisor.split_headings()
                for reading, blur in self._walls.readings(event):
                    self._fuse(reading, blur)
            return
        if isinstance(event, Range):
            reading = range_reading(event, self.site, self.tracker.calibration)
        else:
            reading = sighting_reading(event, self.site)
        round_complete = self.snapshot.add(reading)
        if not self.started and not self._start(reading, round_complete):
            self.log.count(reading.sensor.stream, "before the first fix")
            if self.journal is not None:
                self.journal.entries.append(Entry(reading, None))
            return
        if isinstance(event, Sighting):
            self.supervisor.split_headings()
            self._use_tilt(event)
        late = self._now - event.stamp if self._coasting else 0.0
        self._fuse(reading, (0.3 * late) ** 2 * np.eye(len(reading.value)) if late > 0.05 else None)

    def _fuse(self, reading: Reading, blur: Array | None) -> None:
        outcome = self.tracker.observe(reading, self._trail, blur)
        if isinstance(reading.model, WallDistance):
            reading.model.wall = reading.model.wall[0].copy()  # The leader's match is the record.
            if blur is not None and blur[0, 0, 0] == UNMATCHED_VARIANCE:
                outcome = outcome._replace(verdict="no wall there")
        self.log.count(reading.sensor.stream, outcome.verdict)
        if outcome.verdict == "used":
            self._judge.heard = self._now
        if self.journal is not None:
            self.journal.entries.append(Entry(reading, outcome))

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
            self.started, self._started_at = True, self._now
        return self.started

    def _use_tilt(self, sighting: Sighting) -> None:
        facing = self.site.markers[sighting.marker].facing
        if facing is None or not sighting.facing_sigma or self._now - self._tilt_used < 0.5:
            return
        if self.tracker.bank.pose().covariance[2, 2] > max(sighting.facing_sigma / 2, 0.15) ** 2:
            self._tilt_used = self._now
            self.tracker.observe_facing(sighting, facing, self._trail.since(sighting.stamp).yaw)

    def _review(self, step: Step) -> None:
        if step.stamp - self._reviewed < REVIEW_SECONDS:
            return
        if int(step.stamp) != self._reviewed // 1:
            self._reconcile_clocks()
        rolling = step.steered_by is not None and self.tracker.rolled > self._reviewed_travel
        self._reviewed, self._reviewed_travel = step.stamp, self.tracker.rolled
        self.supervisor.review(step.stamp, rolling)

    def _reconcile_clocks(self) -> None:
        """A stream whose stamps trail on arrival is late, or on another clock. The motion tells."""
        state = self.tracker.state
        for block, sensor in SENSORS.items():
            lead = self._clocks.lead(sensor.stream)
            if block not in state or abs(lead) < NOTABLE:
                continue
            index = state[block].start
            mean, covariance = state.belief
            if block not in self._widened:
                self._widened.add(block)
                covariance[:, index, index] += lead**2 / 4
            known = covariance[0, index, index] < (DEFAULTS[block]["time_offset"].sigma / 2) ** 2
            if known and abs(mean[0, index] - lead) < abs(mean[0, index]) / 2:
                self._clocks.shift(sensor.stream, lead)
                mean[:, index] -= lead
                if self.journal is not None:
                    self.journal.shift(sensor, lead)
