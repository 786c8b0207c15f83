"""Notices a driver that sends its last measurement again and again, with new stamps."""

from collections.abc import Hashable, Iterator

from ..filter.links import RECENT_SECONDS
from ..filter.reading import Link, SensorSpec
from .testimony import Testimony

STALE, FROZEN = 0.05, 0.4
"""m rolled. A value that has not changed in its last digit is no news after the first, and a fault
after the second."""


class FrozenLinks:
    def __init__(self) -> None:
        self._values: dict[Link, tuple[Hashable, float, float, float]] = {}
        """The value, how far the robot had rolled when it first came and last came, and when."""

    def __deepcopy__(self, _: object) -> "FrozenLinks":
        twin = FrozenLinks()
        twin._values = self._values.copy()
        return twin

    def is_stale(self, link: Link, value: Hashable, rolled: float, stamp: float) -> bool:
        before, first, *_ = self._values.get(link, (None, 0.0))
        first = first if value is not None and value == before else rolled
        self._values[link] = value, first, rolled, stamp
        return rolled - first > STALE

    def testify(self, spec: SensorSpec, now: float) -> Iterator[Testimony]:
        frozen = [
            last - first > FROZEN
            for (name, _), (_, first, last, heard) in self._values.items()
            if name == spec.name and heard > now - RECENT_SECONDS
        ]
        cause = f"the {spec.stream} values do not change as the robot moves: restart their driver"
        if frozen:
            yield Testimony(spec.witness, "", "motion", cause * all(frozen))
