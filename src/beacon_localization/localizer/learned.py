"""The filter's calibration states as a record that can be stored."""

import math
from collections.abc import Hashable, Mapping

from ..record import Calibration, Known, RangeFit
from .blocks import DEFAULTS, Block
from .readings import RADIO
from .tracker import Tracker

CALIBRATING_TRAVEL = 1.0
"""Until the robot has driven this far, what looks like calibration is the errors of one spot."""


def learned_record(tracker: Tracker) -> Calibration:
    if tracker.travel < CALIBRATING_TRAVEL:
        return tracker.calibration
    return as_record(
        tracker.calibration, tracker.roster.blocks(), tracker.bank.noise.sigmas(), tracker.sweep
    )


def as_record(
    stored: Calibration, blocks: Mapping[Hashable, Block], noise: Mapping[str, float], sweep: float
) -> Calibration:
    """`stored`, with everything that `blocks` know in place of what it held."""
    sensors = {name: dict(values) for name, values in stored.sensors.items()}
    for name, defaults in DEFAULTS.items():
        if name in blocks:
            values = map(Known, blocks[name].means, blocks[name].sigmas)
            sensors[name] = dict(zip(defaults, values, strict=True))
    if "scanner" in blocks:
        sensors["scanner"]["sweep"] = Known(sweep, 0.0)
    ranges, beacons = stored.ranges, dict(stored.beacons)
    if RADIO.block in blocks:
        scale, offset = sensors[RADIO.block].pop("scale"), sensors[RADIO.block].pop("offset")
        ranges = RangeFit(scale.value, offset.value, scale.sigma, offset.sigma)
        heard = {
            name[1]: Known(block.means[0], block.sigmas[0])
            for name, block in blocks.items()
            if isinstance(name, tuple) and name[0] == RADIO.block
        }
        for beacon in {*beacons, *heard}:
            old = stored.for_beacon(beacon)
            own = heard.get(beacon, Known(old.offset - stored.ranges.offset, old.offset_sigma))
            own_scale = math.fsum([scale.value, old.scale, -stored.ranges.scale])
            beacons[beacon] = RangeFit(own_scale, offset.value + own.value, scale.sigma, own.sigma)
    return Calibration(ranges, dict(sorted(beacons.items())), sensors, {**stored.noise, **noise})
