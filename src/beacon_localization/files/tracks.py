"""Paths as CSV and as TUM files, printed without loss."""

import math
import re
from itertools import islice
from pathlib import Path as FilePath

import numpy as np

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..geometry import yaw_of
from ..scoring import Path
from . import stamps
from .documents import naming, write_whole
from .outputs import csv_with, starting
from .rows import Row, Rows
from .tables import HEADER_ROWS, Table, name_and_unit

COLUMNS = "t,x,y,yaw,var_x,cov_xy,var_y,var_yaw,cov_x_yaw,cov_y_yaw"
PATH_CSV = csv_with("a path that we wrote", "t", "x", "y", "yaw", "var_x", "cov_xy")
TUM = starting("a path that we wrote", rb"(\S+ ){3}(0\.0 ){3}\S+ \S+\n")

QUATERNION = ("qx", "qy", "qz", "qw")
POSITION = r"(t|p_?|p_rs_r_|gt_|true_|(.*_)?(pos|pose|position|translation)_)?"
ROTATION = r"(.*_)?(quat|quaternion|orientation|rot|rotation)_"
HEADINGS = {
    "t": stamps.HEADING,
    "nanoseconds": stamps.NANOSECONDS,
    "x": f"{POSITION}x",
    "y": f"{POSITION}y",
    "yaw": f"({POSITION}|{ROTATION})(yaw|theta|heading|psi|θ)",
    **{part: f"(q_?|q_rs_|{ROTATION}){part[1]}" for part in QUATERNION},
}
"""What each column of a true path may be called, also by rostopic, PlotJuggler and EuRoC."""
UNNAMED = {3: "t x y", 4: "t x y yaw", 8: "t x y z qx qy qz qw"}
"""The columns of a file with no header, by their number."""
PER_RADIAN = {
    **dict.fromkeys(("rad", "radians"), 1.0),
    **dict.fromkeys(("deg", "degrees", "°"), math.degrees(1.0)),
}
MAX_YAW_RATE = 6.0
"""Radians a second. No robot keeps turning this fast, and nearly all do in degrees."""


def rows_text(rows: Array, separator: str = ",") -> str:
    return "".join(separator.join(map(repr, row)) + "\n" for row in rows.tolist())


def write_path(folder: FilePath, name: str, path: Path, localized: Array | None = None) -> None:
    spread = path.covariances.reshape(-1, 9)[:, [0, 1, 4, 8, 2, 5]]
    track = np.column_stack([path.stamps, path.poses])
    header, rows = COLUMNS, np.hstack([track, spread])
    if localized is not None:  # As objects, so that the flags print as 0 and 1.
        header, rows = (
            f"{header},localized",
            np.column_stack([rows, localized.astype(int).astype(object)]),
        )
    write_whole(folder / f"{name}.csv", f"{header}\n{rows_text(rows)}")
    write_tum(folder / f"{name}.tum", track)


def write_tum(file: FilePath, track: Array) -> None:
    """`track` has rows of t, x, y, yaw. An unknown yaw is written as zero."""
    half = np.nan_to_num(track[:, 3]) / 2
    rows = np.column_stack([track[:, :3], np.zeros((len(track), 3)), np.sin(half), np.cos(half)])
    write_whole(file, rows_text(rows, " "))


def read_track(file: FilePath) -> Array:
    """Rows of t, x, y, yaw from a TUM file or a table. The yaw is NaN where it has none."""
    with naming(file):
        rows = Rows(file)
        header = _header(rows)
        names = columns_of(header)
        table = Table(rows, {key: names.pop(key) for key in "txy"}, names, header)
        poses = np.column_stack(
            [
                stamps.read_stamps(table),
                table.metres("x", None),
                table.metres("y", None),
                _yaws(table),
            ]
        )
        poses = poses[np.isfinite(poses[:, :3]).all(axis=1)]
        if len(poses) < 2:
            raise InputError("a path needs two rows at least")
        poses = poses[np.argsort(poses[:, 0], kind="stable")]
        if not np.nan_to_num(poses[:, 3]).any():  # A position-only truth, padded to fit the format.
            poses[:, 3] = np.nan
        elif "yaw" in table and not table.units["yaw"] and _look_like_degrees(poses):
            raise InputError("the yaw looks like degrees; head it 'yaw (deg)', or else 'yaw (rad)'")
        return poses


def columns_of(header: Row, headings: dict[str, str] = HEADINGS) -> dict[str, str]:
    """The headings that mean something to us. Of two stamps, a message's own is the better."""
    found: dict[str, str] = {}
    for heading in sorted(header.cells, key=lambda cell: "stamp" not in cell.lower()):
        name = re.sub(r"[./]", "_", name_and_unit(heading)[0])
        for key, pattern in headings.items():
            if re.fullmatch(pattern, name) and (key not in found or name == key != "t"):
                found[key] = heading
    return found


def _header(rows: Rows) -> Row:
    """The row that names t, x and y; for a file of bare numbers, one that stands in for it."""
    top = list(islice(rows, HEADER_ROWS))
    first = next((row for row in top if _values_in(row) > 2), None)
    if first is None:
        raise InputError("expected rows of 't x y z qx qy qz qw', or of 't, x, y, yaw'")
    width, unnamed = max(k for k, cell in enumerate(first.cells, 1) if cell), ""
    for line, cells in reversed([row for row in top if row.line < first.line]):
        comment = cells[0].startswith("#")
        if rows.separator == " " or (comment and len(cells) == 1):
            # A comment need not use the rows' separator, and a space may stand before a unit.
            cells = re.findall(r"[^\s#,]+(?:\s+[(\[].*?[)\]])?", " ".join(cells))
        absent = [key for key in "txy" if key not in columns_of(Row(line, cells))]
        if not absent and (len(cells) >= width or not comment):
            return Row(line, cells)
        if absent and not comment and len(cells) == width and all(cells[1:]):
            unnamed = f"line {line}: there is no column '{absent[0]}'"
    if unnamed:
        raise InputError(unnamed)
    if width not in UNNAMED:
        raise InputError(f"line {first.line}: {width} columns need a header that names t, x and y")
    return Row(first.line - 1, UNNAMED[width].split())


def _values_in(row: Row) -> int:
    times = sum(bool(re.search(r"\d:\d\d:\d", cell)) for cell in row.cells)
    return min(times, 1) + sum(map(row.is_number, range(len(row.cells))))


def _in_unit(table: Table, key: str, units: dict[str, float]) -> Array:
    """The first of the units is the default."""
    if (unit := table.units[key] or next(iter(units))) not in units:
        raise InputError(unknown_name("unit", unit, units))
    return table.numbers(key) / units[unit]


def _yaws(table: Table) -> Array:
    if "yaw" in table:
        return _in_unit(table, "yaw", PER_RADIAN)
    if "qz" in table and "qw" in table:  # A planar pose may leave out qx and qy.
        parts = [table.numbers(q) if q in table else np.zeros(len(table)) for q in QUATERNION]
        return np.fromiter(map(yaw_of, *parts), float)
    return np.full(len(table), np.nan)


def _look_like_degrees(poses: Array) -> bool:
    """Radians may pass 2π too, where they are not wrapped, but then they change slowly."""
    seconds, yaws = poses[np.isfinite(poses[:, 3])][:, [0, 3]].T
    too_fast = np.abs(np.diff(yaws)) > MAX_YAW_RATE * np.diff(seconds)
    return bool(np.abs(yaws).max() > math.tau + 0.01 and too_fast.sum() > 0.05 * len(too_fast))
