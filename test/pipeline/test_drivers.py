"""What drivers and detectors really send, beyond their fields' names."""

from types import SimpleNamespace as Fields

import pytest

from beacon_localization.files.parameter_file import read_parameters
from beacon_localization.messages.frames import FrameTree
from beacon_localization.messages.radios import radio_driver
from beacon_localization.pipeline.markers import MarkerStage
from beacon_localization.settings import MarkerSettings, RangeSettings
from beacon_localization.site import IdMatcher, Site
from support.paths import ROOT


def header(frame):
    return Fields(stamp=Fields(sec=1, nanosec=0), frame_id=frame)


def frames():
    def link(parent, child, x, turn=(0.0, 0.0, 0.0, 1.0)):
        rotation = Fields(**dict(zip("xyzw", turn, strict=True)))
        transform = Fields(translation=Fields(x=x, y=0.0, z=0.0), rotation=rotation)
        return Fields(header=header(parent), child_frame_id=child, transform=transform)

    links = [
        link("base_link", "camera_rgb_frame", 0.076),
        link("camera_rgb_frame", "optical", 0.0, (-0.5, 0.5, -0.5, 0.5)),
    ]
    (tree := FrameTree()).add(Fields(transforms=links))
    return tree


@pytest.mark.parametrize(
    ("sent", "typed"),
    [("C584", "0xC584"), ("1151", "0x1151"), ("1151", "1151"), ("0C5A", "0xc5a"), ("C584", "c584")],
)
def test_a_dwm1001s_bare_hex_id(sent, typed):
    assert IdMatcher([typed, "7"]).match(sent) == typed


def test_a_short_decimal_id_is_not_taken_for_hex():
    assert IdMatcher(["0x10"]).match("10") is None


@pytest.mark.parametrize(
    ("driver", "topic", "message"),
    [
        ("linktrack", "/f", Fields(id=2, nodes=[Fields(id=7, dis=1.5, rx_rssi=0, fp_rssi=0)])),
        ("marvelmind", "/f", Fields(address_hedge=2, address_beacon=7, distance_m=1.5)),
        ("pozyx", "/f", Fields(tag_id=2, anchor_id=7, range=1500, rss=0)),
        ("mrpt", "/f", Fields(header=header("2"), sensed_data=[Fields(id=7, range=1.5)])),
        ("dwm1001_tiers", "/dwm1001/tag/2/to/anchor/7/distance", Fields(data=1.5)),
        ("dwm1001_ctu", "/tag2/distances", Fields(measurements=[Fields(id="7", dist=1.5)])),
    ],
)
def test_each_preset_tells_antennas_apart(driver, topic, message):
    named = "tag{antenna}/distances" * (driver == "dwm1001_ctu")
    own = radio_driver(
        RangeSettings(driver=driver, antenna_frames="uwb_{antenna}", range_topic=named)
    )
    assert [raw[1:3] for raw in own.read(message, topic)] == [("7@uwb_2", 1.5)]


def test_the_waffles_camera_frame_does_not_displace_a_detectors_own():
    waffle = read_parameters(ROOT / "config/waffle_pi.yaml").markers
    settings = MarkerSettings(camera_frame=waffle.camera_frame, detector="landmark_msgs")
    stage = MarkerStage(settings, Site(), frames())
    assert stage.frame(Fields(header=header("base_link"))) == "base_link"
    assert stage.frame(Fields(header=header("camera"))) == "camera_rgb_frame"


@pytest.mark.parametrize("info", [None, "optical"])
@pytest.mark.parametrize(
    ("frame", "sent"), [("base_link", (2.0, 0.5, 0.1)), ("optical", (-0.5, -0.1, 2.0))]
)
def test_aruco_positions_stay_in_the_axes_that_they_came_in(info, frame, sent):
    stage = MarkerStage(MarkerSettings(detector="aruco_opencv"), Site(), frames())
    stage.add_camera_info(info and Fields(header=header(info)))
    marker = Fields(
        marker_id=1, pose=Fields(position=Fields(**dict(zip("xyz", sent, strict=True))))
    )
    (seen,) = stage.detect(Fields(header=header(frame), markers=[marker]), 1.0)
    assert seen.position == pytest.approx(sent)
