"""The calibration, line and localization nodes in one process, which saves two interpreters."""

from .line_extraction import LineExtractionNode
from .localization import LocalizationNode
from .range_calibration import RangeCalibrationNode
from .shell import spin


def main() -> None:
    spin(RangeCalibrationNode, LineExtractionNode, LocalizationNode)


if __name__ == "__main__":
    main()
