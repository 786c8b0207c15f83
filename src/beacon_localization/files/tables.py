"""Tables as people save them: any separator, a title above the header, blank and summary rows."""

import re
from array import array
from collections.abc import Iterator, Mapping
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..settings import METRES_PER_UNIT
from .rows import NUMBER, Row, Rows
from .summary_rows import Readings

MISSING = ("", "-", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf")
BARE_UNITS = "m|cm|mm|dbm|s|ms|us|ns|rad|deg"
HEADING = re.compile(rf"(.*?)(?:[\s_]*[(\[]\s*([\w°]*)\s*[)\]]|[\s_/]+({BARE_UNITS}))?", re.DOTALL)
HEADER_ROWS = 100
"""How far down the header is looked for, below titles and remarks."""
BATCH_ROWS = 500
"""Few enough that a batch's rows are freed before the garbage collector has to trace them."""

# These search a column's text, in which each cell is a line.
NO_NUMBER = re.compile(rf"^(?!(?:{NUMBER.pattern})$).*$", re.MULTILINE | re.ASCII)
THOUSANDS = re.compile(r"^[+−-]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)
THOUSANDS_COMMA = re.compile(r"^[+−-]?[1-9]\d{0,2},\d{3}$", re.MULTILINE)
DECIMALS = re.compile(r"[.,](\d\d?|\d{4,})$", re.MULTILINE)


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will take for a formula."""
    return f"'{cell}" if len(cell) > 1 and cell[0] in "=+-@\t\r" else cell


def name_and_unit(heading: str) -> tuple[str, str]:
    found = HEADING.fullmatch(heading.lower().lstrip("#").strip())
    assert found
    return re.sub(r"[\s_-]+", "_", found[1]), found[2] or found[3] or ""


class Table:
    """The rows under the header that has the `numeric` columns. Both map our names to the user's.

    Only these columns are kept, as batches of text with a cell on each line. That takes about as
    much memory as the file, where a string for each cell would take ten times as much.
    """

    def __init__(
        self,
        source: Path | Rows,
        numeric: Mapping[str, str],
        others: Mapping[str, str],
        header: Row | None = None,
        sparse: bool = False,
    ) -> None:
        """`header` is for a caller that has found it, or that knows the columns without one.

        In a `sparse` table, readings too may have empty cells.
        """
        self._sparse = sparse
        self._rows = source if isinstance(source, Rows) else Rows(source)
        wanted = {key: name_and_unit(name)[0] for key, name in {**numeric, **others}.items()}
        self._start, self.header = header or _find_header(self._rows, [wanted[k] for k in numeric])
        names, units = zip(*map(name_and_unit, self.header), strict=True)
        for name in wanted.values():
            if names.count(name) > 1:
                raise InputError(f"line {self._start}: two columns are called '{name}'")
        self._columns = {key: names.index(name) for key, name in wanted.items() if name in names}
        self.units = {key: units[column] for key, column in self._columns.items()}
        self._measured = [self._columns[key] for key in numeric]
        self.lines = array("I")
        self._batches: dict[str, list[str]] = {key: [] for key in self._columns}
        readings, rows = self._read()
        while batch := list(islice(rows, BATCH_ROWS)):
            self._keep(batch)
        self.skipped = readings.skipped
        if not self.lines:
            raise InputError("there are no rows of numbers under the header")

    def __contains__(self, key: str) -> bool:
        return key in self._columns

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> Iterator[Row]:
        """With all their cells."""
        return self._read()[1]

    def texts(self, key: str) -> list[str]:
        shared: dict[str, str] = {}  # An id that repeats is stored once.
        return [
            shared.setdefault(cell, cell)
            for batch in self._batches[key]
            for cell in batch.split("\n")
        ]

    def has(self, key: str, mark: str) -> bool:
        return any(mark in batch for batch in self._batches[key])

    def numbers(self, key: str) -> Array:
        """NaN where the cell says that there is no value."""
        batches = self._batches[key]
        commas = sum(batch.count(",") for batch in batches)
        if commas and any("." in batch for batch in batches):
            grouped = sum(len(THOUSANDS_COMMA.findall(batch)) for batch in batches)
            if grouped == commas and (found := self._first(key, THOUSANDS_COMMA)):
                raise InputError(
                    f"line {found[0]}: the comma in '{found[1]}' could mark "
                    "thousands or decimals; save the numbers with no thousands separator"
                )
        return np.concatenate([self._parse(text, number) for number, text in enumerate(batches)])

    def metres(self, key: str, unit: str | None) -> Array:
        """`unit` overrules the header's."""
        unit = (unit or self.units[key] or "m").lower()
        if unit not in METRES_PER_UNIT:
            raise InputError(unknown_name("unit", unit, METRES_PER_UNIT))
        if unit == "mm" and not self._first(key, DECIMALS) and (at := self._first(key, THOUSANDS)):
            raise InputError(
                f"line {at[0]}: '{at[1]}' mm could have a thousands "
                "separator or decimals; save the numbers with no thousands separator"
            )
        return self.numbers(key) * METRES_PER_UNIT[unit]

    def _read(self) -> tuple[Readings, Iterator[Row]]:
        readings = Readings(self.header, self._measured, self._columns.values(), self._sparse)
        return readings, readings.among(dropwhile(lambda row: row.line <= self._start, self._rows))

    def _keep(self, batch: list[Row]) -> None:
        width = len(self.header)
        for line, cells in batch:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and any(cells[width:]):
                raise InputError(
                    f"line {line} has more cells than the header; if its decimals have commas, "
                    "save the table with semicolons between cells"
                )
            self.lines.append(line)
        for key, column in self._columns.items():
            texts = [cells[column].replace("\n", " ") for _, cells in batch]
            self._batches[key].append("\n".join(texts))

    def _parse(self, text: str, batch: int) -> Array:
        def missing(found: re.Match[str]) -> str:
            if found[0].lower() not in MISSING:
                line = self._line(batch, found)
                raise InputError(f"line {line}: '{found[0][:40]}' is not a number")
            return "nan"

        plain = NO_NUMBER.sub(missing, text).replace("−", "-").replace(",", ".")
        return np.array(plain.split("\n"), float)

    def _first(self, key: str, pattern: re.Pattern[str]) -> tuple[int, str] | None:
        """The line and text of the first match in a column."""
        for batch, text in enumerate(self._batches[key]):
            if found := pattern.search(text):
                return self._line(batch, found), found[0]
        return None

    def _line(self, batch: int, found: re.Match[str]) -> int:
        return self.lines[batch * BATCH_ROWS + found.string.count("\n", 0, found.start())]


def _find_header(rows: Rows, wanted: list[str]) -> Row:
    top = list(islice(rows, HEADER_ROWS))
    headings = [{name_and_unit(cell)[0] for cell in row.cells} for row in top]
    if not top:
        raise InputError("the file is empty")
    best = max(range(len(top)), key=lambda k: (len(headings[k] & {*wanted}), len(headings[k]), -k))
    for name in wanted:
        if name not in headings[best]:
            hint = unknown_name("column", name, headings[best])
            raise InputError(f"line {top[best].line}: {hint} (options can name other columns)")
    return top[best]
