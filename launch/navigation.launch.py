"""Our localization with Nav2's map server and navigation stack, and no AMCL."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch_ros.actions import PushRosNamespace

from beacon_localization.errors import InputError
from beacon_localization.files.documents import naming
from beacon_localization.files.parameter_file import is_nav2, read_sections
from beacon_localization.nodes.launching import (
    ARGUMENTS,
    SHARE,
    argument,
    is_set,
    require,
    scratch_folder,
)
from beacon_localization.nodes.nav2 import write_nav2_parameters


def start(context: LaunchContext) -> list[Action]:
    given, bringup = context.launch_configurations, Path(require("nav2_bringup"))
    if not given["map"]:
        raise InputError("Nav2 needs a map to plan in: give map:=map.yaml")
    namespace, named = given["namespace"].strip("/"), given["nav2_params_file"]
    with naming(params := Path(given["params_file"]).expanduser()):
        named = named or (params if is_nav2(read_sections(params)) else "")
    source = Path(named or bringup / "params/nav2_params.yaml").expanduser()
    file = write_nav2_parameters(source, scratch_folder(), namespace, require, stock=not named)

    # Nav2's nodes always read tf from their own namespace.
    ours = IncludeLaunchDescription(
        str(SHARE / "launch/localization.launch.py"),
        launch_arguments=[("remap_tf", "true"), ("nav2_params_file", file)],
    )
    theirs = bringup / "launch/navigation_launch.py"
    navigation = IncludeLaunchDescription(
        str(theirs),
        launch_arguments={
            "params_file": file,
            "namespace": namespace,
            "use_sim_time": str(is_set(given, "use_sim_time")).lower(),
            "use_composition": "False",
        }.items(),
    )
    pushes_itself = "pushrosnamespace" in theirs.read_text().lower()  # It does after Kilted.
    push = [PushRosNamespace(namespace)] if namespace and not pushes_itself else []
    # Each group has its own scope, since both files have an argument called params_file.
    return [GroupAction([ours]), GroupAction([*push, navigation])]


def generate_launch_description() -> LaunchDescription:
    names = (name for name in ARGUMENTS if name != "remap_tf")
    return LaunchDescription([*map(argument, names), OpaqueFunction(function=start)])
