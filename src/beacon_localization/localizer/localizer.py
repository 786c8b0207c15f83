"""Events in, estimates out. `Localizer.add` is the whole cycle."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array, Gaussian
from ..estimation.kalman import ExtendedKalmanFilter, IteratedKalmanFilter, UnscentedKalmanFilter
from ..events import Motion, Observation, PoseHint
from ..geometry import Pose, is_near
from ..grid import Grid, checked
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import Site
from .estimate import Estimate
from .filter.bank import NEGLIGIBLE
from .filter.blocks import prior_block
from .filter.filter import CALIBRATING_TRAVEL, Filter
from .filter.forgetting import memory_length
from .filter.noise import ProcessNoise
from .intake import Intake
from .journal import Journal
from .log import Log
from .motion.model import MotionModel
from .parts import MOTION, built_in_sensors, noise_terms
from .sensors.sensor import Sensor, is_finite
from .time.reconciling import Reconciler
from .time.rewinding import Timeline
from .tracker import Tracker

FILTERS = {
    "trilateration": ExtendedKalmanFilter,
    "ekf": ExtendedKalmanFilter,
    "iekf": IteratedKalmanFilter,
    "ukf": UnscentedKalmanFilter,
}
HINT_VARIANCES = (0.05**2, 10.0**2)
"""m² or rad². No click in rviz is better than the first, and the second says nothing."""


class Localizer:
    """Call `add` with each event as it arrives.

    Give a `journal` to smooth the path afterwards; it grows with the drive. `sensors` are added to
    the built-in ones, and `motion` has a model for each source of steps.
    """

    def __init__(
        self,
        site: Site,
        settings: LocalizationSettings | None = None,
        calibration: Calibration | None = None,
        journal: Journal | None = None,
        log: Log | None = None,
        *,
        sensors: Sequence[Sensor] = (),
        motion: Mapping[str | None, MotionModel] = MOTION,
    ) -> None:
        _check_arguments(site, calibration, journal)
        self.settings = settings = LocalizationSettings.from_values(
            vars(settings) if settings else {}
        )
        self.site, self.journal, self.log = site, journal, log or Log()
        stored = (calibration or Calibration()).for_site(site)
        sensors = [*built_in_sensors(site, stored), *sensors]
        belief = _new_filter(site, settings, stored, sensors, motion)
        self._intake = Intake(settings, sensors, self.log)
        self._timeline = Timeline(Tracker(belief, sensors, settings, stored, journal, self.log))
        self._reconciler = Reconciler(self._intake.clocks, self._timeline, journal)
        self._reported = -math.inf

    def add(self, event: Motion | Observation, arrival: float | None = None) -> list[Estimate]:
        """The estimates that this event completes: one for each step of the odometry.

        `arrival` may be on any steady clock. Raises ClockRestartedError when time starts again;
        the caller then makes a new localizer.
        """
        self._reconciler.run()  # Part of the check: has a stream turned out to have its own clock?
        arrival = event.stamp if arrival is None else arrival
        checked = self._intake.check(event, arrival, self.tracker.sensors, self.tracker.filter.now)
        estimates = []
        for step, events in self._timeline.order(checked):
            tracker = self._timeline.tracker
            if step:
                # The last cycle is assessed only now, when its late events are in too.
                if assessment := tracker.assess():
                    tracker.recover(assessment, step)
                step = tracker.predict(self._intake.with_gyro(step))
            tracker.update(events)
            estimate = step and tracker.estimate(step)
            if step and step.stamp > self._reported:  # A rewind repeats steps.
                self._reported = step.stamp
                tracker.write_down(step, estimate)
                estimates += [estimate] if estimate else []
        return estimates

    def hint(self, hint: PoseHint) -> None:
        """Take a pose that the user gives. It settles a tie, and displaces none that fits far
        better.

        Only the covariance's diagonal is used.
        """
        if not is_finite(hint.pose):
            raise InputError(f"a hint's pose must be finite, not {hint.pose}")
        sigmas = np.sqrt(np.clip(np.nan_to_num(hint.covariance.diagonal()), *HINT_VARIANCES))
        self.tracker.hint(Gaussian(np.array(hint.pose), np.diag(sigmas**2)))
        self._timeline.commit()

    def refresh(self) -> None:
        """Fuse the next readings, also where the robot has long stood still."""
        self.tracker.filter.resume_fusing()

    def set_map(self, grid: Grid) -> None:
        """Replace the site's map. The pose is kept where the scans still bear it out."""
        if self.site.map is None:
            raise InputError("this localizer was made with no map; make another, with one")
        self.site = replace(self.site, map=checked(grid))
        for sensor in self.tracker.sensors:
            sensor.set_map(grid)
        self._timeline.commit()

    def recalibrate(self, calibration: Calibration) -> None:
        """Take another stored calibration. Sensors whose fits it holds start again from it."""
        self.tracker.calibration = stored = calibration.for_site(self.site)
        for sensor in self.tracker.sensors:
            sensor.recalibrate(stored, self.tracker.filter)
        self._timeline.commit()

    @property
    def tracker(self) -> Tracker:
        """For the smoother. It is replaced whenever late events are put in order."""
        return self._timeline.tracker

    @property
    def started(self) -> bool:
        """Whether there has been a first guess at the pose."""
        return self.tracker.filter.started

    @property
    def has_driven(self) -> bool:
        """Whether the robot has moved far enough for `learned` to hold anything new."""
        return self.tracker.filter.travel >= CALIBRATING_TRAVEL

    def learned(self) -> Calibration:
        """The stored calibration, with what driving has since made observable."""
        return self.tracker.learned()

    def velocity(self) -> tuple[Pose, Array]:
        """Forward, leftward and turning speed, as x, y and yaw a second; and their covariance."""
        return self.tracker.filter.velocity()

    def log_likelihood(self) -> float:
        """The mean over all readings so far, of each as it was predicted."""
        return self.tracker.filter.log_likelihood / max(self.tracker.filter.fused, 1)

    def suspects(self) -> list[str]:
        """What keeps disagreeing with the rest, such as "beacon 3"."""
        return self.tracker.suspects()

    def faults(self) -> list[str]:
        """The likely causes of that, each with its remedy."""
        return self.log.standing("audit") + self.log.standing("doubt")

    def rivals(self) -> list[Pose]:
        """The other poses that may yet turn out to be right."""
        bank = self.tracker.filter.bank
        poses = bank.poses().mean
        other = (bank.log_odds > bank.log_odds.max() + NEGLIGIBLE) & ~is_near(poses, poses[0])
        return [Pose(*own) for own in poses[other].tolist()]

    def circles(self) -> list[tuple[float, float, float]]:
        """x, y and radius of each circle that the latest readings put the robot on."""
        belief = self.tracker.filter
        return [circle for sensor in self.tracker.sensors for circle in sensor.circles(belief)]


def _check_arguments(site: object, calibration: object, journal: object) -> None:
    for given, kind, remedy in (
        (site, Site, "read_site(path)"),
        (calibration or Calibration(), Calibration, "read_calibration(path)"),
        (journal or Journal(), Journal, "Journal()"),
    ):
        if not isinstance(given, kind):
            raise InputError(f"expected a {kind.__name__}, such as {remedy}, not {given!r:.60}")
    if isinstance(journal, Journal) and journal.steps:
        raise InputError("this journal holds another drive; give each localizer its own")


def _new_filter(
    site: Site,
    settings: LocalizationSettings,
    stored: Calibration,
    sensors: Sequence[Sensor],
    motion: Mapping[str | None, MotionModel],
) -> Filter:
    priors = {
        name: prior_block(name, parameters, stored.section(name))
        for model in motion.values()
        for name, parameters in model.parameters.items()
    }
    for index, sensor in enumerate(sensors):
        name, events = sensor.spec.name, [other.event for other in sensors[:index]]
        if name in (*priors, "ranges", "noise") or sensor.event in events:
            raise InputError(f"the sensor '{name}' needs a name and an event type of its own")
        if next(iter(sensor.spec.parameters), "") != "time_offset":
            raise InputError(f"the first parameter of the sensor '{name}' must be 'time_offset'")
        priors[sensor.spec.name] = sensor.prior(stored)
    terms = noise_terms([sensor.spec for sensor in sensors if sensor.in_use], motion.values())
    noise, memory = ProcessNoise(terms, stored.noise), memory_length(site.points())
    return Filter(FILTERS[settings.estimator](), motion, priors, noise, memory)
