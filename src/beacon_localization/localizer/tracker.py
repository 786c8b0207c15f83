"""The stages of the cycle. All that is here follows from the inputs, in their order."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..estimation.gaussian import Gaussian
from ..record import Calibration
from ..settings import LocalizationSettings
from .estimate import Estimate
from .estimate_builder import EstimateBuilder
from .filter.bank import Hypothesis
from .filter.blocks import Block, named_values
from .filter.filter import CALIBRATING_TRAVEL, Filter
from .filter.reading import Reading
from .integrity.hints import take_hint
from .integrity.monitor import Assessment, Monitor
from .integrity.recovery import Recovery
from .integrity.wheel_slip import watch_wheels
from .journal import Entry, Journal, Outcome
from .log import Log
from .motion.odometry import Step
from .sensors.sensor import Sensor
from .time.ordering import Sensed

REVIEW_SECONDS = 0.09
"""s between assessments: every other step of 20 Hz odometry, which halves their cost."""


class Tracker:
    def __init__(
        self,
        belief: Filter,
        sensors: Sequence[Sensor],
        settings: LocalizationSettings,
        calibration: Calibration,
        journal: Journal | None,
        log: Log,
    ) -> None:
        self.filter, self.sensors, self.calibration = belief, sensors, calibration
        self._journal, self._log = journal, log
        self._monitor, self._recovery = Monitor(), Recovery()
        self._builder = EstimateBuilder(settings)
        self._reviewed, self._rolled = -math.inf, 0.0
        self._assessment: Assessment | None = None

    def hint(self, pose: Gaussian) -> None:
        if not take_hint(pose, self.filter, self.sensors):
            self._log.count("initialpose", "overruled")
            self._log.notice(
                "hint", "initialpose is not taken: the sensors fit another pose far better"
            )
            return
        self.filter.elect()
        self._monitor.reset()
        for sensor in self.sensors:
            sensor.hinted(self.filter)
        self._assessment = None

    def predict(self, step: Step) -> None:
        if step.source:
            self._log.count("wheels", "used")
        self.filter.predict(step)

    def update(self, sensed: Sensed) -> None:
        belief, sensor, event = self.filter, self.sensors[sensed.sensor], sensed.event
        if sensor.surveying:
            if self._journal is not None:
                self._journal.unplaced.append(event)
            return
        sensor.remember(event, belief)
        if not belief.started and (poses := sensor.poses(belief)):
            belief.start(poses)
        used = [self._fuse(reading, sensor) for reading in sensor.readings(event, belief)]
        if belief.started and (confirms := sensor.confirms(event, used, belief)) is not None:
            self._monitor.note(confirms, belief)
            if self._monitor.contradicted and self._monitor.may_be_carried(belief):
                self._recovery.search(belief, self.sensors)

    def assess(self) -> Assessment | None:
        """Let the likeliest hypothesis lead, and judge it. None where that is not yet due."""
        belief, before = self.filter, self.filter.bank.leader
        if not belief.started or not belief.now - self._reviewed >= REVIEW_SECONDS:
            return None
        self._reviewed = belief.now
        if winner := belief.elect():
            self._announce(before, winner)
        self._assessment = assessment = self._monitor.assess(belief, self.sensors)
        belief.set_lost(assessment.lost)
        return assessment

    def recover(self, assessment: Assessment, step: Step) -> None:
        """Start the rivals that the assessment calls for."""
        belief, (lost, doubtful, weakened, _) = self.filter, assessment
        rolling, self._rolled = bool(step.source) and belief.rolled > self._rolled, belief.rolled
        watch_wheels(belief, rolling, weakened)
        if lost or doubtful:
            self._recovery.search(belief, self.sensors)
        for sensor in self.sensors:
            # A parked robot's shift is not to be blamed on a landmark.
            if lost or rolling or not (doubtful and sensor.spec.landmark):
                sensor.review(belief)
        belief.settle()

    def report(self, step: Step) -> list[Estimate]:
        belief, journal = self.filter, self._journal
        estimate, slips = None, belief.take_slips()
        if belief.started:
            unsure = (self._assessment or self._monitor.assess(belief, self.sensors)).unsure
            estimate = self._builder.build(belief, self.sensors, step.odometry, unsure)
        for _ in slips:
            self._log.count("wheels", "slipping")
        if journal is not None:
            journal.add_step(step, estimate, belief.bank.leader.stalled, belief.relocations)
            journal.slips += slips
            if belief.started and journal.wants_calibration(step.stamp):
                journal.calibrations.append((step.stamp, self.learned()))
        return [estimate] if estimate else []

    def learned(self, blocks: Mapping[Hashable, Block] | None = None) -> Calibration:
        """The stored calibration, with what the filter has learned, or else what `blocks` hold."""
        if self.filter.travel < CALIBRATING_TRAVEL:
            return self.calibration
        record = self.record(self.calibration, blocks or self.filter.landmarks.blocks())
        return replace(record, noise=record.noise | self.filter.bank.noise.sigmas())

    def record(self, stored: Calibration, blocks: Mapping[Hashable, Block]) -> Calibration:
        """`stored`, with everything that `blocks` know in place of what it held."""
        motion = {
            name: named_values(blocks[name], parameters)
            for model in self.filter.motion.values()
            for name, parameters in model.parameters.items()
            if name in blocks
        }
        record = replace(stored, sensors=stored.sensors | motion)
        for sensor in self.sensors:
            record = sensor.record(record, blocks) if sensor.spec.name in blocks else record
        return record

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """What is fused meanwhile is neither counted nor journalled."""
        counts, journal = self._log.counts.copy(), self._journal or Journal()
        entries, unplaced = len(journal.entries), len(journal.unplaced)
        yield
        self._log.counts = counts
        del journal.entries[entries:], journal.unplaced[unplaced:]

    def _fuse(self, reading: Reading, sensor: Sensor) -> bool:
        """True where the leader found it sound."""
        belief, innovation = self.filter, None
        if not belief.started:
            verdict = "before the first fix"
        elif not sensor.is_needed(reading, belief):
            verdict = "not needed"
        else:
            verdict, innovation = belief.update(reading)
        self._log.count(sensor.spec.stream, verdict)
        if self._journal is not None:
            outcome = None
            if innovation is not None:
                outcome = Outcome(verdict, innovation, belief.outlier_weights(reading.link))
            if reading.extra_covariance is not None or reading.evidence:
                model = reading.model.of_leader()
                reading = reading._replace(
                    model=model, extra_covariance=None, evidence=None, blind=None
                )
            self._journal.entries.append(Entry(reading, outcome))
        return verdict == "used"

    def _announce(self, before: Hypothesis, leader: Hypothesis) -> None:
        log, now = self._log, self.filter.now
        if leader.relocated:
            self._monitor.reset(found=now)
            log.count("pose", "found again")
            text = f"the robot was lost, and was found again at t = {now:.1f} s"
            log.notice("found", text, key=str(now // 5))
        if leader.stalled and not before.stalled:
            log.count("wheels", "slipping")
        if leader.doubted and leader.doubted != before.doubted:
            spec = next(s.spec for s in self.sensors if s.spec.name == leader.doubted[0])
            log.notice(
                "doubt",
                f"{spec.label(leader.doubted)} disagrees with the others, and is not trusted; "
                "check its position in the site, and its line of sight",
            )
