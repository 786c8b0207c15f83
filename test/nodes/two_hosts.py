"""Run by test_processes.py in a network namespace of its own, which is the robot's computer.

A second namespace is a laptop that runs the camera node. A virtual cable joins them, and DDS finds
its own way over it.
"""

import itertools
import math
import subprocess
import time

import pytest
from support.robot import Robot
from support.ros import Graph, running

from sensor_msgs.msg import CameraInfo, CompressedImage, PointCloud2

from beacon_localization.events import Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import set_header
from support.drives import SITE
from support.images import MATRIX, encoded, picture

PLACE = Pose(4.8, 2.0, 0.0)
"""1.2 m in front of marker 1."""


def ip(words, before=()):
    subprocess.run([*before, "ip", *words.split()], check=True)


@pytest.fixture
def laptop(monkeypatch):
    """The command that runs another on the laptop."""
    assert not subprocess.check_output(["ip", "address", "show", "up"]), "this is a real network"
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")  # Shared memory needs no cable.
    waiting = ["unshare", "--net", "sh", "-c", "echo; cat"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        there = ["nsenter", "--net", "--target", str(holder.pid)]
        ip(f"link add near type veth peer name far netns {holder.pid}")
        for end, address, before in (("near", "192.0.2.1", ()), ("far", "192.0.2.2", there)):
            ip("link set lo up", before)
            ip(f"address add {address}/24 dev {end}", before)
            ip(f"link set {end} up", before)
        # The kernel reports a carrier up to a second later, and DDS leaves out a link with none.
        for before in ((), there):
            while b"state UP" not in subprocess.check_output([*before, "ip", "link", "show"]):
                time.sleep(0.05)
        yield there


def test_sightings_stop_and_resume_with_the_link(laptop, site):
    image = CompressedImage(**encoded(picture((0.0, 0.0, 1.2), marker=1, size=0.24), "png"))
    lens, turns = CameraInfo(k=MATRIX.ravel(), width=640, height=480), itertools.count()
    camera = f"site:={site}", "image_topic:=camera/compressed"
    with Graph() as graph, running("marker_detection", *camera, before=laptop):
        robot = Robot(graph, site, camera_offset=[0.0, 0.0, 0.25])
        sightings = graph.listen(PointCloud2, "sightings")
        # Or the odometry would stop while the first image waits for the laptop's node to start.
        graph.connect(CameraInfo, "camera/camera_info")
        graph.connect(CompressedImage, "camera/compressed", 2)

        def stand_until(condition):
            deadline = time.monotonic() + 90.0
            while not condition():
                assert time.monotonic() < deadline, graph.latest("localization")
                now, (name, beacon) = time.time(), list(SITE.beacons.items())[next(turns) % 4]
                robot.send(Range(now, name, math.dist(beacon.position, (*PLACE[:2], 0.0))))
                robot.send(Odometry(now, Pose()))
                if name == "1":
                    set_header(image, now, "camera_optical")
                    graph.publish("camera/camera_info", lens)
                    graph.publish("camera/compressed", image, 2)
                graph.spin(0.05)

        def used():
            return int(graph.latest("localization").get("sightings: used", 0))

        stand_until(lambda: used() > 10 and robot.flags[-1].data)
        flags = len(robot.flags)

        ip("link set far down", laptop)
        graph.spin(0.2)
        graph.drain()
        graph.heard["/diagnostics"].clear()
        heard, poses = len(sightings), len(robot.poses)
        # Until DDS has given the laptop up, so that it has to be discovered again.
        stand_until(lambda: not graph.probe.count_publishers("sightings"))
        assert len(sightings) == heard
        assert len(robot.poses) > poses + 20
        assert graph.said("no messages on /sightings")

        ip("link set far up", laptop)
        before = used()
        stand_until(lambda: used() > before + 10)
        assert len(robot.flags) == flags
        assert "notice 1" not in graph.latest("localization")
        assert robot.pose() == pytest.approx(PLACE, abs=0.05)
