"""A whole recording as one sparse least-squares problem, with the filter's models and noise."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..estimation import batch
from ..estimation.arrow import ArrowMatrix
from ..estimation.batch import Difference, Factors
from ..estimation.gaussian import Array
from ..estimation.model import Linear, Mixture
from ..localizer.filter.blocks import HELD, Block, SlowBlock
from ..localizer.filter.filter import Filter
from ..localizer.filter.reading import Reading, SensorSpec
from ..localizer.journal import Entry
from ..localizer.time.true_clock import chance_of_lead
from .keyframes import Keyframes

MAX_STRIDE_KEYFRAMES = 30
"""Bounds the width of the band."""
FORGOTTEN_STRIDES = 8
"""Two correlation lengths. After so long a gap, a link's slow errors start anew."""
STEP_FLOOR = 1e-4**2
"""m² or rad². Keeps a parked robot's steps invertible."""
LIKELY_LEAD, NO_LEAD_SIGMA = 0.7, 0.03
"""A time offset with a smaller chance of being real gets a prior of this many seconds."""
FREE_POSE, FIXED_POSE, FREE_KINEMATICS = (100.0, 100.0, 1.8), (1e-3,) * 3, 10.0
"""Sigmas that only keep the problem solvable, and those that pin a survey's frame."""
MOTION_WEIGHTS, MOTION_INFLATION = np.array([0.98, 0.02]), np.array([1.0, 20.0])
"""One step in fifty is a bump, with twenty times the variance."""


class Problem:
    """The unknowns are a pose for each keyframe, slow errors for each stride, and the blocks.

    `belief` gives the models, the noise and the blocks' first values; `guess` is (keyframes, 3).
    After each keyframe in `breaks` the robot may have moved by that variance. A survey gives
    `starts`, the blocks' first values, and `priors` of its own; nothing else then fixes the frame,
    so the first pose does. With `known_path`, the guess is taken as true.
    """

    def __init__(
        self,
        keyframes: Keyframes,
        entries: Sequence[Entry],
        belief: Filter,
        guess: Array,
        breaks: Mapping[int, float],
        starts: Mapping[Hashable, Block] | None = None,
        priors: Mapping[str, Block] | None = None,
        known_path: bool = False,
    ) -> None:
        self._keyframes, self._belief, self._guess = keyframes, belief, guess
        self._starts, self._calibration = starts, priors or belief.priors
        self._sigmas = belief.bank.noise.sigmas()
        self._start: list[float] = []
        self._order: list[float] = []
        self._priors: list[tuple[int, float, float]] = []
        self._chains: list[tuple[int, int, float, float]] = []
        self.blocks: dict[Hashable, Array] = {}
        sources = np.unique(keyframes.sources).tolist()
        self._models = {source: belief.motion[source or None] for source in sources}
        size = max((model.size for model in self._models.values()), default=3)
        poses = np.pad(guess, ((0, 0), (0, size - 3))).tolist()
        self._poses = np.array([self._unknowns(pose, key) for key, pose in enumerate(poses)])
        sigmas = FREE_POSE if starts is None else FIXED_POSE
        for own, pose in zip(self._poses, guess if known_path else guess[:1], strict=False):
            self._priors += zip(own, pose, sigmas, strict=False)
        self._priors += [(column, 0.0, FREE_KINEMATICS) for column in self._poses[:, 3:].ravel()]
        self._block(next(iter(self._calibration.values())))  # The border is never empty.
        self._groups = [] if known_path else self._motion(breaks)
        by_sensor = defaultdict(list)
        for entry in entries:
            by_sensor[entry.reading.sensor].append(entry)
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

    def _block(self, prior: Block, sensor: SensorSpec | None = None) -> Array:
        if prior.name not in self.blocks:
            believed = self._belief.landmarks.believed(prior)
            if self._starts is not None:
                believed = self._starts.get(prior.name, prior)
            elif (
                sensor
                and sensor.true_clock
                and chance_of_lead(sensor, believed.means[0], believed.sigmas[0]) < LIKELY_LEAD
            ):
                prior = prior._replace(sigmas=(NO_LEAD_SIGMA, *prior.sigmas[1:]))
                believed = believed._replace(means=(prior.means[0], *believed.means[1:]))
            columns = self._unknowns(believed.means, np.inf)
            self._priors += zip(columns, prior.means, prior.sigmas, strict=True)
            self.blocks[prior.name] = columns
        return self.blocks[prior.name]

    def _landmark(self, reading: Reading) -> Array:
        return self._block(reading.landmark) if reading.landmark else np.empty(0, dtype=int)

    def _motion(self, breaks: Mapping[int, float]) -> list[Factors]:
        frames, groups = self._keyframes, []
        for source, motion in self._models.items():
            at, size = np.flatnonzero(frames.sources == source), motion.size
            model, noise = motion.between(frames.spans(at, self._guess[at, 2]), self._sigmas)
            difference = Difference(model, size)
            difference.angles = (2,)
            shared = [self._block(self._calibration[name]) for name in motion.parameters]
            tiled = (np.tile(own, (len(at), 1)) for own in shared)
            columns = np.hstack([self._poses[at, :size], *tiled, self._poses[at + 1, :size]])
            floor = np.array([breaks.get(key, STEP_FLOOR) for key in at.tolist()])
            noise += floor[:, None, None] * np.eye(size)
            covariances = noise[:, None] * MOTION_INFLATION[:, None, None]
            mixture = Mixture(MOTION_WEIGHTS, np.zeros((2, size)), covariances)
            groups.append(Factors(difference, columns, np.zeros((len(at), size)), mixture))
        return groups

    def _sensor(self, entries: list[Entry]) -> Factors:
        frames, readings = self._keyframes, [entry.reading for entry in entries]
        sensor, slow = readings[0].sensor, readings[0].slow
        shared = self._block(self._calibration[sensor.name], sensor)
        offset, stamps = self._start[shared[0]], np.array([reading.stamp for reading in readings])
        nearest = frames.position(stamps - offset).round().astype(int)
        columns = [
            self._poses[nearest, :3],
            np.tile(shared, (len(readings), 1)),
            np.array([self._landmark(reading) for reading in readings]),
        ]
        if slow:
            links = np.unique([reading.link_id for reading in readings], return_inverse=True)[1]
            columns.append(self._slow(slow, links, nearest))
        if further := next((reading.shared for reading in readings if reading.shared), ()):
            columns.append(self._further(readings, sum(len(block.means) for block in further)))
        mounts = np.array([reading.mount for reading in readings])
        constants = {
            item.name: np.array([getattr(reading.model, item.name) for reading in readings])
            for item in dataclasses.fields(readings[0].model)[1:]
        }
        model = type(readings[0].model)(
            viewpoint=frames.viewpoints(nearest, stamps, offset, mounts), **constants
        )
        clear = np.array([self._belief.white.covariance(reading) for reading in readings])
        weights = np.array(
            [e.outcome.weights if e.outcome else sensor.outliers.weights + 1e-3 for e in entries]
        )
        values = np.array([reading.value for reading in readings])
        return Factors(model, np.hstack(columns), values, sensor.outliers.mixture(clear, weights))

    def _further(self, readings: list[Reading], size: int) -> Array:
        """The columns of each reading's shared blocks; where it has none, some held at zero."""
        none = (Block(("none", size), (0.0,) * size, (HELD,) * size),)
        table = {
            blocks: np.concatenate([self._block(block) for block in blocks or none])
            for blocks in dict.fromkeys(reading.shared for reading in readings)
        }
        return np.array([table[reading.shared] for reading in readings])

    def _slow(self, slow: SlowBlock, links: Array, nearest: Array) -> Array:
        """The columns of each reading's slow errors, chained stride to stride for each link."""
        frames = self._keyframes
        moved = np.abs(np.diff(self._guess[:, 0] + 1j * self._guess[:, 1]))
        driven = np.where(frames.sources == "", moved / 2, np.diff(frames.travel[frames.indices]))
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
        decay = Difference(Linear(chains[:, 2, None, None]), 1)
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
