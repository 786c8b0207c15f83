"""Events in, estimates out. `Localizer.add` is the whole cycle."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array, Gaussian
from ..estimation.kalman import ExtendedKalmanFilter, IteratedKalmanFilter, UnscentedKalmanFilter
from ..events import Motion, Observation, PoseHint
from ..geometry import Pose
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import Site
from .estimate import Estimate
from .filter.blocks import prior_block
from .filter.filter import CALIBRATING_TRAVEL, Filter
from .filter.forgetting import memory_length
from .filter.noise import ProcessNoise
from .intake import Intake
from .journal import Journal
from .log import Log
from .motion.model import MotionModel
from .parts import MOTION, built_in_sensors, noise_terms
from .sensors.sensor import Sensor
from .time.reconciling import Reconciler
from .time.rewinding import Timeline
from .tracker import Tracker

EQUATIONS = {
    "trilateration": ExtendedKalmanFilter,
    "ekf": ExtendedKalmanFilter,
    "iekf": IteratedKalmanFilter,
    "ukf": UnscentedKalmanFilter,
}
HINT_VARIANCES = (0.05**2, 10.0**2)
"""m² or rad². Nobody points better than the first, and the second is no hint at all."""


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
        self.settings = settings = settings or LocalizationSettings()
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
        self._reconciler.run()
        arrival = event.stamp if arrival is None else arrival
        checked = self._intake.check(event, arrival, self.tracker.sensors, self.tracker.filter.now)
        estimates = []
        for step, events in self._timeline.order(checked):
            tracker = self._timeline.tracker
            if step:
                # The last cycle is assessed only now, when its late events are in too.
                if assessment := tracker.assess():
                    tracker.recover(assessment, step)
                tracker.predict(step)
            for sensed in events:
                tracker.update(sensed)
            if step and step.stamp > self._reported:  # A rewind repeats steps.
                self._reported = step.stamp
                estimates += tracker.report(step)
        return estimates

    def hint(self, hint: PoseHint) -> None:
        """Start again from a pose that the user gives. Measurements can still overrule it."""
        sigmas = np.sqrt(np.clip(np.nan_to_num(hint.covariance.diagonal()), *HINT_VARIANCES))
        self.tracker.start([Gaussian(np.array(hint.pose), np.diag(sigmas**2))], measured=False)
        self._timeline.commit()

    def recalibrate(self, calibration: Calibration) -> None:
        """Start the radios' states again, from another record."""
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
        """Forward, leftward and turning speed in the base frame, with their covariance."""
        return self.tracker.filter.velocity()

    def suspects(self) -> list[str]:
        """What keeps disagreeing with the rest, such as "beacon 3"."""
        belief = self.tracker.filter
        return sorted(name for sensor in self.tracker.sensors for name in sensor.suspects(belief))

    def circles(self) -> list[tuple[float, float, float]]:
        """x, y and radius of each circle that the latest readings put the robot on."""
        belief = self.tracker.filter
        return [circle for sensor in self.tracker.sensors for circle in sensor.circles(belief)]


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
    for sensor in sensors:
        if sensor.spec.name in priors or next(iter(sensor.spec.parameters), "") != "time_offset":
            raise InputError(
                f"the sensor '{sensor.spec.name}' needs a name of its own, and 'time_offset' as "
                "its first parameter"
            )
        priors[sensor.spec.name] = sensor.prior(stored)
    terms = noise_terms([sensor.spec for sensor in sensors if sensor.in_use], motion.values())
    noise, memory = ProcessNoise(terms, stored.noise), memory_length(site.points())
    return Filter(EQUATIONS[settings.estimator](), motion, priors, noise, memory)
