"""Tables as people save them: any separator, a title above the header, blank and summary rows."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..settings import METRES_PER_UNIT
from .documents import read_text

MAX_BYTES = 200_000_000
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MISSING = ("", "-", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf")
SUMMARY = re.compile(
    r"\b(mean|average|avg|median|std|stdev|sd|deviation|sum|total|totals|min|max|count|summary)\b",
    re.IGNORECASE,
)
HEADING = re.compile(r"(.*?)(?:[\s_]*[(\[]\s*(\w+)\s*[)\]]|[\s_]+(m|cm|mm|dbm))?", re.DOTALL)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_number(self, column: int) -> bool:
        return NUMBER.fullmatch(self.text(column).replace("−", "-")) is not None

    def number(self, column: int) -> float:
        """NaN where the cell says that there is no value."""
        if self.is_number(column):
            return float(self.text(column).replace("−", "-").replace(",", "."))
        if self.text(column).lower() in MISSING:
            return np.nan
        raise InputError(f"line {self.line}: '{self.text(column)[:40]}' is not a number")


def read_rows(path: Path) -> list[Row]:
    """The rows that hold anything. The separator is the one that most lines have."""
    text = read_text(path, MAX_BYTES)
    lines = [line for line in text[:200_000].splitlines() if line.strip() and line[0] != "#"]
    # A comma may be a decimal one, so any other separator comes first.
    common = [mark for mark in ";\t|," if sum(mark in line for line in lines) > len(lines) / 2]
    reader = csv.reader(io.StringIO(text), delimiter=(common or [" "])[0], skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return [row for row in rows if any(row.cells)]


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will take for a formula."""
    return f"'{cell}" if len(cell) > 1 and cell[0] in "=+-@\t\r" else cell


def _name_and_unit(heading: str) -> tuple[str, str]:
    found = HEADING.fullmatch(heading.lower().lstrip("#").strip())
    assert found
    return re.sub(r"[\s_-]+", "_", found[1]), found[2] or found[3] or ""


class Table:
    """The rows under the header that has the `numeric` columns. Both map our names to the
    user's.
    """

    def __init__(self, path: Path, numeric: Mapping[str, str], others: Mapping[str, str]) -> None:
        rows = read_rows(path)
        wanted = {key: _name_and_unit(name)[0] for key, name in {**numeric, **others}.items()}
        start = self._find_header(rows, [wanted[key] for key in numeric])
        self.header = rows[start].cells
        names, units = zip(*map(_name_and_unit, self.header), strict=True)
        for name in wanted.values():
            if names.count(name) > 1:
                raise InputError(f"line {rows[start].line}: two columns are called '{name}'")
        self._columns = {key: names.index(name) for key, name in wanted.items() if name in names}
        self.units = {key: units[column] for key, column in self._columns.items()}
        measured = [self._columns[key] for key in numeric]
        self.rows = [row for row in rows[start + 1 :] if self._is_data(row, measured)]
        self.skipped = len(rows) - start - 1 - len(self.rows)
        for row in self.rows:
            if any(row.cells[len(names) :]):
                raise InputError(
                    f"line {row.line} has more cells than the header; if its decimals have commas, "
                    "save the table with semicolons between cells"
                )
        if not self.rows:
            raise InputError("there are no rows of numbers under the header")

    def __contains__(self, key: str) -> bool:
        return key in self._columns

    def texts(self, key: str) -> list[str]:
        return [row.text(self._columns[key]) for row in self.rows]

    def numbers(self, key: str) -> Array:
        column = self._columns[key]
        marked = [row for row in self.rows if re.search("[.,]", row.text(column))]
        commas = [row for row in marked if "," in row.text(column)]
        if 0 < len(commas) < len(marked) and all(
            THOUSANDS.fullmatch(r.text(column)) for r in commas
        ):
            raise InputError(
                f"line {commas[0].line}: the comma in '{commas[0].text(column)}' could mark "
                "thousands or decimals; save the numbers with no thousands separator"
            )
        return np.array([row.number(column) for row in self.rows])

    def metres(self, key: str, unit: str | None) -> Array:
        """`unit` overrules the header's."""
        unit = (unit or self.units[key] or "m").lower()
        if unit not in METRES_PER_UNIT:
            raise InputError(unknown_name("unit", unit, METRES_PER_UNIT))
        column = self._columns[key]
        grouped = [row for row in self.rows if THOUSANDS.fullmatch(row.text(column))]
        if (
            unit == "mm"
            and grouped
            and not any(re.search(r"[.,](\d\d?|\d{4,})$", t) for t in self.texts(key))
        ):
            raise InputError(
                f"line {grouped[0].line}: '{grouped[0].text(column)}' mm could have a thousands "
                "separator or decimals; save the numbers with no thousands separator"
            )
        return self.numbers(key) * METRES_PER_UNIT[unit]

    def _is_data(self, row: Row, measured: Sequence[int]) -> bool:
        if row.cells[0].startswith("#") or row.cells == self.header:
            return False
        filled = [cell for cell in row.cells if cell]
        if SUMMARY.search(filled[0]) or any(SUMMARY.fullmatch(cell.rstrip(":")) for cell in filled):
            return False
        return len(filled) >= min(2, len(measured)) and any(
            re.search(r"\d", row.text(column)) for column in measured
        )

    @staticmethod
    def _find_header(rows: list[Row], wanted: list[str]) -> int:
        headings = [{_name_and_unit(cell)[0] for cell in row.cells} for row in rows[:100]]
        if not headings:
            raise InputError("the file is empty")
        best = max(
            range(len(headings)), key=lambda k: (len(headings[k] & {*wanted}), len(headings[k]), -k)
        )
        for name in wanted:
            if name not in headings[best]:
                hint = unknown_name("column", name, headings[best])
                raise InputError(f"line {rows[best].line}: {hint} (options can name other columns)")
        return best
