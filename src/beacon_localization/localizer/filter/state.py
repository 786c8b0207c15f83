"""A bank of beliefs over named blocks of states, which enter and leave."""

import copy
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from ...estimation.gaussian import Array, Gaussian
from .blocks import Block

POSE = slice(0, 3)


class Marginals(Mapping[Hashable, Block]):
    """What the first member believes of each block, worked out when asked for."""

    def __init__(self, state: "State") -> None:
        self._state = state

    def __getitem__(self, name: Hashable) -> Block:
        return self._state.marginal(name)

    def __contains__(self, name: object) -> bool:
        return name in self._state.priors

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._state.priors)

    def __len__(self) -> int:
        return len(self._state.priors)


class State:
    """The pose comes first. Every member of the bank has the same blocks."""

    def __init__(self, members: int) -> None:
        self.belief = Gaussian(np.zeros((members, 3)), np.tile(np.eye(3), (members, 1, 1)))
        self.priors: dict[Hashable, Block] = {}
        self.blocked: dict[Hashable, Array] = {}
        """For each link and member, the probability of a lasting fault such as a blocked path."""
        self._slices: dict[Hashable, slice] = {"pose": POSE}
        self._inputs: dict[tuple[Hashable, ...], Array] = {}

    def __deepcopy__(self, _: object) -> "State":
        """Written out, since walking the names and slices would cost more than the arrays."""
        twin = copy.copy(self)
        twin.select(list(range(len(self.belief.mean))))
        twin.priors, twin._slices, twin._inputs = (
            {**self.priors},
            {**self._slices},
            {**self._inputs},
        )
        return twin

    def __contains__(self, name: Hashable) -> bool:
        return name in self._slices

    def __getitem__(self, name: Hashable) -> slice:
        return self._slices[name]

    @property
    def blocks(self) -> Marginals:
        return Marginals(self)

    def inputs(self, *names: Hashable) -> Array:
        """The indices of the pose and then of these blocks."""
        if names not in self._inputs:
            self._inputs[names] = np.r_[(POSE, *(self._slices[name] for name in names))]
        return self._inputs[names]

    def enter(self, block: Block, at: int | None = None) -> None:
        """Add a block at its prior, at the end or before the index `at`."""
        mean, covariance = self.belief
        start, size = mean.shape[1] if at is None else at, len(block.means)
        where = [start] * size
        covariance = np.insert(np.insert(covariance, where, 0.0, axis=1), where, 0.0, axis=2)
        self.belief = Gaussian(np.insert(mean, where, 0.0, axis=1), covariance)
        self._shift(start, size)
        self._slices[block.name] = slice(start, start + size)
        self.priors[block.name] = block
        self.restart(self._slices[block.name], block.means, block.sigmas)

    def leave(self, name: Hashable) -> Block:
        """Remove a block. Returns what the first member had learned of it."""
        learned = self.marginal(name)
        place = self._slices.pop(name)
        del self.priors[name]
        mean, covariance = self.belief
        covariance = np.delete(np.delete(covariance, place, axis=1), place, axis=2)
        self.belief = Gaussian(np.delete(mean, place, axis=1), covariance)
        self._shift(place.stop, place.start - place.stop)
        return learned

    def marginal(self, name: Hashable) -> Block:
        place = self._slices[name]
        sigmas = np.sqrt(self.belief.covariance[0].diagonal()[place])
        return Block(name, tuple(self.belief.mean[0, place].tolist()), tuple(sigmas.tolist()))

    def restart(
        self, place: slice, means: object, sigmas: object, members: slice | int = slice(None)
    ) -> None:
        """Forget what these members know of these states, and start them from a new prior."""
        mean, covariance = self.belief
        mean[members, place] = means
        covariance[members, place, :] = 0.0
        covariance[members, :, place] = 0.0
        diagonal = np.einsum("...ii->...i", covariance)
        diagonal[members, place] = np.square(np.asarray(sigmas, dtype=float))

    def decay(self, place: slice, kept: Array | float, variances: Array) -> None:
        """x ← kept · x + noise, for states that each follow only themselves."""
        mean, covariance = self.belief
        factors = np.asarray(kept)[..., None]
        mean[:, place] *= kept
        covariance[:, place, :] *= factors
        covariance[:, :, place] *= factors
        for column, index in enumerate(range(place.start, place.stop)):
            covariance[:, index, index] += variances[:, column]

    def select(self, members: list[int]) -> None:
        """Keep these members, in this order. Naming one twice copies it."""
        self.belief = Gaussian(self.belief.mean[members], self.belief.covariance[members])
        self.blocked = {name: chances[members] for name, chances in self.blocked.items()}

    def _shift(self, start: int, by: int) -> None:
        self._inputs.clear()
        for name, place in self._slices.items():
            if place.start >= start:
                self._slices[name] = slice(place.start + by, place.stop + by)
