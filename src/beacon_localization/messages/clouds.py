"""Sightings and lines as PointCloud2, so that no message type needs compiling."""

import array
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..perception.lines import Segments
from ..perception.markers import Detection
from .fields import Message

DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
SIGHTING_FIELDS = (
    "x", "y", "z", "id", "distance_sigma", "bearing_sigma",
    "normal_x", "normal_y", "normal_z", "normal_sigma",
)  # fmt: skip
LINE_FIELDS = ("x1", "y1", "x2", "y2", "var_1", "cov_12", "var_2", "returns", "sweep")
MAX_POINTS = 1000


def line_rows(segments: Segments) -> Array:
    """A row of LINE_FIELDS for each segment."""
    spread = segments.covariances.reshape(-1, 4)[:, [0, 1, 3]]
    sweeps = np.full(len(spread), segments.sweep)
    return np.column_stack([segments.ends.reshape(-1, 4), spread, segments.counts, sweeps])


def read_lines(cloud: Message) -> Segments:
    rows = _read(cloud, LINE_FIELDS, required=7)
    ends, covariances = rows[:, :4].reshape(-1, 2, 2), rows[:, [4, 5, 5, 6]].reshape(-1, 2, 2)
    return Segments(ends, covariances, rows[:, 7], rows.item(0, 8) if len(rows) else 0.0)


def write_lines(cloud: Message, new_field: Callable[..., Message], segments: Segments) -> None:
    _write(cloud, new_field, LINE_FIELDS, line_rows(segments))


def read_sightings(cloud: Message) -> list[Detection]:
    return [
        Detection(int(row[3]), row[:3], row[4], row[5], row[6:9], row[9])
        for row in _read(cloud, SIGHTING_FIELDS, required=4)
        if np.isfinite(row[3])
    ]


def write_sightings(
    cloud: Message, new_field: Callable[..., Message], detections: Sequence[Detection]
) -> None:
    rows = [
        (
            *d.position,
            d.marker % 2**32,
            d.distance_sigma,
            d.bearing_sigma,
            *d.normal,
            d.normal_sigma,
        )
        for d in detections
    ]
    _write(cloud, new_field, SIGHTING_FIELDS, np.reshape(rows, (-1, len(SIGHTING_FIELDS))))


def _read(cloud: Message, names: Sequence[str], required: int) -> Array:
    """A column for each name. Those past the first `required` are zero where absent."""
    count = cloud.width * cloud.height
    if count > MAX_POINTS:
        raise InputError(f"a cloud has {count} points; the limit is {MAX_POINTS}")
    rows, fields = np.zeros((count, len(names))), {field.name: field for field in cloud.fields}
    for column, name in enumerate(names if count else ()):
        if name not in fields:
            if column < required:
                raise InputError(f"the cloud has no field '{name}'; it has {', '.join(fields)}")
            continue
        try:
            kind = (">" if cloud.is_bigendian else "<") + DATATYPES[fields[name].datatype]
            shape, strides = (cloud.height, cloud.width), (cloud.row_step, cloud.point_step)
            rows[:, column] = np.ndarray(
                shape, kind, cloud.data, fields[name].offset, strides
            ).ravel()
        except (KeyError, TypeError, ValueError):
            raise InputError("the cloud's data does not match its fields") from None
    return rows


def _write(
    cloud: Message, new_field: Callable[..., Message], names: Sequence[str], rows: Array
) -> None:
    packed = rows.astype("<f4")
    if "id" in names:
        packed.view("<u4")[:, names.index("id")] = rows[:, names.index("id")]
    if not cloud.fields:  # A reused message keeps them.
        cloud.fields = [
            new_field(name=name, offset=4 * column, datatype=6 if name == "id" else 7, count=1)
            for column, name in enumerate(names)
        ]
    cloud.height, cloud.width, cloud.is_dense = 1, len(rows), True
    cloud.point_step, cloud.row_step = 4 * len(names), packed.nbytes
    cloud.data = array.array("B", packed.tobytes())
