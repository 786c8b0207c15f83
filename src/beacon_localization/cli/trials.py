"""beaconloc trials: seeded runs in the kinematic simulator, as Markdown tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.special import chdtri
from tqdm import tqdm

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..files.outputs import check_outputs, starting
from ..files.site_file import read_site
from ..scoring import position_nees
from ..simulation.floor_plans import draw_floor
from ..simulation.layouts import FAMILIES, draw_site
from ..simulation.statistics import Figure, pooled, proportion, rms, share
from ..simulation.trial import SHIFT, Result, Variant, run_trial
from ..site import Site
from .running import workers

STOP_TOLERANCE = 0.02
"""m. What a charging contact allows."""
WRONG_PLACE = 0.5
"""m."""
MARKDOWN = starting("the tables of earlier trials", rb"[^\n]*, \d+ seeds:\n\n\| ")
LEVELS = ("off", "on", "oracle")
EVERYTHING = Variant(("ranges", "wheels", "imu"), walls="on", markers="on")
CORRECTIONS = {
    "calibration": "Range calibration",
    "blocked_links": "Blocked-link model",
    "walls": "Walls",
    "markers": "Markers",
}
Layout = str | Site
"""A group of families, from which the seed draws a site; or one site."""


def _work(job: tuple[Layout, int, Variant]) -> Result:
    layout, seed, variant = job
    draw = draw_floor if variant.map else draw_site
    return run_trial(draw(layout, seed) if isinstance(layout, str) else layout, seed, variant)


class Runner:
    """Runs each variant once on each seed, however many tables want it."""

    def __init__(self, name: str, layout: Layout, seeds: int) -> None:
        self.name, self.seeds, self._layout = name, seeds, layout
        self._results: dict[Variant, list[Result]] = {}

    def __call__(self, variant: Variant) -> list[Result]:
        if variant not in self._results:
            jobs = [(self._layout, seed, variant) for seed in range(self.seeds)]
            with workers() as pool:
                progress = tqdm(
                    pool.imap(_work, jobs), self.name, len(jobs), leave=False, disable=None
                )
                self._results[variant] = list(progress)
        return self._results[variant]

    def each(self, variant: Variant, measure: Callable[[Result], float]) -> Array:
        return np.array(
            [measure(result) if len(result.error.stamps) else np.inf for result in self(variant)]
        )

    def squared_errors(self, variant: Variant) -> Array:
        return self.each(
            variant, lambda result: (result.error.poses[:, :2] ** 2).sum(axis=1).mean()
        )


def _cell(figure: Figure, form: str = ".3f") -> str:
    return f"{figure.value:{form}} [{figure.low:{form}}, {figure.high:{form}}]"


def _change(figure: Figure, form: str = "+.3f") -> str:
    return "no difference" if figure.is_zero else _cell(figure, form)


def _corrections(run: Runner) -> Iterator[Sequence[str]]:
    yield "Correction", "Level", "Position RMSE, m", "Against off"
    for field, title in CORRECTIONS.items():
        errors = [run.squared_errors(replace(Variant(), **{field: level})) for level in LEVELS]  # type: ignore[arg-type]
        for level, own in zip(LEVELS, errors, strict=True):
            change = "" if level == "off" else _change(pooled(rms, own, errors[0]))
            yield title * (level == "off"), level, _cell(pooled(rms, own)), change


def _approach(run: Runner) -> Iterator[Sequence[str]]:
    yield "Approach", f"Stops within {100 * STOP_TOLERANCE:g} cm", "Median miss, m", "Against off"
    misses = [
        run.each(replace(EVERYTHING, approach=level, distance=2.0), lambda r: r.stop_error)
        for level in LEVELS
    ]
    for level, own in zip(LEVELS, misses, strict=True):
        hits, hits_off = own <= STOP_TOLERANCE, misses[0] <= STOP_TOLERANCE
        change = "" if level == "off" else _change(pooled(share, hits, hits_off), "+.0%")
        yield level, _cell(proportion(hits), ".1%"), f"{np.median(own):.3f}", change


def _swap(run: Runner) -> Iterator[Sequence[str]]:
    yield f"Input, shifted by {SHIFT:g}", "The output moves, m", "In its own standard deviations"
    base = replace(EVERYTHING, shifted="nothing", distance=10.0)
    for name in ("ranges", "wheels", "imu", "markers", "walls"):
        # An input is judged beside the radios and wheels alone; a better one would mask it.
        alone = replace(
            base,
            sensors=("ranges", "wheels", *["imu"] * (name == "imu")),
            walls="on" if name == "walls" else "off",
            markers="on" if name == "markers" else "off",
        )
        moves, sigmas = [], []
        for before, after in zip(run(alone), run(replace(alone, shifted=name)), strict=True):
            squares = ((after.error.poses - before.error.poses)[:, :2] ** 2).sum(axis=1)
            moves.append(squares.mean())
            sigmas.append(
                (squares / np.trace(before.error.covariances[:, :2, :2], axis1=1, axis2=2)).mean()
            )
        yield name, _cell(pooled(rms, np.array(moves))), _cell(pooled(rms, np.array(sigmas)), ".2f")


def _consistency(run: Runner) -> Iterator[Sequence[str]]:
    yield "NEES, ranges and wheels", "With a tape calibration", "With none", "95% chi-square band"
    measures: dict[tuple[str, int], Callable[[Result], float]] = {
        ("position", 2): lambda r: position_nees(r.error).mean(),
        ("heading", 1): lambda r: (r.error.poses[:, 2] ** 2 / r.error.covariances[:, 2, 2]).mean(),
    }
    for (name, size), measure in measures.items():
        low, high = chdtri(size * run.seeds, [0.975, 0.025]) / run.seeds
        values = [
            f"{run.each(Variant(calibration=level), measure).mean():.2f}" for level in ("on", "off")
        ]
        yield name, *values, f"{low:.2f} to {high:.2f}"


def _lidar(run: Runner) -> Iterator[Sequence[str]]:
    yield "Lidar alone", "Found after, s", "Localized", "RMSE then, m", "Runs with a wrong place"
    for title, variant in (
        ("with wheels", Variant(("wheels",), map="fresh")),
        ("a map that lacks the furniture", Variant(("wheels",), map="stale")),
        ("no odometry", Variant((), map="fresh")),
    ):
        results = run(variant)
        misses = [np.hypot(*own.error.poses[own.localized, :2].T) for own in results]
        squares = np.array([np.mean(own**2) for own in misses if len(own)] or [np.inf])
        yield (
            title,
            f"{np.median([own.found_after for own in results]):.1f}",
            _cell(pooled(share, run.each(variant, lambda own: own.localized.mean())), ".1%"),
            _cell(pooled(rms, squares)),
            str(sum(bool((own > WRONG_PLACE).any()) for own in misses)),
        )


def _layouts(runners: Sequence[Runner]) -> Iterator[Sequence[str]]:
    yield "Site", "Position RMSE from ranges and wheels, m", "Against the first"
    errors = [run.squared_errors(Variant()) for run in runners]
    for run, own in zip(runners, errors, strict=True):
        yield (
            run.name,
            _cell(pooled(rms, own)),
            "" if own is errors[0] else _change(pooled(rms, own, errors[0])),
        )


TABLES = {
    "corrections": _corrections,
    "approach": _approach,
    "swap": _swap,
    "consistency": _consistency,
    "lidar": _lidar,
}


def trials(
    site: Annotated[
        list[Path] | None,
        typer.Option(help="Compare these sites' beacon layouts. Give it once for each."),
    ] = None,
    table: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(TABLES)}. By default, all.")
    ] = None,
    layouts: Annotated[
        list[str] | None, typer.Option(help="'development' or 'held out'. By default, both.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=2, max=10_000, help="Runs for each row.")] = 20,
    out: Annotated[
        Path | None, typer.Option(help="Also write the tables to this Markdown file.")
    ] = None,
) -> None:
    for kind, given, known in (("table", table, TABLES), ("layouts", layouts, FAMILIES)):
        for name in {*(given or ())} - {*known}:
            raise InputError(unknown_name(kind, name, known))
    check_outputs({out: MARKDOWN} if out else {}, site or ())
    sites = [(str(path), read_site(path)) for path in site or ()]
    for name, place in sites:
        if (len(place.beacons) < 2 and table != ["lidar"]) or (
            "approach" in (table or ()) and not place.targets
        ):
            raise InputError(f"{name}: trials need at least two beacons, and the approach a target")
    groups: list[tuple[str, Layout]] = [
        (f"{group} layouts", group) for group in layouts or FAMILIES
    ]
    runners = [Runner(name, layout, seeds) for name, layout in sites or groups]
    wanted = [("Layouts", _layouts(runners))] if sites and table != ["lidar"] else []
    wanted += [
        (run.name, TABLES[name](run))
        for name in table or ([] if sites else TABLES)
        for run in runners
    ]
    parts = []
    for title, rows in wanted:
        header, *body = rows
        lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
        parts.append(f"{title[0].upper()}{title[1:]}, {seeds} seeds:\n\n" + "\n".join(lines) + "\n")
        print(parts[-1], flush=True)
    if out:
        write_whole(out, "\n".join(parts))
