"""Localize a TurtleBot3 in Gazebo, on a tour of the site or under Nav2."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    AppendEnvironmentVariable,
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch_ros.actions import Node, SetRemap

from beacon_localization.errors import InputError
from beacon_localization.nodes.launching import (
    PACKAGE,
    SHARE,
    argument,
    is_installed,
    is_set,
    require,
    scratch_folder,
    tf_remappings,
)
from beacon_localization.nodes.plan import Plan
from beacon_localization.settings import SENSORS
from beacon_localization.simulation.scenario import Scenario, isolation


def chosen_bridge(name: str) -> str:
    if name == "auto":
        name = "ros_gz" if is_installed("ros_gz_bridge") else "ours"
    if not shutil.which("gz") or (name == "ours" and not find_spec("gz")):
        raise InputError("the simulation needs Gazebo and a bridge: install ros-$ROS_DISTRO-ros-gz")
    return name


def start(context: LaunchContext) -> list[Action]:
    given, folder = context.launch_configurations, scratch_folder()
    bridge, nav2 = chosen_bridge(given["bridge"]), is_set(given, "nav2")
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
    if scenario.upstream:
        models = Path(require("turtlebot3_gazebo")) / "models"
        actions.append(AppendEnvironmentVariable("GZ_SIM_RESOURCE_PATH", str(models)))
    # The arguments that both files declare pass straight through.
    included = IncludeLaunchDescription(
        str(SHARE / f"launch/{'navigation' if nav2 else 'localization'}.launch.py"),
        launch_arguments={
            "use_sim_time": "true",
            "site": str(scenario.surveyed),
            "calibration": str(scenario.calibration),
            "map": str(scenario.map) if scenario.uses_map or nav2 else "",
            "rviz": given["rviz"] or given["nav2"],
        }.items(),
    )
    # Nav2's commands, too, must never reach a real robot.
    senders = ("collision_monitor", "docking_server") if nav2 else ()
    remaps = [SetRemap(f"{name}:cmd_vel", "simulation/cmd_vel") for name in senders]
    actions.append(GroupAction([*remaps, included]))
    nodes = {(PACKAGE, name): values for name, values in scenario.nodes().items()}
    if nav2:
        del nodes[PACKAGE, "simulated_driver"]
    if bridge == "ros_gz":
        del nodes[PACKAGE, "gazebo_bridge"]
        nodes["ros_gz_bridge", "parameter_bridge"] = {
            "config_file": str(SHARE / "config/ros_gz_bridge.yaml")
        }
    for (package, executable), values in nodes.items():
        actions.append(
            Node(
                package=package,
                executable=executable,
                namespace=given["namespace"] or "/",
                parameters=[Plan([], {"*": values}).write(folder / f"{executable}.yaml")],
                remappings=tf_remappings({"remap_tf": "true"} if nav2 else given),
                output="screen",
                on_exit=Shutdown(reason=f"{executable} ended"),
            )
        )
    actions.append(
        ExecuteProcess(
            cmd=scenario.gazebo(), name="gazebo", on_exit=Shutdown(reason="Gazebo ended")
        )
    )
    if is_set(given, "gui"):
        actions.append(ExecuteProcess(cmd=["gz", "sim", "-g"], name="gazebo_gui"))
    return actions


def generate_launch_description() -> LaunchDescription:
    shared = ("params_file", "nav2_params_file", "estimator", "sensors", "namespace", "remap_tf")
    return LaunchDescription(
        [
            argument("site", str(SHARE / "config/room.yaml"), "The world is made from this site."),
            *map(argument, shared),
            argument("nav2", False, "Let Nav2 drive, to the goals that you send."),
            argument("rviz", "", "Whether to start rviz. By default, with Nav2."),
            argument("seed", "0", "Draws the errors and the start pose."),
            argument("distance", "1000", "How far to drive, in metres."),
            argument("target", "", "Then drive to this target of the site."),
            argument("speed", "1.0", "The most simulated seconds in a real one."),
            argument("gui", False, "Show Gazebo's window."),
            DeclareLaunchArgument(
                "model",
                default_value="ours",
                choices=["ours", "upstream"],
                description="Our robot, or turtlebot3_gazebo's.",
            ),
            DeclareLaunchArgument(
                "bridge",
                default_value="auto",
                choices=["auto", "ours", "ros_gz"],
                description="auto takes ros_gz_bridge where it is installed.",
            ),
            OpaqueFunction(function=start),
        ]
    )
