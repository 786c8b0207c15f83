"""The named blocks of the state, and what is believed of each before any data."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ...record import Known

STORED_TRUST = 0.15
"""Share of the default sigma. Parts age, so no stored value is trusted to better than this."""
HELD = 1e-6
"""A stored sigma this small is the user's way to hold a value where it is."""


class Finding(NamedTuple):
    """How to tell the user of a calibration value that is at least `least` from its default.

    `sentence` is formatted with the difference times `unit`, and with `more` or `less`.
    """

    least: float
    unit: float
    sentence: str
    more: str = "left"
    less: str = "right"


class Parameter(NamedTuple):
    """One calibration state: its default and that default's standard deviation."""

    value: float
    sigma: float
    title: str = ""
    """Where given, the report plots it over time."""
    finding: Finding | None = None

    def prior(self, stored: Known | None) -> Known:
        """A value stored with no sigma was typed by a person, and keeps the default one."""
        if stored is None:
            return Known(self.value, self.sigma)
        if 0.0 < stored.sigma <= HELD:
            return stored
        sigma = max(stored.sigma, STORED_TRUST * self.sigma) if stored.sigma else self.sigma
        return Known(stored.value, sigma)


class Block(NamedTuple):
    """States that enter and leave together."""

    name: Hashable
    means: tuple[float, ...]
    sigmas: tuple[float, ...]

    def __deepcopy__(self, _: object) -> "Block":
        return self


class SlowBlock(NamedTuple):
    """A link's errors that change as the robot moves, and so never average out while it stands.

    Each is a Gauss-Markov process in distance driven, whose sigma is that of its noise term.
    """

    name: Hashable
    noise_terms: tuple[str, ...]
    length: float
    """The correlation length in metres."""

    @property
    def stride(self) -> float:
        """The distance over which the errors are taken as constant."""
        return self.length / 4


def prior_block(
    name: str, parameters: Mapping[str, Parameter], stored: Mapping[str, Known]
) -> Block:
    priors = [parameter.prior(stored.get(state)) for state, parameter in parameters.items()]
    return Block(name, tuple(p.value for p in priors), tuple(p.sigma for p in priors))


def named_values(block: Block, parameters: Mapping[str, Parameter]) -> dict[str, Known]:
    return dict(zip(parameters, map(Known, block.means, block.sigmas), strict=True))
