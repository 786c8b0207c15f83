import itertools
import math

import pytest

import numpy as np

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

from support.robot import Robot

from geometry_msgs.msg import PoseStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2
from visualization_msgs.msg import MarkerArray

from beacon_localization.events import Odometry
from beacon_localization.geometry import Pose
from beacon_localization.messages import clouds
from beacon_localization.messages.fields import spatial, stamp_of
from beacon_localization.nodes.line_extraction import LineExtractionNode
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.marker_detection import MarkerDetectionNode
from beacon_localization.nodes.shell import NEWEST
from beacon_localization.simulation.room import cast
from support.drives import SITE
from support.images import MATRIX, encoded, picture


def lines_in(graph, ranges, step):
    found = graph.listen(PointCloud2, "lines")
    message = LaserScan(ranges=ranges.tolist(), angle_increment=step, range_max=8.0)
    message.header.stamp.sec = stamp = len(found) + 1
    graph.until(
        lambda: (
            graph.publish("scan", message, NEWEST)
            or graph.spin(0.05)
            or (found and stamp_of(found[-1]) == stamp)
        )
    )
    return clouds.read_lines(found[-1]).ends


def test_scans_of_any_lidar_become_lines(graph):
    graph.start(LineExtractionNode)
    drawn, room = graph.listen(MarkerArray, "lines/markers"), SITE.walls - (2.0, 2.0)
    for beams, sign, missing in (
        (241, 1, 0.0),
        (258, -1, math.nan),
        (360, 1, math.inf),
        (360, -1, 9),
    ):
        step = sign * math.tau / beams
        ranges = cast(0j, np.exp(1j * step * np.arange(beams)), room).min(axis=1)
        ranges[5::23] = missing
        ends = lines_in(graph, ranges, step)
        assert sorted(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)) == pytest.approx(
            [5, 5, 6, 6], abs=0.4
        )
    assert len(lines_in(graph, np.empty(0), 0.01)) == 0
    assert drawn


def test_a_scan_is_deskewed_by_odometry(graph):
    graph.start(LineExtractionNode, use_sim_time=True)
    found, robot = graph.listen(PointCloud2, "lines"), Robot(graph, mode="odom")
    step, beams, ticks = math.tau / 360, np.arange(360), itertools.count(2000)
    rays = np.exp(1j * (step * beams - 0.2 * beams / 360))  # At 1 rad/s, with beam 0 the newest.
    ranges = cast(0j, rays, SITE.walls - (2.0, 2.0)).min(axis=1)
    scan = LaserScan(ranges=ranges.tolist(), angle_increment=step, time_increment=0.2 / 360)
    scan.header.frame_id = "base_footprint"

    def walls_are_square():
        for now in (0.05 * next(ticks) for _ in range(4)):
            robot.tick(now)
            graph.drain()
            robot.send(Odometry(now, Pose(0.0, 0.0, now % math.tau)))
            graph.drain()
        graph.publish("scan", scan)
        graph.drain()
        spans = np.ptp(clouds.read_lines(found[-1]).ends, axis=1) if found else ()
        return len(spans) >= 4 and spans.min(axis=1).max() < 0.03

    graph.until(walls_are_square)
    assert clouds.read_lines(found[-1]).sweep == pytest.approx(-0.2, abs=0.02)


def sighted(graph, topic, message):
    found = graph.listen(PointCloud2, "sightings")
    message.header.frame_id, message.header.stamp.sec = "camera_rgb_frame", len(found) + 1
    graph.until(
        lambda: (
            graph.publish(topic, message)
            or graph.spin(0.1)
            or (found and stamp_of(found[-1]) == stamp_of(message))
        )
    )
    return clouds.read_sightings(found[-1])


@pytest.mark.parametrize(
    "encodings", [("mono8", "rgb8", "bgr8", "bgra8", "yuv422", "yuv422_yuy2"), ("png", "jpeg")]
)
def test_images_of_any_kind_in_a_body_frame(graph, encodings):
    kind, topic = (
        (Image, "image") if "mono8" in encodings else (CompressedImage, "image/compressed")
    )
    graph.start(MarkerDetectionNode, image_topic=topic, marker_size=0.2)
    graph.publish("camera/camera_info", CameraInfo(k=MATRIX.ravel(), width=640, height=480))
    for encoding in encodings:
        (seen,) = sighted(graph, topic, kind(**encoded(picture((0.3, -0.1, 1.2)), encoding, 12)))
        assert seen.position == pytest.approx((1.2, -0.3, 0.1), abs=0.012)


def test_an_uncalibrated_camera_is_named(graph):
    graph.start(MarkerDetectionNode)
    found, image = (
        graph.listen(PointCloud2, "sightings"),
        Image(**encoded(picture((0, 0, 1)), "mono8")),
    )
    graph.publish("camera/camera_info", CameraInfo(width=640, height=480))
    graph.until(
        lambda: (
            graph.publish("camera/image_raw", image)
            or graph.spin(0.1)
            or graph.said("not calibrated")
        )
    )
    assert not found


@pytest.mark.parametrize("qos", [10, NEWEST])
def test_a_target_in_an_image_becomes_a_dock_pose(graph, tmp_path, qos):
    (site := tmp_path / "site.yaml").write_text(
        "markers: {7: {position: [0, 0, 0.1], facing: 0, size: 0.2}}\ntargets: "
        "{dock: {marker: 7, standoff: 0.4}}"
    )
    graph.start(MarkerDetectionNode, site=str(site))
    graph.start(LocalizationNode, site=str(site), camera_offset=[0.1, 0.0, 0.1])
    docks = graph.listen(PoseStamped, "detected_dock_pose")
    graph.publish("camera/camera_info", CameraInfo(k=MATRIX.ravel(), width=640, height=480))
    image = Image(
        height=480, width=640, step=640, encoding="mono8", data=picture((0.0, 0.0, 1.0)).tobytes()
    )
    image.header.frame_id = "camera"
    graph.until(lambda: graph.publish("camera/image_raw", image, qos) or graph.spin(0.15) or docks)
    marker = spatial(docks[0].pose.position, docks[0].pose.orientation)
    assert marker.translation == pytest.approx((1.1, 0.0, 0.1), abs=0.01)
    # Under nav2_bringup's file, a detection is turned so, and the robot docks along its x.
    dock = marker.rotation @ Rotation.from_euler("YX", [-1.57, -1.57]).as_matrix()
    assert dock[:, 0] == pytest.approx((1, 0, 0), abs=0.02)
