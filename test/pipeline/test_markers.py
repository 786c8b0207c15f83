"""Images to sightings. Messages are read by field name, so plain objects serve as their
carriers.
"""

import math
from types import SimpleNamespace as Fields

import pytest

import cv2
import numpy as np
import yaml

from beacon_localization.errors import InputError
from beacon_localization.messages.frames import FrameTree
from beacon_localization.perception.markers import UNIT_CORNERS, CornerFinder, Lens, locate, pattern
from beacon_localization.pipeline.markers import MarkerStage
from beacon_localization.settings import MarkerSettings
from beacon_localization.site import Landmark, Site
from recordings import DATA
from support.images import MATRIX, encoded, picture
from support.paths import needs_data


def detect(image_fields, frame="camera_optical", k=MATRIX, distortion=(), **settings):
    site = Site(markers={"007": Landmark((0, 0, 0), size=0.2)})
    stage = MarkerStage(MarkerSettings(**settings), site, FrameTree())
    stage.add_camera_info(
        Fields(k=k.ravel(), d=distortion, distortion_model="plumb_bob", width=640, height=480)
    )
    return stage.detect(
        Fields(header=Fields(stamp=Fields(sec=1, nanosec=0), frame_id=frame), **image_fields), 1.0
    )


@pytest.mark.parametrize(
    "encoding", ["mono8", "rgb8", "bgr8", "bgra8", "yuv422", "yuv422_yuy2", "png", "jpeg"]
)
@pytest.mark.parametrize("padding", [0, 12])
def test_every_encoding_gives_the_same_sighting(encoding, padding):
    (seen,) = detect(encoded(picture((0.3, -0.1, 1.2)), encoding, padding))
    assert seen.marker == 7
    assert seen.position == pytest.approx((0.3, -0.1, 1.2), abs=0.012)


def test_a_body_frame_gets_body_axes():
    (seen,) = detect(encoded(picture((0.3, -0.1, 1.2)), "mono8"), frame="camera_rgb_frame")
    assert seen.position == pytest.approx((1.2, -0.3, 0.1), abs=0.012)


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(InputError, match="not calibrated"):
        detect(encoded(picture((0, 0, 1)), "mono8"), k=np.zeros((3, 3)))


@pytest.mark.parametrize(
    "fields", [{"height": 10**5, "width": 10**5}, {"data": b"12"}, {"encoding": "32FC1"}]
)
def test_a_wrong_image_is_refused(fields):
    with pytest.raises(InputError):
        detect(encoded(picture((0, 0, 1)), "mono8") | fields)


def test_an_image_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        detect({"encoding": "mono8", "height": 6000, "width": 6000, "step": 6000, "data": b""})
    with pytest.raises(InputError, match="cannot be decoded"):
        detect({"format": "pgm", "data": b"P5 60000 60000 255 " + bytes(100)})


def test_aruco_markers_and_the_default_size():
    (seen,) = detect(
        encoded(picture((0, 0, 1.0), family="4x4_50", marker=3), "mono8"),
        dictionary="DICT_4X4_50",
        marker_size=0.1,
    )
    assert (seen.marker, seen.position[2]) == (3, pytest.approx(0.5, abs=0.01))


def test_tilt_is_reported_only_away_from_head_on():
    head_on, slanted, far = (
        detect(encoded(picture(*view), "mono8"))[0]
        for view in (((0, 0, 1), 0.15), ((0, 0, 1), 0.7), ((0, 0, 3), 0.7))
    )
    assert head_on.normal_sigma == 0
    assert slanted.normal_sigma > 0
    assert slanted.normal == pytest.approx((-math.sin(0.7), 0, -math.cos(0.7)), abs=0.03)
    assert head_on.distance_sigma < slanted.distance_sigma < far.distance_sigma / 5


def test_lens_distortion_is_taken_out():
    distortion, position = np.array([-0.3, 0.1, 0.001, 0.002, 0.0]), np.array([0.45, 0.2, 1.0])
    corners = cv2.projectPoints(
        0.2 * UNIT_CORNERS, np.array([math.pi, 0, 0]), position, MATRIX, distortion
    )[0][:, 0]
    assert locate(7, corners, 0.2, Lens(MATRIX, distortion)).position == pytest.approx(
        position, abs=2e-3
    )
    assert locate(7, corners, 0.2, Lens(MATRIX, np.zeros(5))).position[2] > 1.05


def test_an_id_past_the_family_is_refused():
    with pytest.raises(InputError, match="ids end at 586"):
        pattern("apriltag_36h11", 600)


@needs_data
def test_the_tags_in_real_photos_are_found():
    finder = CornerFinder("apriltag_36h11")
    about = yaml.safe_load((DATA / "marker_photos/test_info.yaml").read_text())["rotation_test"]
    lens = Lens(np.reshape(about["K"], (3, 3)), np.zeros(5))
    for degrees in range(-60, 61, 20):
        (tag,) = finder.find(
            cv2.imread(str(DATA / f"marker_photos/test_image_rotation_{degrees}.png"), 0)
        )
        normal = locate(*tag, about["tag_size"], lens).normal
        assert abs(math.degrees(math.atan2(normal[0], -normal[2]))) == pytest.approx(
            abs(degrees), abs=6
        )
    # Of six tags in each, one lies flat and 12 pixels high, and two are seen edge-on.
    for name, count in (("01", 5), ("05", 4)):
        assert (
            len(
                finder.find(
                    cv2.imread(str(DATA / f"marker_photos/test_image_multiple_{name}.png"), 0)
                )
            )
            >= count
        )


def test_a_rectified_image_of_a_distorted_lens():
    stage = MarkerStage(
        MarkerSettings(image_topic="image_rect", marker_size=0.2), Site(), FrameTree()
    )
    raw, projection = MATRIX * [[1.13], [1.13], [1]], np.c_[MATRIX, np.zeros(3)]
    lens = {"k": raw.ravel(), "d": (-0.3, 0.1), "p": projection.ravel()}
    stage.add_camera_info(Fields(distortion_model="plumb_bob", width=640, height=480, **lens))
    header = Fields(stamp=Fields(sec=1, nanosec=0), frame_id="camera_optical")
    (seen,) = stage.detect(Fields(header=header, **encoded(picture((0.3, 0, 1)), "mono8")), 1.0)
    assert seen.position == pytest.approx((0.3, 0.0, 1.0), abs=0.012)


def test_a_calibration_for_another_image_size_is_refused():
    with pytest.raises(InputError, match="another image size"):
        detect(encoded(picture((0, 0, 1)), "mono8"), k=MATRIX * [[2], [2], [1]])
