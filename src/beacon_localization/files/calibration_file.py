"""The calibration file. Its text is also what the latched calibration topic carries."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..localizer.filter.blocks import Parameter
from ..localizer.filter.reading import SensorSpec
from ..localizer.parts import MOTION, SPECS, calibration_sections, noise_terms
from ..record import Calibration, Known, RangeFit
from .documents import document, dump, mapping, naming, number, parse, read_text, write_keeping
from .outputs import CALIBRATION, check_outputs

FIT_LIMITS = {
    "scale": (0.5, 2.0),
    "offset": (-50, 50),
    "scale_sigma": (0, 1),
    "offset_sigma": (0, 50),
}


def read_calibration(path: Path | str, sensors: Sequence[SensorSpec] = ()) -> Calibration:
    """`sensors` are any of your own, whose sections the file may hold too."""
    with naming(path):
        return parse_calibration(read_text(Path(path)), sensors)


def write_calibration(path: Path | str, calibration: Calibration) -> str:
    """An earlier calibration is kept as a backup, and no other file is replaced."""
    check_outputs({Path(path): CALIBRATION})
    return write_keeping(Path(path), calibration_text(calibration))


def stored_calibration(name: str) -> Calibration:
    """What a node's parameter names: nothing, until the file has first been saved."""
    path = Path(name).expanduser()
    return read_calibration(path) if name and path.exists() else Calibration()


def parse_calibration(text: str, others: Sequence[SensorSpec] = ()) -> Calibration:
    sections = calibration_sections(others)
    top = document(parse(text), ("ranges", "noise", *sections))
    with naming("ranges"):
        section = mapping(top.get("ranges"), (*FIT_LIMITS, "beacons"))
        entries = mapping(section.pop("beacons", None))
        common = _fit(section, RangeFit())
        beacons = {}
        for name, entry in entries.items():
            with naming(f"beacon {name}"):
                beacons[name] = _fit(
                    mapping(entry, FIT_LIMITS), RangeFit(common.scale, common.offset)
                )
    sensors = {
        block: _known(block, top[block], own) for block, own in sections.items() if block in top
    }
    with naming("noise"):
        terms = mapping(top.get("noise"), noise_terms((*SPECS, *others), MOTION.values()))
        noise = {term: number(value, term, 1e-6, 100.0) for term, value in terms.items()}
    return Calibration(common, beacons, sensors, noise)


def calibration_text(calibration: Calibration) -> str:
    def short(values: dict[str, float]) -> dict[str, float]:
        return {name: float(f"{value:.7g}") for name, value in values.items()}

    ranges: dict[str, Any] = short(asdict(calibration.ranges))
    ranges["beacons"] = {name: short(asdict(fit)) for name, fit in calibration.beacons.items()}
    sensors = {
        block: {name: short(known._asdict()) for name, known in values.items()}
        for block, values in calibration.sensors.items()
    }
    return dump({"ranges": ranges, **sensors, "noise": short(calibration.noise)})


def _fit(entry: dict[str, Any], base: RangeFit) -> RangeFit:
    given = {name: number(value, name, *FIT_LIMITS[name]) for name, value in entry.items()}
    return RangeFit(**(asdict(base) | given))


def _known(block: str, section: Any, known: Mapping[str, Parameter]) -> dict[str, Known]:
    values = {}
    with naming(block):
        for name, entry in mapping(section, known).items():
            if block == "radio" and name != "time_offset":
                raise InputError(f"{name} belongs under 'ranges'")
            own = (
                mapping(entry, ("value", "sigma")) if isinstance(entry, dict) else {"value": entry}
            )
            centre = known[name].value
            reach = max(0.6 if centre else 3.2, 10.0 * known[name].sigma)
            value = number(own.get("value"), name, centre - reach, centre + reach)
            values[name] = Known(value, number(own.get("sigma", 0), "sigma", 0.0, 10.0))
    return values
