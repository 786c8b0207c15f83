"""What the amcl section of a Nav2 parameter file says of the robot, as our parameters."""

from collections.abc import Mapping
from typing import Any

from .documents import number

NAMES = {
    "global_frame_id": "map_frame",
    "odom_frame_id": "odom_frame",
    "base_frame_id": "base_frame",
    "scan_topic": "scan_topic",
    "map_topic": "map_topic",
    "tf_broadcast": "publish_tf",
}
LIMITS = {
    "laser_min_range": "scan_min_range",
    "laser_max_range": "scan_max_range",
    "transform_tolerance": "transform_tolerance",
}
"""Each counts only where it is positive."""
NOT_NEEDED = (
    "the amcl section gives the frames, topics, laser limits and initial pose; "
    "its tuning is not needed, and is ignored"
)


def from_amcl(section: Mapping[str, Any]) -> dict[str, Any]:
    values = {ours: section[theirs] for theirs, ours in NAMES.items() if theirs in section}
    values |= {k: str(v).lstrip("/") for k, v in values.items() if k.endswith("_frame")}
    for theirs, ours in LIMITS.items():
        if (limit := number(section.get(theirs, 0.0), f"amcl: {theirs}")) > 0.0:
            values[ours] = limit
    if section.get("set_initial_pose"):
        nested = section.get("initial_pose")
        nested = nested if isinstance(nested, dict) else {}
        values["initial_pose"] = [
            number(section.get(f"initial_pose.{axis}", nested.get(axis, 0.0)), "amcl: initial_pose")
            for axis in ("x", "y", "yaw")
        ]
    if section.get("always_reset_initial_pose"):
        values["remember_pose"] = False
    return values
