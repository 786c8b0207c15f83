"""Our localization with Nav2's map server and navigation stack, and no AMCL."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch_ros.actions import Node, PushRosNamespace

SHARE = Path(get_package_share_directory("beacon_localization"))


def start(context: LaunchContext) -> list[Action]:
    given, nav2 = context.launch_configurations, Path(get_package_share_directory("nav2_bringup"))
    namespace, clock = given["namespace"], {"use_sim_time": given["use_sim_time"] == "true"}
    # Nav2's nodes always read tf from their own namespace.
    ours = IncludeLaunchDescription(
        str(SHARE / "launch/localization.launch.py"), launch_arguments=[("remap_tf", "true")]
    )
    map_server = Node(
        package="nav2_map_server",
        executable="map_server",
        name="map_server",
        parameters=[
            clock,
            {"yaml_filename": str(Path(given["map"]).expanduser().resolve(strict=True))},
        ],
        output="screen",
    )
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        name="lifecycle_manager_map",
        parameters=[clock, {"autostart": True, "node_names": ["map_server"]}],
        output="screen",
    )
    navigation = IncludeLaunchDescription(
        str(nav2 / "launch/navigation_launch.py"),
        launch_arguments=[
            ("params_file", given["nav2_params_file"] or str(nav2 / "params/nav2_params.yaml"))
        ],
    )
    # Each group has its own scope, since both included files have an argument called params_file.
    # navigation_launch.py takes the namespace for its parameters, but leaves the pushing to us.
    return [
        GroupAction([ours]),
        GroupAction([PushRosNamespace(namespace or "/"), map_server, manager, navigation]),
    ]


def generate_launch_description() -> LaunchDescription:
    argument = DeclareLaunchArgument
    return LaunchDescription(
        [
            argument("site", default_value="", description="A site file, in the map's frame."),
            argument("map", description="Nav2's map.yaml."),
            argument(
                "nav2_params_file",
                default_value="",
                description="Nav2's parameters; by default nav2_bringup's.",
            ),
            argument(
                "params_file",
                default_value=str(SHARE / "config/waffle_pi.yaml"),
                description="Our nodes' parameters.",
            ),
            argument(
                "calibration",
                default_value="",
                description="The calibration file to load and to save to.",
            ),
            argument("namespace", default_value="", description="The robot's namespace."),
            argument(
                "use_sim_time",
                default_value="false",
                choices=["true", "false"],
                description="Follow /clock.",
            ),
            argument(
                "rviz", default_value="false", choices=["true", "false"], description="Start rviz."
            ),
            OpaqueFunction(function=start),
        ]
    )
