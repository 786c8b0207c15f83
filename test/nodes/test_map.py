"""The localization node in a Nav2 map."""

import math

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

from support.robot import Robot, assert_near

from nav_msgs.msg import OccupancyGrid

from beacon_localization.events import LaserScan
from beacon_localization.files.map_file import write_map
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import set_planar
from beacon_localization.nodes.localization import LocalizationNode
from beacon_localization.nodes.shell import LATCHED
from beacon_localization.simulation.lidar import SCANNER
from support.floors import office_drive, office_site

MOUNT = {"scanner_offset": [SCANNER.x, SCANNER.y, 0.0]}


def map_message(origin):
    grid, message = office_site().map, OccupancyGrid()
    message.data, info = grid.cells.ravel().tolist(), message.info
    (info.height, info.width), info.resolution = grid.cells.shape, grid.resolution
    set_planar(info.origin.position, info.origin.orientation, origin.then(grid.origin))
    return message


def test_the_latched_map_is_awaited_and_may_be_replaced(graph):
    graph.start(LocalizationNode, **MOUNT)
    robot, trip = Robot(graph), office_drive(30.0)
    graph.until(lambda: graph.said("waiting for a map on /map"))
    graph.publish("map", map_message(Pose(20.0, 0.0, 1.0)), LATCHED)
    robot.play(trip.events[:400])
    assert robot.flags[-1].data
    assert robot.pose().x > 10.0
    graph.publish("map", OccupancyGrid(), LATCHED)
    graph.until(lambda: graph.said("no occupied cells"))
    graph.publish("map", map_message(Pose()), LATCHED)
    robot.play(trip.events[400:])
    assert robot.flags[-1].data
    assert_near(robot.pose(), trip, 0.03)


def test_a_map_file_and_a_lidar_on_another_topic(graph, tmp_path):
    write_map(tmp_path / "map.yaml", office_site().map)
    graph.start(LocalizationNode, map=str(tmp_path / "map.yaml"), **MOUNT)
    robot, trip = Robot(graph), office_drive(15.0)
    robot.play(e._replace(lidar="front/scan") if type(e) is LaserScan else e for e in trip.events)
    assert_near(robot.pose(), trip, 0.03)
    assert math.isfinite(robot.links("map", "odom")[-1][0])
