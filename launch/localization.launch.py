"""Localize a real robot, or one that a bag plays. It takes the place of Nav2's localization."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction, Shutdown
from launch_ros.actions import Node

from beacon_localization.files.site_file import read_place
from beacon_localization.nodes.launching import (
    ARGUMENTS,
    PACKAGE,
    SHARE,
    argument,
    is_installed,
    is_set,
    require,
    scratch_folder,
    tf_remappings,
)
from beacon_localization.nodes.plan import plan
from beacon_localization.nodes.rviz_config import write_config
from beacon_localization.settings import LocalizationSettings


def start(context: LaunchContext) -> list[Node]:
    given, folder = context.launch_configurations, scratch_folder()
    nav2, clock = given["nav2_params_file"], {"use_sim_time": is_set(given, "use_sim_time")}
    planned = plan(
        Path(given["params_file"]).expanduser(),
        given["namespace"],
        {name: given[name] for name in ("map", "site", "calibration", "estimator", "sensors")},
        nav2=Path(nav2).expanduser() if nav2 else None,
        **{name: is_set(given, name) for name in ("one_process", "camera_node", "use_sim_time")},
    )
    file = planned.write(folder / "parameters.yaml")
    own = vars(LocalizationSettings()) | planned.parameters["localization"]

    def node(package: str, executable: str, *parameters: object, **more: object) -> Node:
        return Node(
            package=package,
            executable=executable,
            namespace=given["namespace"] or "/",
            parameters=list(parameters),
            remappings=tf_remappings(given),
            output="screen",
            **more,
        )

    nodes = [
        node(PACKAGE, name, file, on_exit=Shutdown(reason=f"{name} ended"))
        for name in planned.executables
    ]
    if own["map"] and is_set(given, "map_server") and is_installed("nav2_map_server"):
        require("nav2_lifecycle_manager")
        served = {"yaml_filename": own["map"], "frame_id": own["map_frame"]}
        served["topic_name"] = own["map_topic"] or "map"
        managed = {"autostart": True, "node_names": ["map_server"]}
        nodes += [
            node("nav2_map_server", "map_server", clock | served, name="map_server"),
            node(
                "nav2_lifecycle_manager",
                "lifecycle_manager",
                clock | managed,
                name="lifecycle_manager_localization",
            ),
        ]
    if is_set(given, "rviz"):
        require("rviz2")
        config = write_config(
            folder / "localization.rviz",
            SHARE / "config",
            read_place(own["site"], own["map"]),
            own["map_frame"],
            own["scan_topic"].split(",")[0],
            nav2=bool(nav2) and is_installed("nav2_rviz_plugins"),
        )
        nodes.append(node("rviz2", "rviz2", clock, arguments=["-d", config]))
    return nodes


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *map(argument, ARGUMENTS),
            argument("one_process", True, "Run all but the camera node in one process."),
            argument("camera_node", True, "False where marker_detection runs elsewhere."),
            argument("map_server", True, "Serve the map to Nav2, where that is installed."),
            OpaqueFunction(function=start),
        ]
    )
