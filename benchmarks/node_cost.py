"""The nodes' CPU against nodes that only pass messages; their delay, and their memory.

Both get the same drive in real time, at a TurtleBot3's rates.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
WARM_SECONDS, SECONDS = 8.0, 20.0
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


def measure(commands: list[list[str]]) -> tuple[float, list[float], float]:
    """The share of a core, each delay from odometry in to pose out, and the last process's MB."""
    site, node, executor = read_site(SITE), rclpy.create_node("robot"), new_executor()
    world, sent, delays = World(site, 0, ("ranges", "wheels")), {}, []
    navigator = Navigator(site, world.room, 1e9)
    out = {
        topic: node.create_publisher(TYPES[topic], topic, 50)
        for topic in ("ranges", "scan", "odom", "/tf")
    }
    node.create_subscription(Odometry, "odometry/global", lambda _: None, 50)
    node.create_subscription(
        TYPES["pose"],
        "pose",
        lambda m: delays.append(time.perf_counter() - sent.get(round(stamp_of(m), 3), np.nan)),
        50,
    )
    executor.add_node(node)
    children = [
        psutil.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        while not (
            out["ranges"].get_subscription_count() and out["odom"].get_subscription_count() > 1
        ):
            time.sleep(0.2)
        start, used = time.perf_counter(), 0.0
        for step in range(round((WARM_SECONDS + SECONDS) / STEP_SECONDS)):
            if step == round(WARM_SECONDS / STEP_SECONDS):
                used = sum(sum(child.cpu_times()[:2]) for child in children)
                delays.clear()
            (event,), pings = world.step(*navigator.command(world.time, world.pose))
            odometry, link = (
                Odometry(child_frame_id="base"),
                TransformStamped(child_frame_id="base"),
            )
            set_header(odometry, event.stamp, "odom")
            set_planar(odometry.pose.pose.position, odometry.pose.pose.orientation, event.pose)
            link.header, link.transform.rotation = odometry.header, odometry.pose.pose.orientation
            messages = [("/tf", TFMessage(transforms=[link]), "")]
            messages += [("ranges", Range(range=ping.distance), ping.beacon) for ping in pings]
            if step % 4 == 0:
                scan = world.scan()
                messages.append(
                    (
                        "scan",
                        LaserScan(
                            ranges=scan.ranges.tolist(),
                            angle_increment=scan.angle_step,
                            range_max=3.5,
                        ),
                        "base",
                    )
                )
            sent[round(event.stamp, 3)] = time.perf_counter()
            out["odom"].publish(odometry)
            for index, (topic, message, frame) in enumerate([*messages, ("", None, "")], start=1):
                # Spread over the step, as independent drivers' messages are.
                while (
                    left := start
                    + (step + index / (len(messages) + 1)) * STEP_SECONDS
                    - time.perf_counter()
                ) > 0:
                    executor.spin_once(timeout_sec=left)
                if frame:
                    set_header(message, event.stamp, frame)
                if topic:
                    out[topic].publish(message)
        used = sum(sum(child.cpu_times()[:2]) for child in children) - used
        return used / SECONDS, delays, children[-1].memory_info().rss / 1e6
    finally:
        for child in children:
            child.kill()
            child.wait()
        executor.remove_node(node)
        node.destroy_node()


def main() -> None:
    os.environ |= isolation() | {"ROS_DOMAIN_ID": "99", "ROS_LOG_DIR": tempfile.gettempdir()}
    rclpy.init()
    if len(sys.argv) > 1:
        pass_messages(sys.argv[1])
    arguments = ["--ros-args", "-p", f"site:={SITE}", "-p", "scanner_offset:=[-0.064, 0.0, 0.13]"]
    yardstick = measure([[__file__, name] for name in PASSED])[0]
    print(f"passing messages: {yardstick:.1%} of a core")
    for title, names in (("three processes", PASSED), ("one process", ["all_in_one"])):
        share, delays, megabytes = measure(
            [["-m", f"beacon_localization.nodes.{name}", *arguments] for name in names]
        )
        middle, slow = np.percentile(delays, [50, 99]) * 1e3
        print(
            f"{title}: {share:.1%} of a core, {share / yardstick:.2f} times that; odometry to pose "
            f"{middle:.1f} ms, {slow:.1f} ms at the 99th percentile; "
            f"localization holds {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
