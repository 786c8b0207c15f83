"""The named blocks of the state, and what is believed of each before any data."""

from collections.abc import Hashable
from typing import NamedTuple

from ..record import Calibration, Known

STORED_TRUST = 0.15
"""A stored value is never trusted to better than this share of the default sigma: parts age."""

HELD = 1e-6
"""But one with a sigma this small is held where it is."""

DEFAULTS: dict[str, dict[str, Known]] = {
    # A loose wheel scale would trade against the range scale and run off.
    "wheels": {"scale": Known(1.0, 0.01)},
    "steering": {
        "turn_scale": Known(1.0, 0.05),
        "drift_per_metre": Known(0.0, 0.02),
        "drift_per_second": Known(0.0, 0.002),
    },
    "gyro": {
        "turn_scale": Known(1.0, 0.02),
        "drift_per_metre": Known(0.0, 0.001),
        "drift_per_second": Known(0.0, 0.005),
    },
    "radio": {
        "time_offset": Known(0.0, 0.15),
        "scale": Known(1.0, 0.05),
        "offset": Known(0.0, 0.15),
    },
    "camera": {
        "time_offset": Known(0.0, 0.15),
        "scale": Known(1.0, 0.03),
        "offset": Known(0.0, 0.03),
        "scale_by_side": Known(0.0, 0.01),
        "scale_by_edge": Known(0.0, 0.03),
        "scale_by_distance": Known(0.0, 0.003),
        "mounting_angle": Known(0.0, 0.04),
        "bearing_by_side": Known(0.0, 0.02),
        "bearing_by_edge": Known(0.0, 0.08),
        "mounting_forward": Known(0.0, 0.03),
        "mounting_left": Known(0.0, 0.02),
    },
    "scanner": {
        "time_offset": Known(0.0, 0.1),
        "mounting_angle": Known(0.0, 0.02),
        "scale": Known(1.0, 0.005),
    },
}
BEACON_OFFSET_SIGMA = 0.05
MARKER_SCALE_SIGMA = 0.007


class Block(NamedTuple):
    """States that enter and leave together."""

    name: Hashable
    means: tuple[float, ...]
    sigmas: tuple[float, ...]

    def __deepcopy__(self, _: object) -> "Block":
        return self


class SlowBlock(NamedTuple):
    """A link's errors that change as the robot moves, and so never average out while it stands.

    Each is a Gauss-Markov process in distance driven, of the size that its noise term has.
    """

    name: Hashable
    noise_terms: tuple[str, ...]
    length: float
    """The correlation length in metres."""

    @property
    def stride(self) -> float:
        """The distance over which the errors are taken as constant."""
        return self.length / 4


def prior(default: Known, stored: Known | None) -> Known:
    """A value stored with no sigma was typed by a person, and keeps the default one."""
    if stored is None:
        return default
    if 0.0 < stored.sigma <= HELD:
        return stored
    sigma = max(stored.sigma, STORED_TRUST * default.sigma) if stored.sigma else default.sigma
    return Known(stored.value, sigma)


def sensor_block(name: str, calibration: Calibration) -> Block:
    stored = dict(calibration.sensors.get(name, {}))
    if name == "radio":
        fit = calibration.ranges
        stored["scale"] = Known(fit.scale, fit.scale_sigma)
        stored["offset"] = Known(fit.offset, fit.offset_sigma)
    if name == "scanner" and "sweep" not in stored and "time_offset" in stored:
        # It was learned without the sweep, and can be off by half of one.
        value, sigma = stored["time_offset"]
        stored["time_offset"] = Known(value, sigma if sigma <= HELD else 0.0)
    priors = [prior(default, stored.get(state)) for state, default in DEFAULTS[name].items()]
    return Block(name, tuple(p.value for p in priors), tuple(p.sigma for p in priors))
