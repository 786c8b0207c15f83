"""Runs a scenario with no ros2 launch: the same executables, with the same parameter files."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path as FilePath

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from tqdm import tqdm

from ..errors import InputError
from ..estimation.gaussian import Array
from ..files.bag_writer import BagWriter
from ..nodes.plan import Plan, plan
from ..nodes.shell import new_executor
from ..scoring import Path
from .processes import Processes
from .recorder import Recorder
from .scenario import Scenario, isolation

MODULES = {
    "gazebo_bridge": "simulation.bridge_node",
    "simulated_beacons": "simulation.beacon_node",
    "simulated_driver": "simulation.driver_node",
}
START_SECONDS = 180.0
"""Real seconds, enough for software rendering on a loaded machine."""
STUCK_SECONDS = 240.0
"""Simulated seconds with no progress, enough to wander twice round a room that has a twin."""


def run(
    scenario: Scenario, params: FilePath, estimator: str, gui: bool
) -> tuple[dict[str, Path], Array]:
    """Writes the bag. Returns the paths on pose, odom and ground_truth, and each pose's flag."""
    folder = scenario.folder
    os.environ |= isolation() | {
        "ROS_DOMAIN_ID": str(30 + os.getpid() % 70),
        "ROS_LOG_DIR": str(folder / "logs/ros"),
    }
    files = {"site": str(scenario.surveyed), "calibration": str(scenario.calibration)}
    files["map"] = str(scenario.map) if scenario.uses_map else ""
    chosen = {"estimator": estimator, "sensors": ",".join(scenario.sensors)}
    ours = plan(params, "", files | chosen, use_sim_time=True)
    ours.parameters["localization"]["remember_pose"] = False
    own = {k: v | {"use_sim_time": k != "gazebo_bridge"} for k, v in scenario.nodes().items()}
    nodes = Plan([*own, *ours.executables], own | ours.parameters)
    file = nodes.write(folder / "world/parameters.yaml")

    with Processes(folder / "logs") as processes, BagWriter(folder / "bag", compress=True) as bag:
        for name in nodes.executables:
            module = f"beacon_localization.{MODULES.get(name, f'nodes.{name}')}"
            command = [sys.executable, "-m", module, "--ros-args", "--params-file", file]
            processes.start("localization" if name == "all_in_one" else name, command)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        recorder, executor = Recorder(bag, scenario.sensors), new_executor()
        executor.add_node(recorder)

        def wait(done: Callable[[], object], seconds: float, failure: str) -> None:
            deadline = time.monotonic() + seconds
            while not done():
                processes.check()
                if time.monotonic() > deadline:
                    raise InputError(f"{failure}; see {folder / 'logs'}")
                for _ in range(20):
                    executor.spin_once(timeout_sec=0.01)

        try:
            print("starting the nodes and Gazebo", file=sys.stderr)
            wait(
                lambda: (
                    {*nodes.parameters} - {"amcl"} <= {*recorder.get_node_names()}
                    and recorder.count_subscribers("initialpose")
                ),
                START_SECONDS,
                "the nodes did not start",
            )
            processes.start("gazebo", scenario.gazebo())
            if gui:
                processes.start("gazebo_gui", ["gz", "sim", "-g"])
            wait(lambda: recorder.scanning, START_SECONDS, "Gazebo sends no scans")
            _drive(recorder, wait)
        finally:
            executor.shutdown()
            recorder.destroy_node()
            rclpy.shutdown()
    tracks = {
        topic: Path(*map(np.array, zip(*rows, strict=True)))
        for topic, rows in recorder.tracks.items()
    }
    return tracks, np.array(recorder.localized)


def _drive(recorder: Recorder, wait: Callable[[Callable[[], object], float, str], None]) -> None:
    def pass_a_second() -> None:
        until = recorder.time + 1.0
        wait(lambda: recorder.time > until, START_SECONDS, "Gazebo's clock has stopped")

    with tqdm(
        total=100, desc="driving", unit="%", mininterval=0.5 if sys.stderr.isatty() else 10.0
    ) as bar:
        moved = recorder.time
        while recorder.progress < 1.0:
            pass_a_second()
            if int(100 * recorder.progress) > bar.n:
                bar.update(int(100 * recorder.progress) - bar.n)
                moved = recorder.time
            if recorder.time - moved > STUCK_SECONDS:
                raise InputError(
                    "the robot is not localized well enough to drive; see logs/localization.log"
                )
    pass_a_second()
