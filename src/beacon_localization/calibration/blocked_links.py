"""Tells blocked radio links from clear ones by their powers, as learned on one site."""

import numpy as np

from ..errors import InputError
from ..estimation import perceptron
from ..estimation.gaussian import Array
from ..estimation.perceptron import Perceptron

INPUTS = ("rx_power", "rx_power_less_first_path", "log_range")
MIN_EXAMPLES = 5
"""Of each class: more than the plane has unknowns."""
BLOCKED_SIGMA = 0.4
"""What a blocked range is still worth, in metres."""
MIN_TRUSTED = 3
"""Beacons. So many fix a position, and the robot is never starved of them."""
HEARD_SECONDS = 1.0
"""s. A beacon that has been silent for longer is not among the clearest."""


def features(ranges: Array, rx_powers: Array, first_path_powers: Array) -> Array:
    """Power falls with the logarithm of range. The two powers are alike, so their gap is used."""
    return np.stack(
        [rx_powers, rx_powers - first_path_powers, np.log(np.maximum(ranges, 0.1))], axis=-1
    )


def train(inputs: Array, blocked: Array) -> Perceptron:
    if min(blocked.sum(), (~blocked).sum()) < MIN_EXAMPLES:
        raise InputError(
            f"there are {blocked.sum()} blocked and {(~blocked).sum()} clear ranges with both "
            f"powers; at least {MIN_EXAMPLES} of each are needed"
        )
    return perceptron.train(inputs, blocked)


class LinkWeigher:
    """Down-weights blocked ranges, but always leaves the clearest few beacons at full weight."""

    def __init__(self, model: Perceptron) -> None:
        self._model = model
        self._scores: dict[str, tuple[float, float]] = {}

    def extra_variance(self, beacon: str, now: float, inputs: Array) -> float:
        if not np.isfinite(inputs).all():
            return 0.0
        score = float(self._model.score(inputs))
        self._scores = {
            name: entry
            for name, entry in self._scores.items()
            if abs(now - entry[0]) < HEARD_SECONDS
        }
        self._scores[beacon] = (now, score)
        clearer = sum(other < score for _, other in self._scores.values())
        return BLOCKED_SIGMA**2 if score > 0.0 and clearer >= MIN_TRUSTED else 0.0
