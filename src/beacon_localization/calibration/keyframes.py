"""A recording's odometry as arrays, and the steps at which the smoother keeps a pose."""

from collections.abc import Collection, Sequence

import numpy as np

from ..estimation.gaussian import Array
from ..localizer.motion.history import VELOCITY_SECONDS
from ..localizer.motion.model import Spans
from ..localizer.motion.odometry import Step
from ..models.viewpoint import Viewpoint

MIN_TRAVEL, MIN_SECONDS = 0.02, 0.09
"""m and s between keyframes. Over less, the odometry errs by far less than any sensor."""


class Keyframes:
    """`indices` are steps. A parked robot adds none, however long it stands."""

    def __init__(
        self, steps: Sequence[Step], stalled: Sequence[bool], breaks: Collection[int] = ()
    ) -> None:
        """After each step in `breaks`, the robot may be anywhere."""
        self.stamps = np.array([step.stamp for step in steps])
        turns = np.array([step.turn for step in steps])
        shifts = np.array([step.shift for step in steps])
        self.yaws = np.cumsum(turns)
        self.points = np.cumsum(np.exp(1j * (self.yaws - turns)) * shifts * ~np.array(stalled))
        self.travel = np.cumsum([step.travel for step in steps])
        modes = [(step.source, slip) for step, slip in zip(steps, stalled, strict=True)]
        indices = [0]
        for index in range(1, len(steps)):
            moved = self.travel[index] - self.travel[indices[-1]] >= MIN_TRAVEL
            due = self.stamps[index] - self.stamps[indices[-1]] >= MIN_SECONDS
            last_of_kind = index == len(steps) - 1 or modes[index + 1] != modes[index]
            at_break = index in breaks or index - 1 in breaks
            if (moved and due) or last_of_kind or at_break or steps[index].source is None:
                indices.append(index)
        self.indices = np.array(indices)

        def between(values: Array) -> Array:
            return np.diff(np.cumsum(values)[indices])

        self.rolled, self.turned = between(np.abs(shifts)), between(np.abs(turns))
        self.moving_seconds = between(np.array([step.moving_seconds for step in steps]))
        self._rates = np.array([steps[index].gyro_rate for index in indices[1:]])
        self.sources = np.array([modes[index][0] or "" for index in indices[1:]])
        self.stalled = np.array([modes[index][1] for index in indices[1:]], dtype=bool)

    def __len__(self) -> int:
        return len(self.indices)

    def position(self, moments: Array) -> Array:
        """Each moment as a fractional keyframe, by the distance driven where there is any."""
        progress = self.travel + 1e-6 * (self.stamps - self.stamps[0])
        reached = np.interp(moments, self.stamps, progress)
        return np.interp(reached, progress[self.indices], np.arange(len(self)))

    def step(self, keyframes: Array, moments: Array) -> tuple[Array, Array]:
        """The odometry's shift and turn from each keyframe to its moment."""
        origin = self.indices[keyframes]
        shift = np.interp(moments, self.stamps, self.points) - self.points[origin]
        turn = np.interp(moments, self.stamps, self.yaws) - self.yaws[origin]
        return shift * np.exp(-1j * self.yaws[origin]), turn

    def spans(self, keyframes: Array, headings: Array) -> Spans:
        """From each of these keyframes to the next."""
        starts, ends = (self.stamps[self.indices[at]] for at in (keyframes, keyframes + 1))
        shift, turn = self.step(keyframes, ends)
        moving, rolled, swung, stalled = (
            own[keyframes] for own in (self.moving_seconds, self.rolled, self.turned, self.stalled)
        )
        return Spans(
            ends - starts,
            moving,
            shift,
            turn,
            rolled,
            swung,
            stalled,
            headings,
            self._rates[keyframes],
        )

    def carry(self, poses: Array, keyframes: Array, moments: Array) -> Array:
        """The poses at these keyframes, moved by odometry to these moments."""
        shift, turn = self.step(keyframes, moments)
        shift = shift * np.exp(1j * poses[:, 2])
        return poses + np.column_stack([shift.real, shift.imag, turn])

    def viewpoints(
        self, keyframes: Array, stamps: Array, offset: float, mounts: Array
    ) -> Viewpoint:
        moments = stamps - offset
        before = self.step(keyframes, moments - VELOCITY_SECONDS)
        after = self.step(keyframes, moments + VELOCITY_SECONDS)
        span = 2 * VELOCITY_SECONDS
        velocity = (after[0] - before[0]) / span, (after[1] - before[1]) / span
        arm = mounts[:, 0] + 1j * mounts[:, 1], mounts[:, 2]
        return Viewpoint.along(self.step(keyframes, moments), velocity, arm, offset)
