"""A table's column of times: seconds or a finer unit, or dates."""

import re
from datetime import datetime, timezone

import numpy as np
from dateutil import parser

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from .tables import Table

HEADING = r"(.*header_)?(time_?)?stamp(_secs?)?|t|ts|%?time|secs?|seconds|date(_?time)?"
NANOSECONDS = r"(.*stamp_)?(nanosec|nsecs?)"
PER_SECOND = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
MAX_STAMP = 1e11
"""Seconds, in the year 5138. A larger stamp is Unix time in a smaller unit."""
DAY_FIRST = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d")


def read_stamps(table: Table) -> Array:
    """From the columns "t" and, if it is there, "nanoseconds"."""
    if table.has("t", ":"):
        return _from_dates(table)
    if (unit := table.units["t"] or "s") not in PER_SECOND:
        raise InputError(unknown_name("unit", unit, PER_SECOND))
    stamps = table.numbers("t") / PER_SECOND[unit]
    while not table.units["t"] and stamps[np.isfinite(stamps)].max(initial=0.0) > MAX_STAMP:
        stamps /= 1e3
    return stamps + table.numbers("nanoseconds") / 1e9 if "nanoseconds" in table else stamps


def _from_dates(table: Table) -> Array:
    """With no zone they are UTC. Rows share their minutes, so each is parsed once."""
    minutes: dict[str, float] = {}
    stamps = []
    for line, text in zip(table.lines, table.texts("t"), strict=True):
        found = re.fullmatch(r"(.*\d:\d\d:)(\d\d(?:[.,]\d+)?)(.*)", text)
        if not found:
            raise InputError(f"line {line}: '{text[:40]}' is no date and time with seconds")
        if (minute := f"{found[1]}00{found[3]}") not in minutes:
            minutes[minute] = _parsed(minute, line)
        stamps.append(minutes[minute] + float(found[2].replace(",", ".")))
    return np.array(stamps)


def _parsed(text: str, line: int) -> float:
    day = DAY_FIRST.match(text)
    if day and day[2] != "." and day[1] != day[3] and max(int(day[1]), int(day[3])) <= 12:
        raise InputError(
            f"line {line}: in '{text[:10]}' the day or the month could be first; "
            "save dates as 2024-12-31"
        )
    try:
        moment = parser.parse(text, default=datetime(1970, 1, 2), dayfirst=bool(day))
    except (ValueError, OverflowError):
        raise InputError(f"line {line}: '{text[:40]}' is no date and time") from None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
