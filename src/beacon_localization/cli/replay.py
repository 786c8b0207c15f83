"""beaconloc replay."""

import json
import math
from pathlib import Path as FilePath
from typing import Annotated, Any

import numpy as np
import typer

from ..calibration.smoother import smooth
from ..calibration.summary import summarize
from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..files.outputs import Kind, check_outputs, starting
from ..files.tracks import PATH_CSV, TUM, write_path
from ..pipeline.playback import Playback
from ..scoring import Path, score
from . import common
from .report import Run, write_report
from .running import busy

SUMMARY = starting("a summary that we wrote", rb'\{\s*"format_version":.*"localized_share":')
REPORT = starting("a report that we wrote", rb"<!doctype html>.*<title>Localization report")


def replay(
    bag: common.LogPath,
    out: Annotated[FilePath, typer.Option(help="The folder for the results.")],
    map_file: common.MapPath = None,
    site: common.SitePath = None,
    initial_pose: common.InitialPose = None,
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    estimator: common.Estimator = None,
    sensors: common.Sensors = None,
    odometry: common.OdometryPath = None,
    truth: common.Truth = None,
    score_from: common.ScoreFrom = 0.0,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    check_outputs(
        result_files(out), [bag, map_file, site, params, calibration, odometry, truth, *(msg or ())]
    )
    track = common.load_truth(truth, bag, msg, site)
    playback = common.localize(
        bag,
        site,
        params,
        calibration,
        msg,
        namespace,
        map_file,
        initial_pose,
        odometry,
        estimator=estimator,
        sensors=sensors,
    )
    with busy("smoothing and drawing"):
        summary = write_results(out, gather(playback, track, score_from))
    print_summary(summary)
    print(f"report: {out / 'report.html'}")


def gather(playback: Playback, truth: Array | None, score_from: float) -> Run:
    """Smooth each pass of time, and join them."""
    stage = playback.stage
    journals = stage.journals
    estimates = [estimate for journal in journals for estimate in journal.estimates if estimate]
    solved = [
        smooth(localizer)
        for localizer in stage.passes
        if localizer.journal and any(localizer.journal.estimates)
    ]
    smoothed = solved[-1]._replace(
        path=Path(*map(np.concatenate, zip(*(part.path for part in solved), strict=True))),
        residuals=[residual for part in solved for residual in part.residuals],
    )
    header = {"format_version": 1, "bag": playback.bag.path.name, "topics": playback.inputs}
    entries = [entry for journal in journals for entry in journal.entries]
    return Run(
        stage.site,
        Path.of(estimates),
        np.array([estimate.localized for estimate in estimates]),
        smoothed,
        [entry for journal in journals for entry in journal.calibrations],
        truth,
        smoothed.path.stamps[0] + score_from,
        header | summarize(stage.localizer, smoothed, estimates),
        [reading for reading, _ in entries if reading.fit is not None],
    )


def result_files(out: FilePath) -> dict[FilePath, Kind]:
    """What `write_results` writes."""
    files = {out / "summary.json": SUMMARY, out / "report.html": REPORT}
    files |= {out / f"{name}.csv": PATH_CSV for name in ("filtered", "smoothed")}
    return files | {out / f"{name}.tum": TUM.beside(files) for name in ("filtered", "smoothed")}


def write_results(out: FilePath, run: Run, **other_paths: Path) -> dict[str, Any]:
    summary, paths = run.summary, {"filtered": run.filtered, "smoothed": run.smoothed.path}
    if run.truth is not None:
        scores = {
            name: score(path, run.truth, run.scored_from)
            for name, path in (paths | other_paths).items()
        }
        summary["error"] = {
            name: {
                key: None if math.isnan(value) else value for key, value in found._asdict().items()
            }
            for name, found in scores.items()
            if found
        }
        if not summary["error"]:
            summary["notices"].append("the truth shares no time with the bag, so nothing is scored")
    for name, path in paths.items():
        write_path(out, name, path, run.localized if name == "filtered" else None)
    write_whole(out / "summary.json", json.dumps(summary, indent=2) + "\n")
    write_report(out / "report.html", run)
    return summary


def print_summary(summary: dict[str, Any]) -> None:
    print(
        f"{summary['poses']} poses over {summary['seconds']:.0f} s, "
        f"{summary['localized_share']:.0%} "
        f"fit to navigate by; at the end: {summary['state']}, {summary['reason']}".rstrip(", ")
    )
    for source, outcomes in summary["readings"].items():
        print(
            f"  {source}: " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
        )
    for name, error in summary.get("error", {}).items():
        heading = f", {math.degrees(error['heading_rmse']):.2f}°" if error["heading_rmse"] else ""
        print(f"{name} RMSE: {error['position_rmse']:.3f} m{heading}")
    if "error" in summary and summary["localized_share"] < 0.99:
        print("  these errors include the poses that were not localized")
    for text in (*summary["findings"], *summary["notices"]):
        print(f"- {text}")
