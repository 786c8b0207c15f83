"""The localization node and the light nodes that feed it, in one process, which saves memory."""

from collections.abc import Callable, Iterator

from rclpy.node import Node

from .line_extraction import LineExtractionNode
from .localization import LocalizationNode
from .range_calibration import RangeCalibrationNode
from .shell import spin_all

FRONT_ENDS: dict[str, Callable[[], Node]] = {
    "range_calibration": RangeCalibrationNode,
    "line_extraction": LineExtractionNode,
}


def nodes() -> Iterator[Node]:
    yield (localization := LocalizationNode())
    for row in localization.inputs:
        if row.front_end and not row.front_end.heavy:
            yield FRONT_ENDS[row.front_end.node]()


def main() -> None:
    spin_all(nodes())


if __name__ == "__main__":
    main()
