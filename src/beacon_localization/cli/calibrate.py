"""beaconloc calibrate."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from ..calibration.range_table import TableFit, fit_table, likely_unit
from ..calibration.smoother import smooth
from ..calibration.summary import calibration_findings
from ..errors import InputError
from ..files.bag_parts import is_bag
from ..files.calibration_file import write_calibration
from ..files.documents import naming, write_whole
from ..files.outputs import CALIBRATION, check_outputs, picture
from ..files.tables import Table
from ..localizer.parts import calibration_sections
from ..record import Calibration
from . import common
from .drawing import png
from .running import busy

PLOT = picture("the plot of an earlier calibration", 800, 450)


def calibrate(
    source: Annotated[
        Path,
        typer.Argument(metavar="TABLE.csv|BAG", help="Readings at known distances, or a drive."),
    ],
    out: Annotated[Path, typer.Option(help="The calibration file to write.")],
    true_column: Annotated[
        str, typer.Option(help="The table's column of true distances.")
    ] = "true",
    measured_column: Annotated[str, typer.Option(help="Its column of readings.")] = "measured",
    beacon_column: Annotated[
        str | None, typer.Option(help="Its column of ids; by default 'beacon', if there.")
    ] = None,
    unit: common.Unit = None,
    true_unit: common.Unit = None,
    measured_unit: common.Unit = None,
    map_file: common.MapPath = None,
    site: common.SitePath = None,
    initial_pose: common.InitialPose = None,
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    check_outputs({out: CALIBRATION})
    if is_bag(source):
        playback = common.localize(
            source, site, params, calibration, msg, namespace, map_file, initial_pose
        )
        common.print_notices(playback.bag)
        localizer = playback.stage.localizer
        common.require_agreement(playback)
        if not localizer.has_driven:
            raise InputError(
                f"{source}: the robot hardly moves, so nothing can be learned; drive a lap"
            )
        with busy("fitting"):
            record = smooth(localizer).calibration
    else:
        if (plot := out.with_suffix(".png")) == out:
            raise InputError(f"{out}: that is the plot's name; end the calibration's in .yaml")
        check_outputs({out: CALIBRATION, plot: PLOT}, [source])
        with naming(source):
            numeric = {"true": true_column, "measured": measured_column}
            table = Table(source, numeric, {"beacon": beacon_column or "beacon"})
            if beacon_column and "beacon" not in table:
                raise InputError(f"there is no column '{beacon_column}'")
            beacons = table.texts("beacon") if "beacon" in table else [""] * len(table)
            fit = fit_table(
                table.metres("true", true_unit or unit),
                table.metres("measured", measured_unit or unit),
                beacons,
            )
            stated = unit or true_unit or measured_unit or table.units["true"]
            if not (stated or table.units["measured"]) and (likely := likely_unit(fit)) != "m":
                raise InputError(
                    f"the distances look like {likely}: as metres they reach "
                    f"{fit.stations.true.max():.0f} m and err by {fit.rms_before:.1f} m; "
                    f"give --unit {likely}, or --unit m if they are metres"
                )
        _describe(fit, len(table), table.skipped)
        write_whole(plot, png(_plot(fit)))
        # What a drive has taught of the wheels and camera stays.
        earlier = (
            common.load_calibration(calibration, common.load_parameters(params)) or Calibration()
        )
        record = replace(earlier, ranges=fit.calibration.ranges, beacons=fit.calibration.beacons)
    for name, own in (
        {"all beacons": record.ranges, **record.beacons}.items()
        if record.ranges.offset_sigma
        else ()
    ):
        print(
            f"{name}: scale {own.scale:.4f} ± {own.scale_sigma:.4f}, offset "
            f"{own.offset:+.3f} ± {own.offset_sigma:.3f} m"
        )
    for finding in calibration_findings(record, calibration_sections()):
        print(f"- {finding}")
    print(write_calibration(out, record))


def _describe(fit: TableFit, used: int, skipped: int) -> None:
    print(f"{used} readings" + (f"; {skipped} other rows skipped" if skipped else ""))
    after = "" if fit.rms_after is None else f", {fit.rms_after:.3f} m after, on held-out distances"
    print(f"RMS error: {fit.rms_before:.3f} m before{after}")
    for note in fit.notes:
        print(f"- {note}")


def _plot(fit: TableFit) -> Figure:
    figure = Figure((8, 4.5), layout="constrained")
    axes, names = figure.subplots(), np.unique(fit.stations.beacons).tolist()
    for name in names:
        own, line = (
            fit.stations.where(fit.stations.beacons == name),
            fit.calibration.for_beacon(name),
        )
        dots = axes.errorbar(
            own.true,
            own.measured - own.true,
            2 * np.sqrt(own.variances),
            fmt="o",
            ms=4,
            label=f"beacon {name}",
        )
        span = np.array([0.0, own.true.max()])
        axes.plot(span, (line.scale - 1.0) * span + line.offset, color=dots[0].get_color(), lw=1)
    axes.axhline(0.0, color="black", lw=0.5)
    axes.set(
        xlabel="true distance, m",
        ylabel="measured − true, m",
        title="The median at each distance, and the fit",
    )
    if 1 < len(names) <= 12:
        axes.legend()
    return figure
