"""Localize a real robot, or one that a bag plays."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from beacon_localization.nodes.plan import plan

PACKAGE = "beacon_localization"
CONFIG = Path(get_package_share_directory(PACKAGE)) / "config"
SWITCH = ["true", "false"]


def start(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    namespace = given["namespace"]
    shared = {"use_sim_time": given["use_sim_time"].lower() == "true"}
    remappings = [("/tf", "tf"), ("/tf_static", "tf_static")] if given["remap_tf"] == "true" else []
    planned = plan(
        Path(given["params_file"]).expanduser(),
        namespace,
        one_process=given["one_process"] == "true",
        camera_node=given["camera_node"] == "true",
        **{name: given[name] for name in ("map", "site", "calibration", "estimator", "sensors")},
    )
    nodes = [
        Node(
            package=PACKAGE,
            executable=executable,
            name=None if executable == "all_in_one" else executable,
            namespace=namespace or "/",
            parameters=[
                str(Path(given["params_file"]).expanduser()),
                shared
                | {name: ParameterValue(text, value_type=str) for name, text in values.items()},
            ],
            remappings=remappings,
            output="screen",
            on_exit=Shutdown(reason=f"{executable} ended"),
        )
        for executable, values in planned.items()
    ]
    if given["rviz"] == "true":
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", str(CONFIG / "localization.rviz")],
                parameters=[shared],
                remappings=remappings,
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    argument = DeclareLaunchArgument
    return LaunchDescription(
        [
            argument(
                "map",
                default_value="",
                description="Nav2's map.yaml. With no site either, the map topic is awaited.",
            ),
            argument("site", default_value="", description="The site file."),
            argument(
                "params_file",
                default_value=str(CONFIG / "waffle_pi.yaml"),
                description="The robot's parameters.",
            ),
            argument(
                "calibration",
                default_value="",
                description="The calibration file to load and to save to.",
            ),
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
            argument("namespace", default_value="", description="The robot's namespace."),
            argument(
                "remap_tf",
                default_value="false",
                choices=SWITCH,
                description="Put /tf and /tf_static in the namespace, as Nav2 does.",
            ),
            argument(
                "use_sim_time",
                default_value="false",
                choices=[*SWITCH, "True", "False"],
                description="Follow /clock.",
            ),
            argument(
                "one_process",
                default_value="false",
                choices=SWITCH,
                description="Run all but the camera node in one process.",
            ),
            argument(
                "camera_node",
                default_value="true",
                choices=SWITCH,
                description="False where marker_detection runs on another computer.",
            ),
            argument("rviz", default_value="false", choices=SWITCH, description="Start rviz."),
            OpaqueFunction(function=start),
        ]
    )
