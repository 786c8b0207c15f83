"""report.html: one file that holds everything it shows."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..calibration.differences import differences
from ..calibration.smoother import Smoothed
from ..calibration.summary import by_landmark
from ..estimation.gaussian import Array
from ..localizer.filter.reading import Reading
from ..localizer.parts import calibration_sections
from ..record import Calibration
from ..scoring import CHI_SQUARE_95, Path, errors, has_heading
from ..site import Site
from .drawing import BLUE, GREY, ORANGE, RED, draw_site, peaks, wide_scale, write_page

MAX_POINTS = 3000
"""In one curve: more than the picture has pixels across."""
GOOD_SHARE = 0.9
"""Of the time. Finding itself takes a robot the rest of a short drive."""
MAX_PANELS = 12
"""Four rows of plots fit on a screen."""


class Run(NamedTuple):
    site: Site
    filtered: Path
    localized: Array
    """For each filtered pose."""
    smoothed: Smoothed
    history: list[tuple[float, Calibration]]
    truth: Array | None
    scored_from: float
    summary: dict[str, Any]
    scans: Sequence[Reading] = ()

    @property
    def start(self) -> float:
        return float(self.smoothed.path.stamps[0])


def write_report(file: FilePath, run: Run) -> None:
    figures = {
        "path": _path(run),
        "fit": _fit(run),
        "differences": _differences(run),
        "uncertainty": _uncertainty(run),
        "residuals": _residuals(run),
        "history": _history(run),
    }
    write_page(file, "report.html", figures, run.summary | {"verdict": verdict(run.summary)})


def verdict(summary: dict[str, Any]) -> tuple[str, str]:
    """Good, fair or bad; and why, in a sentence or two."""
    share, error = summary["localized_share"], summary.get("error", {}).get("filtered")
    text = f"The robot was localized for {share:.0%} of {summary['seconds']:.0f} s."
    grade = "good" if share > GOOD_SHARE else "fair" if share > 0.5 else "bad"
    if summary["reason"].startswith("position only") and summary["states"]["tracking"] > 0.5:
        grade, text = "fair", "The position was tracked. There is no heading, so none to steer by."
    elif grade != "good" and summary["reason"]:
        text += f" At the end: {summary['reason']}."
    if error:
        text += f" The error is {error['position_rmse']:.3f} m RMS"
        honest = (error["inside_95"] or 0.0) > 0.5
        text += "." if honest else ", which is more than its uncertainty allows."
        grade = grade if honest else "bad"
    if summary["suspects"]:
        text += f" At fault: {', '.join(summary['suspects'])}."
        grade = "fair" if grade == "good" else grade
    return grade, text


def _thin(values: Array, most: int = MAX_POINTS) -> Array:
    return values[:: len(values) // most + 1]


def _path(run: Run) -> Figure:
    figure = Figure((9.6, 6.4))
    axes = figure.add_axes((0.08, 0.08, 0.78, 0.9))
    if run.truth is not None:
        axes.plot(*_thin(run.truth[:, 1:3], 8000).T, color=GREY, lw=2.5, alpha=0.4, label="truth")
    for name, path, colour in (
        ("filtered", run.filtered, ORANGE),
        ("smoothed", run.smoothed.path, BLUE),
    ):
        axes.plot(*_thin(path.poses[:, :2], 8000).T, color=colour, lw=0.8, label=name)
    if run.localized.any() and not run.localized.all():
        unsure = _thin(run.filtered.poses[~run.localized, :2])
        axes.plot(*unsure.T, ".", ms=3, color=RED, label="not localized")
    axes.plot(*run.smoothed.path.poses[0, :2], "o", color=BLUE, label="start")
    draw_site(axes, run.site)
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
    return figure


def _fit(run: Run) -> Figure | None:
    if not run.scans:
        return None
    figure = Figure((9.6, 2.4))
    axes = figure.add_axes((0.08, 0.2, 0.72, 0.75))
    stamps, fits = np.array([(scan.stamp, scan.fit) for scan in run.scans]).T
    axes.plot(stamps - run.start, 100 * fits, ".", ms=1.5, color=BLUE, label="on the map")
    _shade_unlocalized(axes, run)
    axes.set(ylim=(0, 102), xlabel="time, s", ylabel="share of the scan, %")
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), markerscale=5)
    return figure


def _shade_unlocalized(axes: Axes, run: Run) -> None:
    stamps = run.filtered.stamps - run.start
    edges = np.flatnonzero(np.diff(np.r_[0, ~run.localized, 0])).clip(0, len(stamps) - 1)
    spans = [(start, end - start) for start, end in stamps[edges].reshape(-1, 2).tolist()]
    style: dict[str, Any] = {"color": RED, "alpha": 0.15, "transform": axes.get_xaxis_transform()}
    if spans and has_heading(run.filtered):
        axes.broken_barh(spans, (0, 1), label="not localized", **style)


def _differences(run: Run) -> Figure | None:
    sure = np.interp([scan.stamp for scan in run.scans], run.filtered.stamps, run.localized) == 1.0
    if not (run.site.map and sure.any()):
        return None
    found = differences(run.site.map, [*compress(run.scans, sure)])
    figure = Figure((9.6, 6.4))
    axes = figure.add_axes((0.08, 0.08, 0.78, 0.9))
    for spots, colour, label in ((found.new, RED, "new"), (found.gone, BLUE, "gone")):
        axes.plot(spots.real, spots.imag, "s", ms=2.5, color=colour, label=label)
    draw_site(axes, Site(map=run.site.map))
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), markerscale=3)
    return figure


def _uncertainty(run: Run) -> Figure:
    """On a log scale, which holds the start's metres and the millimetres after it."""
    headed = has_heading(run.filtered)
    figure = Figure((9.6, 4.4 if headed else 2.8))
    margins = {"left": 0.08, "right": 0.8, "top": 0.97, "bottom": 0.11 if headed else 0.17}
    panels = figure.subplots(1 + headed, sharex=True, squeeze=False, gridspec_kw=margins)[:, 0]
    for name, path, colour in (
        ("filtered", run.filtered, ORANGE),
        ("smoothed", run.smoothed.path, BLUE),
    ):
        reach = np.sqrt(CHI_SQUARE_95 * np.linalg.eigvalsh(path.covariances[:, :2, :2])[:, 1])
        turn = np.degrees(1.96 * np.sqrt(path.covariances[:, 2, 2]))
        curves: list[tuple[Array, tuple[Array, Array], dict[str, Any]]] = [
            (path.stamps, (reach, turn), {"label": f"{name}: 95% bound"})
        ]
        if run.truth is not None:
            stamps, error, _ = errors(path, run.truth)
            misses = np.hypot(*error[:, :2].T), np.degrees(np.abs(error[:, 2]))
            curves.append((stamps, misses, {"label": f"{name}: error", "lw": 0.6, "alpha": 0.6}))
        for stamps, values, style in curves:
            for axes, own in zip(panels, values, strict=False):
                axes.plot(*peaks(stamps - run.start, own), color=colour, **style)
    for axes, label, linear in zip(panels, ("position, m", "heading, °"), (0.1, 1.0), strict=False):
        _shade_unlocalized(axes, run)
        wide_scale(axes, linear)
        axes.set(ylabel=label, ylim=(0, None))
    panels[-1].set_xlabel("time, s")
    panels[0].legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
    return figure


def _grid(count: int) -> tuple[Figure, list[Any]]:
    rows = -(-count // 3)
    height = 1.7 * rows + 0.3
    figure = Figure((9.6, height))
    figure.subplots_adjust(0.07, 0.45 / height, 0.99, 1 - 0.3 / height, 0.27, 0.55)
    figure.supxlabel("time, s", fontsize=9)
    return figure, [figure.add_subplot(rows, 3, index + 1) for index in range(count)]


def _residuals(run: Run) -> Figure | None:
    residuals = by_landmark(run.smoothed.residuals)
    groups = [(k, residuals[k]) for k in run.summary["residuals"] if k in residuals][:MAX_PANELS]
    if not groups:
        return None
    figure, panels = _grid(len(groups))
    for axes, (name, group) in zip(panels, groups, strict=True):
        size = len(group) // 1000 + 1
        parts = (group[first : first + size] for first in range(0, len(group), size))
        shown = [max(part, key=lambda own: abs(own.error[0])) for part in parts]
        points = np.array([(r.entry.reading.stamp - run.start, r.error[0]) for r in shown])
        used = np.array([not r.entry.outcome or r.entry.outcome.verdict == "used" for r in shown])
        axes.plot(*points[used].T, ".", ms=2, color=BLUE)
        axes.plot(*points[~used].T, ".", ms=2, color=RED)
        wide_scale(axes, 0.1)
        axes.set_title(f"{name}, m", fontsize=9)
    return figure


def _history(run: Run) -> Figure | None:
    def known(calibration: Calibration, block: str, state: str) -> tuple[float, float]:
        value, sigma = calibration.section(block).get(state, (np.nan, np.nan))
        return value, sigma or np.nan

    shown = [
        (parameter.title, block, state)
        for block, parameters in calibration_sections().items()
        for state, parameter in parameters.items()
        if parameter.title
        and run.history
        and np.isfinite(known(run.history[-1][1], block, state)[1])
    ]
    if not shown:
        return None
    figure, panels = _grid(len(shown))
    seconds = np.array([stamp for stamp, _ in run.history]) - run.start
    for axes, (title, block, state) in zip(panels, shown, strict=True):
        values, sigmas = np.array(
            [known(calibration, block, state) for _, calibration in run.history]
        ).T
        values[np.isnan(sigmas)] = np.nan
        axes.fill_between(
            seconds, values - 2 * sigmas, values + 2 * sigmas, color=ORANGE, alpha=0.2, lw=0
        )
        axes.plot(seconds, values, color=ORANGE)
        axes.axhline(known(run.smoothed.calibration, block, state)[0], color=BLUE, lw=1)
        axes.set_title(title, fontsize=9)
    return figure
