"""Paths as CSV and as TUM files, printed without loss."""

from pathlib import Path as FilePath

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..geometry import yaw_of
from ..scoring import Path
from .documents import naming, write_whole
from .outputs import csv_with, starting
from .rows import Row, Rows

COLUMNS = "t,x,y,yaw,var_x,cov_xy,var_y,var_yaw,cov_x_yaw,cov_y_yaw"
PATH_CSV = csv_with("a path that we wrote", "t", "x", "y", "yaw", "var_x", "cov_xy")
TUM = starting("a path that we wrote", rb"(\S+ ){3}(0\.0 ){3}\S+ \S+\n")


def rows_text(rows: Array, separator: str = ",") -> str:
    return "".join(separator.join(map(repr, row)) + "\n" for row in rows.tolist())


def write_path(folder: FilePath, name: str, path: Path) -> None:
    spread = path.covariances.reshape(-1, 9)[:, [0, 1, 4, 8, 2, 5]]
    track = np.column_stack([path.stamps, path.poses])
    write_whole(folder / f"{name}.csv", f"{COLUMNS}\n{rows_text(np.hstack([track, spread]))}")
    write_tum(folder / f"{name}.tum", track)


def write_tum(file: FilePath, track: Array) -> None:
    """`track` has rows of t, x, y, yaw. An unknown yaw is written as zero."""
    half = np.nan_to_num(track[:, 3]) / 2
    rows = np.column_stack([track[:, :3], np.zeros((len(track), 3)), np.sin(half), np.cos(half)])
    write_whole(file, rows_text(rows, " "))


def read_track(file: FilePath) -> Array:
    """Rows of t, x, y, yaw from a TUM file, or from a table whose columns start t, x, y."""
    with naming(file):
        table = list(Rows(file))
        titles = [row.cells for row in table if row.cells[0].lower() in ("t", "time", "stamp")]
        named = [cell.lower() for cell in titles[0]] if titles else []
        track = []
        for row in table:
            if not row.is_number(0):
                continue
            if len(row.cells) < 3:
                raise InputError(f"line {row.line}: expected t, x, y at least")
            if len(row.cells) == 8 and "yaw" not in named:
                yaw = yaw_of(*(_number(row, column) for column in range(4, 8)))
            else:
                column = (
                    named.index("yaw") if "yaw" in named else 3 if not named else len(row.cells)
                )
                yaw = _number(row, column) if row.is_number(column) else np.nan
            x, y = (
                named.index(axis) if axis in named else k for k, axis in enumerate("xy", start=1)
            )
            track.append((_number(row, 0), _number(row, x), _number(row, y), yaw))
        poses = np.reshape(track, (-1, 4))
        poses = poses[np.isfinite(poses[:, :3]).all(axis=1)]
        if len(poses) < 2:
            raise InputError("expected rows of 't x y z qx qy qz qw', or of 't, x, y, yaw'")
        if not np.nan_to_num(poses[:, 3]).any():  # A position-only truth, padded to fit the format.
            poses[:, 3] = np.nan
        return poses[np.argsort(poses[:, 0], kind="stable")]


def _number(row: Row, column: int) -> float:
    text = row.text(column).replace("−", "-").replace(",", ".")
    return float(text) if row.is_number(column) else np.nan
