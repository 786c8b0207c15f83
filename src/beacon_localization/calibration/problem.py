"""A whole recording as one sparse least-squares problem, with the filter's models and noise."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..estimation import batch
from ..estimation.arrow import ArrowMatrix
from ..estimation.batch import Factors, Link
from ..estimation.gaussian import Array
from ..estimation.model import Linear, Mixture
from ..localizer.bank import STALL_VARIANCES
from ..localizer.blocks import Block, SlowBlock, sensor_block
from ..localizer.journal import Entry
from ..localizer.noise import MOTION_TERMS
from ..localizer.timing import TRUE_CLOCKS, chance_of_lead
from ..localizer.tracker import Tracker
from ..models.constant_velocity import coasting_noise, constant_velocity
from ..models.differential_drive import DifferentialDrive, step_noise
from .keyframes import Keyframes

MAX_STRIDE_KEYFRAMES = 30
"""Bounds the width of the band."""
FORGOTTEN_STRIDES = 8
STEP_FLOOR = 1e-4**2
NO_LEAD_SIGMA = 0.03
"""For a time offset that did not stand out from zero, in seconds."""
BREAK_VARIANCE = 10.0**2
MOTION_WEIGHTS, MOTION_INFLATION = np.array([0.98, 0.02]), np.array([1.0, 20.0])


class Problem:
    """The unknowns are a pose for each keyframe, slow errors for each stride, and the blocks.

    `tracker` gives the noise and the blocks' first values; `guess` is (keyframes, 3). After each
    keyframe in `breaks` the robot may have been carried. A survey gives `starts`, the blocks' first
    values; nothing else then fixes the frame, so the first pose does.
    """

    def __init__(
        self,
        keyframes: Keyframes,
        entries: Sequence[Entry],
        tracker: Tracker,
        guess: Array,
        breaks: Array,
        starts: Mapping[Hashable, Block] | None = None,
    ) -> None:
        self._keyframes, self._tracker, self._guess = keyframes, tracker, guess
        self._starts = starts
        self._sigmas = tracker.bank.noise.sigmas()
        self._start: list[float] = []
        self._order: list[float] = []
        self._priors: list[tuple[int, float, float]] = []
        self._chains: list[tuple[int, int, float, float]] = []
        self.blocks: dict[Hashable, Array] = {}
        size = 5 if (keyframes.steered_by == "").any() else 3
        poses = np.pad(guess, ((0, 0), (0, size - 3))).tolist()
        self._poses = np.array([self._unknowns(pose, key) for key, pose in enumerate(poses)])
        self._priors += zip(
            self._poses[0],
            guess[0],
            (100.0, 100.0, 1.8) if starts is None else (1e-3,) * 3,
            strict=False,
        )
        self._priors += [(column, 0.0, 10.0) for column in self._poses[:, 3:].ravel()]
        self._block(sensor_block("wheels", tracker.calibration))
        self._groups = [*self._motion(breaks)]
        by_sensor = defaultdict(list)
        for entry in entries:
            by_sensor[entry.reading.sensor.block].append(entry)
        self.readings = {name: (group, self._sensor(group)) for name, group in by_sensor.items()}
        self._groups += [factors for _, factors in self.readings.values()]
        self._groups += self._prior_factors()
        self.x = np.array(self._start)

    def solve(self, iterations: int = 8) -> None:
        order = np.argsort(self._order, kind="stable")
        self._rank = np.argsort(order)
        groups = [group._replace(columns=self._rank[group.columns]) for group in self._groups]
        self._border = int(np.isinf(self._order).sum())
        solution, information = batch.solve(groups, self.x[order], self._border, iterations)
        self.x = solution[self._rank]
        self._information: ArrowMatrix = information

    def poses(self) -> Array:
        return self.x[self._poses[:, :3]]

    def pose_covariances(self) -> Array:
        return self._information.band_covariances(self._rank[self._poses[:, 0]], 3)

    def learned(self) -> dict[Hashable, Block]:
        sigmas = np.sqrt(self._information.border_covariance().diagonal())
        first = len(self.x) - self._border
        return {
            name: Block(
                name, tuple(self.x[own].tolist()), tuple(sigmas[self._rank[own] - first].tolist())
            )
            for name, own in self.blocks.items()
        }

    def covariance(self, columns: Array) -> Array:
        """Of these columns of the blocks."""
        at = self._rank[columns] - (len(self.x) - self._border)
        return self._information.border_covariance()[np.ix_(at, at)]

    def _unknowns(self, start: Sequence[float], order: float) -> Array:
        self._start += start
        self._order += [order] * len(start)
        return np.arange(len(self._start) - len(start), len(self._start))

    def _block(self, prior: Block) -> Array:
        if prior.name not in self.blocks:
            believed = self._tracker.roster.believed(prior)
            if self._starts is not None:
                believed = self._starts.get(prior.name, prior)
            elif (
                prior.name in TRUE_CLOCKS
                and chance_of_lead(str(prior.name), believed.means[0], believed.sigmas[0]) < 0.7
            ):
                prior = prior._replace(sigmas=(NO_LEAD_SIGMA, *prior.sigmas[1:]))
                believed = believed._replace(means=(prior.means[0], *believed.means[1:]))
            columns = self._unknowns(believed.means, np.inf)
            self._priors += zip(columns, prior.means, prior.sigmas, strict=True)
            self.blocks[prior.name] = columns
        return self.blocks[prior.name]

    def _motion(self, breaks: Array) -> list[Factors]:
        frames, poses, groups = self._keyframes, self._poses, []
        for steering in np.unique(frames.steered_by).tolist():
            at = np.flatnonzero(frames.steered_by == steering)
            ends = frames.stamps[frames.indices[at + 1]]
            if steering:
                shift, turn = frames.step(at, ends)
                model = Link(DifferentialDrive(shift, turn, frames.moving_seconds[at]), 3)
                variances = np.square([self._sigmas[term] for term in MOTION_TERMS])
                variances = np.where(frames.stalled[at, None], STALL_VARIANCES, variances)
                heading = self._guess[at, 2] + turn / 2
                noise = step_noise(heading, frames.rolled[at], frames.turned[at], variances)
                own = self._block(sensor_block(steering, self._tracker.calibration))
                shared = np.tile(np.r_[self.blocks["wheels"], own], (len(at), 1))
                columns = np.hstack([poses[at, :3], shared, poses[at + 1, :3]])
            else:
                seconds = np.minimum(ends - frames.stamps[frames.indices[at]], 10.0)
                model = Link(constant_velocity(seconds), 5)
                model.angles = (2,)
                noise = coasting_noise(seconds, np.array(self._sigmas["acceleration"] ** 2))
                columns = np.hstack([poses[at], poses[at + 1]])
            floor = np.where(np.isin(at, breaks), BREAK_VARIANCE, STEP_FLOOR)
            noise += floor[:, None, None] * np.eye(model.outputs)
            covariances = noise[:, None] * MOTION_INFLATION[:, None, None]
            tails = Mixture(MOTION_WEIGHTS, np.zeros((2, model.outputs)), covariances)
            groups.append(Factors(model, columns, np.zeros((len(at), model.outputs)), tails))
        return groups

    def _sensor(self, entries: list[Entry]) -> Factors:
        frames, tracker = self._keyframes, self._tracker
        readings = [entry.reading for entry in entries]
        sensor, slow = readings[0].sensor, readings[0].slow
        shared = self._block(sensor_block(sensor.block, tracker.calibration))
        offset, stamps = self._start[shared[0]], np.array([reading.stamp for reading in readings])
        nearest = frames.position(stamps - offset).round().astype(int)
        columns = [
            self._poses[nearest, :3],
            np.tile(shared, (len(readings), 1)),
            np.array([self._block(reading.landmark) for reading in readings]),
        ]
        if slow:
            columns.append(self._slow(slow, columns[2][:, 0], nearest))
        mounts = np.array([reading.mount for reading in readings])
        constants = {
            item.name: np.array([getattr(reading.model, item.name) for reading in readings])
            for item in dataclasses.fields(readings[0].model)[1:]
        }
        model = type(readings[0].model)(
            frames.viewpoints(nearest, stamps, offset, mounts), **constants
        )
        clear = np.array([tracker.white_covariance(reading) for reading in readings])
        weights = np.array(
            [e.outcome.weights if e.outcome else sensor.tails.weights + 1e-3 for e in entries]
        )
        values = np.array([reading.value for reading in readings])
        return Factors(model, np.hstack(columns), values, sensor.tails.mixture(clear, weights))

    def _slow(self, slow: SlowBlock, links: Array, nearest: Array) -> Array:
        """The columns of each reading's slow errors, chained stride to stride for each link."""
        frames = self._keyframes
        moved = np.abs(np.diff(self._guess[:, 0] + 1j * self._guess[:, 1]))
        driven = np.where(
            frames.steered_by == "", moved / 2, np.diff(frames.travel[frames.indices])
        )
        travel, firsts = np.append(0.0, np.cumsum(driven)), [0]
        for key in range(len(frames)):
            far = travel[key] - travel[firsts[-1]] >= slow.stride
            if far or key - firsts[-1] >= MAX_STRIDE_KEYFRAMES:
                firsts.append(key)
        strides = np.searchsorted(firsts, nearest, side="right") - 1
        sigmas = [self._sigmas[term] for term in slow.noise_terms]
        columns, zeros = np.empty((len(links), len(sigmas)), dtype=int), [0.0] * len(sigmas)
        for link in np.unique(links):
            own, table = links == link, {}
            for before, stride in pairwise(
                [-2 * FORGOTTEN_STRIDES, *np.unique(strides[own]).tolist()]
            ):
                if stride - before > FORGOTTEN_STRIDES:
                    table[stride] = self._unknowns(zeros, firsts[stride])
                    self._priors += zip(table[stride], zeros, sigmas, strict=True)
                    continue
                for step in range(before + 1, stride + 1):
                    table[step] = self._unknowns(zeros, firsts[step])
                    metres = travel[firsts[step]] - travel[firsts[step - 1]]
                    kept = np.exp(-max(metres, 1e-3) / slow.length)
                    for old, new, sigma in zip(table[step - 1], table[step], sigmas, strict=True):
                        self._chains.append((old, new, kept, sigma**2 * (1.0 - kept**2)))
            columns[own] = [table[stride] for stride in strides[own].tolist()]
        return columns

    def _prior_factors(self) -> list[Factors]:
        priors, chains = np.array(self._priors), np.reshape(self._chains, (-1, 4))
        decay = Link(Linear(chains[:, 2, None, None]), 1)
        return [
            Factors(
                Linear(np.eye(1)),
                priors[:, :1].astype(int),
                priors[:, 1:2],
                priors[:, 2:, None] ** 2,
            ),
            Factors(
                decay, chains[:, :2].astype(int), np.zeros((len(chains), 1)), chains[:, 3:, None]
            ),
        ]
