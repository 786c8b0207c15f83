"""beaconloc check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure
from tqdm import tqdm

from ..calibration.coverage import RANGE_SIGMA, WEAK, coverage, weaknesses
from ..errors import InputError
from ..events import Range, Sighting
from ..files.bags import Bag
from ..files.documents import write_whole
from ..files.outputs import check_outputs, picture
from ..messages import detectors, radios
from ..messages.fields import frame_of
from ..pipeline.markers import MarkerStage
from ..pipeline.playback import Playback
from ..site import IdMatcher, Site
from . import common
from .drawing import draw_site, png

MAX_LISTED = 30
ACCURACY_MAP = picture("an earlier map of accuracy", 800, 560)


def check(
    bag: Annotated[
        Path | None, typer.Argument(metavar="[BAG]", help="Without one, only the site is checked.")
    ] = None,
    site: common.SitePath = None,
    out: Annotated[
        Path, typer.Option(help="With a site alone: the map of expected accuracy.")
    ] = Path("accuracy.png"),
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    """Say what a bag holds, what does not match the site, and what to change."""
    parameters = common.load_parameters(params, namespace)
    place = (
        common.load_site(site, parameters)
        if site or parameters.localization.site or not bag
        else Site()
    )
    advice = [] if place.is_unknown else weaknesses(place)
    if bag:
        with Bag(bag, msg or ()) as source:
            _list_topics(source)
            stored = common.load_calibration(calibration, parameters)
            playback = Playback(source, Site(), parameters, stored, namespace)
            playback.markers = MarkerStage(parameters.markers, place, playback.frames)
            try:
                for _ in tqdm(playback, disable=None, leave=False):
                    pass
            except InputError as error:
                advice.append(str(error))
        advice += [
            *_missing_inputs(playback, place),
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


def _list_topics(bag: Bag) -> None:
    print("Topics:")
    for topic, kind in sorted(bag.types.items()):
        try:
            frame = frame_of(next(bag.messages([topic])).message)
        except (InputError, StopIteration):
            frame = ""
        rate = f"{bag.counts[topic] / bag.seconds:.1f} Hz" if bag.counts[topic] > 1 else "once"
        print(f"  {topic}: {kind}, {rate}" + (f", frame '{frame[:60]}'" if frame else ""))


def _missing_inputs(playback: Playback, site: Site) -> Iterator[str]:
    roles, types = {*playback.inputs.values()}, playback.bag.types
    print(
        "Used: "
        + (", ".join(f"{topic} as {role}" for topic, role in playback.inputs.items()) or "nothing")
    )
    for role, presets, parameter in (
        ("ranges", radios.PRESETS, "range_calibration's driver"),
        ("sightings", detectors.PRESETS, "marker_detection's detector"),
    ):
        for name, preset in presets.items() if role not in roles else ():
            if found := [
                topic
                for topic, kind in types.items()
                if kind in preset.types and preset.publishes(topic, kind)
            ]:
                yield f"{found[0]} holds {role}: set {parameter} to {name}"
    if "ranges" not in roles:
        for topic in (topic for topic, kind in types.items() if kind == "sensor_msgs/msg/Range"):
            yield f"if {topic} holds the beacons' ranges, set range_calibration's range_topic to it"
    for role, wanted, text in (
        (
            "wheels",
            True,
            "there is no odom or joint_states; without them ranges give no heading, and no survey",
        ),
        (
            "ranges",
            site.beacons or not roles & {"sightings"},
            "no ranges are read; record the radio's topic, and set driver, or "
            "range_topic and its fields",
        ),
        (
            "sightings",
            site.markers,
            "the site has markers, but there are no images or sightings; record them, "
            "or set image_topic",
        ),
        (
            "lines",
            len(site.walls),
            "the site has walls, but there are no scans; record them, or set scan_topic",
        ),
    ):
        if wanted and role not in roles:
            yield text
    for (source, outcome), count in playback.stage.log.counts.items():
        if outcome not in ("used", "repeated", "not needed") and count > 10:
            yield f"{count} {source} readings are dropped: {outcome}"


def _ids(playback: Playback, site: Site) -> Iterator[str]:
    events = [e for one in playback.stage.passes if one.journal for e in one.journal.unplaced]
    for kind, name, marks in ((Range, "beacon", site.beacons), (Sighting, "marker", site.markers)):
        own = [
            event
            for event in events
            if isinstance(event, Range | Sighting) and isinstance(event, kind)
        ]
        heard, ids = Counter(event[1] for event in own), IdMatcher(marks)
        if not heard:
            continue
        print(
            f"{name.capitalize()}s: "
            + ", ".join(f"{i} ({n})" for i, n in sorted(heard.most_common(MAX_LISTED)))
        )
        if marks and (strange := [i for i in heard if not ids.match(i)]):
            yield f"heard, but not in the site: {name} {', '.join(sorted(strange)[:MAX_LISTED])}"
        if silent := marks.keys() - {ids.match(i) for i in heard}:
            yield f"in the site, but never heard: {name} {', '.join(sorted(silent)[:MAX_LISTED])}"
        typical = float(np.median([event.distance for event in own]))
        if marks and typical > 3.0 * np.hypot(*np.ptp(site.points(), axis=0)) + 30.0:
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
    axes.set_title(f"From ranges good to {RANGE_SIGMA} m, with nothing in their way")
    return figure
