"""A Nav2 parameter file and its behaviour trees, fitted to a localizer that can say "lost"."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from ..errors import InputError
from ..files.documents import mapping, naming, parse, read_text

FOR_EVER = 1e7
"""s. Nav2's own limit is 60 s without map → odom, after which it never starts."""
ANSWER_MS = 1000
"""ms. With Nav2's own 20, a goal aborts whenever the computer is busy for a moment."""
DOCK_CLEARANCE = 0.45
"""m. With Nav2's 0.3, a marker that the lidar sees is a collision before the robot is docked."""
WAITS = 30
"""Times that a goal waits a second for the pose, and goes on."""
TREES = {
    "default_nav_to_pose_bt_xml": "navigate_to_pose_w_replanning_and_recovery.xml",
    "default_nav_through_poses_bt_xml": "navigate_through_poses_w_replanning_and_recovery.xml",
}
LOST_CODES = {"FollowPath": "102;103", "ComputePathToPose": "202", "ComputePathThroughPoses": "302"}
"""From nav2_msgs: there is no transform, or the robot has been found far from its path."""
DRIVERS = (
    "controller_server", "behavior_server", "velocity_smoother", "collision_monitor",
    "docking_server",
)  # fmt: skip
"""The nodes that send or pass on cmd_vel."""
OWN_TOPICS = re.compile(r"/(scan|odom|map|(local|global)_costmap/.*)")
"""Files for a single robot give these as absolute, though each robot has its own."""


def write_nav2_parameters(
    source: Path, folder: Path, namespace: str, share: Callable[[str], str], stock: bool = False
) -> str:
    """Into `folder`, with the trees. `share` finds a package; `stock` is Nav2's own file."""
    prefix = f"/{namespace.strip('/')}".rstrip("/")
    with naming(source):
        # What only nav2_bringup's top launch file fills in.
        text = re.sub(r"\b(KEEPOUT|SPEED)_ZONE_ENABLED\b", "false", read_text(source))
        tree = mapping(parse(text.replace("<robot_namespace>", prefix), typed=True, repeats=True))
        nodes = dict(_nodes(tree))
    for name in ("global_costmap", "local_costmap"):
        nodes.get(name, {}).setdefault("initial_transform_timeout", FOR_EVER)
    # Jazzy's own file sends Twist, and a TurtleBot3 takes that only on Humble.
    for name in DRIVERS if stock and os.environ.get("ROS_DISTRO") != "humble" else ():
        nodes.get(name, {}).setdefault("enable_stamped_cmd_vel", True)
    docking = nodes.get("docking_server", {})
    for plugin in docking.get("dock_plugins", ()):  # The plugin's own default has the other sign.
        docking.get(plugin, {}).setdefault("external_detection_rotation_pitch", -1.57)
    if stock and "controller" in docking:
        docking["controller"]["dock_collision_threshold"] = DOCK_CLEARANCE
    navigator = nodes.get("bt_navigator", {})
    navigator["default_server_timeout"] = max(navigator.get("default_server_timeout", 0), ANSWER_MS)
    for key, usual in TREES.items():
        named = navigator.get(key) or f"{share('nav2_bt_navigator')}/behavior_trees/{usual}"
        path = Path(re.sub(r"\$\(find-pkg-share (\w+)\)", lambda found: share(found[1]), named))
        if path.is_file():
            with naming(path):
                (folder / f"{key}.xml").write_text(waiting_tree(path.read_bytes()), "utf-8")
            navigator[key] = str(folder / f"{key}.xml")
    scan_is_shared = str(nodes.get("amcl", {}).get("scan_topic")).startswith("/")
    _into_namespace(tree, prefix, keep="/scan" if scan_is_shared else "")
    (folder / "nav2.yaml").write_text(yaml.safe_dump(tree, sort_keys=False))
    return str(folder / "nav2.yaml")


def waiting_tree(text: bytes) -> str:
    """The same tree, which tries again for a while where it fails because the robot is lost."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"not XML: {error}") from None
    codes = {
        (node.attrib["error_code_id"], code)
        for name, code in LOST_CODES.items()
        for node in root.iter(name)
        if "error_code_id" in node.attrib
    }
    trees, wanted = root.findall("BehaviorTree"), root.get("main_tree_to_execute")
    if codes:  # Humble's trees have no codes, and try again after any failure.
        main, add = (
            next((k for k in trees if k.get("ID") == wanted), trees[0]),
            ElementTree.SubElement,
        )
        main.remove(navigate := main[0])
        retry = add(main, "RecoveryNode", name="WaitUntilLocalized", number_of_retries=str(WAITS))
        retry.append(navigate)
        causes = add(recover := add(retry, "Sequence"), "Fallback")
        for key, code in sorted(codes):
            add(causes, "AreErrorCodesPresent", error_code=key, error_codes_to_check=code)
        add(recover, "Wait", wait_duration="1.0")
        # Scans were laid down in the wrong place before the robot knew that it was lost.
        for name in ("global_costmap", "local_costmap"):
            add(recover, "ClearEntireCostmap", service_name=f"{name}/clear_entirely_{name}")
    return ElementTree.tostring(root, encoding="unicode")


def _nodes(tree: dict[str, Any], name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, entry in tree.items():
        if isinstance(entry, dict) and key == "ros__parameters":
            yield name, entry
        elif isinstance(entry, dict):
            yield from _nodes(entry, str(key).rpartition("/")[2])


def _into_namespace(tree: dict[str, Any], prefix: str, keep: str) -> None:
    for key, entry in tree.items():
        if isinstance(entry, dict):
            _into_namespace(entry, prefix, keep)
        elif str(key).endswith("topic") and OWN_TOPICS.fullmatch(str(entry)) and entry != keep:
            tree[key] = prefix + entry
