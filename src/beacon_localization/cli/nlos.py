"""beaconloc nlos: learn, and apply, which radio links are blocked."""

import csv
import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ..calibration import blocked_links
from ..calibration.range_table import MAX_DISTANCE, small_unit
from ..calibration.smoother import smooth
from ..errors import InputError
from ..estimation.gaussian import Array
from ..estimation.least_squares import robust_sigma
from ..estimation.perceptron import balanced_accuracy
from ..files.bag_parts import is_bag
from ..files.documents import naming, write_keeping
from ..files.model_file import model_text, read_model
from ..files.outputs import MODEL, check_outputs, csv_with
from ..files.tables import Table, as_text
from ..localizer.sensors.beacons.readings import RADIO
from ..pipeline.playback import Playback
from ..pipeline.ranges import RangeStage
from ..site import IdMatcher
from . import common

app = typer.Typer(no_args_is_help=True)
Column = Annotated[str, typer.Option(help="The table's name for this column.")]
LABELS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "nlos", "blocked"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "los", "clear"), False),
}
LABELLED = csv_with("an earlier table of labels", "blocked")
BLOCKED_SIGMAS, CLEAR_SIGMAS = 3.0, 1.5
"""Ranges whose residuals lie between these are too doubtful to learn from."""


@app.command()
def train(
    source: Annotated[
        Path,
        typer.Argument(metavar="TABLE.csv|BAG", help="Labelled ranges, or a drive with powers."),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    range_column: Column = "range",
    rx_power_column: Column = "rx_power",
    first_path_power_column: Column = "first_path_power",
    blocked_column: Column = "blocked",
    unit: common.Unit = None,
    site: common.SitePath = None,
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    """Train the perceptron."""
    check_outputs({out: MODEL})
    if is_bag(source):
        playback = common.localize(source, site, params, calibration, msg, namespace)
        common.print_notices(playback.bag)
        (inputs, blocked), origin = (
            _from_residuals(playback),
            "labels derived from the smoother's residuals",
        )
    else:
        with naming(source):
            columns = (range_column, rx_power_column, first_path_power_column)
            table, inputs = _read(source, columns, unit, {"blocked": blocked_column})
            blocked, origin = _labels(table, blocked_column), "the table's labels"
    sound = np.isfinite(inputs).all(axis=1)
    with naming(source):
        model = blocked_links.train(inputs[sound], blocked[sound])
    accuracy = balanced_accuracy(model.score(inputs[sound]) > 0, blocked[sound])
    print(f"{sound.sum()} ranges, {blocked[sound].mean():.0%} blocked by {origin}")
    print(f"balanced accuracy on them: {accuracy:.3f}; expect less on other links")
    print(write_keeping(out, model_text(model)))


@app.command()
def classify(
    source: Annotated[Path, typer.Argument(metavar="TABLE.csv", help="Ranges with both powers.")],
    model: Annotated[Path, typer.Option(help="A model file from nlos train.")],
    out: Annotated[Path, typer.Option(help="The table to write, with the column 'blocked'.")],
    range_column: Column = "range",
    rx_power_column: Column = "rx_power",
    first_path_power_column: Column = "first_path_power",
    unit: common.Unit = None,
) -> None:
    """Label each row: 1 for blocked, 0 for clear, and nothing where a value is missing."""
    check_outputs({out: LABELLED}, [source, model])
    perceptron = read_model(model)
    with naming(source):
        table, inputs = _read(
            source, (range_column, rx_power_column, first_path_power_column), unit, {}
        )
    scores, text = perceptron.score(inputs), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    header = [
        "blocked_given" if name.lower() == "blocked" else as_text(name) for name in table.header
    ]
    writer.writerow([*header, "blocked"])
    for row, score in zip(table.rows(), scores, strict=True):
        cells = [
            row.text(k).replace(",", ".") if row.is_number(k) else as_text(row.text(k))
            for k in range(len(header))
        ]
        writer.writerow([*cells, "" if np.isnan(score) else int(score > 0)])
    print(
        f"{(scores > 0).sum()} of {len(scores)} ranges are blocked; "
        f"{write_keeping(out, text.getvalue())}"
    )


def _read(
    source: Path, columns: tuple[str, str, str], unit: str | None, others: dict[str, str]
) -> tuple[Table, Array]:
    table = Table(source, dict(zip(("range", "rx", "first"), columns, strict=True)), others)
    ranges = table.metres("range", unit)
    if (typical := float(np.nanmedian(ranges))) > MAX_DISTANCE:
        raise InputError(f"the ranges are not in metres; give --unit, likely {small_unit(typical)}")
    return table, blocked_links.features(ranges, table.numbers("rx"), table.numbers("first"))


def _labels(table: Table, column: str) -> Array:
    if "blocked" not in table:
        raise InputError(f"there is no column '{column}'; name it with --blocked-column")
    for line, text in zip(table.lines, table.texts("blocked"), strict=True):
        if text.lower() not in LABELS:
            raise InputError(f"line {line}: {column} must be 0 or 1, not '{text[:40]}'")
    return np.array([LABELS[text.lower()] for text in table.texts("blocked")])


def _from_residuals(playback: Playback) -> tuple[Array, Array]:
    """A range is blocked where it reads far longer than the smoothed path allows."""
    ids, stage = IdMatcher(playback.stage.site.beacons), playback.front_ends.get("ranges")
    raws = {
        (ids.match(raw.beacon), round(raw.distance, 6)): raw
        for raw in (stage.raw if isinstance(stage, RangeStage) else ())
        if raw.distance > 0
    }
    found = [
        (*raws[key][2:3], *raws[key][4:], error[0])
        for entry, error in smooth(playback.stage.localizer).residuals
        if entry.reading.sensor is RADIO
        and (key := (entry.reading.link[1], round(entry.reading.distance, 6))) in raws
    ]
    ranges, received, first_path, errors = np.reshape(found, (-1, 4)).T
    if not np.isfinite(received + first_path).any():
        raise InputError(
            f"{playback.bag.path}: the ranges have no powers; set rx_power_field and "
            "first_path_power_field"
        )
    sigmas = errors / robust_sigma(errors[errors < 0])  # Only the short side is free of blocking.
    clear_cut = (sigmas > BLOCKED_SIGMAS) | (np.abs(sigmas) < CLEAR_SIGMAS)
    return blocked_links.features(ranges, received, first_path)[clear_cut], sigmas[
        clear_cut
    ] > BLOCKED_SIGMAS
