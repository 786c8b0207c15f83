"""Predicts and updates the whole bank at once. Nothing outside this folder writes to the state."""

import cmath
import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ...errors import InputError
from ...estimation import kalman
from ...estimation.gaussian import Array, Gaussian, apply, outer, symmetric, wrap_at
from ...estimation.model import Measurement
from ...geometry import Pose, is_near
from ...models.viewpoint import Viewpoint
from ..motion.history import OdometryHistory
from ..motion.model import MotionModel, Reckoning
from ..motion.odometry import Step
from .bank import UNLIKELY, Bank, Hypothesis
from .blocks import Block
from .forgetting import KEPT, LEAST_MEMORY, faded
from .landmarks import ActiveLandmarks
from .links import RECENT_SECONDS, LinkRecord
from .noise import ProcessNoise, WhiteNoise
from .outliers import SOUND, OutlierRates
from .reading import Link, Reading, SensorSpec
from .state import POSE

SAME_SPOT = 0.005
"""m. Readings from within this distance of each other share all their systematic errors."""
CALIBRATING_REPEATS, FUSED_REPEATS = 6, 100
"""Readings of one link from one spot. By these counts their white noise has averaged out, first
against the calibration's needs and then against the pose's."""
CALIBRATING_TRAVEL = 1.0
"""m. Until the robot has driven this far, what looks like calibration is the errors of one spot."""
LATE_SPEED, LATE_SECONDS = 0.3, 0.05
"""m/s and s. With no wheels, the motion since a reading later than this is guessed at this
speed."""
SLIP_RUN = 1.5
"""s. After two slips within this time, more are expected for as long."""


class Filter:
    """`motion` has a model for each source of steps, and `priors` each block of calibration."""

    def __init__(
        self,
        equations: kalman.Filter,
        motion: Mapping[str | None, MotionModel],
        priors: Mapping[str, Block],
        noise: ProcessNoise,
        memory: float = LEAST_MEMORY,
    ) -> None:
        self._equations, self.motion, self.priors = equations, motion, dict(priors)
        self.bank, self.white, self.history = Bank(noise), WhiteNoise(), OdometryHistory()
        self.state, self.landmarks = self.bank.state, ActiveLandmarks(self.bank)
        self.links = self.landmarks.links
        self.started = self.lost = False
        self.now = self.last_used = self.slipped = -math.inf
        """The stamps of the last step, and of those at the last sound reading and the last slip."""
        self.pending: Step | None = None
        """The motion that the state has yet to make."""
        self.travel = self.rolled = 0.0
        """How far the robot has moved, and how far its wheels say."""
        self.log_likelihood, self.fused = 0.0, 0
        """The sum of the leader's over all readings, and their number."""
        self.relocations = 0
        """How often the robot has turned out to be elsewhere."""
        self.takeovers = 0
        """How often the leader's pose has been replaced by another place, for whatever reason."""
        self._slipping_until = -math.inf
        self._slips: list[float] = []
        """The stamps at which the wheels slipped, until the journal has taken them."""
        self._step, self._learning = Step(-math.inf, 0.0, source=""), False
        self._kinematics: Block | None = None
        self._halted = Pose(), -1
        """The leader's pose after the last step with motion in it, and the takeovers by then."""
        self._memory = self._fade_at = memory
        self._rates: dict[SensorSpec, OutlierRates] = {}

    def joins(self, step: Step) -> bool:
        """Whether this step can be joined to those before it, and leave the state as it is."""
        return step.source == self._step.source and not step.caught_up

    def roll(self, step: Step) -> None:
        """Take a step. Those that are joined move the state only at `predict`."""
        if not self.joins(step):
            self.predict()
        self.now, self._step = step.stamp, step
        self.history.extend(step)
        if not self.started:
            return
        motion = self.motion[step.source]
        if motion.kinematics is not self._kinematics:
            self._change_kinematics(motion.kinematics)
        if step.caught_up:
            self._catch_up(step.caught_up)
        if not motion.stands_still(step):
            self.pending = self.pending.then(step) if self.pending else step

    def predict(self) -> None:
        """Bring the state up to `now`. All that reads or changes the pose does so first."""
        step, self.pending = self.pending, None
        motion = self.motion.get(self._step.source)
        if self.started and motion and motion.needs_heading:
            self.bank.split_headings()
        if not (step and motion):
            return
        self._require(*motion.parameters)
        self.travel += motion.travel(step, self.bank)
        self.rolled += step.travel
        transition, (mean, covariance) = motion.transition(step, self.bank), self.state.belief
        if motion.kinematics:  # Its steady noise would grow any asymmetry that rounding leaves.
            covariance = symmetric(covariance)
        self.state.belief = self._equations.predict(Gaussian(mean, covariance), transition)
        self._halted = self.pose, self.takeovers

    def reckoning(self) -> Reckoning | None:
        """For carrying the leader's pose over the steps that are pending."""
        return self.motion[self._step.source].reckoning(self.bank)

    @property
    def pose(self) -> Pose:
        """The leader's, before the steps that are pending."""
        return Pose(*self.state.belief.mean[0, POSE].tolist())

    def reckoned(self) -> Pose:
        """The leader's pose, carried over the steps that are pending."""
        reckon = self.pending and self.reckoning()
        return self.pose.then(reckon(self.pending)[0]) if self.pending and reckon else self.pose

    def update(self, reading: Reading) -> tuple[str, Array]:
        """Returns the leader's verdict, which is "used" or else why not, and its innovation."""
        sensor, link, state = reading.sensor, reading.link, self.state
        record = self.links.get(link) or self._admit(reading)
        names: tuple[Hashable, ...] = (sensor.name, link)
        if reading.slow:
            self.landmarks.predict_slow(link, self.travel, self.coasting)
            names = (*names, reading.slow.name)
        for block in reading.shared:
            names = (*names, block.name)
            if block.name not in state:
                state.enter(block)
        reading.model.viewpoint = self.viewpoint(sensor, reading.stamp, reading.mount)
        rates, clear = self._rates[sensor], self.white.covariance(reading)
        weights = rates.weights(record.faults[-1], state.blocked[link])
        noise = sensor.outliers.mixture(clear, weights)
        if (extra := self._extra_covariance(reading)) is not None:
            noise = noise._replace(covariances=noise.covariances + extra[..., None, :, :])

        measurement = Measurement(reading.model, state.inputs(*names), reading.value, noise)
        posterior, innovation, spread, evidence = self._equations.update(state.belief, measurement)
        assert evidence.shares is not None
        if reading.blind is not None:
            _hold(state.belief, posterior, reading.blind)
        state.blocked[link] = evidence.shares.dot(sensor.outliers.lasting)
        if link in self.bank.doubted:
            self._ignore(reading, posterior, evidence.shares[:, SOUND:].sum(axis=1))
        doubted, shares = link == self.bank.leader.doubted, evidence.shares[0].tolist()
        if self._adopt(posterior, evidence.information, record):
            teaching = self._learning and not (doubted or reading.unmatched)
            scores = evidence.log_likelihood
            if reading.evidence:
                scores = scores - scores[reading.evidence[0]] + reading.evidence[1]
            self.bank.weigh(scores, self.travel if teaching else None)

        self.log_likelihood += evidence.log_likelihood.item(0)
        self.fused += 1
        record.learn(reading.stamp, shares, innovation.item(0) / math.sqrt(reading.nominal.item(0)))
        record.variance = clear.item(0)
        if not (self.lost or doubted or reading.unmatched):
            rates.learn(evidence.shares[0])
            self.white.learn(reading, clear, innovation[0], spread[0], noise, shares)
        likeliest = shares.index(max(shares))
        verdict = "used" if likeliest < SOUND else sensor.outliers.names[likeliest]
        verdict = reading.unmatched or ("doubted" if doubted else verdict)
        if verdict == "used":
            self.last_used = self.now
        return verdict, innovation[0]

    def apply(self, measurement: Measurement) -> None:
        """Fuse something that has no link and no learned noise, and that the smoother omits."""
        update = self._equations.update(self.state.belief, measurement)
        self.state.belief = update.belief
        self.bank.weigh(update.evidence.log_likelihood)

    def viewpoint(self, sensor: SensorSpec, stamp: float, mount: Pose) -> Viewpoint:
        """Where a sensor was at its own stamp, from the pose in the state."""
        return self.history.viewpoint(stamp, self.time_offset(sensor), mount)

    def time_offset(self, sensor: SensorSpec) -> float:
        state = self.state
        if sensor.name not in state:
            return self.priors[sensor.name].means[0]
        return state.belief.mean.item(0, state[sensor.name].start)

    def outlier_weights(self, link: Link) -> Array:
        """The leader's mixture weights for this link's next reading."""
        record = self.links[link]
        return self._rates[record.sensor].weights(record.faults[-1], self.state.blocked[link][0])

    @property
    def coasting(self) -> bool:
        """Whether the velocity is in the state, for want of wheels."""
        return self._kinematics is not None

    def velocity(self) -> tuple[Pose, Array]:
        """Forward, leftward and turning speed in the base frame, with their covariance."""
        motion = next(m for m in self.motion.values() if m.kinematics is self._kinematics)
        return motion.velocity(self.bank, self.history)

    def rates(self, sensor: SensorSpec, stamp: float, mount: Pose) -> tuple[complex, float]:
        """A sensor's velocity in its own frame, and its turn rate, at its own stamp."""
        if self._kinematics:
            x, y, turn_rate = self.velocity()[0]
            speed = complex(x, y) + 1j * turn_rate * complex(mount.x, mount.y)
            return speed * cmath.rect(1.0, -mount.yaw), turn_rate
        _, lever_rate, yaw, yaw_rate = self.viewpoint(sensor, stamp, mount)
        heading = yaw + yaw_rate * self.time_offset(sensor)
        return -lever_rate * cmath.rect(1.0, -heading), -yaw_rate

    def is_vouched_for(self) -> bool:
        """Whether landmarks, which have ids, have lately agreed with the pose."""
        recent = [
            record.good_for
            for record in self.links.values()
            if record.sensor.landmark and self.now - record.heard < RECENT_SECONDS
        ]
        return sum(good >= 2 for good in recent) > len(recent) / 2

    def start(self, poses: Sequence[Gaussian], log_odds: Array | float = 0.0) -> None:
        self.replace_poses(poses, log_odds)
        self.started, self.lost = True, False

    def replace_poses(self, poses: Sequence[Gaussian], log_odds: Array | float = 0.0) -> None:
        """These poses in place of every hypothesis. The first leads."""
        first = len(self.bank.hypotheses)
        self._spawn_at(poses, self.bank.leader.of_landmarks(), log_odds)
        self.bank.keep(range(first, len(self.bank.hypotheses)))
        self.bank.cap()
        self.takeovers += 1
        self._clear_faults()

    def add_poses(
        self, poses: Sequence[Gaussian], rival: Hypothesis, log_odds: Array | float
    ) -> None:
        """A rival at each pose, with the leader's calibration."""
        self._spawn_at(poses, rival, log_odds)
        self.bank.cap()

    def add_doubt(
        self,
        rival: Hypothesis,
        log_odds: float,
        place: Array | None = None,
        pose: Gaussian | None = None,
    ) -> None:
        """A copy of the leader that doubts another landmark, or none. Both links start anew.

        `place` is where the landmark is then taken to be, from where the site has it. Given a
        `pose`, the rival starts there, and with all its calibration anew.
        """
        links, state = (self.bank.leader.doubted, rival.doubted), self.state
        if pose:
            rows = self._spawn_at([pose], rival, log_odds)
        else:
            rows = self.bank.spawn(0, [rival], log_odds)
        for name, prior in state.priors.items():
            if name in links or (pose and any(prior.sigmas)):
                state.restart(state[name], prior.means, prior.sigmas, rows)
        for link in self.links.keys() & links:
            self.landmarks.restart_slow(link, rows)
        if place is not None and rival.doubted:
            sigmas = self.landmarks.place_sigmas(rival.doubted, free=True)
            state.restart(self.landmarks.place(rival.doubted), place, sigmas, rows)
        self.resume_fusing()

    def add_belief(self, belief: Gaussian, rival: Hypothesis, log_odds: float) -> None:
        row = self.bank.spawn(0, [rival], log_odds).start
        self.state.belief.mean[row], self.state.belief.covariance[row] = belief
        self.resume_fusing()

    def slip(self, covariance: Array, stamp: float) -> None:
        """The odometry has erred by about this much more than its noise allows."""
        self.state.belief.covariance[:, POSE, POSE] += covariance
        if kinematics := self._kinematics:
            own = self.state[kinematics.name]
            self.state.belief.covariance[:, own, own] += np.diag(kinematics.sigmas) ** 2
        self._slips.append(stamp)
        if self.now < self.slipped + SLIP_RUN:
            self._slipping_until = self.now + SLIP_RUN
        self.slipped = self.now
        self.resume_fusing()

    @property
    def keeps_slipping(self) -> bool:
        return self.now < self._slipping_until

    def take_slips(self) -> list[float]:
        slips, self._slips = self._slips, []
        return slips

    def change_time_offset(self, sensor: SensorSpec, shift: float, variance: float) -> None:
        index, (mean, covariance) = self.state[sensor.name].start, self.state.belief
        mean[:, index] += shift
        covariance[:, index, index] += variance

    def forget(self, poses: Sequence[Gaussian]) -> None:
        """Start again from these poses, without all that has been learned on the way."""
        self._spawn_at(poses, Hypothesis(), 0.0)
        self.bank.keep(range(len(self.bank.hypotheses) - len(poses), len(self.bank.hypotheses)))
        self.bank.noise.forget()
        self.white, self._rates = WhiteNoise(), {}
        for prior in self.priors.values():
            self.recalibrate(prior)
        self.takeovers, self.relocations = self.takeovers + 1, self.relocations + 1

    def recalibrate(self, prior: Block) -> None:
        """Start a sensor's states again, and those of its landmarks."""
        self.priors[name := str(prior.name)] = prior
        self.landmarks.drop(name)
        if name in self.state:
            self.state.leave(name)

    def elect(self) -> Hypothesis | None:
        """Let the likeliest hypothesis lead, and prune the rest. Returns the new leader, if any."""
        before, winner = self.state.belief.mean[0, POSE], self.bank.elect(self.now)
        self.takeovers += bool(winner and not is_near(before, self.state.belief.mean[0, POSE]))
        if winner and winner.relocated:
            self.relocations += 1
            self._clear_faults()
        self.bank.prune(self.now)
        self.bank.blame()
        return winner

    def set_lost(self, lost: bool) -> None:
        """While lost, errors teach nothing about the noise."""
        self.lost = lost

    def settle(self) -> None:
        """After rivals have come and gone: cap them, and let old evidence fade."""
        bank = self.bank
        bank.cap()
        rivals = zip(bank.hypotheses[1:], bank.log_odds[1:], strict=True)
        sure = all(rival.rough or rival.stalled or odds <= UNLIKELY for rival, odds in rivals)
        self._learning = sure and not (self.lost or bank.leader.stalled)
        if self.travel > self._fade_at:
            self._fade_at = self.travel + (1.0 - KEPT) * self._memory
            moving = [self._kinematics.name] if self._kinematics else []
            self.state.belief = faded(bank, self.landmarks, moving)

    def _catch_up(self, jump: Pose) -> None:
        """Add what the other sensors have not shown of the way driven while the odometry hung."""
        (halted, takeovers), mean = self._halted, self.state.belief.mean
        if takeovers == self.takeovers:
            rest = wrap_at(halted.then(jump) - mean[0, POSE], (2,))
            mean[:, POSE] += rest
            self.slip(outer(rest), self.now)

    def _admit(self, reading: Reading) -> LinkRecord:
        if reading.nominal.shape != reading.value.shape * 2:
            raise InputError(
                f"{reading.sensor.name}: a value of shape (m,) needs a covariance (m, m)"
            )
        if reading.sensor not in self._rates:
            self._rates[reading.sensor] = OutlierRates(reading.sensor.outliers)
        self._require(reading.sensor.name)
        return self.landmarks.admit(reading, self.travel)

    def _require(self, *names: str) -> None:
        for name in names:
            if name not in self.state:
                self.state.enter(self.priors[name])

    def _change_kinematics(self, block: Block | None) -> None:
        if self._kinematics:
            self.state.leave(self._kinematics.name)
        if block:
            self.state.enter(block, at=POSE.stop)
        self._kinematics = block

    def _extra_covariance(self, reading: Reading) -> Array | None:
        extra, late = reading.extra_covariance, self.now - reading.stamp
        if self._step.source is not None or late <= LATE_SECONDS:
            return extra
        unseen = (LATE_SPEED * late) ** 2 * np.eye(len(reading.value))
        return unseen if extra is None else extra + unseen

    def _ignore(self, reading: Reading, posterior: Gaussian, faulty: Array) -> None:
        """Rows that ignore a link take its slow error from the reading, and nothing else."""
        assert reading.slow
        rows, slow = self.landmarks.ignoring(reading.link), self.state[reading.slow.name].start
        error, variance = posterior.mean[rows, slow], posterior.covariance[rows, slow, slow]
        # A reading that looks like a fault means that the slow error lags: widen it to catch up.
        variance *= 1.0 + faulty[rows]
        self.state.blocked[reading.link][rows] = 0.0
        for after, before in zip(posterior, self.state.belief, strict=True):
            after[rows] = before[rows]
        posterior.covariance[rows, slow, :] = posterior.covariance[rows, :, slow] = 0.0
        posterior.mean[rows, slow], posterior.covariance[rows, slow, slow] = error, variance

    def _adopt(self, posterior: Gaussian, information: Array, record: LinkRecord) -> bool:
        """Repeated readings from one spot add nothing, and linearizing each adds up to a drift.

        So they soon leave the calibration alone (Schmidt's update), and later are not fused at all.
        """
        if self.travel - record.travel > SAME_SPOT:
            record.repeats, record.travel = 0, self.travel
        record.repeats += 1
        parked = self._step.source is not None and not self._step.moving_seconds
        if parked and record.repeats > FUSED_REPEATS:
            return False
        # With no wheels, only motion among several links can show a calibration.
        unproven = self.coasting and (self.travel < SAME_SPOT or len(self.links) == 1)
        if record.repeats > CALIBRATING_REPEATS or unproven:
            (mean, covariance), own = self.state.belief, self.state[record.sensor.name]
            posterior.mean[:, own] = mean[:, own]
            # Putting a covariance back is safe only where the update shrank it, and one that may
            # be a fault can widen it.
            shrunk = (information[:, 0, 0] >= 0) & (information[:, -1, -1] >= 0)
            shrunk &= information[:, 0, 0] * information[:, -1, -1] >= information[:, 0, -1] ** 2
            posterior.covariance[:, own, own][shrunk] = covariance[shrunk, own, own]
        self.state.belief = posterior
        return True

    def _spawn_at(
        self, poses: Sequence[Gaussian], rival: Hypothesis, log_odds: Array | float
    ) -> slice:
        rows = self.bank.spawn(0, [rival] * len(poses), log_odds)
        for row, pose in enumerate(poses, start=rows.start):
            self.state.restart(POSE, pose.mean, 0.0, row)
            self.state.belief.covariance[row, POSE, POSE] = pose.covariance
        for link in self.links:
            self.landmarks.restart_slow(link, rows)
        self.resume_fusing()
        return rows

    def resume_fusing(self) -> None:
        """New hypotheses need readings, even if the robot has long stood still."""
        for record in self.links.values():
            record.repeats = min(record.repeats, CALIBRATING_REPEATS)

    def _clear_faults(self) -> None:
        """Reset the fault counters after relocalizing."""
        for record in self.links.values():
            record.clear()


def _hold(prior: Gaussian, posterior: Gaussian, directions: Array) -> None:
    """Schmidt's update: no gain for the position along these directions."""
    along = outer(directions)
    posterior.mean[:, :2] += apply(along, (prior.mean - posterior.mean)[:, :2])
    lost = prior.covariance[:, :2, :2] - posterior.covariance[:, :2, :2]
    posterior.covariance[:, :2, :2] += along @ lost @ along
