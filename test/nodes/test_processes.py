"""What needs the nodes in processes of their own."""

import os
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest
from support.robot import Robot, assert_near
from support.ros import running

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from beacon_localization.events import Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import stamp_of
from beacon_localization.simulation.kinematic import EPOCH
from support.drives import drive, lap


def between(trip, start, end):
    return [event for event in trip.events if start < event.stamp - EPOCH <= end]


def is_up(graph, *nodes):
    graph.heard["/diagnostics"].clear()
    graph.until(lambda: all(graph.latest(node) for node in nodes), 60.0)


def megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def test_killed_nodes_are_restarted_and_find_the_pose(graph, site):
    robot, trip = Robot(graph), drive(24.0, lap)
    for start in (0, 12):
        with running("range_calibration"), running("localization", f"site:={site}"):
            is_up(graph, "range_calibration", "localization")
            robot.flags.clear()
            robot.play_in_step(between(trip, start, start + 12))
            graph.until(lambda: robot.flags and robot.flags[-1].data)
            graph.until(lambda end=start + 12: stamp_of(robot.poses[-1]) > EPOCH + end - 0.2)
    assert_near(robot.pose(), trip)


def at_one_kilohertz(events):
    odometry = [event for event in events if isinstance(event, Odometry)]
    filled = [
        Odometry(
            before.stamp + share * (after.stamp - before.stamp),
            before.pose.then(Pose(*np.multiply(before.pose.to(after.pose).wrapped(), share))),
        )
        for before, after in pairwise(odometry)
        for share in (np.arange(50) / 50).tolist()
    ]
    ranges = [event for event in events if isinstance(event, Range)]
    return sorted([*filled, *ranges], key=lambda event: event.stamp)


def test_a_clock_and_joints_at_one_kilohertz(graph, site):
    robot, trip = Robot(graph, mode="joint_states"), drive(10.0, lap)
    with running("all_in_one", f"site:={site}", "use_sim_time:=true") as process:
        is_up(graph, "localization")
        for count, event in enumerate(at_one_kilohertz(trip.events)):
            robot.tick(event.stamp)
            robot.send(event)
            if count % 50 == 0:
                graph.spin(0.03)
            if count == 3000:
                before = megabytes(process)
        graph.until(lambda: robot.poses and stamp_of(robot.poses[-1]) > EPOCH + 9.8)
        assert megabytes(process) < before + 10
    assert len(robot.poses) <= 40 * 10
    assert_near(robot.pose(), trip)


def test_a_burst_leaves_no_backlog(graph, site):
    """The node stands still through 30 s of messages, which is the worst that a burst can do."""
    robot, trip = Robot(graph), drive(50.0, lap)
    robot.qos = qos_profile_sensor_data
    with running("all_in_one", f"site:={site}") as process:
        is_up(graph, "localization")
        robot.play_in_step(between(trip, 0, 10))
        before, answered = megabytes(process), len(robot.poses)
        process.send_signal(signal.SIGSTOP)
        for event in between(trip, 10, 40):
            robot.send(event)
        process.send_signal(signal.SIGCONT)
        robot.play_in_step(between(trip, 40, 50))
        graph.until(lambda: stamp_of(robot.poses[-1]) == pytest.approx(EPOCH + 50, abs=1e-3))
        assert megabytes(process) < before + 30
    assert sum(stamp_of(pose) <= EPOCH + 40 for pose in robot.poses[answered:]) < 300
    assert_near(robot.pose(), trip)
    assert robot.flags[-1].data


def test_a_starved_node_skips_old_messages_and_says_so(graph, site):
    """In this process, so that DDS goes on receiving while the node gets no turn."""
    robot, trip = Robot(graph, site), drive(50.0, lap)
    robot.play(between(trip, 0, 10))
    answered = len(robot.poses)
    for event in between(trip, 10, 12):
        robot.send(event)
        time.sleep(0.05 * isinstance(event, Odometry))
    graph.until(lambda: graph.said("too busy to keep up"))
    robot.play(between(trip, 12, 14))
    assert sum(stamp_of(pose) <= EPOCH + 11 for pose in robot.poses[answered:]) <= 1
    assert not graph.said("stamps")
    assert robot.flags[-1].data


def test_the_camera_node_on_another_host_with_the_link_cut_and_restored():
    private = ["unshare", "--map-root-user", "--net"]
    probe = " ".join([*private, "ip link add near type veth peer name far"])
    if subprocess.run(probe, shell=True, capture_output=True).returncode:
        pytest.skip("network namespaces cannot be made here")
    test = Path(__file__).with_name("two_hosts.py")
    # colcon's options for this run, with its workers and report file, are not for that one.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [*private, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    assert subprocess.run(command, env=plain).returncode == 0
