"""Events in, estimates out."""

import math

from ..estimation.gaussian import Array
from ..events import Gyro, Lines, Motion, Observation, PoseHint, Range, Sighting
from ..geometry import Pose
from ..record import Calibration
from ..settings import LocalizationSettings
from ..site import Site
from .blocks import DEFAULTS
from .clocks import MAX_LATE, NOTABLE, Clocks
from .estimate import Estimate
from .fusion import Fusion
from .intake import Intake, is_sound
from .journal import Journal
from .learned import learned_record
from .log import Log
from .readings import SENSOR_OF, SENSORS
from .snapshot import Snapshot
from .supervisor import Supervisor
from .timeline import Timeline
from .tracker import Tracker
from .wheels import Wheels


class Localizer:
    """Call `add` with each event as it arrives. It is checked, put on one clock, and fused.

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
        self.wheels = Wheels(settings, self.log)
        self._intake, self._clocks = Intake(site, self.log), Clocks(self.log)
        self._timeline = Timeline(
            Fusion(site, settings, calibration or Calibration(), journal, self.log)
        )
        self._reconciled = -math.inf
        self._widened: set[str] = set()

    @property
    def started(self) -> bool:
        return self._timeline.fusion.started

    @property
    def tracker(self) -> Tracker:
        return self._timeline.fusion.tracker

    @property
    def snapshot(self) -> Snapshot:
        return self._timeline.fusion.snapshot

    @property
    def supervisor(self) -> Supervisor:
        return self._timeline.fusion.supervisor

    def add(self, event: Motion | Observation, arrival: float | None = None) -> list[Estimate]:
        """The estimates that this event completes. `arrival` may be on any steady clock."""
        arrival = event.stamp if arrival is None else arrival
        if self._timeline.fusion.now - self._reconciled >= 1.0:
            self._reconcile_clocks()
        if isinstance(event, (Range, Sighting, Lines)):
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
        elif step := self.wheels.add(event._replace(stamp=stamp)):
            return self._timeline.add(step)
        return []

    def hint(self, hint: PoseHint) -> None:
        """Start again from a pose that the user gives. Measurements can still overrule it."""
        self._timeline.fusion.hint(hint)
        self._timeline.forget()

    def recalibrate(self, calibration: Calibration) -> None:
        """Start the radios' states again, from another record."""
        self.tracker.recalibrate(calibration)
        self._timeline.forget()

    def velocity(self) -> tuple[Pose, Array]:
        """Forward, leftward and turning speed in the base frame, with their covariance."""
        return self._timeline.fusion.velocity()

    def learned(self) -> Calibration:
        """The stored calibration, with what driving has since made observable."""
        return learned_record(self.tracker)

    def _add_observation(self, raw: Observation, arrival: float) -> list[Estimate]:
        stream = SENSOR_OF[type(raw)].stream
        event = self._intake.check(raw)
        if isinstance(event, str):
            self.log.count(stream, event)
            return []
        stamp = self._clocks.align(stream, event.stamp, arrival)
        if stamp is None or stamp < self._timeline.fusion.now - MAX_LATE:
            self.log.count(stream, "too late or too early")
        elif self._intake.is_repeat(event := event._replace(stamp=stamp)):
            self.log.count(stream, "repeated")
        else:
            return self._timeline.add(event)
        return []

    def _reconcile_clocks(self) -> None:
        """A stream whose stamps trail on arrival is late, or on another clock. The motion tells."""
        state, self._reconciled = self.tracker.state, self._timeline.fusion.now
        for block, sensor in SENSORS.items():
            lead = self._clocks.lead(sensor.stream)
            if block not in state or not (
                lead > NOTABLE or self._clocks.always_trails(sensor.stream)
            ):
                continue
            index = state[block].start
            mean, covariance = state.belief
            if block not in self._widened:
                self._widened.add(block)
                covariance[:, index, index] += lead**2 / 4
                self._timeline.forget()
            known = covariance[0, index, index] < (DEFAULTS[block]["time_offset"].sigma / 2) ** 2
            if known and abs(mean[0, index] - lead) < abs(mean[0, index]) / 2:
                self._clocks.shift(sensor.stream, lead)
                mean[:, index] -= lead
                self._timeline.forget()
                if self.journal is not None:
                    self.journal.shift(sensor, lead)
