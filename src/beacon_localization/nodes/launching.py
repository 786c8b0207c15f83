"""What the launch files share."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument

from ..errors import InputError

PACKAGE = "beacon_localization"
SHARE = Path(get_package_share_directory(PACKAGE))
ARGUMENTS: dict[str, tuple[str | bool, str]] = {
    "map": ("", "Nav2's map.yaml."),
    "site": ("", "The site file, in the map's frame."),
    "params_file": (str(SHARE / "config/waffle_pi.yaml"), "Our parameters, or Nav2's."),
    "nav2_params_file": ("", "Nav2's parameters, where params_file has ours."),
    "calibration": ("", "The calibration file to load and to save to."),
    "estimator": ("", "trilateration, ekf (the default), iekf or ukf."),
    "sensors": ("", "Any of ranges,wheels,imu,markers,walls,map,fixes."),
    "namespace": ("", "The robot's namespace."),
    "remap_tf": (False, "Put /tf and /tf_static in the namespace, as Nav2 does."),
    "use_sim_time": (False, "Follow /clock."),
    "rviz": (False, "Start rviz."),
}
"""Each one's default and description."""


def argument(name: str, default: str | bool | None = None, description: str = "") -> Any:
    usual, text = ARGUMENTS.get(name, ("", ""))
    value = usual if default is None else default
    choices = ["true", "false", "True", "False"] if isinstance(value, bool) else None
    return DeclareLaunchArgument(
        name,
        default_value=str(value).lower() if choices else value,
        description=description or text,
        choices=choices,
    )


def is_set(given: Mapping[str, str], name: str) -> bool:
    return given.get(name, "").lower() == "true"


def tf_remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    return [("/tf", "tf"), ("/tf_static", "tf_static")] if is_set(given, "remap_tf") else []


def is_installed(package: str) -> bool:
    return package in get_packages_with_prefixes()


def require(package: str) -> str:
    """The package's share folder."""
    if not is_installed(package):
        raise InputError(
            f"this needs {package}: install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        )
    return get_package_share_directory(package)


def scratch_folder() -> Path:
    """It goes when the launch ends."""
    folder = tempfile.mkdtemp(prefix=f"{PACKAGE}_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
