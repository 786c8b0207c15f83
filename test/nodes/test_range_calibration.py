"""These need no tf2_msgs."""

import math
import signal
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState, MultiDOFJointState, Range
from std_msgs.msg import Float64, Header, String

from beacon_localization.errors import InputError
from beacon_localization.files.calibration_file import (
    parse_calibration,
    read_calibration,
    write_calibration,
)
from beacon_localization.messages.radios import PRESETS, RadioDriver
from beacon_localization.nodes import range_calibration
from beacon_localization.nodes.range_calibration import RangeCalibrationNode
from beacon_localization.nodes.shell import LATCHED
from beacon_localization.record import Calibration

COMMAND = [sys.executable, "-m", "beacon_localization.nodes.range_calibration", "--ros-args"]


def send(graph, topic, message, qos=100):
    """Repeats until the corrected ranges come, and returns them by beacon."""
    heard = graph.listen(Range, "ranges/corrected")
    graph.drain()
    heard.clear()
    graph.until(lambda: graph.publish(topic, message, qos) or graph.spin(0.05) or heard)
    return {one.header.frame_id: one.range for one in heard}


@pytest.mark.parametrize("qos", [100, qos_profile_sensor_data])
def test_ranges_are_corrected_from_any_publisher(graph, tmp_path, qos):
    (file := tmp_path / "c.yaml").write_text(
        "ranges: {scale: 1.1, offset: 0.2, beacons: {0x10: {offset: -0.1}}}"
    )
    graph.start(RangeCalibrationNode, calibration=str(file))
    for beacon, raw, true in (("A", 2.4, 2.0), ("16", 2.1, 2.0), ("A", 0.0, math.nan)):
        found = send(graph, "ranges", Range(header=Header(frame_id=beacon), range=raw), qos)
        assert found == {beacon: pytest.approx(true, nan_ok=True)}
    records = graph.listen(String, "calibration", LATCHED)
    graph.until(lambda: records)
    assert parse_calibration(records[0].data) == read_calibration(file)


def test_a_silent_topic_is_named(graph):
    graph.start(RangeCalibrationNode, "/a")
    graph.until(lambda: graph.said("no messages on /a/ranges"))


def test_a_preset_with_a_topic_for_each_beacon(graph):
    graph.start(RangeCalibrationNode, driver="dwm1001_tiers")
    for beacon in ("AN0", "AN1"):
        assert send(graph, f"dwm1001/tag/robot/to/anchor/{beacon}/distance", Float64(data=3.5)) == {
            beacon: 3.5
        }


def test_any_type_by_field_paths(graph):
    graph.start(
        RangeCalibrationNode,
        range_topic="radio",
        id_field="name[]",
        range_field="position[]",
        range_unit="mm",
        latency=0.25,
    )
    message = JointState(name=["A", "B"], position=[1500.0, 2500.0])
    message.header.stamp.sec = 9
    assert send(graph, "radio", message) == {"A": 1.5, "B": 2.5}
    assert graph.heard["ranges/corrected"][0].header.stamp.nanosec == 750_000_000


def test_samples_are_collected_fitted_and_applied(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(range_calibration, "COLLECT_SECONDS", math.inf)
    node = graph.start(RangeCalibrationNode, calibration=str(tmp_path / "c.yaml"))
    assert not graph.call("range_calibration/collect").success
    for true in (1, 3.0, 5.0):
        node.set_parameters([Parameter("known_distance", value=true)])
        assert graph.call("range_calibration/collect").success
        send(graph, "ranges", Range(header=Header(frame_id="A"), range=1.04 * true + 0.1))
    assert "scale 1.0400" in graph.call("range_calibration/fit").message
    assert read_calibration(tmp_path / "c.yaml").ranges.offset == pytest.approx(0.1, abs=1e-4)
    assert send(graph, "ranges", Range(header=Header(frame_id="A"), range=2.18))[
        "A"
    ] == pytest.approx(2.0, abs=1e-4)


def test_parameters_are_described_and_checked(graph):
    node = graph.start(RangeCalibrationNode, latency=1)
    assert node.settings.latency == 1.0
    assert all(node.describe_parameter(name).description for name in vars(node.settings))
    with pytest.raises(InputError, match="'latancy'; did you mean 'latency'"):
        graph.start(RangeCalibrationNode, latancy=0.1)


def test_a_wrong_parameter_ends_the_process_with_one_message():
    done = subprocess.run(
        [*COMMAND, "-p", "driver:=pozix"], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "error: range_calibration: unknown driver 'pozix'; did you mean 'pozyx'?"
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_process_works_and_stops_cleanly(graph, ending):
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE) as node:
        try:
            assert send(graph, "ranges", Range(header=Header(frame_id="A"), range=2.0)) == {
                "A": 2.0
            }
        finally:
            node.send_signal(ending)
        assert (node.wait(30), node.stderr.read()) == (0, b"")


def test_saving_keeps_a_file_that_is_no_calibration(site):
    with pytest.raises(InputError, match="not a calibration file"):
        write_calibration(site, Calibration())


def test_a_driver_that_advertises_two_types_and_sends_one(graph, monkeypatch):
    """As LinkTrack's does. Standard types stand in for its own, which are not installed."""
    kinds = "sensor_msgs/msg/JointState", "sensor_msgs/msg/MultiDOFJointState"
    monkeypatch.setitem(PRESETS, "linktrack", RadioDriver(kinds, "name[]", "position[]"))
    graph.probe.create_publisher(MultiDOFJointState, "frame2", 1)
    graph.start(RangeCalibrationNode, driver="linktrack")
    assert send(graph, "frame3", JointState(name=["A"], position=[1.5])) == {"A": 1.5}


def test_a_drivers_absolute_topic_is_found_from_a_namespace(graph):
    graph.start(RangeCalibrationNode, "/a", driver="dwm1001_tiers")
    graph.probe.create_publisher(Float64, "/b/to/anchor/AN1/distance", 1)
    heard, topic = (
        graph.listen(Range, "a/ranges/corrected"),
        "/dwm1001/tag/t/to/anchor/AN0/distance",
    )
    graph.until(lambda: graph.publish(topic, Float64(data=2.0)) or graph.spin(0.05) or heard)
    assert not graph.probe.count_subscribers("/b/to/anchor/AN1/distance")
