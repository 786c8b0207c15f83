"""What a recording shows about the robot and the site, in plain words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..calibration.smoother import Residual, Smoothed
from ..estimation.least_squares import robust_sigma
from ..localizer.log import Log
from ..record import Calibration, Known

# Block, state, its value when nothing is wrong, the least worth saying, its printed unit, and the
# sentences for more and for less.
SENSOR_FINDINGS = (
    ("wheels", "scale", 1.0, 0.005, 100, "the wheels carry the robot {:.1f}% {} than the odometry says", "further", "less far"),
    ("steering", "turn_scale", 1.0, 0.01, 100, "the robot turns {:.1f}% {} than the odometry says", "more", "less"),
    ("steering", "drift_per_metre", 0.0, 0.003, 180 / math.pi, "the robot veers {:.1f}° a metre to the {} of its odometry", "left", "right"),
    ("radio", "time_offset", 0.0, 0.1, 1, "the odometry runs {:.2f} s {} the ranges", "ahead of", "behind"),
    ("camera", "time_offset", 0.0, 0.1, 1, "the odometry runs {:.2f} s {} the sightings", "ahead of", "behind"),
    ("camera", "scale", 1.0, 0.01, 100, "markers are seen {:.1f}% too {}; check their size", "far", "near"),
    ("camera", "mounting_angle", 0.0, 0.01, 180 / math.pi, "the camera is turned {:.1f}° to the {}", "left", "right"),
    ("scanner", "mounting_angle", 0.0, 0.01, 180 / math.pi, "the lidar is turned {:.1f}° to the {}", "left", "right"),
)  # fmt: skip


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
    yield from _say(
        Known(common.scale, common.scale_sigma),
        1.0,
        0.005,
        100,
        "the radios read {:.1f}% {}",
        "long",
        "short",
    )
    for beacon, fit in calibration.beacons.items():
        offset = Known(fit.offset, math.hypot(fit.offset_sigma, common.offset_sigma))
        for text in _say(offset, 0.0, 0.03, 100, "reads {:.0f} cm {}", "long", "short"):
            yield f"beacon {beacon} {text}"
    for block, state, *wording in SENSOR_FINDINGS:
        if known := calibration.sensors.get(block, {}).get(state):
            yield from _say(known, *wording)  # type: ignore[arg-type]


def _say(
    known: Known, normal: float, least: float, unit: float, sentence: str, more: str, less: str
) -> Iterator[str]:
    excess = known.value - normal
    if abs(excess) > max(least, 3.0 * known.sigma):
        yield sentence.format(abs(excess) * unit, more if excess > 0 else less)
