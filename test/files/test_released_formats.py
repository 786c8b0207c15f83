"""What users stored with a release opens whole in every later one."""

import pytest

import yaml

from beacon_localization import Localizer, read_calibration, read_site
from beacon_localization.files.calibration_file import calibration_text, parse_calibration
from beacon_localization.files.model_file import model_text, read_model
from beacon_localization.files.parameter_file import read_parameters
from beacon_localization.files.site_file import site_text
from beacon_localization.record import Calibration, Known, RangeFit
from recordings import DATA
from support.drives import SITE, drive

RELEASED = DATA.parent / "released/v1"
needs_samples = pytest.mark.skipif(not RELEASED.is_dir(), reason="the released samples are absent")
VERSION_1_STATES = {
    "wheels": "scale",
    "steering": "turn_scale drift_per_metre drift_per_second",
    "gyro": "turn_scale drift_per_metre drift_per_second",
    "radio": "time_offset",
    "camera": "time_offset scale offset scale_by_side scale_by_edge scale_by_distance "
    "mounting_angle bearing_by_side bearing_by_edge mounting_forward mounting_left",
    "scanner": "time_offset mounting_angle scale",
}
VERSION_1_NOISE = (
    "forward_from_distance shift_from_distance turn_from_turn turn_from_distance acceleration "
    "slow_range slow_marker_scale slow_marker_bearing"
)
VERSION_1_SITE = """format_version: 1
written_by: beacon_localization
beacons: {'0x1f': {position: [1, 2, 3], sigma: 0.05}}
markers: {'7': {position: [4, 0, 0.2], facing: 1.5, size: 0.24, sigma: 0.01}}
walls: [[[0, 0], [8, 0]]]
targets: {dock: {marker: '7', standoff: 0.45}}
"""


@pytest.fixture
def typed(tmp_path):
    def write(text):
        (tmp_path / "typed.yaml").write_text(text)
        return tmp_path / "typed.yaml"

    return write


def test_every_version_1_key_survives_reading_and_writing(typed):
    assert yaml.safe_load(site_text(read_site(typed(VERSION_1_SITE)))) == yaml.safe_load(
        VERSION_1_SITE
    )
    stored = {
        block: {k: {"value": 0.01 + k.endswith("scale"), "sigma": 0.002} for k in names.split()}
        for block, names in VERSION_1_STATES.items()
    } | {"noise": dict.fromkeys(VERSION_1_NOISE.split(), 0.03), "format_version": 1}
    again = yaml.safe_load(calibration_text(parse_calibration(yaml.safe_dump(stored))))
    assert {key: again[key] for key in stored} == stored


def test_version_1_files_open_whole(typed):
    text = """format_version: 1
written_by: beacon_localization
ranges:
  scale: 1.02
  offset: 0.1
  scale_sigma: 0.002
  offset_sigma: 0.01
  beacons:
    '0042': {scale: 1.03, offset: 0.2, scale_sigma: 0.003, offset_sigma: 0.02}
    A1: {offset: 0.3}
wheels: {scale: {value: 0.99, sigma: 0.002}}
noise: {turn_from_turn: 0.05}
"""
    beacons = {"0042": RangeFit(1.03, 0.2, 0.003, 0.02), "A1": RangeFit(1.02, 0.3)}
    record = Calibration(
        RangeFit(1.02, 0.1, 0.002, 0.01),
        beacons,
        {"wheels": {"scale": Known(0.99, 0.002)}},
        {"turn_from_turn": 0.05},
    )
    assert parse_calibration(text) == parse_calibration(calibration_text(record)) == record
    inputs = "".join(
        f"  {name}: {{centre: 1, spread: 2, weight: {k}}}\n"
        for k, name in enumerate(("rx_power", "rx_power_less_first_path", "log_range"))
    )
    assert (
        read_model(typed(f"format_version: 1\nbias: 0.5\ninputs:\n{inputs}")).score([3, 3, 3])
        == 3.5
    )


@needs_samples
@pytest.mark.parametrize(
    ("name", "read", "text"),
    [
        ("surveyed_site", read_site, site_text),
        ("surveyed_site_calibration", read_calibration, calibration_text),
        ("drive_calibration", read_calibration, calibration_text),
        ("tape_calibration", read_calibration, calibration_text),
        ("blocked_link_model", read_model, model_text),
    ],
)
def test_the_released_samples_lose_nothing(name, read, text):
    file = RELEASED / f"{name}.yaml"
    assert yaml.safe_load(text(read(file))) == yaml.safe_load(file.read_text())


@needs_samples
def test_the_released_parameter_files_and_calibrations_are_usable():
    assert read_parameters(RELEASED / "burger.yaml").localization.wheel_separation == 0.16
    assert read_parameters(RELEASED / "waffle_pi.yaml").localization.wheel_separation == 0.287
    stored = read_calibration(RELEASED / "drive_calibration.yaml")
    assert Localizer(SITE, calibration=stored).learned() == stored
    run = drive(sensors=("ranges", "wheels", "walls")).localize(calibrated=stored)
    assert run.score(20.0).position_rmse < 0.02
