"""The rows of a text table with any separator, within limits."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

MAX_BYTES = 200_000_000
MAX_LINES = 5_000_000
"""With MAX_BYTES, this keeps reading and fitting a table within 4 GB of address space."""
MAX_LINE_BYTES = 100_000
"""A row's cells are all in memory at once, at up to 60 times their size in the file."""
SAMPLE_CHARACTERS = 200_000
"""Enough lines to tell the separator by."""
NUMBER = re.compile(r"[+−-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+−-]?\d+)?", re.ASCII)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_number(self, column: int) -> bool:
        return NUMBER.fullmatch(self.text(column)) is not None


class Rows:
    """The rows that hold anything. Only the file's bytes are kept, and each pass parses them."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            self._content = stream.read(MAX_BYTES + 1)
        _check_limits(self._content)
        sample = self._text().read(SAMPLE_CHARACTERS).splitlines()
        lines = [line for line in sample if line.strip() and line[0] != "#"]
        # The mark that most lines have. A comma may be a decimal one, so any other comes first.
        common = [mark for mark in ";\t|," if sum(mark in line for line in lines) > len(lines) / 2]
        self.separator = (common or [" "])[0]

    def __iter__(self) -> Iterator[Row]:
        reader = csv.reader(self._text(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if any(stripped := list(map(str.strip, cells))):
                    yield Row(reader.line_num, stripped)
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8-sig")


def _check_limits(content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    ending = max(b"\n", b"\r", key=content.count)
    if content.count(ending) > MAX_LINES:
        raise InputError(f"the file is over the limit of {MAX_LINES:,} lines")
    for start in range(0, len(content) - MAX_LINE_BYTES, MAX_LINE_BYTES):
        if content.find(ending, start, start + MAX_LINE_BYTES) < 0:
            raise InputError(f"a line is over the limit of {MAX_LINE_BYTES // 1000} kB")
