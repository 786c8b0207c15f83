"""What a drive shows about the robot and the site, as numbers and in plain words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..estimation.least_squares import robust_sigma
from ..localizer.estimate import Estimate
from ..localizer.filter.blocks import Parameter
from ..localizer.localizer import Localizer
from ..localizer.parts import calibration_sections
from ..localizer.sensors.beacons.readings import OWN_OFFSET
from ..record import Calibration, Known
from .smoother import Residual, Smoothed

NOTABLE_SIGMAS = 3.0
"""A calibration value that is nearer to its default may be chance, and is not reported."""
NOTABLE_REJECTED, ENOUGH_READINGS = 0.15, 20
"""Share, and count. A sound landmark has a few readings in a hundred rejected."""


def summarize(
    localizer: Localizer, smoothed: Smoothed, estimates: Sequence[Estimate] = ()
) -> dict[str, Any]:
    """What `summary.json` holds. `estimates` are by default those in the localizer's journal."""
    assert localizer.journal is not None
    estimates, log = estimates or [*filter(None, localizer.journal.estimates)], localizer.log
    sections = calibration_sections(sensor.spec for sensor in localizer.tracker.sensors)
    findings = [*calibration_findings(smoothed.calibration, sections), *_rejected(smoothed)]
    if jumps := log.counts["wheels", "jump"]:
        findings.append(f"the odometry jumped {jumps} time(s)")
    fits = [own.fit for own, _ in localizer.journal.entries if own.fit is not None]
    scatters = {name: _scatter(own) for name, own in by_landmark(smoothed.residuals).items()}
    states = Counter(estimate.status for estimate in estimates)
    return {
        "estimator": localizer.settings.estimator,
        "poses": len(estimates),
        "seconds": float(np.ptp(smoothed.path.stamps)),
        "state": estimates[-1].status,
        "reason": estimates[-1].reason,
        "states": {name: count / len(estimates) for name, count in states.items()},
        "localized_share": sum(estimate.localized for estimate in estimates) / len(estimates),
        "readings": log.by_source(),
        "scan_fit": float(np.median(fits)) if fits else None,
        "residuals": dict(sorted(scatters.items(), key=lambda pair: -_badness(pair[1]))),
        "calibration": asdict(smoothed.calibration),
        "suspects": localizer.suspects(),
        "findings": findings,
        "notices": log.notices,
    }


def by_landmark(residuals: Sequence[Residual]) -> dict[str, list[Residual]]:
    groups = defaultdict(list)
    for residual in residuals:
        reading = residual.entry.reading
        groups[reading.sensor.label(reading.link)].append(residual)
    return dict(
        sorted(groups.items(), key=lambda pair: (pair[0].split()[0], len(pair[0]), pair[0]))
    )


def calibration_findings(
    calibration: Calibration, sections: Mapping[str, Mapping[str, Parameter]]
) -> Iterator[str]:
    for block, parameters in sections.items():
        for name, known in calibration.section(block).items():
            yield from _say(parameters[name], known)
    for beacon, fit in calibration.beacons.items():
        known = Known(fit.offset, max(fit.offset_sigma, calibration.ranges.offset_sigma))
        yield from (f"beacon {beacon} {text}" for text in _say(OWN_OFFSET, known))


def _say(parameter: Parameter, known: Known) -> Iterator[str]:
    excess, finding = known.value - parameter.value, parameter.finding
    if finding and abs(excess) > max(finding.least, NOTABLE_SIGMAS * known.sigma):
        side = finding.more if excess > 0 else finding.less
        yield finding.sentence.format(abs(excess) * finding.unit, side)


def _rejected_share(group: Sequence[Residual]) -> float:
    verdicts = [outcome.verdict for (_, outcome), _ in group if outcome]
    return sum(verdict != "used" for verdict in verdicts) / max(len(verdicts), 1)


def _scatter(group: Sequence[Residual]) -> dict[str, Any]:
    """Of one landmark's readings about the smoothed path."""
    errors, names = (
        np.array([own.error for own in group]).T,
        group[0].entry.reading.sensor.residuals,
    )
    sigmas = {f"{name}_sigma".lstrip("_"): robust_sigma(errors[k]) for k, name in enumerate(names)}
    median = float(np.median(errors[0]))
    return {
        "readings": len(group),
        "rejected_share": _rejected_share(group),
        "median": median,
    } | sigmas


def _badness(scatter: Mapping[str, float]) -> float:
    """Its error in metres, where a rejected reading counts as a metre."""
    return scatter["rejected_share"] + math.hypot(scatter["median"], scatter["sigma"])


def _rejected(smoothed: Smoothed) -> Iterator[str]:
    for name, group in by_landmark(smoothed.residuals).items():
        share, sensor = _rejected_share(group), group[0].entry.reading.sensor
        if share > NOTABLE_REJECTED and len(group) >= ENOUGH_READINGS and sensor.blameable:
            advice = "; check its position, and its line of sight" if sensor.landmark else ""
            yield f"{share:.0%} of the readings of {name} were rejected{advice}"
