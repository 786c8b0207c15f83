"""A table of ranges, and one of odometry, as if they were a bag."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..geometry import Pose
from ..messages.fields import set_header, set_planar
from ..site import IdMatcher
from . import stamps
from .bags import Recorded, Recording
from .documents import naming
from .rows import Row, Rows
from .tables import HEADER_ROWS, Table, name_and_unit
from .tracks import columns_of, read_track

HEADINGS = {
    "t": stamps.HEADING,
    "nanoseconds": stamps.NANOSECONDS,
    "beacon": r"(beacon|anchor)(_?id)?|id",
    "range": r"range|dist(ance)?",
    "antenna": r"(antenna|tag)(_?id)?",
}
PREFIX = re.compile(r"(?:(?:range|distance|dist|beacon|anchor|to|[adr])[\s_-]*)+", re.IGNORECASE)
"""What people write before a beacon's id, where each has a column."""
SLOWEST = 15.0
"""s. No radio is slower, so such a log counts in another unit."""
RESTART = 2.0
"""s. No range is logged so much later than the next from its beacon."""
EARLIEST = 1e-6
"""s. A stamp of zero means none."""


class RangeLog(Recording):
    """`beacons` are the site's ids. `antennas` says whether a lone antenna's place is given."""

    def __init__(
        self, path: Path, odometry: Path | None, beacons: Collection[str], antennas: bool = False
    ) -> None:
        self.path, self.notices = path, []
        self._ids, self._spelt = IdMatcher(beacons), {name.lower(): name for name in beacons}
        with naming(path):
            self._stamps, self._names, self._ranges = self._read(Rows(path), antennas)
        self._track = np.empty((0, 4)) if odometry is None else read_track(odometry)
        if np.isnan(self._track[:, 3]).all():
            self._track[:, 3] = 0.0
        self._track[:, 0] = self._track[:, 0].round(6).clip(EARLIEST)
        if (
            odometry
            and not self._track[0, 0] < self._stamps[-1] > self._stamps[0] < self._track[-1, 0]
        ):
            raise InputError(f"{odometry} shares no time with {path}; give both on one clock")
        self.counts = +Counter({"/ranges": len(self._stamps), "/odom": len(self._track)})
        kinds = {"/ranges": "sensor_msgs/msg/Range", "/odom": "nav_msgs/msg/Odometry"}
        self.types = {topic: kinds[topic] for topic in self.counts}
        self.seconds = max(float(np.ptp(self._stamps)), 1e-9)

    def messages(self, topics: Collection[str]) -> Iterator[Recorded]:
        streams = {"/ranges": self._range_messages(), "/odom": self._odometry_messages()}
        wanted = (stream for topic, stream in streams.items() if topic in topics)
        return heapq.merge(*wanted, key=lambda own: own.arrival)

    def _range_messages(self) -> Iterator[Recorded]:
        rows = zip(self._stamps.tolist(), self._names, self._ranges.tolist(), strict=True)
        for stamp, name, distance in rows:
            message = Fields(header=Fields(stamp=Fields()), range=distance)
            set_header(message, stamp, name)
            yield Recorded("/ranges", stamp, message)

    def _odometry_messages(self) -> Iterator[Recorded]:
        for stamp, *pose in self._track.tolist():
            own = Fields(position=Fields(), orientation=Fields(x=0.0, y=0.0))
            message = Fields(
                header=Fields(stamp=Fields()), child_frame_id="", pose=Fields(pose=own)
            )
            set_header(message, stamp, "")
            set_planar(own.position, own.orientation, Pose(*pose))
            yield Recorded("/odom", stamp, message)

    def _read(self, rows: Rows, antennas: bool) -> tuple[Array, list[str], Array]:
        top = list(islice(rows, HEADER_ROWS))
        header = max(top, key=self._worth, default=Row(0, []))
        names = columns_of(header, HEADINGS)
        if "t" not in names:
            raise InputError(
                "expected a bag, or a table with the columns t, beacon and range, or with t and "
                "a column for each beacon"
            )
        long = "beacon" in names and "range" in names
        wide = {} if long else self._beacon_columns(header, names.values())
        measured = {"range": names.pop("range")} if long else {k: k for k in wide}
        table = Table(rows, measured, names, header, sparse=True)
        seconds = stamps.read_stamps(table).round(6).repeat(len(measured))
        ranges = np.column_stack([table.metres(key, None) for key in measured]).ravel()
        ids = [*map(self._id, table.texts("beacon"))] if long else [*wide.values()] * len(table)
        if "antenna" in table and (len({*(own := table.texts("antenna"))}) > 1 or antennas):
            ids = [f"{k}@{a}" for k, a in zip(ids, np.repeat(own, len(measured)), strict=True)]
        kept = np.flatnonzero(np.isfinite(seconds) & ~np.isnan(ranges))
        _check_clock(seconds[kept], np.array(ids)[kept], ranges[kept])
        kept = kept[np.argsort(seconds[kept], kind="stable")]
        steps = np.diff(np.unique(seconds[kept]))
        if not len(steps) or seconds[kept[0]] < 0.0:
            raise InputError("a log needs ranges at two times at least, and none before zero")
        if np.median(steps) > SLOWEST and not table.units["t"]:
            raise InputError(
                f"its rows are {np.median(steps):g} apart; give a unit, as in 't (ms)'"
            )
        return seconds[kept].clip(EARLIEST), [ids[k] for k in kept.tolist()], ranges[kept]

    @staticmethod
    def _worth(row: Row) -> tuple[bool, int]:
        names = columns_of(row, HEADINGS)
        return "t" in names and len(row.cells) > 1, len(names)

    def _id(self, text: str) -> str:
        return self._ids.match(text) or self._spelt.get(text.lower(), text)

    def _beacon_columns(self, header: Row, others: Collection[str]) -> dict[str, str]:
        """The id for each heading. With a site, only those of its beacons."""
        found = {}
        for heading in (cell for cell in header.cells if cell and cell not in others):
            name = name_and_unit(heading)[0]
            starts = [k for k in range(len(name)) if PREFIX.fullmatch(name, 0, k)]
            known = [own for k in (0, *starts) if self._ids.match(own := self._id(name[k:]))]
            if known or not self._spelt:
                found[heading] = (known or [name])[0]
            else:
                self.notices.append(f"the column '{heading[:40]}' is no beacon of the site")
        if not found:
            raise InputError(
                f"line {header.line}: expected the columns beacon and range, or one for each "
                "beacon of the site"
            )
        return found


def _check_clock(seconds: Array, ids: Array, ranges: Array) -> None:
    """Rows may be in any order. But a clock that starts again, or ticks too slowly, loses some."""
    order = np.argsort(ids, kind="stable")
    linked = ids[order][1:] == ids[order][:-1]
    steps, times = np.diff(seconds[order])[linked], seconds[order][1:][linked]
    if ((steps == 0.0) & (np.diff(ranges[order])[linked] != 0.0)).sum() > len(steps) / 2:
        raise InputError(
            "most ranges share their time with another of that beacon; log finer times"
        )
    back = np.flatnonzero(steps < -RESTART)
    if 0 < 10 * len(back) < (steps > 0.0).sum():
        row, k = min(zip(order[1:][linked][back], back, strict=True))
        # Files that were joined in the wrong order go back too, but do not overlap.
        before = np.sort(seconds[:row])
        later = seconds[row:]
        overlap = (later > before[0]) & (later < before[-1] - RESTART)
        if overlap.sum() > 10 * len(back):
            raise InputError(
                f"the time goes back from {times[k] - steps[k]:.1f} to {times[k]:.1f} s; if the "
                "logger started again there, make a file of each part"
            )
