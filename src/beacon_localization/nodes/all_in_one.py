"""The localization node and the light nodes that feed it, in one process."""

from collections.abc import Callable, Iterator
from functools import partial

from rclpy.node import Node

from .line_extraction import LineExtractionNode
from .localization import LocalizationNode
from .range_calibration import RangeCalibrationNode
from .shell import spin_all

FRONT_ENDS: dict[str, Callable[..., RangeCalibrationNode | LineExtractionNode]] = {
    "range_calibration": RangeCalibrationNode,
    "line_extraction": LineExtractionNode,
}


def nodes() -> Iterator[Node]:
    yield (localization := LocalizationNode())
    for row in localization.inputs:
        if row.front_end and not row.front_end.heavy:
            yield (front := FRONT_ENDS[row.front_end.node](inbox=localization.inbox))
            front.outlet.neighbour = partial(localization.take, row)


def main() -> None:
    spin_all(nodes())


if __name__ == "__main__":
    main()
