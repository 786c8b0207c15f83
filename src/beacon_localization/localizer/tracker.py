"""The stages of the cycle. All that is here follows from the inputs, in their order."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ..estimation.gaussian import Gaussian
from ..record import Calibration
from ..settings import LocalizationSettings
from .estimate import LOST_VARIANCE, Estimate
from .estimate_builder import EstimateBuilder
from .filter.bank import Hypothesis
from .filter.blocks import Block, named_values
from .filter.filter import CALIBRATING_TRAVEL, Filter
from .filter.links import STEADY_READINGS, same_slot
from .filter.reading import Reading
from .integrity.audit import Audit, Verdict
from .integrity.frozen import FrozenLinks
from .integrity.hints import take_hint
from .integrity.lone_gyro import LoneGyro
from .integrity.monitor import Assessment, Monitor
from .integrity.recovery import Recovery
from .integrity.wheel_slip import may_stall, watch_wheels
from .journal import Entry, Journal, Outcome
from .log import Log
from .motion.odometry import CREEP, Step
from .sensors.sensor import Sensor
from .time.ordering import Sensed

REVIEW_SECONDS, QUIET_SECONDS = 0.09, 0.59
"""s between assessments: every other step of 20 Hz odometry, which halves their cost; and while all
is well and nothing is fused."""
ROUND_EVENTS, ROUND_SECONDS = 4, 0.55
"""One prediction, assessment and estimate serve so many events, or those of a slot of so many s."""
LONGEST_STRIDE = 0.2
"""m. Steps are joined up to this length, over which one tangent still serves."""
MOST_LAG = 0.4
"""s. A larger time offset may itself have been learned from a fault."""
AFTER_A_FAULT = np.diag([0.3, 0.3, 0.3]) ** 2
"""m² and rad². How far faulty wheels or a faulty gyro may have pulled the pose from the other
sensors."""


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
        self._in_use = self.trusted = [sensor for sensor in sensors if sensor.in_use]
        self._journal, self._log = journal, log
        self._monitor, self._recovery = Monitor(), Recovery()
        self.audit, self._frozen = Audit(settings.wheel_separation), FrozenLinks()
        self._gyro, self._obeyed = LoneGyro(), Verdict()
        self._adrift: int | None = None
        """The filter's count of takeovers, where its pose came from an input since dropped."""
        self._rolling = 0.0
        self._round: list[Sensed] = []
        self._builder = EstimateBuilder(settings)
        self._reviewed, self._rolled = -math.inf, 0.0
        self._assessment: Assessment | None = None
        self._news = self._troubled = False
        """Whether anything has been fused since the last assessment, and has been amiss since the
        last audit."""

    @property
    def is_calm(self) -> bool:
        """While it is, work that would gain little is left out."""
        judged = self._assessment
        return bool(judged and self._builder.localized and not (judged.doubtful or judged.lost))

    def hint(self, pose: Gaussian) -> None:
        self._catch_up()
        if not take_hint(pose, self.filter, self.sensors):
            self._log.count("initialpose", "overruled")
            text = "initialpose is not taken: the sensors fit another pose far better"
            self._log.notice("hint", text, key=pose.mean.tobytes())
            return
        self.filter.elect()
        self._monitor.reset()
        for sensor in self.sensors:
            sensor.hinted(self.filter)
        self._assessment = None

    def predict(self, step: Step) -> Step:
        """Returns the step as it was used, without what is not trusted in it."""
        leader = self.filter.bank.leader
        site_in_doubt = bool(leader.doubted) or "site" in self._obeyed.suspects
        self.audit.window.add(step, leader.stalled, site_in_doubt)
        self._rolling += step.travel
        dropped = self._obeyed.dropped
        if step.source:
            self._log.count("wheels", "distrusted" if "wheels" in dropped else "used")
        if "imu" in dropped and step.wheel_turn is not None:
            step = step._replace(turn=step.wheel_turn, source="steering")
        if "wheels" in dropped and not (step.source == "gyro" and self._obeyed.turn_only):
            step = Step(step.stamp, step.seconds, odometry=step.odometry)
        step = self._gyro.vetted(step, self.filter)
        if not self.filter.joins(step):
            self._builder.outdate()
        self.filter.roll(step)
        joined = self.filter.pending
        if not self.is_calm or (joined and joined.travel > LONGEST_STRIDE):
            self._catch_up()
        return step

    def suspects(self) -> list[str]:
        """While a whole input is in doubt, single landmarks only seem to be at fault."""
        own = [name for sensor in self.sensors for name in sensor.suspects(self.filter)]
        return sorted(self._obeyed.suspects or own)

    def update(self, events: Sequence[Sensed]) -> None:
        """While all is well, events that hold no surprise are gathered and fused in rounds."""
        belief, gathered = self.filter, self._round
        gathered += events
        if gathered and not (
            self.is_calm
            and belief.pending
            and len(gathered) < ROUND_EVENTS
            and same_slot(belief.now, gathered[0].stamp, ROUND_SECONDS)
            and not may_stall(belief.bank)
            and all(self.sensors[own.sensor].can_wait(own.event, belief) for own in events)
        ):
            self.end_round()

    def end_round(self) -> None:
        gathered, self._round = self._round, []
        for sensed in gathered:
            self._take(sensed)

    def assess(self) -> Assessment | None:
        """Let the likeliest hypothesis lead, and judge it. None where that is not yet due."""
        belief, before = self.filter, self.filter.bank.leader
        wait = QUIET_SECONDS if self.is_calm and not self._news else REVIEW_SECONDS
        if not belief.started or not belief.now - self._reviewed >= wait:
            return None
        if belief.pending or not self._news:
            self._catch_up()
        self._reviewed, self._news = belief.now, False
        takeovers = belief.takeovers
        if winner := belief.elect():
            self._announce(before, winner, elsewhere=belief.takeovers > takeovers)
        self._troubled |= not self.is_calm or bool(winner and not winner.rough)
        if self.audit.is_due(belief.now):
            self._cross_check()
        if self.audit.verdict != self._obeyed:
            self._obey(self.audit.verdict)
        self._stand_by_doubt()
        assessment = self._monitor.assess(belief, self.trusted, self.audit)
        self.audit.second(assessment.seconded)
        if winner or assessment != self._assessment:
            self._builder.outdate()
        self._assessment = assessment
        self._troubled |= any(own.bad_for >= STEADY_READINGS for own in belief.links.values())
        belief.set_lost(assessment.lost)
        return assessment

    def recover(self, assessment: Assessment, step: Step) -> None:
        """Start the rivals that the assessment calls for."""
        belief, (lost, doubtful, weakened, *_) = self.filter, assessment
        rolling = bool(step.source) and belief.rolled - self._rolled > CREEP * REVIEW_SECONDS
        self._rolled = belief.rolled
        watch_wheels(belief, rolling, weakened)
        # What passes for a stall may be driving in another direction than we think.
        if lost or doubtful or (rolling and belief.bank.leader.stalled):
            self._recovery.search(belief, self.trusted)
        for sensor in self.trusted:
            # A parked robot's shift is not to be blamed on a landmark.
            if lost or rolling or not (doubtful and sensor.spec.landmark):
                sensor.review(belief)
        belief.settle()

    def estimate(self, step: Step) -> Estimate | None:
        belief, builder = self.filter, self._builder
        if not belief.started:
            return None
        if not builder.can_reckon:
            self._catch_up()
            judged = self._assessment or self._monitor.assess(belief, self.trusted, self.audit)
            builder.summarize(belief, self.trusted, judged)
        return builder.build(belief, step.odometry)

    def write_down(self, step: Step, estimate: Estimate | None) -> None:
        belief, journal, slips = self.filter, self._journal, self.filter.take_slips()
        for _ in slips:
            self._log.count("wheels", "slipping")
        if journal is not None:
            unchecked = self._assessment.unchecked if self._assessment else 0.0
            stalled = belief.bank.leader.stalled
            journal.add_step(step, estimate, stalled, belief.relocations, unchecked)
            journal.slips += slips
            if belief.started and journal.wants_calibration(step.stamp):
                journal.calibrations.append((step.stamp, self.learned()))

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
        self.end_round()
        self._log.counts = counts
        del journal.entries[entries:], journal.unplaced[unplaced:]

    def _take(self, sensed: Sensed) -> None:
        belief, sensor, event = self.filter, self.sensors[sensed.sensor], sensed.event
        if sensor.surveying:
            if self._journal is not None:
                self._journal.unplaced.append(event)
            return
        link, stream = (sensor.spec.name, sensed.link_id), sensor.spec.stream
        if self._frozen.is_stale(link, sensor.fingerprint(event), self._rolling, event.stamp):
            self._log.count(stream, "frozen")
            return
        trusted = sensor.spec.witness not in self._obeyed.dropped
        if trusted and self.is_calm and not sensor.is_needed(event, belief):
            self._log.count(stream, "not needed")
            if self._journal is not None:
                self._journal.entries += [Entry(own, None) for own in sensor.unfused(event, belief)]
            return
        self._catch_up()
        self._news = True
        sensor.remember(event, belief)
        if not trusted:
            self._log.count(stream, "distrusted")
            return
        adrift = not belief.started or belief.takeovers == self._adrift
        if adrift and (poses := sensor.poses(belief)):
            belief.start(poses)
        for reading in sensor.readings(event, belief):
            self._fuse(reading, sensor)

    def _catch_up(self) -> None:
        self.filter.predict()
        self._builder.outdate()

    def _cross_check(self) -> None:
        belief, audit = self.filter, self.audit
        found = [own for s in self._in_use for own in self._frozen.testify(s.spec, belief.now)]
        since = max(audit.moved_at, belief.slipped)
        drive, by_gyro = audit.window.drive(since, belief.pose) or (None, [])
        found += by_gyro + self._gyro.testify()
        drive, self._troubled = drive and drive._replace(calm=not self._troubled), False
        for sensor in self._in_use:
            offset = belief.time_offset(sensor.spec)
            found += sensor.testify(drive, min(max(offset, -MOST_LAG), MOST_LAG))
        audit.hear(found, belief.now)

    def _obey(self, verdict: Verdict) -> None:
        """What a faulty input has taught the filter goes with it."""
        belief, before, self._obeyed = self.filter, self._obeyed, verdict
        self._builder.outdate()
        self.trusted = [own for own in self._in_use if own.spec.witness not in verdict.dropped]
        self._log.stand("audit", verdict.causes)
        if "wheels" in before.dropped - verdict.dropped:
            self.audit.window.clear()
        if verdict.spoiling - before.spoiling or (before.undecided and not verdict.undecided):
            mean, covariance = (array[0] for array in belief.bank.poses())
            poses = next(filter(None, (own.poses(belief) for own in self.trusted)), None)
            placing = any(own.spec.witness in verdict.spoiling for own in self.sensors)
            covariance = covariance + (LOST_VARIANCE if placing else AFTER_A_FAULT)
            belief.forget(poses or [Gaussian(mean, covariance)])
            self._adrift = belief.takeovers if placing and not poses else None
            self._monitor.reset()

    def _stand_by_doubt(self) -> None:
        link, texts = self.filter.bank.blamed, []
        if link and not self._obeyed.suspects:
            spec = next(s.spec for s in self.sensors if s.spec.name == link[0])
            texts.append(
                f"{spec.label(link)} disagrees with the others, and is not trusted; "
                "check its position and height in the site, and its line of sight"
            )
        self._log.stand("doubt", texts)

    def _fuse(self, reading: Reading, sensor: Sensor) -> None:
        belief, innovation = self.filter, None
        verdict = "before the first fix"
        if belief.started:
            verdict, innovation = belief.update(reading)
        self._log.count(sensor.spec.stream, verdict)
        if self._journal is not None:
            outcome = None
            if innovation is not None:
                outcome = Outcome(verdict, innovation, belief.outlier_weights(reading.link))
            self._journal.entries.append(Entry(reading.of_leader(), outcome))

    def _announce(self, before: Hypothesis, leader: Hypothesis, elsewhere: bool) -> None:
        log, now = self._log, self.filter.now
        strayed = elsewhere and self._builder.was_localized and not self._builder.localized
        if leader.relocated or (strayed and not self.audit.bears_out("wheels")):
            self._monitor.found(now)
        if leader.relocated:
            self.audit.excuse(now)
            log.count("pose", "found again")
            text = f"the robot was lost, and was found again at t = {now:.1f} s"
            if self._builder.was_localized:
                log.notice("found", text, key=str(now // 5))
        if leader.stalled and not before.stalled:
            log.count("wheels", "slipping")
