"""beaconloc check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure
from tqdm import tqdm

from ..calibration.coverage import RANGE_SIGMA, WEAK, coverage, weaknesses
from ..errors import InputError
from ..files.bags import Recording
from ..files.documents import write_whole
from ..files.outputs import check_outputs, picture
from ..grid import NO_MAP, Grid
from ..localizer.estimate import Estimate
from ..messages.fields import frame_of
from ..pipeline.inputs import inputs_for
from ..pipeline.playback import Playback
from ..site import MAX_RANGE, IdMatcher, Site, longest_range
from . import common
from .drawing import draw_site, png

MAX_LISTED = 30
"""Ids in one line of output."""
BELONGING, GOOD_FIT = 0.5, 0.8
"""Shares of the time and of a scan. In its own map a robot is far above both."""
ACCURACY_MAP = picture("an earlier map of accuracy", 800, 560)


def check(
    bag: Annotated[
        Path | None,
        typer.Argument(
            metavar="[BAG]",
            help="A bag or a table of ranges. Without one, only the site is checked.",
        ),
    ] = None,
    map_file: common.MapPath = None,
    site: common.SitePath = None,
    out: Annotated[
        Path, typer.Option(help="With a site alone: the map of expected accuracy.")
    ] = Path("accuracy.png"),
    params: common.ParamsPath = None,
    odometry: common.OdometryPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    parameters = common.load_parameters(params, namespace)
    place = common.load_site(site, map_file, parameters)
    if place.map is NO_MAP and not bag:
        raise InputError("give a bag, or --site or --map")
    advice = weaknesses(place)
    if place.map and place.map is not NO_MAP:
        print(_describe(place.map))
    if bag:
        source, parameters = common.open_recording(bag, odometry, msg, place, parameters)
        with source:
            _list_topics(source)
            stored = common.load_calibration(calibration, parameters)
            playback = Playback(source, place, parameters, stored, namespace)
            mapped = {
                k: role for k, role in playback.inputs.items() if role in ("scan", "map", "fixes")
            }
            if place.map is NO_MAP and {"map", "fixes"}.isdisjoint(mapped.values()):
                place, mapped = Site(), {}
            else:
                estimates = _play(playback, advice)
                faults = playback.stage.localizer.faults()
                advice += faults or (
                    _belonging(playback, estimates) if playback.stage.has_map else []
                )
            playback = Playback(source, place, parameters, stored, namespace, surveying=True)
            _play(playback, advice)
        advice += [
            *_missing_inputs(playback, playback.inputs | mapped, place),
            *_ids(playback, place),
            *playback.stage.log.notices,
        ]
    elif len(place.beacons) >= 2:
        check_outputs({out: ACCURACY_MAP})
        write_whole(out, png(_accuracy_map(place)))
        print(
            f"one fix errs by {np.median(coverage(place).errors):.2f} m at the median "
            f"place; the map is {out}"
        )
    print("To change:" if advice else "Nothing to change.")
    for text in advice:
        print(f"- {text}")


def _play(playback: Playback, advice: list[str]) -> list[Estimate]:
    estimates: list[Estimate] = []
    try:
        for made in tqdm(playback, disable=None, leave=False):
            estimates += made
    except InputError as error:
        advice.append(str(error))
    return estimates


def _describe(grid: Grid) -> str:
    height, width = np.multiply(grid.cells.shape, grid.resolution)
    return f"Map: {width:.1f} × {height:.1f} m, in cells of {grid.resolution:g} m"


def _belonging(playback: Playback, estimates: list[Estimate]) -> Iterator[str]:
    """Whether the scans are of the mapped place."""
    stage = playback.stage
    entries = [entry for journal in stage.journals for entry in journal.entries]
    fits = [reading.fit for reading, _ in entries if reading.fit is not None]
    if not (fits and estimates):
        yield "no scan could be matched to the map"
        return
    share, fit = np.mean([estimate.localized for estimate in estimates]), float(np.median(fits))
    figures = f"localized {share:.0%} of the time, with {fit:.0%} of a typical scan on the map"
    if share < BELONGING and ("map" in stage.localizer.suspects() or fit < GOOD_FIT):
        yield (
            f"the bag does not belong to this map: {figures}; "
            "is it of another floor, or is its resolution or negate wrong?"
        )
    elif share < BELONGING:
        yield f"the scans fit the map, but not in one place alone: {figures}; drive further"
    else:
        print(f"The bag belongs to the map: {figures}.")
        if fit < GOOD_FIT:
            yield "much has changed since the map was made; the report of 'replay' shows where"


def _list_topics(bag: Recording) -> None:
    print("Topics:")
    for topic, kind in sorted(bag.types.items()):
        try:
            frame = frame_of(next(bag.messages([topic])).message)
        except (InputError, StopIteration):
            frame = ""
        rate = f"{bag.counts[topic] / bag.seconds:.1f} Hz" if bag.counts[topic] > 1 else "once"
        print(f"  {topic}: {kind}, {rate}" + (f", frame '{frame[:60]}'" if frame else ""))


def _missing_inputs(playback: Playback, inputs: dict[str, str], site: Site) -> Iterator[str]:
    used, settings = {*inputs.values()}, playback.stage.settings
    print("Used: " + (", ".join(f"{k} as {role}" for k, role in inputs.items()) or "nothing"))
    rows = [*inputs_for(Site(), settings), *inputs_for(site, settings)]
    absent = {row.name: row for row in rows if row.name not in used}
    for row in absent.values():
        yield from row.front_end.hints(playback.bag.types) if row.front_end else ()
    # With no site to go by, a bag needs something that names its landmarks.
    unnamed = not any(row.landmarks for row in playback.used) and "fixes" not in used
    first = next((row for row in absent.values() if row.landmarks and unnamed), None)
    for row in absent.values():
        if row.missing and (row.wanted(site, settings) or (row is first and site.is_unknown)):
            yield row.missing
    for (source, outcome), count in playback.stage.log.counts.items():
        if outcome not in ("used", "repeated", "not needed") and count > 10:
            yield f"{count} {source} readings are dropped: {outcome}"


def _ids(playback: Playback, site: Site) -> Iterator[str]:
    events = [event for journal in playback.stage.journals for event in journal.unplaced]
    for name, kind, known in filter(None, (row.landmarks for row in playback.used)):
        own: list[Any] = [event for event in events if isinstance(event, kind)]
        marks = {*known(site)}
        heard, ids = Counter(event[1] for event in own), IdMatcher(marks)
        if not heard:
            continue
        print(
            f"{name.capitalize()}s: "
            + ", ".join(f"{i} ({n})" for i, n in sorted(heard.most_common(MAX_LISTED)))
        )
        if marks and (strange := [i for i in heard if not ids.match(i)]):
            yield f"heard, but not in the site: {name} {', '.join(sorted(strange)[:MAX_LISTED])}"
        if silent := marks - {ids.match(i) for i in heard}:
            yield f"in the site, but never heard: {name} {', '.join(sorted(silent)[:MAX_LISTED])}"
        typical = float(np.median([event.distance for event in own]))
        medians = [np.median([e.distance for e in own if e[1] == i]) for i in list(heard)[:8]]
        apart = typical > MAX_RANGE or np.ptp(medians) > 2 * site.span()
        if marks and typical > longest_range(site.span()) and apart:
            yield (
                f"a typical range is {typical:.0f} m, which the site cannot hold; set "
                "range_unit to cm or mm"
            )


def _accuracy_map(site: Site) -> Figure:
    figure, (xs, ys, errors) = Figure((8, 5.6), layout="constrained"), coverage(site)
    axes = figure.subplots()
    levels = np.linspace(RANGE_SIGMA / 2, WEAK, 11)
    shades = axes.contourf(xs, ys, errors, levels, cmap="YlOrRd", extend="both", alpha=0.8)
    draw_site(axes, replace(site, markers={}))
    figure.colorbar(shades, label="RMS error of one fix, m")
    way = "and through the map's walls" if site.map else "with nothing in their way"
    axes.set_title(f"From ranges good to {RANGE_SIGMA} m, {way}")
    return figure
