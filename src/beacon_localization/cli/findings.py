"""What a recording shows about the robot and the site, in plain words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..calibration.smoother import Residual, Smoothed
from ..estimation.least_squares import robust_sigma
from ..localizer.log import Log
from ..record import Calibration, Known

DEGREES = 180 / math.pi


class Wording(NamedTuple):
    """A sentence about a value that lies at least `least` from `normal`, printed times `unit`."""

    normal: float
    least: float
    unit: float
    sentence: str
    more: str = "left"
    less: str = "right"

    def say(self, known: Known) -> Iterator[str]:
        excess = known.value - self.normal
        if abs(excess) > max(self.least, 3.0 * known.sigma):
            yield self.sentence.format(
                abs(excess) * self.unit, self.more if excess > 0 else self.less
            )


RADIO_SCALE = Wording(1.0, 0.005, 100, "the radios read {:.1f}% {}", "long", "short")
BEACON_OFFSET = Wording(0.0, 0.03, 100, "reads {:.0f} cm {}", "long", "short")
SENSOR_WORDING = {
    ("wheels", "scale"): Wording(
        1.0, 0.005, 100, "the robot goes {:.1f}% {} than its odometry says", "further", "less far"
    ),
    ("steering", "turn_scale"): Wording(
        1.0, 0.01, 100, "the robot turns {:.1f}% {} than its odometry says", "more", "less"
    ),
    ("steering", "drift_per_metre"): Wording(
        0.0, 0.003, DEGREES, "the robot veers {:.1f}° a metre to the {} of its odometry"
    ),
    ("radio", "time_offset"): Wording(
        0.0, 0.1, 1, "the odometry runs {:.2f} s {} the ranges", "ahead of", "behind"
    ),
    ("camera", "time_offset"): Wording(
        0.0, 0.1, 1, "the odometry runs {:.2f} s {} the sightings", "ahead of", "behind"
    ),
    ("camera", "scale"): Wording(
        1.0, 0.02, 100, "markers are seen {:.1f}% too {}; check their size", "far", "near"
    ),
    ("camera", "mounting_angle"): Wording(
        0.0, 0.01, DEGREES, "the camera is turned {:.1f}° to the {}"
    ),
    ("scanner", "mounting_angle"): Wording(
        0.0, 0.01, DEGREES, "the lidar is turned {:.1f}° to the {}"
    ),
}


def by_landmark(residuals: Sequence[Residual]) -> dict[str, list[Residual]]:
    groups = defaultdict(list)
    for residual in residuals:
        reading = residual.entry.reading
        groups[f"{reading.sensor.landmark} {reading.link[1]}"].append(residual)
    return dict(
        sorted(groups.items(), key=lambda pair: (pair[0].split()[0], len(pair[0]), pair[0]))
    )


def residual_table(residuals: Sequence[Residual]) -> dict[str, dict[str, Any]]:
    """For each landmark, its readings' scatter about the smoothed path, and the share rejected."""
    table = {}
    for name, group in by_landmark(residuals).items():
        errors = np.array([residual.error for residual in group])
        verdicts = [residual.entry.outcome.verdict for residual in group if residual.entry.outcome]
        table[name] = {
            "readings": len(group),
            "rejected_share": float(np.mean([verdict != "used" for verdict in verdicts] or 0.0)),
            "median": float(np.median(errors[:, 0])),
            "sigma": robust_sigma(errors[:, 0]),
        }
        if name.startswith("marker"):
            table[name]["bearing_sigma"] = robust_sigma(errors[:, 1])
    return table


def findings(smoothed: Smoothed, log: Log) -> list[str]:
    found = [*calibration_findings(smoothed.calibration)]
    for name, row in residual_table(smoothed.residuals).items():
        if row["rejected_share"] > 0.15 and row["readings"] >= 20 and not name.startswith("wall"):
            found.append(
                f"{row['rejected_share']:.0%} of the readings of {name} were rejected; check its "
                "position, and its line of sight"
            )
    if jumps := log.counts["wheels", "jump"]:
        found.append(f"the odometry jumped {jumps} time(s)")
    return found


def calibration_findings(calibration: Calibration) -> Iterator[str]:
    common = calibration.ranges
    yield from RADIO_SCALE.say(Known(common.scale, common.scale_sigma))
    for beacon, fit in calibration.beacons.items():
        for text in BEACON_OFFSET.say(
            Known(fit.offset, max(fit.offset_sigma, common.offset_sigma))
        ):
            yield f"beacon {beacon} {text}"
    for (block, state), wording in SENSOR_WORDING.items():
        if known := calibration.sensors.get(block, {}).get(state):
            yield from wording.say(known)
