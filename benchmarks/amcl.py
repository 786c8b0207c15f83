"""Nav2's amcl and our localizer on the real buildings, in one run: error, and CPU for each scan.

usage: amcl.py [intel] [fr079]

Needs nav2_amcl. It gets the true start, and each scan once it has answered the last. One more amcl
never updates its filter, and what that costs is taken off the others, which leaves their filtering.
We get no start. The two take turns, since a computer's speed changes from minute to minute.
"""

import gc
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from beacon_localization import Localizer, Pose
from beacon_localization.messages.fields import planar, set_header, stamp_of
from beacon_localization.nodes.shell import LATCHED, new_executor
from beacon_localization.simulation.scenario import isolation
from buildings import NAMES, SCORED_FROM, Drive, building, figures, from_reference
from node_cost import BASE, activate, link, peer_command, running

TURN, EPOCH = 100, 1000.0
"""Scans in each turn; and s, since ROS takes a stamp of zero for "the latest"."""
OFTEN, SHARP = {"update_min_d": 0.1, "update_min_a": 0.1}, {"sigma_hit": 0.05, "max_beams": 120}


def odometry_noise(alpha: float) -> dict[str, float]:
    return {f"alpha{k}": alpha for k in range(1, 5)}


SETTINGS = {
    "idle": {"update_min_d": 1e9, "update_min_a": 1e9},
    "defaults": {},
    "often": OFTEN,
    "sharp": SHARP,
    "often_sharp": OFTEN | SHARP,
    "often_stiff": OFTEN | odometry_noise(0.05),
    "often_sharp_stiff": OFTEN | SHARP | odometry_noise(0.05),
    "often_sharp_loose": OFTEN | SHARP | odometry_noise(0.8),
}


class Feeder:
    """Each amcl answers a scan with the transform from its own map frame, named as its setting."""

    def __init__(self, drive: Drive) -> None:
        self.node, self.executor = rclpy.create_node("feeder", enable_rosout=False), new_executor()
        self._drive, self._answers = drive, {}
        self._tf = self.node.create_publisher(TFMessage, "/tf", 50)
        self._scan = self.node.create_publisher(LaserScan, "scan", 50)
        mounts = self.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        mounts.publish(link(0.0, BASE, "laser", Pose(drive.ahead)))
        self.node.create_subscription(TFMessage, "/tf", self._hear, 50)
        self.executor.add_node(self.node)

    def feed(self, index: int) -> list[Pose]:
        """Where each amcl then has the robot."""
        drive = self._drive
        stamp, odometry = EPOCH + drive.stamps[index], Pose(*drive.odometry[index].tolist())
        scan = LaserScan(ranges=drive.ranges[index].tolist(), range_max=80.0)
        scan.angle_min, scan.angle_increment = drive.angles[0], np.diff(drive.angles)[0]
        set_header(scan, stamp, "laser")
        self._tf.publish(link(stamp, "odom", BASE, odometry))
        for _ in range(30):
            self._scan.publish(scan)
            until = time.monotonic() + 1.0
            while time.monotonic() < until:
                answers = [self._answers.get(name, (0.0, Pose())) for name in SETTINGS]
                if all(abs(own - stamp) < 1e-4 for own, _ in answers):
                    return [pose.then(odometry) for _, pose in answers]
                self.executor.spin_once(timeout_sec=0.1)
        sys.exit("amcl does not answer")

    def _hear(self, message: TFMessage) -> None:
        for own in message.transforms:
            pose = planar(own.transform.translation, own.transform.rotation)
            self._answers[own.header.frame_id] = stamp_of(own) - 1.0, pose  # transform_tolerance


def compare(name: str, folder: Path) -> None:
    drive = from_reference(building(name))
    start = {"set_initial_pose": True, "initial_pose": Pose(*drive.reference[0].tolist())._asdict()}
    commands = [
        [
            *peer_command("amcl", start | own | {"global_frame_id": key}, folder / f"{key}.yaml"),
            *("-r", f"amcl:__node:={key}"),
        ]
        for key, own in SETTINGS.items()
    ]
    feeder, localizer, count = Feeder(drive), Localizer(drive.site), len(drive.stamps)
    poses, estimates, ours = [], [], 0.0
    with running(commands) as children:
        activate(feeder.node, feeder.executor, drive.site.map, SETTINGS)
        time.sleep(3.0)  # They digest the map.
        before = np.array([sum(child.cpu_times()[:2]) for child in children])
        for first in range(0, count, TURN):
            poses += map(feeder.feed, range(first, min(first + TURN, count)))
            events = list(drive.part(slice(first, first + TURN)).events())
            gc.freeze()  # As our node does, or collections would walk through all that is kept.
            began = time.thread_time()
            estimates += [own for event in events for own in localizer.add(event)]
            ours += time.thread_time() - began
        costs = np.array([sum(child.cpu_times()[:2]) for child in children]) - before
    feeder.node.destroy_node()
    scored = drive.stamps >= drive.stamps[0] + SCORED_FROM
    misses = (np.array(poses) - drive.reference[:, None])[scored, :, :2]
    errors = np.sqrt(np.nanmean((misses**2).sum(axis=2), axis=0))
    print(f"{name}, ours: {figures(drive, estimates)['RMSE']:.3f} m, {1e3 * ours / count:.2f} ms")
    for key, error, cost in list(zip(SETTINGS, errors, costs - costs[0], strict=True))[1:]:
        ratio = f"we take {ours / cost:.2f} times that"
        print(
            f"{name}, amcl {key}: {error:.3f} m, {1e3 * cost / count:.2f} ms; {ratio}", flush=True
        )


if __name__ == "__main__":
    os.environ |= isolation() | {"ROS_LOG_DIR": tempfile.gettempdir()}
    rclpy.init()
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder))
