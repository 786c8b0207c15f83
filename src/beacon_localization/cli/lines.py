"""beaconloc lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from tqdm import tqdm

from ..errors import InputError
from ..estimation.gaussian import Array
from ..files.bags import Bag
from ..files.documents import naming, write_whole
from ..files.outputs import check_outputs, csv_with
from ..files.tracks import rows_text
from ..messages.clouds import LINE_FIELDS, line_rows
from ..messages.fields import stamp_of
from ..messages.frames import FrameTree
from ..pipeline.lines import LineStage
from ..pipeline.topics import Topics
from ..record import Calibration
from ..settings import LineSettings
from . import common

SEGMENTS = csv_with("an earlier table of segments", "t", "x1", "y1", "x2", "y2", "var_1")


def lines(
    bag: common.BagPath,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    check_outputs({out: SEGMENTS}, [bag, params, calibration, *(msg or ())])
    parameters = common.load_parameters(params, namespace)
    stored = common.load_calibration(calibration, parameters) or Calibration()
    with Bag(bag, msg or ()) as source:
        scans = list(_scan_rows(source, Topics(source, namespace), parameters.lines, stored))
    header = ",".join(("t", *LINE_FIELDS))
    write_whole(out, header + "\n" + "".join(map(rows_text, scans)))
    print(f"{sum(map(len, scans))} segments from {len(scans)} scans, in {out}")
    common.print_notices(source)


def _scan_rows(
    bag: Bag, topics: Topics, settings: LineSettings, stored: Calibration
) -> Iterator[Array]:
    scans = topics.find(settings.scan_topic, "sensor_msgs/msg/LaserScan")
    if not scans:
        raise InputError(
            f"{bag.path}: no LaserScan on '{settings.scan_topic}'. Topics found: {bag.describe()}"
        )
    odometry, frames = topics.find(settings.odom_topic, "nav_msgs/msg/Odometry"), FrameTree()
    stage = LineStage(settings, frames, stored)
    wanted = [*scans, *odometry, *topics.static_transforms()]
    total = sum(bag.counts[topic] for topic in wanted)
    for topic, arrival, message in tqdm(
        bag.messages(wanted), total=total, disable=None, leave=False
    ):
        if topic in scans:
            with naming(bag.path):
                rows = line_rows(stage.extract(message, arrival))
            yield np.column_stack([np.full(len(rows), stamp_of(message) or arrival), rows])
        elif topic in odometry:
            stage.add_odometry(message, arrival)
        else:
            frames.add(message)
