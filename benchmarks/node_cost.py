"""CPU, memory, delay and error of our node, beside Nav2's amcl and robot_localization's ekf_node.

usage: node_cost.py [runs] [seconds]

All get the same drive in real time, at a TurtleBot3's rates. They run at once, each in its own ROS
domain, since a computer's speed changes from minute to minute. Where the two peers are not
installed, nodes that only pass their messages on, on our own executor, stand in for them.
"""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from multiprocessing import Manager, Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import rclpy
import yaml
from ament_index_python.packages import get_package_prefix, get_packages_with_prefixes
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan, Range
from tf2_msgs.msg import TFMessage

from beacon_localization.events import Odometry as OdometryEvent
from beacon_localization.files.map_file import write_map
from beacon_localization.files.site_file import read_site
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import planar, set_header, set_planar, stamp_of
from beacon_localization.nodes.shell import LATCHED, SENSOR, new_executor
from beacon_localization.settings import LocalizationSettings
from beacon_localization.simulation.kinematic import SENSOR_STEPS, STEP_SECONDS, World
from beacon_localization.simulation.lidar import SCANNER
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.navigator import Navigator
from beacon_localization.simulation.scenario import isolation

SITE = Path(__file__).resolve().parents[1] / "config/room.yaml"
WARM_SECONDS = 15.0
BASE = "base_footprint"
TYPES = {
    "ranges": Range, "scan": LaserScan, "odom": Odometry, "/tf": TFMessage,
    "amcl_pose": PoseWithCovarianceStamped, "odometry/filtered": Odometry,
}  # fmt: skip
PASSED = {
    "amcl": {"scan": ["amcl_pose"], "/tf": []},
    "ekf_node": {"odom": ["odometry/filtered", "/tf"], "amcl_pose": [], "/tf": []},
}
PEERS = {"amcl": "nav2_amcl", "ekf_node": "robot_localization"}


class Cost(NamedTuple):
    share: float
    """Of one core."""
    megabytes: float
    rmse: float
    """Of the base, as map → odom and the odometry place it."""
    delay: float
    """The median, in seconds, from odometry in to our transform out."""


def pass_messages(name: str) -> None:
    rclpy.init()
    node, executor = rclpy.create_node(name), new_executor()
    for topic, outputs in PASSED[name].items():
        own = [(node.create_publisher(TYPES[k], k, 10), TYPES[k]()) for k in outputs]
        node.create_subscription(
            TYPES[topic], topic, lambda _, own=own: [p.publish(m) for p, m in own], SENSOR
        )
    executor.add_node(node)
    while True:
        executor.spin_once(timeout_sec=0.2)


def link(stamp: float, parent: str, child: str, pose: Pose) -> TFMessage:
    own = TransformStamped(child_frame_id=child)
    set_header(own, stamp, parent)
    set_planar(own.transform.translation, own.transform.rotation, pose)
    return TFMessage(transforms=[own])


def peer_command(name: str, given: dict, file: Path) -> list[str]:
    file.write_text(yaml.safe_dump({"/**": {"ros__parameters": given}}))
    program = f"{get_package_prefix(PEERS[name])}/lib/{PEERS[name]}/{name}"
    return [program, "--ros-args", "--params-file", str(file)]


def activate(node, executor, grid, names=("amcl",)) -> None:
    """In place of Nav2's map server and lifecycle manager, whose cost is not counted."""
    message = OccupancyGrid(data=grid.cells.ravel().tolist())
    message.header.frame_id, info = "map", message.info
    (info.height, info.width), info.resolution = grid.cells.shape, grid.resolution
    set_planar(info.origin.position, info.origin.orientation, grid.origin)
    node.create_publisher(OccupancyGrid, "map", LATCHED).publish(message)
    for name in names:
        client = node.create_client(ChangeState, f"{name}/change_state")
        if not client.wait_for_service(timeout_sec=60.0):
            raise RuntimeError(f"{name} did not start")
        time.sleep(1.0)  # For the way back, which is discovered apart.
        for change in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            answer = client.call_async(ChangeState.Request(transition=Transition(id=change)))
            while not answer.done():
                executor.spin_once(timeout_sec=0.1)


@contextmanager
def running(commands: list[list[str]]):
    children = [psutil.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        yield children
    finally:
        for child in children:
            child.send_signal(signal.SIGINT)
        for child in psutil.wait_procs(children, timeout=10)[1]:
            child.kill()


class Robot:
    """Publishes a drive, and listens to /tf as Nav2 would."""

    def __init__(self, sensors: tuple[str, ...]) -> None:
        site = read_site(SITE)
        self.node, self.executor = rclpy.create_node("robot", enable_rosout=False), new_executor()
        self.world = World(site, 0, sensors)
        self.grid = draw_map(self.world.room, 0)
        self._navigator = Navigator(site, self.world.room, math.inf)
        self._out = {
            topic: self.node.create_publisher(TYPES[topic], topic, 50)
            for topic in ("ranges", "scan", "odom", "/tf")
        }
        self._odometry, self._to_map, self._sent = Pose(), None, {}
        self.misses, self.delays = [], []
        self.node.create_subscription(TFMessage, "/tf", self._hear_tf, 50)
        mounts = self.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        mounts.publish(link(0.0, BASE, "base_scan", SCANNER))
        self.executor.add_node(self.node)

    def wait_for_subscribers(self) -> None:
        for _ in range(300):
            if all(self._out[topic].get_subscription_count() for topic in ("scan", "odom")):
                return
            time.sleep(0.2)
        sys.exit("the nodes did not start")

    def drive(self, seconds: float) -> None:
        self.misses, self.delays, due = [], [], time.perf_counter()
        for step in range(round(seconds / STEP_SECONDS)):
            messages = self._sense(stamp := time.time(), scanning=step % SENSOR_STEPS == 0)
            self._sent[round(stamp, 3)] = time.perf_counter()
            for topic, message in messages:  # Spread over the step, as separate drivers' are.
                self._out[topic].publish(message)
                due += STEP_SECONDS / (len(messages) - 1) * (topic != "odom")
                while (left := due - time.perf_counter()) > 0:
                    self.executor.spin_once(timeout_sec=left)
            if self._to_map:
                placed = self._to_map.then(self._odometry)
                self.misses.append(math.dist(placed[:2], self.world.pose[:2]))

    def stop(self) -> None:
        self.executor.remove_node(self.node)
        self.node.destroy_node()

    def _sense(self, stamp: float, scanning: bool) -> list:
        world, odometry = self.world, Odometry(child_frame_id=BASE)
        events, pings = world.step(*self._navigator.command(world.time, world.pose))
        pose = next(own.pose for own in events if isinstance(own, OdometryEvent))
        step, self._odometry, twist = self._odometry.to(pose).wrapped(), pose, odometry.twist
        set_header(odometry, stamp, "odom")
        set_planar(odometry.pose.pose.position, odometry.pose.pose.orientation, pose)
        twist.twist.linear.x, twist.twist.angular.z = step.x / STEP_SECONDS, step.yaw / STEP_SECONDS
        twist.covariance = 1e-4 * np.eye(6).ravel()
        messages = [("odom", odometry), ("/tf", link(stamp, "odom", BASE, pose))]
        for ping in pings:
            messages.append(("ranges", message := Range(range=ping.distance)))
            set_header(message, stamp, ping.beacon)
        if scanning:
            ranges, first, turn, _, _, period = world.scan()
            scan = LaserScan(ranges=ranges.tolist(), angle_min=first, angle_increment=turn)
            scan.range_max, scan.scan_time = 3.5, period
            set_header(scan, stamp, "base_scan")
            messages.append(("scan", scan))
        return messages

    def _hear_tf(self, message: TFMessage) -> None:
        for own in message.transforms:
            if own.header.frame_id == "map":
                self._to_map = planar(own.transform.translation, own.transform.rotation)
                stamp = stamp_of(own) - LocalizationSettings.transform_tolerance
                if sent := self._sent.get(round(stamp, 3)):
                    self.delays.append(time.perf_counter() - sent)


def has_peers() -> bool:
    return {*PEERS.values()} <= get_packages_with_prefixes().keys()


def peers(robot: Robot, folder: Path) -> list[list[str]]:
    """AMCL has its defaults and the true start. The EKF joins its pose to the wheels, at 30 Hz."""
    if not has_peers():
        return [[sys.executable, __file__, name] for name in PASSED]
    amcl = {"set_initial_pose": True, "initial_pose": robot.world.pose._asdict()}
    ekf = {
        "two_d_mode": True, "world_frame": "map", "base_link_frame": BASE,
        "odom0": "odom", "odom0_config": [k in (6, 7, 11) for k in range(15)],
        "pose0": "amcl_pose", "pose0_config": [k in (0, 1, 5) for k in range(15)],
    }  # fmt: skip
    given = amcl | ekf | {"tf_broadcast": False}
    return [peer_command(name, given, folder / "peers.yaml") for name in PEERS]


def ours(robot: Robot, folder: Path) -> list[list[str]]:
    """As localization.launch.py starts it, with no start pose."""
    write_map(folder / "map.yaml", robot.grid)
    given = [f"map:={folder / 'map.yaml'}", *[f"site:={SITE}"] * ("ranges" in robot.world.sensors)]
    words = [word for parameter in given for word in ("-p", parameter)]
    return [[sys.executable, "-m", "beacon_localization.nodes.all_in_one", "--ros-args", *words]]


def measure(domain: int, barrier, seconds: float, nodes, sensors, listening=False) -> Cost:
    """`barrier` makes all set-ups start their drives together."""
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    rclpy.init()
    robot = Robot(sensors)
    if listening:
        robot.node.create_subscription(PoseWithCovarianceStamped, "pose", lambda _: None, 50)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ROS_HOME"] = folder
        with running(nodes(robot, Path(folder))) as children:
            if nodes is peers and has_peers():
                activate(robot.node, robot.executor, robot.grid)
            robot.wait_for_subscribers()
            barrier.wait(timeout=120)
            robot.drive(WARM_SECONDS)
            before = sum(sum(child.cpu_times()[:2]) for child in children)
            robot.drive(seconds)
            cost = Cost(
                (sum(sum(child.cpu_times()[:2]) for child in children) - before) / seconds,
                sum(child.memory_info().rss for child in children) / 1e6,
                np.mean(np.square(robot.misses or math.nan)) ** 0.5,
                np.median(robot.delays or math.nan),
            )
    robot.stop()
    rclpy.shutdown()
    return cost


def main(runs: str = "3", seconds: str = "30") -> None:
    setups = {
        "amcl and ekf_node" if has_peers() else "passing messages": (peers, ("wheels",)),
        "map and wheels": (ours, ("wheels",)),
        "map, wheels and ranges": (ours, ("wheels", "ranges")),
        "the same, with a subscriber to pose": (ours, ("wheels", "ranges"), True),
    }
    os.environ |= isolation() | {"ROS_LOG_DIR": tempfile.gettempdir()}
    barrier, rounds = Manager().Barrier(len(setups)), []
    jobs = [(90 + k, barrier, float(seconds), *own) for k, own in enumerate(setups.values())]
    for _ in range(int(runs)):
        with Pool(len(jobs)) as pool:
            rounds.append(pool.starmap(measure, jobs, chunksize=1))
        print("shares of a core:", *(f"{cost.share:.2%}" for cost in rounds[-1]), flush=True)
    costs = [Cost(*own) for own in np.mean(rounds, axis=0)]
    for title, cost in zip(setups, costs, strict=True):
        print(
            f"{title}: {cost.share:.2%} of a core ({cost.share / costs[0].share:.2f} times), "
            f"{cost.megabytes:.0f} MB ({cost.megabytes / costs[0].megabytes:.2f} times), "
            f"{cost.rmse:.3f} m RMSE"
            + f", the transform is {1e3 * cost.delay:.0f} ms old"
            * (cost is not costs[0])
        )


if __name__ == "__main__":
    (pass_messages if {*sys.argv} & PASSED.keys() else main)(*sys.argv[1:])
