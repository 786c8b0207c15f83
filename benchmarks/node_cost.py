"""The nodes' CPU against nodes that only pass messages; their delay, and their memory.

All get the same drive in real time, at a TurtleBot3's rates. They take turns, three times over.
"""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan, PointCloud2, Range
from tf2_msgs.msg import TFMessage

from beacon_localization.files.site_file import read_site
from beacon_localization.messages.fields import set_header, set_planar, stamp_of
from beacon_localization.nodes.shell import SENSOR, new_executor
from beacon_localization.simulation.kinematic import STEP_SECONDS, World
from beacon_localization.simulation.navigator import Navigator
from beacon_localization.simulation.scenario import isolation

SITE = Path(__file__).resolve().parents[1] / "config/room.yaml"
WARM_SECONDS, SECONDS, TURNS = 8.0, 20.0, 3
TYPES = {
    "ranges": Range, "ranges/corrected": Range, "scan": LaserScan, "lines": PointCloud2,
    "odom": Odometry, "/tf": TFMessage, "pose": PoseWithCovarianceStamped,
    "odometry/global": Odometry,
}  # fmt: skip
PASSED = {
    "range_calibration": {"ranges": ["ranges/corrected"]},
    "line_extraction": {"scan": ["lines"], "odom": []},
    "localization": {
        "odom": ["pose", "odometry/global", "/tf"],
        "ranges/corrected": [],
        "lines": [],
        "/tf": [],
    },
}


class Cost(NamedTuple):
    share: float
    """Of one core."""
    delays: list[float]
    """From odometry in to pose out."""
    misses: list[float]
    """Each pose's distance from the truth."""
    megabytes: float
    """Of the last process."""


def pass_messages(name: str) -> None:
    """The yardstick: the same topics and rates on the default executor, with empty messages."""
    node = rclpy.create_node(name)
    for topic, outputs in PASSED[name].items():
        publishers = [node.create_publisher(TYPES[output], output, 10) for output in outputs]
        node.create_subscription(
            TYPES[topic],
            topic,
            lambda _, own=publishers: [p.publish(p.msg_type()) for p in own],
            SENSOR,
        )
    rclpy.spin(node)


class Robot:
    """Publishes a drive, and listens to the poses as Nav2 would."""

    def __init__(self) -> None:
        site = read_site(SITE)
        self.node, self._executor = rclpy.create_node("robot", enable_rosout=False), new_executor()
        self._world = World(site, 0, ("ranges", "wheels"))
        self._navigator = Navigator(site, self._world.room, math.inf)
        self._out = {
            topic: self.node.create_publisher(TYPES[topic], topic, 50)
            for topic in ("ranges", "scan", "odom", "/tf")
        }
        self._sent, self.delays, self.misses = {}, [], []
        self.node.create_subscription(Odometry, "odometry/global", lambda _: None, 50)
        self.node.create_subscription(TYPES["pose"], "pose", self._hear, 50)
        self._executor.add_node(self.node)

    def is_heard(self) -> bool:
        counts = [self._out[topic].get_subscription_count() for topic in ("ranges", "odom")]
        return counts[0] > 0 and counts[1] > 1

    def drive(self, seconds: float) -> None:
        self.delays, self.misses, due = [], [], time.perf_counter()
        for step in range(round(seconds / STEP_SECONDS)):
            messages = self._sense(scanning=step % 4 == 0)
            self._sent[round(self._world.time, 3)] = time.perf_counter(), self._world.pose
            for topic, message in messages:  # Spread over the step, as separate drivers' are.
                self._out[topic].publish(message)
                due += STEP_SECONDS / len(messages)
                while (left := due - time.perf_counter()) > 0:
                    self._executor.spin_once(timeout_sec=left)

    def stop(self) -> None:
        self._executor.remove_node(self.node)
        self.node.destroy_node()

    def _sense(self, scanning: bool) -> list:
        world = self._world
        (event,), pings = world.step(*self._navigator.command(world.time, world.pose))
        odometry, link = Odometry(child_frame_id="base"), TransformStamped(child_frame_id="base")
        set_planar(odometry.pose.pose.position, odometry.pose.pose.orientation, event.pose)
        set_planar(link.transform.translation, link.transform.rotation, event.pose)
        set_header(odometry, event.stamp, "odom")
        link.header = odometry.header
        messages = [("odom", odometry), ("/tf", TFMessage(transforms=[link]))]
        for ping in pings:
            messages.append(("ranges", message := Range(range=ping.distance)))
            set_header(message, event.stamp, ping.beacon)
        if scanning:
            ranges, first, step = world.scan()[:3]
            scan = LaserScan(
                ranges=ranges.tolist(),
                angle_min=first,
                angle_increment=step,
                time_increment=0.2 / 360,
                range_max=3.5,
            )
            set_header(scan, event.stamp, "base")
            messages.append(("scan", scan))
        return messages

    def _hear(self, message: PoseWithCovarianceStamped) -> None:
        if sent := self._sent.get(round(stamp_of(message), 3)):
            position = message.pose.pose.position
            self.delays.append(time.perf_counter() - sent[0])
            self.misses.append(math.dist((position.x, position.y), sent[1][:2]))


def measure(commands: list[list[str]]) -> Cost:
    robot = Robot()
    children = [
        psutil.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        while not robot.is_heard():
            time.sleep(0.2)
        robot.drive(WARM_SECONDS)
        before = sum(sum(child.cpu_times()[:2]) for child in children)
        robot.drive(SECONDS)
        used = sum(sum(child.cpu_times()[:2]) for child in children) - before
        return Cost(
            used / SECONDS, robot.delays, robot.misses, children[-1].memory_info().rss / 1e6
        )
    finally:
        for child in children:  # Killed, they would stay in DDS and be sent to in the next turn.
            child.send_signal(signal.SIGINT)
        for child in psutil.wait_procs(children, timeout=10)[1]:
            child.kill()
        robot.stop()


def ours(*names: str) -> list[list[str]]:
    arguments = ["--ros-args", "-p", f"site:={SITE}", "-p", "scanner_offset:=[-0.064, 0.0, 0.13]"]
    return [["-m", f"beacon_localization.nodes.{name}", *arguments] for name in names]


def main() -> None:
    os.environ |= isolation() | {"ROS_DOMAIN_ID": "99", "ROS_LOG_DIR": tempfile.gettempdir()}
    rclpy.init()
    if len(sys.argv) > 1:
        pass_messages(sys.argv[1])
    setups = [[__file__, name] for name in PASSED], ours(*PASSED), ours("all_in_one")
    passing, *costs = zip(*([*map(measure, setups)] for _ in range(TURNS)), strict=True)
    yardstick = np.mean([cost.share for cost in passing])
    print(f"passing messages: {yardstick:.1%} of a core")
    for title, turns in zip(("three processes", "one process"), costs, strict=True):
        shares, delays, misses, megabytes = zip(*turns, strict=True)
        middle, slow = np.percentile(np.concatenate(delays), [50, 99]) * 1e3
        print(
            f"{title}: {np.mean(shares):.1%} of a core, {np.mean(shares) / yardstick:.2f} times "
            f"that; odometry to pose {middle:.1f} ms, {slow:.1f} ms at the 99th percentile; "
            f"localization holds {max(megabytes):.0f} MB; "
            f"{np.mean(np.concatenate(misses) ** 2) ** 0.5:.3f} m RMSE"
        )


if __name__ == "__main__":
    main()
