"""Faulty messages, and what the topics and diagnostics then say."""

import math
import time
from dataclasses import replace

import pytest
from support.robot import Robot, assert_near

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from beacon_localization.events import Range
from beacon_localization.files.site_file import site_text
from beacon_localization.geometry import Pose
from beacon_localization.messages.fields import stamp_of
from beacon_localization.nodes.shell import SILENT_SECONDS
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Landmark, Site
from faults import changed, with_bad_values, with_long_beacon, with_odometry_reset
from support.drives import SITE, drive, drive_in, eight, parked


def state_becomes(graph, robot, state, events):
    """Play on, a second at a time, until the diagnostics show this state."""
    for start in range(0, len(events), 20):
        robot.play(events[start : start + 20])
        if graph.latest("localization").get("state") == state:
            return events[start + 20 :]
    raise AssertionError(f"never {state}: {graph.latest('localization')}")


def test_bad_values_and_an_odometry_reset(graph, site):
    robot, trip = Robot(graph, site), drive(15.0)
    robot.play(with_bad_values(with_odometry_reset(trip.events, 12.0)))
    assert_near(robot.pose(), trip)
    wanted = {"ranges: invalid", "wheels: invalid", "wheels: jump"}
    graph.until(lambda: wanted <= graph.latest("localization").keys())
    assert all(np.isfinite(pose.pose.covariance).all() for pose in robot.poses)
    composed = robot.links("map", "odom")[-1][1].then(robot.links("odom", "base_footprint")[-1][1])
    assert_near(composed, trip)


def test_stated_covariances_and_twists_change_nothing(graph, site):
    def absurd(odometry):
        odometry.pose.covariance = odometry.twist.covariance = np.full(36, 1e12)
        odometry.twist.twist.angular.z = -125.0

    plain, strange = (Robot(graph, site, "odom", name, publish_tf=False) for name in "ab")
    strange.alter = absurd
    for event in drive(8.0).events:
        for robot in (plain, strange):
            robot.send(event)
        graph.drain()
    graph.spin(0.2)
    assert strange.pose() == pytest.approx(plain.pose(), abs=0.01)
    assert strange.poses[-1].pose.covariance == pytest.approx(
        plain.poses[-1].pose.covariance, abs=1e-3
    )


def carried(seconds, world):
    if abs(seconds - 10.0) < 0.01:
        world.pose = Pose(1.5, 1.5, 2.5)
    return eight(seconds, world)


def test_a_carried_robot_is_not_navigated_until_it_is_found(graph, site):
    robot, trip = Robot(graph, site), drive(17.0, carried)
    robot.play(trip.events)
    assert [flag.data for flag in robot.flags][:4] == [False, True, False, True]
    assert_near(robot.pose(), trip)
    assert np.diff([stamp for stamp, _ in robot.links("map", "odom")]).max() > 0.5
    graph.until(lambda: graph.said("found again"))


def test_silent_beacons_are_reported_and_tracking_resumes(graph, site):
    robot = Robot(graph, site)
    events = changed(drive().events, Range, lambda _: None, 8.0, 30.0)
    robot.play([event for event in events if event.stamp < EPOCH + 8])
    rest = state_becomes(
        graph, robot, "dead reckoning", [e for e in events if e.stamp >= EPOCH + 8]
    )
    assert "is being measured" in graph.latest("localization")["reason"]
    state_becomes(graph, robot, "tracking", rest)


def test_beacons_in_a_row_are_reported_as_ambiguous(graph, tmp_path):
    row = Site({str(k): Landmark((2.0 * k, 0.0, 0.0)) for k in range(3)})
    (file := tmp_path / "row.yaml").write_text(site_text(row))
    robot = Robot(graph, str(file))
    trip = drive_in(replace(row, walls=SITE.walls - 1), 20.0, parked, start=(2, 1.5, 0))
    state_becomes(graph, robot, "ambiguous", trip.events)
    assert not any(flag.data for flag in robot.flags)
    assert not robot.links("map", "odom")


def test_a_long_beacon_and_a_strange_one_are_named(graph, site):
    robot = Robot(graph, site)
    events = with_long_beacon(drive(15.0).events, "3", 1.0, 10.0, math.inf)
    strangers = [e._replace(beacon="0042") for e in events[::50] if isinstance(e, Range)]
    robot.play(sorted([*events, *strangers], key=lambda event: event.stamp))
    graph.until(lambda: graph.said("beacon 3 disagrees") and graph.said("0042"))
    assert sum("0042" in text for text in graph.latest("localization").values()) == 1


@pytest.mark.parametrize("mode", ["odom and tf", "no wheels"])
def test_stamps_rise_whatever_the_order(graph, site, mode):
    robot, events = Robot(graph, site, mode), drive(10.0).events
    robot.play(
        [e for k, event in enumerate(events) for e in (event, event, events[max(k - 20, 0)])]
    )
    assert (np.diff([stamp_of(pose) for pose in robot.poses]) > 0).all()
    assert_near(robot.pose(), drive(10.0))
    graph.until(lambda: "ranges: repeated" in graph.latest("localization"))


@pytest.mark.parametrize(
    ("restamp", "notice"),
    [(lambda _: 0.0, "no stamps"), (lambda stamp: stamp + 180.0, "180.0")],
    ids=["zero", "ahead"],
)
def test_ranges_with_no_stamps_or_another_clock(graph, site, restamp, notice):
    robot, trip = Robot(graph, site, use_sim_time=True), drive(15.0)
    for event in trip.events:
        robot.tick(event.stamp)
        graph.drain()
        robot.send(
            event._replace(stamp=restamp(event.stamp)) if isinstance(event, Range) else event
        )
        graph.drain()
    graph.until(lambda: graph.said(notice))
    assert "notice 2" not in graph.latest("localization")
    assert_near(robot.pose(), trip)


def test_a_stalled_node_does_not_blame_its_inputs(graph, site):
    robot = Robot(graph, site, sensors=["ranges", "wheels"])
    robot.play(drive(8.0).events)
    flags = [flag.data for flag in robot.flags]
    assert flags[-1]
    graph.heard["/diagnostics"].clear()
    time.sleep(SILENT_SECONDS + 1.0)  # The nodes run on this thread.
    graph.until(lambda: graph.latest("localization") and graph.latest("range_calibration"))
    graph.drain()
    assert not graph.said("silent")
    assert not graph.said("no messages")
    assert [flag.data for flag in robot.flags] == flags
    graph.until(lambda: graph.said("every input is silent") and not robot.flags[-1].data)


def test_best_effort_sensors_and_a_silent_one(graph, site):
    robot = Robot(graph, site)
    robot.qos = qos_profile_sensor_data
    robot.play(drive(8.0).events)
    assert_near(robot.pose(), drive(8.0))
    graph.until(lambda: graph.said("no messages on /sightings"))
