"""With nobody waiting for each pose, the nodes take their messages in batches."""

import math
from functools import partial

from support.robot import Robot
from support.ros import running

from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import Range

from beacon_localization.events import Odometry
from beacon_localization.simulation.kinematic import EPOCH
from support.drives import drive, lap


def play(robot, trip, start, end):
    """In real time."""
    for event in (own for own in trip.events if start < own.stamp - EPOCH <= end):
        robot.send(event)
        robot.graph.spin(0.05 * isinstance(event, Odometry))


def test_the_transform_goes_on_and_late_subscribers_get_everything(graph, site):
    graph.heard["pose"] = []  # So that the robot does not subscribe.
    robot, trip = Robot(graph), drive(16.0, lap)
    sent = partial(robot.links, "map", "odom")
    with running("all_in_one", f"site:={site}"):
        graph.until(lambda: graph.latest("localization"), 60.0)
        play(robot, trip, 0, 9)
        before = len(sent())
        play(robot, trip, 9, 13)
        graph.until(lambda: sent()[-1][0] > EPOCH + 13.4)
        assert 1 <= len(sent()) - before < 60  # Of 80 poses.
        odometry = [own for own in trip.events if isinstance(own, Odometry)][259]
        placed = sent()[-1][1].then(odometry.pose)
        assert math.dist(placed[:2], trip.truth[259, 1:3]) < 0.25

        del graph.heard["pose"]
        poses, ranges = (
            graph.listen(PoseWithCovarianceStamped, "pose"),
            graph.listen(Range, "ranges/corrected"),
        )
        play(robot, trip, 13, 16)
        graph.until(lambda: len(poses) > 20 and len(ranges) > 40)
    assert robot.flags[-1].data


def test_a_message_that_outlives_its_subscription_is_dropped(graph, site):
    node, heard = Robot(graph, site).node, []
    subscription = node.listen(Range, "spare", heard.append)
    subscription.callback(Range(range=1.0))
    node.destroy_subscription(subscription)
    subscription.callback(Range(range=2.0))
    assert [message.range for message in heard] == [1.0]
