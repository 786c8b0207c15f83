"""One step or one reading, applied to the whole bank of filters at once."""

import math
from collections.abc import Hashable

import numpy as np

from ..estimation.gaussian import Array, Gaussian, symmetric
from ..estimation.kalman import Filter
from ..estimation.model import Measurement, Transition
from ..events import Sighting
from ..models.constant_velocity import coasting_noise, constant_velocity
from ..models.differential_drive import DifferentialDrive, step_noise
from ..models.marker_sighting import MarkerFacing
from ..record import Calibration
from .bank import Bank
from .blocks import Block, sensor_block
from .noise import ProcessNoise, WhiteNoise
from .odometry import Step, Trail
from .readings import CAMERA, RADIO, SENSORS, Reading
from .roster import Roster
from .state import POSE
from .tails import FACING_TAILS, GOOD, Link, TailWeights

UNKNOWN_HEADING = math.pi**2 / 3
VELOCITY = Block("velocity", (0.0, 0.0), (0.5, 0.5))
ONE_SPOT = 0.005
CALIBRATING_REPEATS, WATCHED_REPEATS = 6, 100
SOUND_READINGS, SPARE_GAIN, SPARE_SECONDS = 10, 0.1, 0.25


class Tracker:
    def __init__(self, kalman: Filter, terms: tuple[str, ...], calibration: Calibration) -> None:
        self.kalman, self.calibration = kalman, calibration
        self.bank = Bank(ProcessNoise(terms, calibration.noise))
        self.state = self.bank.state
        self.white = WhiteNoise()
        self.roster = Roster(self.bank)
        self.links = self.roster.links
        self.travel = self.rolled = 0.0
        """How far the robot has moved, and how far its wheels say."""
        self.sweep = 0.0
        self.finds = 0
        """How often the robot has turned out to be elsewhere."""
        self.learning = False
        """Whether one hypothesis is sure enough to teach the process noise."""
        self.lost = self._resting = False
        self.tail_weights = {name: TailWeights(sensor.tails) for name, sensor in SENSORS.items()}

    def move(self, step: Step) -> None:
        self._resting = step.steered_by is not None and not step.moving_seconds
        if step.steered_by is None:
            self._coast(step.seconds)
            return
        if VELOCITY.name in self.state:
            self.state.leave(VELOCITY.name)
        if not step.travel:
            return
        self._require("wheels", step.steered_by)
        self.travel += 0.0 if self.bank.leader.stalled else step.travel
        self.rolled += step.travel
        model = DifferentialDrive(step.shift * self.bank.rolling, step.turn, step.moving_seconds)
        variances = self.bank.motion_variances()
        heading = self.state.belief.mean[:, 2] + step.turn / 2
        noise = step_noise(heading, abs(step.shift), abs(step.turn), variances)
        self._predict(Transition(model, self.state.inputs("wheels", step.steered_by), POSE, noise))

    def observe(
        self, reading: Reading, trail: Trail, blur: Array | None = None
    ) -> tuple[str, Array]:
        """Fuse a reading, with further noise `blur`. Gives the leader's verdict and innovation."""
        sensor, link = reading.sensor, self.links.get(reading.link)
        if link is None:
            self._require(sensor.block)
            link = self.roster.admit(reading, self.travel)
        doubted = reading.link == self.bank.leader.doubted_link
        names: tuple[Hashable, ...] = (sensor.block, reading.link)
        if reading.slow:
            self.roster.wander(reading.link, self.travel)
            names = (*names, reading.slow.name)
        offset = self.time_offset(sensor.block)
        reading.model.viewpoint = trail.viewpoint(reading.stamp, offset, reading.mount)
        tail_weights = self.tail_weights[sensor.block]
        weights = tail_weights.for_link(link, self.state.blocked[reading.link])
        clear = self.white_covariance(reading)
        noise = sensor.tails.mixture(clear, weights)
        if sensor is CAMERA:
            blur = self._curvature(reading.distance) + (0.0 if blur is None else blur)
        if blur is not None:
            noise = noise._replace(covariances=noise.covariances + blur[..., None, :, :])
        measurement = Measurement(reading.model, self.state.inputs(*names), reading.value, noise)
        posterior, innovation, spread, evidence = self.kalman.update(self.state.belief, measurement)
        assert evidence.shares is not None
        self.state.blocked[reading.link] = evidence.shares.dot(sensor.tails.lasting)
        if reading.link in self.bank.doubted:
            self._only_follow(reading, posterior, evidence.shares[:, GOOD:].sum(axis=1))
        fused = self._adopt(posterior, evidence.information, link, self.state[sensor.block])
        shares = evidence.shares[0].tolist()
        if fused:
            teaching = self.learning and not doubted
            self.bank.weigh(evidence.log_likelihood, self.travel if teaching else None)
        link.learn(reading.stamp, shares, innovation.item(0) / math.sqrt(reading.nominal.item(0)))
        link.variance = clear.item(0)
        if not (self.lost or doubted):
            tail_weights.learn(evidence.shares[0])
            self.white.learn(reading, clear, innovation[0], spread[0], noise, shares)
        likeliest = shares.index(max(shares))
        verdict = (
            "doubted" if doubted else "used" if likeliest < GOOD else sensor.tails.names[likeliest]
        )
        return verdict, innovation[0]

    def tails_of(self, reading: Reading) -> Array:
        """The leader's weights for this link's next reading."""
        link, blocked = self.links[reading.link], self.state.blocked[reading.link][0]
        return self.tail_weights[reading.sensor.block].for_link(link, blocked)

    def can_spare(self, reading: Reading) -> bool:
        """Where walls or markers hold the pose, a sound beacon is watched and calibrated as well by
        a few ranges a second as by many.
        """
        link = self.links.get(reading.link)
        if reading.sensor is not RADIO or not link or link.good_for < SOUND_READINGS:
            return False
        covariance = self.state.belief.covariance
        sharp = covariance.item(0, 0, 0) + covariance.item(0, 1, 1) < SPARE_GAIN * link.variance
        calm = sum(link.faults) < 0.1 and not (self.lost or reading.link in self.bank.doubted)
        return sharp and calm and abs(reading.stamp - link.heard) < SPARE_SECONDS

    def observe_facing(self, sighting: Sighting, facing: float, turned: float) -> None:
        """Take the heading from a marker's tilt. Its errors repeat, so this only breaks ties."""
        model = MarkerFacing(facing, sighting.camera.yaw + turned)
        noise = FACING_TAILS.mixture(np.array([[sighting.facing_sigma**2]]), FACING_TAILS.weights)
        measurement = Measurement(model, slice(2, 3), np.array([sighting.facing]), noise)
        update = self.kalman.update(self.state.belief, measurement)
        self.state.belief = update.belief
        self.bank.weigh(update.evidence.log_likelihood)

    def time_offset(self, block: str) -> float:
        state = self.state
        return state.belief.mean.item(0, state[block].start) if block in state else 0.0

    def white_covariance(self, reading: Reading) -> Array:
        roots = [self.white.factor(name, reading) ** 0.5 for name in reading.channels]
        return reading.nominal * [[row * column for column in roots] for row in roots]

    def recalibrate(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.roster.drop(RADIO.block)
        if RADIO.block in self.state:
            self.state.leave(RADIO.block)

    def wake(self) -> None:
        """There are new hypotheses, which need readings even if the robot has long stood still."""
        for link in self.links.values():
            link.repeats = min(link.repeats, CALIBRATING_REPEATS)

    def _only_follow(self, reading: Reading, posterior: Gaussian, faulty: Array) -> None:
        """Rows that follow a beacon take its slow error from the reading, and nothing else."""
        assert reading.slow
        rows, slow = self.roster.following(reading.link), self.state[reading.slow.name].start
        error, variance = posterior.mean[rows, slow], posterior.covariance[rows, slow, slow]
        # Where the error has run ahead, that is no fault of its own: widen, and catch up.
        variance *= 1.0 + faulty[rows]
        self.state.blocked[reading.link][rows] = 0.0
        for after, before in zip(posterior, self.state.belief, strict=True):
            after[rows] = before[rows]
        posterior.covariance[rows, slow, :] = posterior.covariance[rows, :, slow] = 0.0
        posterior.mean[rows, slow], posterior.covariance[rows, slow, slow] = error, variance

    def _adopt(
        self, posterior: Gaussian, information: Array, link: Link, calibration: slice
    ) -> bool:
        """More readings from one spot hold no news, and linearizing them adds up to a drift.

        So they soon leave the calibration alone (Schmidt's update), and later are only watched.
        """
        if self.travel - link.travel > ONE_SPOT:
            link.repeats, link.travel = 0, self.travel
        link.repeats += 1
        if self._resting and link.repeats > WATCHED_REPEATS:
            return False
        if link.repeats > CALIBRATING_REPEATS:
            mean, covariance = self.state.belief
            posterior.mean[:, calibration] = mean[:, calibration]
            # Putting a covariance back is safe only where the update shrank it, and one that may
            # be a fault can widen it.
            shrunk = (information[:, 0, 0] >= 0) & (information[:, -1, -1] >= 0)
            shrunk &= information[:, 0, 0] * information[:, -1, -1] >= information[:, 0, -1] ** 2
            own = posterior.covariance[:, calibration, calibration]
            own[shrunk] = covariance[shrunk, calibration, calibration]
        self.state.belief = posterior
        return True

    def _curvature(self, distance: float) -> Array:
        """What the tangent misses of a sighting. After a long blind drive, it is not small."""
        covariance = self.state.belief.covariance
        swing = (covariance[:, 0, 0] + covariance[:, 1, 1]) / distance**2
        return 0.5 * swing[:, None, None] ** 2 * np.eye(2)

    def _predict(self, transition: Transition) -> None:
        self.state.belief = self.kalman.predict(self.state.belief, transition)

    def _coast(self, seconds: float) -> None:
        if VELOCITY.name not in self.state:
            self.state.enter(VELOCITY, at=POSE.stop)
        mean, covariance = self.state.belief
        seconds = min(seconds, 10.0)
        speed, sigma = math.hypot(*mean[0, 3:5]), math.sqrt(covariance[0, 3, 3])
        self.travel += max(speed - 1.5 * sigma, 0.0) * seconds
        noise = coasting_noise(seconds, self.bank.variances(("acceleration",))[:, 0])
        noise[:, 2, 2] = np.clip(UNKNOWN_HEADING - covariance[:, 2, 2], 0.0, noise[:, 2, 2])
        self.state.belief = Gaussian(mean, symmetric(covariance))
        self._predict(Transition(constant_velocity(seconds), slice(0, 5), slice(0, 5), noise))

    def _require(self, *names: str) -> None:
        for name in names:
            if name not in self.state:
                self.state.enter(sensor_block(name, self.calibration))
