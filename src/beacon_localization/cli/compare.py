"""beaconloc compare."""

import io
import json
import math
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path as FilePath
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from ..calibration.baselines import least_squares_path, odometry_path
from ..calibration.smoother import smooth
from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..files.outputs import check_outputs, starting
from ..files.tracks import PATH_CSV, TUM, write_path
from ..pipeline.localization import LocalizationStage
from ..pipeline.playback import Playback
from ..scoring import Path, errors, score
from ..settings import ESTIMATORS
from ..site import Site
from . import common
from .drawing import draw_site, peaks, wide_scale, write_page
from .running import busy, workers

COMPARISON = starting("a comparison that we wrote", rb'\{\s*"format_version":.*"estimators":')
PAGE = starting("a comparison that we wrote", rb"<!doctype html>.*<title>Estimators compared")
BASELINES = ("least_squares", "odometry")
COLUMNS = {
    "position_rmse": ("RMSE, m", "{:.3f}"),
    "position_max": ("Worst, m", "{:.3f}"),
    "heading_rmse": ("Heading, rad", "{:.3f}"),
    "inside_95": ("Inside 95%", "{:.1%}"),
    "log_likelihood": ("Log-likelihood", "{:.3f}"),
    "cpu_seconds": ("CPU, s", "{:.2f}"),
}


def compare(
    bag: common.LogPath,
    out: Annotated[FilePath, typer.Option(help="The folder for the results.")],
    map_file: common.MapPath = None,
    site: common.SitePath = None,
    initial_pose: common.InitialPose = None,
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    sensors: common.Sensors = None,
    odometry: common.OdometryPath = None,
    truth: common.Truth = None,
    score_from: common.ScoreFrom = 0.0,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    names = (*ESTIMATORS, *BASELINES)
    files = {out / "summary.json": COMPARISON, out / "report.html": PAGE}
    files |= {out / f"{name}.csv": PATH_CSV for name in names}
    files |= {out / f"{name}.tum": TUM.beside(files) for name in names}
    check_outputs(files, [bag, map_file, site, params, calibration, odometry, truth, *(msg or ())])
    track = common.load_truth(truth, bag, msg, site)
    localize = partial(
        common.localize, bag, site, params, calibration, msg, namespace, map_file, initial_pose,
        odometry, sensors=sensors,
    )  # fmt: skip
    others = [name for name in ESTIMATORS if name != "ekf"]
    with workers(len(others)) as pool:
        later = pool.map_async(partial(_apart, localize), others)
        stage = localize(estimator="ekf").stage
        with busy("waiting for the other estimators"):
            results = dict(zip(others, later.get(), strict=True)) | {"ekf": _result(stage)}
    paths = {name: results[name][0] for name in ESTIMATORS}
    rows = {name: results[name][1] for name in ESTIMATORS}
    longest = max(stage.passes, key=lambda one: one.has_driven + one.started)
    # Only the smoothed path can stand in for a truth that is not given, or has no heading.
    if track is None or np.isnan(track[:, 3]).any():
        with busy("smoothing"):
            best = np.column_stack(smooth(longest).path[:2])
    else:
        best = track
    began = time.process_time()
    with busy("least squares"):
        paths["least_squares"] = least_squares_path(stage.journals)
    rows["least_squares"] = {"cpu_seconds": time.process_time() - began}
    paths["odometry"], rows["odometry"] = odometry_path(stage.journals, best), {}
    paths = {name: path for name, path in paths.items() if len(path.stamps)}

    reference, start = best if track is None else track, paths["ekf"].stamps[0] + score_from
    for name, path in paths.items():
        rows[name] |= found._asdict() if (found := score(path, reference, start)) else {}
        write_path(out, name, path)
    figures = {k: {c: v for c, v in rows[k].items() if math.isfinite(v)} for k in paths}
    against = "the EKF's smoothed path" if track is None else "the truth"
    _write(out, bag.name, against, figures, _pictures(paths, reference, stage.site))


def _apart(localize: Callable[..., Playback], name: str) -> tuple[Path, dict[str, float]]:
    """In a worker, whose progress bar would overwrite ours."""
    with redirect_stderr(io.StringIO()):
        return _result(localize(estimator=name).stage)


def _result(stage: LocalizationStage) -> tuple[Path, dict[str, float]]:
    path = Path.of([own for journal in stage.journals for own in journal.estimates if own])
    return path, {
        "log_likelihood": stage.localizer.log_likelihood(),
        "cpu_seconds": stage.filter_seconds,
    }


def _write(
    out: FilePath,
    bag: str,
    against: str,
    figures: dict[str, dict[str, float]],
    pictures: dict[str, Figure],
) -> None:
    columns = {k: own for k, own in COLUMNS.items() if any(k in row for row in figures.values())}
    table = [["Estimator", *(title for title, _ in columns.values())]] + [
        [name, *(form.format(row[k]) if k in row else "" for k, (_, form) in columns.items())]
        for name, row in figures.items()
    ]
    note = (
        f"Errors are against {against}. The log-likelihood is the mean for a reading; "
        "trilateration's is that of the EKF that runs beside it."
    )
    summary = {"format_version": 1, "bag": bag, "against": against, "estimators": figures}
    write_whole(out / "summary.json", json.dumps(summary, indent=2) + "\n")
    values = {"bag": bag, "table": table, "note": note, "reference": against}
    write_page(out / "report.html", "comparison.html", pictures, values)
    for row in table:
        print("".join(f"{cell:<15}" for cell in row).rstrip())
    print(f"{note}\nreport: {out / 'report.html'}")


def _pictures(paths: dict[str, Path], reference: Array, site: Site) -> dict[str, Figure]:
    figures = {"paths": Figure((9.6, 6.4)), "errors": Figure((9.6, 3.0))}
    floor = figures["paths"].add_axes((0.08, 0.08, 0.76, 0.9))
    misses = figures["errors"].add_axes((0.08, 0.16, 0.76, 0.8))
    floor.plot(*reference[:, 1:3].T, color="gold", lw=4, alpha=0.5, label="reference")
    for index, (name, path) in enumerate(paths.items()):
        noisy = name in (ESTIMATORS[0], *BASELINES)
        style = {
            "color": f"C{index}",
            "label": name,
            "lw": 0.5 if noisy else 1,
            "zorder": 3 - noisy,
        }
        floor.plot(*path.poses[:: len(path.poses) // 8000 + 1, :2].T, **style)  # type: ignore[arg-type]
        stamps, error, _ = errors(path, reference)
        misses.plot(*peaks(stamps - paths["ekf"].stamps[0], np.hypot(*error[:, :2].T)), **style)  # type: ignore[arg-type]
    draw_site(floor, site)
    wide_scale(misses, 0.1)
    misses.set(xlabel="time, s", ylabel="error, m", ylim=(0, None))
    for axes in (floor, misses):
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
    return figures
