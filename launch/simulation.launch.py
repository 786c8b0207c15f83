"""Localize a TurtleBot3 in Gazebo."""

import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    AppendEnvironmentVariable,
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node

from beacon_localization.errors import InputError
from beacon_localization.settings import SENSORS
from beacon_localization.simulation.scenario import Scenario, isolation

PACKAGE = "beacon_localization"
SHARE = Path(get_package_share_directory(PACKAGE))


def chosen_bridge(name: str) -> str:
    if name == "auto":
        name = "ros_gz" if "ros_gz_bridge" in get_packages_with_prefixes() else "ours"
    if not shutil.which("gz") or (name == "ours" and not find_spec("gz")):
        raise InputError("the simulation needs Gazebo and a bridge: install ros-$ROS_DISTRO-ros-gz")
    return name


def start(context: LaunchContext) -> list[Action]:
    given, bridge = (
        context.launch_configurations,
        chosen_bridge(context.launch_configurations["bridge"]),
    )
    folder = Path(tempfile.mkdtemp(prefix="beacon_localization_"))
    scenario = Scenario(
        Path(given["site"]).expanduser().resolve(),
        folder,
        int(given["seed"]),
        tuple(given["sensors"].lower().replace(",", " ").split()) or SENSORS,
        float(given["distance"]),
        given["target"],
        speed=float(given["speed"]),
        upstream=given["model"] == "upstream",
    )
    scenario.prepare()

    actions: list[Action] = [SetEnvironmentVariable(*entry) for entry in isolation().items()]
    cleanup = OpaqueFunction(function=lambda _: shutil.rmtree(folder, ignore_errors=True))
    actions.append(RegisterEventHandler(OnShutdown(on_shutdown=[cleanup])))
    if scenario.upstream:
        models = Path(get_package_share_directory("turtlebot3_gazebo")) / "models"
        actions.append(AppendEnvironmentVariable("GZ_SIM_RESOURCE_PATH", str(models)))
    # The arguments that both files declare pass straight through.
    actions.append(
        IncludeLaunchDescription(
            str(SHARE / "launch/localization.launch.py"),
            launch_arguments={
                "use_sim_time": "true",
                "calibration": str(scenario.calibration),
                "map": str(scenario.map) if scenario.uses_map else "",
            }.items(),
        )
    )
    nodes = {(PACKAGE, name): values for name, values in scenario.nodes().items()}
    if bridge == "ros_gz":
        del nodes[PACKAGE, "gazebo_bridge"]
        nodes["ros_gz_bridge", "parameter_bridge"] = {
            "config_file": str(SHARE / "config/ros_gz_bridge.yaml")
        }
    remappings = [("/tf", "tf"), ("/tf_static", "tf_static")] if given["remap_tf"] == "true" else []
    for (package, executable), values in nodes.items():
        # A file keeps each value's type, whatever its text looks like.
        file = folder / f"{executable}.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        actions.append(
            Node(
                package=package,
                executable=executable,
                namespace=given["namespace"] or "/",
                parameters=[str(file)],
                remappings=remappings,
                output="screen",
                on_exit=Shutdown(reason=f"{executable} ended"),
            )
        )
    actions.append(
        ExecuteProcess(
            cmd=scenario.gazebo(), name="gazebo", on_exit=Shutdown(reason="Gazebo ended")
        )
    )
    if given["gui"] == "true":
        actions.append(ExecuteProcess(cmd=["gz", "sim", "-g"], name="gazebo_gui"))
    return actions


def generate_launch_description() -> LaunchDescription:
    argument, switch = DeclareLaunchArgument, ["true", "false"]
    return LaunchDescription(
        [
            argument(
                "site",
                default_value=str(SHARE / "config/room.yaml"),
                description="The site file, from which the world is made.",
            ),
            argument(
                "params_file",
                default_value=str(SHARE / "config/waffle_pi.yaml"),
                description="The robot's parameters.",
            ),
            argument("seed", default_value="0", description="Draws the errors and the start pose."),
            argument(
                "estimator",
                default_value="",
                description="trilateration, ekf (the default), iekf or ukf.",
            ),
            argument(
                "sensors",
                default_value="",
                description="Any of ranges,wheels,imu,markers,walls,map.",
            ),
            argument("distance", default_value="1000", description="How far to drive, in metres."),
            argument(
                "target", default_value="", description="Then drive to this target of the site."
            ),
            argument(
                "model",
                default_value="ours",
                choices=["ours", "upstream"],
                description="Our robot, or turtlebot3_gazebo's.",
            ),
            argument(
                "bridge",
                default_value="auto",
                choices=["auto", "ours", "ros_gz"],
                description="auto takes ros_gz_bridge where it is installed.",
            ),
            argument(
                "speed",
                default_value="1.0",
                description="The most simulated seconds in a real one.",
            ),
            argument("namespace", default_value="", description="The robot's namespace."),
            argument(
                "remap_tf",
                default_value="false",
                choices=switch,
                description="Put /tf and /tf_static in the namespace, as Nav2 does.",
            ),
            argument(
                "gui", default_value="false", choices=switch, description="Show Gazebo's window."
            ),
            argument("rviz", default_value="false", choices=switch, description="Start rviz."),
            OpaqueFunction(function=start),
        ]
    )
