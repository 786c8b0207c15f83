from dataclasses import replace

import pytest

import numpy as np

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

from support.robot import SHIFTED, Robot, assert_near, transform

from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry as OdometryMessage
from nav_msgs.msg import Path
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import MarkerArray

from beacon_localization.events import Odometry
from beacon_localization.files.calibration_file import read_calibration
from beacon_localization.files.site_file import site_text
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import set_header, set_planar, spatial, stamp_of
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.shell import LATCHED
from beacon_localization.pipeline.docks import DockSighting
from beacon_localization.site import Target
from support.drives import SITE, drive, drive_in, lap, parked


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


def test_the_transform_covers_every_odometry_stamp(graph, site):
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


def test_a_parked_robot_waits_for_a_heading(graph, site):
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


def test_two_robots(graph, site):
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


def test_restarts_keep_the_calibration_and_find_the_pose(graph, site, tmp_path):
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
    drawn = graph.listen(MarkerArray, "localization/markers")
    graph.until(lambda: drawn and marks)
    assert drawn[-1].markers[0].text == "starting: no fix yet"
    assert not drawn[-1].markers[1].points
    robot.play(drive(15.0).events)
    assert drawn[-1].markers[0].text == "tracking"
    assert (drawn[-1].markers[1].points[0].x, drawn[-1].markers[1].points[0].y) == pytest.approx(
        robot.pose()[:2], abs=0.1
    )
    graph.publish("/tf", transform(1.0, "map", "odom", Pose()))
    paths.clear()
    graph.until(lambda: paths and graph.said("another node also publishes map → odom"))
    assert len(paths[-1].poses) == 10
    assert twists[-1].twist.twist.linear.x == pytest.approx(0.22, abs=0.01)
    assert twists[-1].pose == robot.poses[-1].pose
    assert len(circles[-1].markers[0].points) == 4 * 96
    assert {marker.text for marker in marks[0].markers} >= SITE.beacons.keys()
    marks.clear()  # As rviz's Reset does.
    graph.until(lambda: marks)
    graph.until(lambda: graph.said("no messages on /lines") and not robot.flags[-1].data)


def test_the_path_has_no_stroke_across_a_carry(graph, site):
    def script(seconds, world):
        if round(seconds, 2) == 8.0:
            world.pose = Pose(1.2, 1.0, 0.5)
        return 0.22, 0.1

    robot, paths = Robot(graph, site), graph.listen(Path, "path")
    robot.play((trip := drive_in(SITE, 16.0, script)).events)
    paths.clear()
    graph.until(lambda: paths)
    spots = np.array([(own.pose.position.x, own.pose.position.y) for own in paths[-1].poses])
    assert spots[-1] == pytest.approx(trip.truth[-1, 1:3], abs=0.2)
    assert np.hypot(*np.diff(spots, axis=0).T).max() < 0.5


def test_nav2s_default_rotation_turns_the_dock_pose_towards_the_marker(graph, tmp_path):
    (tmp_path / "site.yaml").write_text(site_text(replace(SITE, targets={"d": Target("1", 0.4)})))
    node = graph.start(LocalizationNode, site=str(tmp_path / "site.yaml"))
    docks = graph.listen(PoseStamped, "detected_dock_pose")
    graph.until(lambda: node.count_subscribers("detected_dock_pose"))
    graph.spin(0.2)
    node._outputs.dock(DockSighting(1.0, "1", Pose(1.0, 0.0, np.pi + 0.2)))
    graph.until(lambda: docks)
    seen = spatial(docks[0].pose.position, docks[0].pose.orientation).rotation
    dock = seen @ Rotation.from_euler("YX", [-1.57, -1.57]).as_matrix()
    assert np.arctan2(dock[1, 0], dock[0, 0]) == pytest.approx(0.2, abs=0.01)


def test_fixes_of_any_type_are_found_on_their_topic_with_no_site(graph):
    graph.start(LocalizationNode)
    robot, trip = Robot(graph), drive(15.0, lap, ("wheels",))
    for event, (stamp, x, y, _) in zip(trip.events, trip.truth.tolist(), strict=True):
        set_header(fix := PointStamped(), stamp, "uwb")
        fix.point.x, fix.point.y = x, y
        graph.publish("fixes", fix)
        robot.send(event)
        graph.drain()
    graph.spin(0.2)
    assert_near(robot.pose(), trip, 0.05)
    assert robot.flags[-1].data
