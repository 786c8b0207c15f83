import math

import pytest
from support.ros import Graph

import numpy as np

pytest.importorskip("tf2_msgs")

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from nav_msgs.msg import Path
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan, PointCloud2
from sensor_msgs.msg import Range as RangeMessage
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from beacon_localization.events import Odometry, Range
from beacon_localization.files.calibration_file import read_calibration
from beacon_localization.files.site_file import site_text
from beacon_localization.geometry import Pose
from beacon_localization.messages import clouds, sensors
from beacon_localization.messages.fields import planar, set_header, set_planar, spatial, stamp_of
from beacon_localization.nodes.line_extraction import LineExtractionNode
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.marker_detection import MarkerDetectionNode
from beacon_localization.nodes.range_calibration import RangeCalibrationNode
from beacon_localization.nodes.shell import LATCHED, NEWEST
from support.drives import SITE, drive, lap, parked
from support.images import MATRIX, picture

SHIFTED = Pose(5.0, -2.0, 1.0)


@pytest.fixture
def graph():
    with Graph() as graph:
        yield graph


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.yaml").write_text(site_text(SITE))
    return str(tmp_path / "site.yaml")


def transform(stamp, parent, child, pose):
    link = TransformStamped(child_frame_id=child)
    set_header(link, stamp, parent)
    set_planar(link.transform.translation, link.transform.rotation, pose)
    return TFMessage(transforms=[link])


class Robot:
    """Our nodes, and a robot that plays a drive to them. `mode` says how it reports its wheels."""

    def __init__(self, graph, site, mode="odom and tf", name="", **parameters):
        self.graph, self.mode, self.prefix = graph, mode, f"{name}/" if name else ""
        self.arguments = {"site": site, **parameters}
        self.calibrator = graph.start(
            RangeCalibrationNode, f"/{name}", calibration=parameters.get("calibration", "")
        )
        self.node = graph.start(LocalizationNode, f"/{name}", **self.arguments)
        self.poses = graph.listen(PoseWithCovarianceStamped, f"{self.prefix}pose")
        self.flags = graph.listen(Bool, f"{self.prefix}localized", LATCHED)
        self.tf = graph.listen(TFMessage, "/tf")
        self._last, self._angles = Pose(), np.zeros(2)
        graph.spin(0.3)

    def send(self, event):
        publish, prefix = self.graph.publish, self.prefix
        if isinstance(event, Range):
            message = RangeMessage(range=event.distance)
            set_header(message, event.stamp, event.beacon)
            publish(f"{prefix}ranges", message)
        elif self.mode == "joint_states":
            step, self._last = self._last.to(event.pose).wrapped(), event.pose
            self._angles += (step.x + np.array([-0.5, 0.5]) * 0.287 * step.yaw) / 0.033
            names = [f"{prefix}wheel_right_joint", f"{prefix}wheel_left_joint"]
            message = JointState(name=names, position=self._angles[::-1].tolist())
            set_header(message, event.stamp, "")
            publish(f"{prefix}joint_states", message)
        elif self.mode != "no wheels":
            message = OdometryMessage(child_frame_id=f"{prefix}base_footprint")
            set_header(message, event.stamp, f"{prefix}odom")
            set_planar(message.pose.pose.position, message.pose.pose.orientation, event.pose)
            publish(f"{prefix}odom", message)
            if "tf" in self.mode:
                pose = SHIFTED.then(event.pose) if "other" in self.mode else event.pose
                publish(
                    "/tf", transform(event.stamp, f"{prefix}odom", message.child_frame_id, pose)
                )

    def play(self, events):
        for event in events:
            self.send(event)
            if isinstance(event, Odometry):
                self.graph.drain()
        self.graph.spin(0.2)

    def pose(self):
        return sensors.odometry(self.poses[-1]).pose

    def links(self, parent, child):
        return [
            (stamp_of(link), planar(link.transform.translation, link.transform.rotation))
            for message in self.tf
            for link in message.transforms
            if (link.header.frame_id, link.child_frame_id) == (parent, child)
        ]


def assert_near(pose, trip, metres=0.25):
    assert math.dist(pose[:2], trip.truth[-1, 1:3]) < metres


@pytest.mark.parametrize(
    "mode", ["odom and tf", "odom and another tf", "odom", "joint_states", "no wheels"]
)
def test_the_transform_chain_composes_to_the_pose(graph, site, mode):
    robot = Robot(
        graph, site, mode, wheel_source="joint_states" if mode == "joint_states" else "auto"
    )
    robot.play(drive(15.0).events)
    assert_near(robot.pose(), drive(15.0))
    if mode == "no wheels":
        composed = robot.links("map", "base_footprint")[-1][1]
    else:
        outer, inner = robot.links("map", "odom"), robot.links("odom", "base_footprint")
        composed = outer[-1][1].then(inner[-1][1])
        assert len({stamp for stamp, _ in inner}) == len(inner)
    assert composed.to(robot.pose()).wrapped() == pytest.approx((0, 0, 0), abs=1e-9)
    assert robot.flags[-1].data == (mode != "no wheels")
    assert not any("also publishes" in notice for notice in robot.node._stage.log.notices)


def test_case_23_the_transform_covers_every_odometry_stamp(graph, site):
    robot = Robot(graph, site)
    robot.play(
        [e for e in drive(15.0).events if isinstance(e, Odometry) or round(e.stamp * 10) % 5 == 0]
    )
    horizon, lookups = None, 0
    for link in (link for message in robot.tf for link in message.transforms):
        if link.header.frame_id == "map":
            horizon = stamp_of(link)
        elif horizon:
            assert stamp_of(link) <= horizon
            lookups += 1
    assert lookups > 100


def test_cases_15_and_30_a_parked_robot_waits_for_a_heading(graph, site):
    robot, events = Robot(graph, site), drive(6.0, parked).events
    robot.play(events[:150])
    graph.until(lambda: graph.said("drive half a metre"))
    assert robot.poses
    assert not robot.links("map", "odom")
    assert [flag.data for flag in robot.flags] == [False]

    hint = PoseWithCovarianceStamped()
    hint.header.frame_id = "floor_plan"
    set_planar(hint.pose.pose.position, hint.pose.pose.orientation, SHIFTED.to(Pose(3.0, 2.5, 0.3)))
    graph.publish("initialpose", hint)
    graph.until(lambda: graph.said("'floor_plan', whose place in 'map' is unknown"))
    graph.publish("/tf_static", transform(0.0, "map", "floor_plan", SHIFTED), LATCHED)
    graph.spin(0.2)
    graph.publish("initialpose", hint)
    robot.play(events[150:])
    assert robot.pose().yaw == pytest.approx(0.3, abs=0.01)
    assert robot.flags[-1].data

    assert graph.call("localization/reset").success
    graph.until(lambda: not robot.flags[-1].data)


def test_case_28_two_robots(graph, site):
    trips = {"a": drive(15.0), "b": drive(15.0, lap, seed=1)}
    robots = {
        "a": Robot(graph, site, name="a"),
        "b": Robot(
            graph,
            site,
            "joint_states",
            "b",
            wheel_source="joint_states",
            odom_frame="b/odom",
            base_frame="b/base_footprint",
        ),
    }
    for event, name in sorted(
        ((e, name) for name, trip in trips.items() for e in trip.events),
        key=lambda pair: pair[0].stamp,
    ):
        robots[name].send(event)
        graph.drain()
    graph.spin(0.2)
    for name, robot in robots.items():
        assert_near(robot.pose(), trips[name])
        assert robot.links("map", f"{name}/odom")


def test_cases_20_and_32_restarts_keep_the_calibration_and_find_the_pose(graph, site, tmp_path):
    file, scales, trip = tmp_path / "calibration.yaml", [], drive(30.0, lap)
    for _ in range(3):
        robot = Robot(graph, site, calibration=str(file))
        assert not graph.call("localization/save_calibration").success
        robot.play(trip.events)
        assert_near(robot.pose(), trip)
        assert graph.call("localization/save_calibration").success
        scales.append(read_calibration(file).ranges.scale)
        if len(scales) < 3:
            graph.stop(robot.node)
            graph.stop(robot.calibrator)
    assert np.ptp(scales) < 0.01
    assert abs(scales[0] - 1) > 0.01
    robot.play(drive(15.0, lap).events)
    assert_near(robot.pose(), drive(15.0, lap))
    graph.until(lambda: graph.said("time went back"))


def test_what_rviz_and_the_diagnostics_show(graph, site):
    robot = Robot(graph, site, path_length=10)
    paths, twists = graph.listen(Path, "path"), graph.listen(OdometryMessage, "odometry/global")
    circles, marks = (
        graph.listen(MarkerArray, "ranges/markers"),
        graph.listen(MarkerArray, "site/markers", LATCHED),
    )
    robot.play(drive(15.0).events)
    graph.publish("/tf", transform(1.0, "map", "odom", Pose()))
    paths.clear()
    graph.until(lambda: paths and graph.said("another node also publishes map → odom"))
    assert len(paths[-1].poses) == 10
    assert twists[-1].twist.twist.linear.x == pytest.approx(0.22, abs=0.01)
    assert twists[-1].pose == robot.poses[-1].pose
    assert len(circles[-1].markers[0].points) == 4 * 96
    assert {marker.text for marker in marks[0].markers} >= SITE.beacons.keys()
    graph.until(lambda: graph.said("no messages on /lines") and not robot.flags[-1].data)


def test_scans_become_lines(graph):
    graph.start(LineExtractionNode)
    found, drawn = graph.listen(PointCloud2, "lines"), graph.listen(MarkerArray, "lines/markers")
    scan = drive(1.0).world.scan()
    message = LaserScan(ranges=scan.ranges.tolist(), angle_increment=scan.angle_step, range_max=8.0)
    graph.until(
        lambda: graph.publish("scan", message, NEWEST) or graph.spin(0.05) or (found and drawn)
    )
    assert len(clouds.read_lines(found[0]).ends) == 4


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
    # Nav2's SimpleChargingDock turns a detection so by default, and docks along the result's x.
    dock = marker.rotation @ Rotation.from_euler("YX", [1.57, -1.57]).as_matrix()
    assert dock[:, 0] == pytest.approx((1, 0, 0), abs=0.02)
