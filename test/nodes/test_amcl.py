"""What Nav2's tools and users' scripts expect of AMCL."""

import math

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

from support.robot import SHIFTED, Robot, assert_near, transform

from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.srv import GetState
from std_srvs.srv import Empty

from beacon_localization.events import RVIZ_COVARIANCE, Odometry
from beacon_localization.files.map_file import write_map
from beacon_localization.geometry import Pose
from beacon_localization.messages import sensors
from beacon_localization.messages.fields import set_planar
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.shell import LATCHED
from beacon_localization.simulation.lidar import SCANNER
from support.drives import drive, parked
from support.floors import office_drive, office_site

START = Pose(3.0, 2.5, 0.3)


def clicked(pose):
    message = PoseWithCovarianceStamped()
    message.header.frame_id = "map"
    set_planar(message.pose.pose.position, message.pose.pose.orientation, pose)
    message.pose.covariance = sensors.spatial_covariance(RVIZ_COVARIANCE)
    return message


def test_the_simple_commander_gets_its_answers_and_does_not_move_the_robot(graph, site):
    robot, trip = Robot(graph, site), drive(15.0)
    assert graph.call("amcl/get_state", GetState).current_state.label == "active"
    unset = PoseWithCovarianceStamped()
    unset.header.frame_id = "map"
    for first in range(0, len(trip.events), 300):
        graph.publish("initialpose", unset)
        robot.play(trip.events[first : first + 300])
    assert all(math.hypot(*sensors.odometry(pose).pose[:2]) > 2.0 for pose in robot.poses)
    late = graph.listen(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    graph.until(lambda: late)
    assert_near(sensors.odometry(late[-1]).pose, trip, 0.4)
    graph.call("request_nomotion_update", Empty)
    graph.call("reinitialize_global_localization", Empty)
    graph.until(lambda: not robot.flags[-1].data)
    assert graph.call("lifecycle_manager_localization/is_active").success


def test_one_click_localizes_a_parked_robot_and_is_remembered(graph, site):
    robot, events = Robot(graph, site), drive(12.0, parked).events
    poses = graph.listen(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    robot.play(events[:200])
    assert not poses
    graph.publish("initialpose", clicked(Pose(3.2, 2.3, 0.35)))
    robot.play(events[200:400])
    assert robot.flags[-1].data
    assert robot.links("map", "odom")

    graph.stop(robot.node)
    graph.until(lambda: not robot.flags[-1].data)
    graph.start(LocalizationNode, site=site)
    graph.spin(0.5)
    robot.play(events[400:])
    assert robot.flags[-1].data
    assert robot.pose().yaw == pytest.approx(0.35, abs=0.05)


def test_a_remembered_pose_does_not_mislead_a_robot_that_was_moved(graph, site):
    robot, events = Robot(graph, site, initial_pose=[*START]), drive(6.0, parked).events
    robot.play(events)
    assert robot.flags[-1].data
    graph.stop(robot.node)
    graph.start(LocalizationNode, site=site)
    graph.spin(0.5)

    def elsewhere(seconds, world):
        world.pose = Pose(4.0, 2.5, 2.0)
        return 0.0, 0.0

    robot.flags.clear()
    robot.play(e._replace(stamp=e.stamp + 60.0) for e in drive(6.0, elsewhere).events)
    assert not any(flag.data for flag in robot.flags)
    assert math.dist(robot.pose()[:2], (4.0, 2.5)) < 0.25


def test_the_amcl_section_of_a_parameter_file_is_honoured(graph, tmp_path):
    write_map(tmp_path / "map.yaml", office_site().map)
    (tmp_path / "nav2.yaml").write_text(
        "amcl: {ros__parameters: {global_frame_id: floor, scan_topic: laser, max_particles: 9, "
        "transform_tolerance: 1.0}}"
    )
    graph.start(
        LocalizationNode,
        arguments=["--params-file", str(tmp_path / "nav2.yaml")],
        map=str(tmp_path / "map.yaml"),
        scanner_offset=[SCANNER.x, SCANNER.y, 0.0],
    )
    robot, trip = Robot(graph), office_drive(15.0)
    robot.play(e if type(e) is Odometry else e._replace(lidar="laser") for e in trip.events)
    assert robot.links("floor", "odom")[-1][0] == pytest.approx(trip.truth[-1, 0] + 1.0, abs=0.06)


def test_the_base_keeps_the_parent_that_the_robots_own_tf_gives_it(graph, site):
    robot = Robot(graph, site, "odom")
    for event in drive(15.0).events:
        robot.send(event)
        if isinstance(event, Odometry):
            pose = SHIFTED.then(event.pose)
            graph.publish("/tf", transform(event.stamp, "odom_combined", "base_footprint", pose))
            graph.drain()
    graph.spin(0.2)
    assert not robot.links("odom", "base_footprint")
    composed = robot.links("map", "odom_combined")[-1][1].then(pose)
    assert composed.to(robot.pose()).wrapped() == pytest.approx((0, 0, 0), abs=1e-9)


def test_our_own_odometry_transform_goes_above_the_bases_fixed_parent(graph, site):
    robot, step = Robot(graph, site, "odom"), Pose(0.1, 0.0, 0.2)
    graph.publish("/tf_static", transform(0.0, "chassis", "base_footprint", step), LATCHED)
    robot.play(drive(15.0).events)
    assert not robot.links("odom", "base_footprint")
    composed = robot.links("map", "odom")[-1][1].then(robot.links("odom", "chassis")[-1][1])
    assert composed.then(step).to(robot.pose()).wrapped() == pytest.approx((0, 0, 0), abs=1e-9)
