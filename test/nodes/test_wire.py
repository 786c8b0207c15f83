"""Our own reading and writing of messages, against rclpy's and SciPy's."""

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("tf2_msgs")

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from beacon_localization.geometry import Mount, Pose, matrix_of, quaternion_of
from beacon_localization.messages import wire
from beacon_localization.messages.fields import planar, stamp_of
from beacon_localization.nodes.discovery import message_type


def filled(message, rng):
    for name, kind in message.get_fields_and_field_types().items():
        if kind == "string":
            setattr(message, name, "é" * rng.integers(2) + "x" * rng.integers(9))
        elif kind in ("float", "double", "int32", "uint32"):
            setattr(message, name, type(getattr(message, name))(rng.integers(1000)))
        elif kind == "sequence<float>":
            setattr(message, name, rng.random(rng.integers(5)).tolist())
        elif kind.startswith("double["):
            getattr(message, name)[:] = rng.random(len(getattr(message, name)))
        elif kind.startswith("sequence<"):
            link = message_type("geometry_msgs/msg/TransformStamped")
            setattr(message, name, [filled(link(), rng) for _ in range(rng.integers(4))])
        elif "/" in kind:
            filled(getattr(message, name), rng)
    return message


def assert_part_of(ours, theirs):
    if isinstance(ours, wire.Fields):
        for name, value in vars(ours).items():
            assert_part_of(value, getattr(theirs, name))
    elif isinstance(ours, list | tuple | np.ndarray):
        for pair in zip(ours, theirs, strict=True):
            assert_part_of(*pair)
    else:
        assert ours == theirs


@pytest.mark.parametrize("name", [*wire.READERS, "tf2_msgs/msg/TFMessage"])
def test_a_message_is_read_as_rclpy_wrote_it(name):
    rng, read = np.random.default_rng(0), wire.READERS.get(name, wire.read_transforms)
    for _ in range(40):
        message = filled(message_type(name)(), rng)
        assert_part_of(read(serialize_message(message)), message)


@pytest.mark.parametrize("size", range(9))
def test_rclpy_reads_our_transforms(size):
    links = [("é" + "p" * size, "c" * k, 12.25 + k, Pose(1.0, -2.0, k / 3)) for k in range(3)]
    message = deserialize_message(wire.write_transforms(links), TFMessage)
    for own, (*names, pose) in zip(message.transforms, links, strict=True):
        assert [own.header.frame_id, own.child_frame_id, stamp_of(own)] == names
        assert planar(own.transform.translation, own.transform.rotation) == pytest.approx(pose)


def test_rotations_are_scipys():
    angles = np.random.default_rng(0).uniform(-3.2, 3.2, (50, 3))
    for own in [*angles, *np.pi * np.eye(3), np.zeros(3)]:
        turn = Rotation.from_euler("xyz", own)
        assert Mount.from_offset([0, 0, 0, *own]).rotation == pytest.approx(turn.as_matrix())
        assert matrix_of(1.2 * turn.as_quat()) == pytest.approx(turn.as_matrix())
        assert abs(turn.as_quat() @ quaternion_of(turn.as_matrix())) == pytest.approx(1.0)
