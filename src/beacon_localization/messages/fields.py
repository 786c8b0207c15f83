"""Headers, poses and field paths, on any message object."""

import math
from functools import cache
from typing import Any

import numpy as np

from ..errors import InputError, unknown_name
from ..geometry import Mount, Pose, matrix_of, quaternion_of, yaw_of

Message = Any


def stamp_of(message: Message) -> float:
    """Zero where there is none."""
    header = getattr(message, "header", None)
    return header.stamp.sec + header.stamp.nanosec * 1e-9 if header else 0.0


def frame_of(message: Message) -> str:
    header = getattr(message, "header", None)
    return header.frame_id.lstrip("/") if header else ""


def split_stamp(stamp: float) -> tuple[int, int]:
    """Seconds and nanoseconds."""
    seconds = math.floor(stamp)
    carry, nanoseconds = divmod(round((stamp - seconds) * 1e9), 10**9)
    return seconds + carry, nanoseconds


def set_header(message: Message, stamp: float, frame: str) -> None:
    header = message.header
    (header.stamp.sec, header.stamp.nanosec), header.frame_id = split_stamp(stamp), frame


def planar(position: Message, orientation: Message) -> Pose:
    yaw = yaw_of(orientation.x, orientation.y, orientation.z, orientation.w)
    return Pose(position.x, position.y, yaw)


def set_planar(position: Message, orientation: Message, pose: Pose) -> None:
    position.x, position.y = float(pose.x), float(pose.y)
    orientation.z, orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)


def spatial(position: Message, orientation: Message) -> Mount | None:
    """None where the numbers are no place and rotation."""
    quaternion = [orientation.x, orientation.y, orientation.z, orientation.w]
    translation = np.array([position.x, position.y, position.z])
    if math.isnan(yaw_of(*quaternion)) or not (np.abs(translation) < 1e8).all():
        return None
    return Mount(translation, matrix_of(quaternion))


def set_spatial(position: Message, orientation: Message, mount: Mount) -> None:
    position.x, position.y, position.z = mount.translation.tolist()
    orientation.x, orientation.y, orientation.z, orientation.w = quaternion_of(mount.rotation)


def select(message: Message, path: str) -> list[Any]:
    """The values at a path such as `nodes[].dis`, where `[]` means every element."""
    values = [message]
    for name, each in _parts(path):
        if not values:
            break
        if name.startswith("_") or not hasattr(values[0], name):
            own = getattr(values[0], "__slots__", None) or getattr(values[0], "__dict__", ())
            known = [key.lstrip("_") for key in own if not key.startswith("__")]
            raise InputError(f"in '{path}': {unknown_name('field', name, known)}")
        values = [getattr(value, name) for value in values]
        if each != _is_array(values[0]):
            hint = f"is no array: write '{name}'" if each else f"is an array: write '{name}[]'"
            raise InputError(f"in '{path}': '{name}' {hint}")
        if each:
            values = [element for value in values for element in value]
    return values


def select_numbers(message: Message, path: str, count: int) -> list[float]:
    """One number for each of `count` ids."""
    try:
        numbers = [float(value) for value in select(message, path)]
    except (TypeError, ValueError):
        raise InputError(f"'{path}' is not a number") from None
    if len(numbers) != count:
        raise InputError(f"'{path}' gives {len(numbers)} values for {count} ids")
    return numbers


@cache
def _parts(path: str) -> list[tuple[str, bool]]:
    """Each field's name, and whether every element of it is meant."""
    return [(part.removesuffix("[]"), part.endswith("[]")) for part in path.split(".")]


def _is_array(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)
