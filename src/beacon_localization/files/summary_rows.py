"""Tells a table's readings from its remarks and summary rows, such as a spreadsheet's mean."""

import re
from collections.abc import Collection, Iterable, Iterator

from .rows import Row

AGGREGATES = "mean|average|avg|median|std|stdev|sd|deviation|sum|total|totals|count|summary"
# The look-ahead only makes the search faster.
SUMMARY_WORD = re.compile(rf"\b(?=[acdmst])(?:{AGGREGATES}|min|max)\b", re.IGNORECASE)
AGGREGATE = re.compile(rf"\b(?:{AGGREGATES})\b:?", re.IGNORECASE)
DIGIT = re.compile(r"\d")
MAX_BLOCK = 100
"""Rows. A longer run of rows with such words is data with notes, and need not be held back."""


class Readings:
    """A word such as `max` may label a summary, or be a note on a reading. Its place tells which.

    `measured` are the columns of numbers, and `ids` those of ids and labels.
    """

    def __init__(
        self,
        header: list[str],
        measured: Collection[int],
        ids: Collection[int],
        sparse: bool = False,
    ) -> None:
        self.skipped, self._least = 0, 2 if sparse else min(2, len(measured))
        self._header, self._measured = header, measured
        self._no_notes = {*measured, *ids}
        self._notes: set[int] = set()
        self._above: Row | None = None

    def among(self, rows: Iterable[Row]) -> Iterator[Row]:
        block: list[Row] = []
        for row in rows:
            if not self._has_numbers(row):
                self.skipped += 1
                continue
            worded = SUMMARY_WORD.search(" ".join(row.cells))
            if block and (not worded or len(block) >= MAX_BLOCK):
                yield from self._with_notes(block, last=False)
                block = []
            if worded:
                block.append(row)
            else:
                self._above = row
                yield row
        yield from self._with_notes(block, last=True)

    def _has_numbers(self, row: Row) -> bool:
        cells = row.cells
        if cells[0].startswith("#") or cells == self._header:
            return False
        if len(cells) - cells.count("") < self._least:
            return False
        for column in self._measured:  # noqa: SIM110 - any() takes twice as long, on every row.
            if column < len(cells) and DIGIT.search(cells[column]):
                return True
        return False

    def _with_notes(self, block: list[Row], last: bool) -> Iterator[Row]:
        """The readings in a run of rows with summary words. After a mean, a max is a summary."""
        summarising = False
        for row in block:
            columns = [k for k, cell in enumerate(row.cells) if SUMMARY_WORD.search(cell)]
            labelled = any(self._is_label(row, column, last) for column in columns)
            summarising = labelled or (summarising and self._notes.isdisjoint(columns))
            if summarising:
                self.skipped += 1
            else:
                self._notes.update(columns)
                yield row

    def _is_label(self, row: Row, column: int, last: bool) -> bool:
        cell, above = row.cells[column], self._above
        leading = not any(row.cells[:column])
        if not (leading or SUMMARY_WORD.fullmatch(cell.rstrip(":"))):
            return False
        named = column < len(self._header) and self._header[column]
        if column in self._no_notes or not named or not all(map(row.is_number, self._measured)):
            return True
        if above is None or column in self._notes:
            return False
        names_rows = leading and bool(above.text(column))
        if names_rows and above.is_number(column):
            return True
        aggregate = AGGREGATE.search(cell) if names_rows and last else AGGREGATE.fullmatch(cell)
        return bool(aggregate) and (last or names_rows)
