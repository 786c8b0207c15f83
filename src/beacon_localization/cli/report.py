"""report.html: one file that holds everything it shows."""

import base64
from collections.abc import Sequence
from itertools import compress
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..calibration.differences import differences
from ..calibration.smoother import Smoothed
from ..calibration.summary import by_landmark
from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..localizer.filter.reading import Reading
from ..localizer.parts import calibration_sections
from ..record import Calibration
from ..scoring import CHI_SQUARE_95, Path, errors
from ..site import Site
from .drawing import BLUE, GREY, ORANGE, RED, draw_site, png

MAX_POINTS = 3000
"""In one curve: more than the picture has pixels across."""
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
    pictures = {
        name: base64.b64encode(png(figure)).decode() for name, figure in figures.items() if figure
    }
    template = Environment(loader=PackageLoader(__package__), autoescape=True).get_template(
        "report.html"
    )
    write_whole(file, template.render(run.summary, pictures=pictures))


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
    if spans:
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
    figure = Figure((9.6, 4.4))
    position, heading = figure.subplots(
        2, sharex=True, gridspec_kw={"left": 0.08, "right": 0.8, "top": 0.97}
    )
    for name, path, colour in (
        ("filtered", run.filtered, ORANGE),
        ("smoothed", run.smoothed.path, BLUE),
    ):
        seconds, spread = _thin(path.stamps) - run.start, _thin(path.covariances)
        reach = np.sqrt(CHI_SQUARE_95 * np.linalg.eigvalsh(spread[:, :2, :2])[:, 1])
        turn = np.degrees(1.96 * np.sqrt(spread[:, 2, 2]))
        position.plot(seconds, reach, color=colour, label=f"{name}: 95% bound")
        heading.plot(seconds, turn, color=colour)
        if name == "filtered":
            position.set_ylim(0, 2.0 * np.percentile(reach, 85))
            heading.set_ylim(0, 2.0 * np.percentile(turn, 85))
        if run.truth is not None:
            stamps, error, _ = map(_thin, errors(path, run.truth))
            style: dict[str, Any] = {"color": colour, "lw": 0.6, "alpha": 0.6}
            position.plot(
                stamps - run.start, np.hypot(*error[:, :2].T), label=f"{name}: error", **style
            )
            heading.plot(stamps - run.start, np.degrees(np.abs(error[:, 2])), **style)
    position.set_ylabel("position, m")
    heading.set(ylabel="heading, °", xlabel="time, s")
    position.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
    return figure


def _grid(count: int) -> tuple[Figure, list[Any]]:
    rows = -(-count // 3)
    height = 1.7 * rows + 0.3
    figure = Figure((9.6, height))
    figure.subplots_adjust(0.07, 0.45 / height, 0.99, 1 - 0.3 / height, 0.27, 0.55)
    figure.supxlabel("time, s", fontsize=9)
    return figure, [figure.add_subplot(rows, 3, index + 1) for index in range(count)]


def _residuals(run: Run) -> Figure | None:
    groups = list(by_landmark(run.smoothed.residuals).items())[:MAX_PANELS]
    if not groups:
        return None
    figure, panels = _grid(len(groups))
    for axes, (name, group) in zip(panels, groups, strict=True):
        shown = group[:: len(group) // 1000 + 1]
        points = np.array([(r.entry.reading.stamp - run.start, r.error[0]) for r in shown])
        used = np.array([not r.entry.outcome or r.entry.outcome.verdict == "used" for r in shown])
        limit = max(3.0 * np.percentile(np.abs(points[:, 1]), 90), 0.01)
        points[:, 1] = points[:, 1].clip(-limit, limit)
        axes.plot(*points[used].T, ".", ms=2, color=BLUE)
        axes.plot(*points[~used].T, ".", ms=2, color=RED)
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
        if parameter.title and np.isfinite(known(run.smoothed.calibration, block, state)[1])
    ]
    if not shown or not run.history:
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
