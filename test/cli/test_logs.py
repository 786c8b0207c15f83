"""Tables of ranges, ROS 1 bags, position fixes, and the comparison of estimators."""

import json
import math
from datetime import datetime, timezone

import pytest
from support.commands import beaconloc

import numpy as np
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from beacon_localization import InputError, Landmark, Odometry, Pose, Range, Site, write_site
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.tracks import write_tum
from beacon_localization.geometry import Mount
from beacon_localization.messages.fields import set_header, set_planar
from beacon_localization.site import Origin
from support.drives import SITE, drive, lap

UNIX = 1_700_000_000
TRIP = drive(20.0, lap)
RANGES = [e._replace(distance=round(e.distance, 3)) for e in TRIP.events if type(e) is Range]
WHEELS = [event for event in TRIP.events if type(event) is Odometry]


@pytest.fixture
def folder(tmp_path):
    write_site(tmp_path / "site.yaml", Site({f"A{k}": mark for k, mark in SITE.beacons.items()}))
    write_tum(tmp_path / "truth.tum", TRIP.truth + np.array([UNIX, 0, 0, 0]))
    rows = [f"{UNIX + e.stamp:.2f},{e.pose.x},{e.pose.y},{e.pose.yaw}" for e in WHEELS]
    (tmp_path / "wheels.csv").write_text("\n".join(["t,x,y,yaw", *rows]))
    return tmp_path


def replay(folder, source, *options, command="replay"):
    if isinstance(source, list):
        (folder / "log.csv").write_text("\n".join(source))
        source, options = folder / "log.csv", ("--odometry", folder / "wheels.csv", *options)
    beaconloc(command, source, "--site", folder / "site.yaml", "--out", folder / "out", *options)
    return json.loads((folder / "out/summary.json").read_text())


def poses(folder):
    return np.loadtxt(folder / "out/filtered.csv", delimiter=",", skiprows=1)[:, :4]


def plain():
    return ["t,beacon,range", *(f"{UNIX + e.stamp:.2f},A{e.beacon},{e.distance}" for e in RANGES)]


def date(stamp, form):
    return datetime.fromtimestamp(UNIX + round(stamp, 2), timezone.utc).strftime(form)


def wide(prefix):
    rounds = {}
    for event in RANGES:
        rounds.setdefault(event.stamp, {})[event.beacon] = str(round(event.distance * 1000))
    header = ",".join(["time", *(f"{prefix}{k} (mm)" for k in "1234"), "battery"])
    return [header] + [
        ",".join([f"{UNIX + stamp:.2f}", *(own.get(k, "") for k in "1234"), "80"])
        for stamp, own in rounds.items()
    ]


FORMS = {
    "a spreadsheet's copy": lambda: [
        "Lap 3, hall B;;",
        "",
        *(row.replace(",", ";").replace(".", ",").swapcase() for row in plain()),
    ],
    "nanoseconds": lambda: (
        ["timestamp,anchor_id,distance"]
        + [
            f"{(UNIX * 100 + round(e.stamp * 100)) * 10**7},A{e.beacon},{e.distance}"
            for e in RANGES
        ]
    ),
    "ISO dates": lambda: (
        ["t,beacon,range"]
        + [f"{date(e.stamp, '%Y-%m-%dT%H:%M:%S.%fZ')},A{e.beacon},{e.distance}" for e in RANGES]
    ),
    "German dates": lambda: (
        ["t;beacon;range"]
        + [f"{date(e.stamp, '%d.%m.%Y %H:%M:%S,%f')};A{e.beacon};{e.distance}" for e in RANGES]
    ),
    "a column for each beacon": lambda: wide("A"),
    "with a prefix": lambda: wide("Range_a"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log_gives_the_same_poses(folder, form):
    summary = replay(folder, plain(), "--truth", folder / "truth.tum", "--score-from", 8)
    assert summary["error"]["filtered"]["position_rmse"] < 0.15
    wanted = poses(folder)
    replay(folder, FORMS[form]())
    np.testing.assert_allclose(poses(folder), wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["t,beacon,range", "03/04/2024 10:00:00,A1,2", "03/04/2024 10:00:01,A1,2"], "month"),
        (["t,beacon,range", "1000,A1,2", "1100,A1,2", "1200,A1,2"], r"t \(ms\)"),
        (["t,beacon,range", "1,A1,2", "2,A1,2"], "shares no time"),
        (["when,what", "1,2"], "t, beacon and range"),
    ],
)
def test_a_log_that_is_unclear_is_refused(folder, rows, words):
    with pytest.raises(InputError, match=words):
        replay(folder, rows)


def test_with_no_wheels_the_report_has_a_verdict_and_no_heading_error(folder):
    (folder / "log.csv").write_text("\n".join(plain()))
    summary = replay(folder, folder / "log.csv", "--truth", folder / "truth.tum")
    assert summary["error"]["filtered"]["heading_rmse"] is None
    page = (folder / "out/report.html").read_text()
    assert page.index("The position was tracked") < page.index("<h2>")
    assert "Heading RMSE" not in page


def test_antennas_in_a_log(folder):
    (folder / "robot.yaml").write_text(
        "/**: {ros__parameters: {antenna_offsets: 'left: 0 0.25 0; right: 0 -0.25 0'}}"
    )
    rows = ["t,beacon,antenna,range"] + [
        f"{step / 10},A{k},{name},{math.dist((*Pose(2, 3, 1).then(Pose(0, y))[:2], 0), m.position)}"
        for step in range(40)
        for k, m in SITE.beacons.items()
        for name, y in (("Left", 0.25), ("Right", -0.25))
    ]
    (folder / "log.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match="antenna_offsets"):
        replay(folder, folder / "log.csv")
    replay(folder, folder / "log.csv", "--params", folder / "robot.yaml")
    assert poses(folder)[-1, 1:] == pytest.approx((2, 3, 1), abs=0.05)


def test_antennas_in_tf_and_an_id_that_holds_an_at_sign(folder):
    write_site(folder / "site.yaml", Site(SITE.beacons | {"5@hall": Landmark((3, 0, 2))}))
    with BagWriter(folder / "bag") as bag:
        mounts = {"left": Mount.from_offset((0, 0.25)), "right": Mount.from_offset((0, -0.25))}
        bag.write("/tf_static", 1.0, bag.transforms(1.0, "base_footprint", mounts))
        for stamp in (np.arange(40) / 10 + 2).tolist():
            bag.write("/ranges", stamp, bag.range(Range(stamp, "5@hall", math.sqrt(14))))
            for name, mark in SITE.beacons.items():
                for frame, mount in mounts.items():
                    spot = (*Pose(2, 3, 1).then(mount.planar())[:2], 0)
                    event = Range(stamp, f"{name}@{frame}", math.dist(spot, mark.position))
                    bag.write("/ranges", stamp, bag.range(event))
    assert "beacon 5@hall" in replay(folder, folder / "bag")["residuals"]
    assert poses(folder)[-1, 1:] == pytest.approx((2, 3, 1), abs=0.05)


def test_a_ros_1_bag_with_a_topic_for_each_link(folder, capsys):
    store = get_typestore(Stores.ROS1_NOETIC)
    kinds, connections = store.types, {}
    with rosbag1.Writer(folder / "run.bag") as bag:
        for event in RANGES:
            header = kinds["std_msgs/msg/Header"](0, kinds["builtin_interfaces/msg/Time"](0, 0), "")
            message = kinds["sensor_msgs/msg/Range"](header, 0, 0.0, 0.0, 99.0, event.distance)
            set_header(message, event.stamp, "uwb")
            if (topic := f"/uwb/to_A{event.beacon}") not in connections:
                connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
            data = store.serialize_ros1(message, message.__msgtype__)
            bag.write(connections[topic], round(event.stamp * 1e9), data)
    write_site(folder / "site.yaml", Site(SITE.beacons))
    beaconloc("check", folder / "run.bag", "--site", folder / "site.yaml")
    said = capsys.readouterr().out
    assert said.count("range_topic to it") == said.count("/uwb/to_A{id}") == 1
    (folder / "robot.yaml").write_text("/**: {ros__parameters: {range_topic: '/uwb/to_A{id}'}}")
    replay(folder, folder / "run.bag", "--params", folder / "robot.yaml")
    assert math.dist(poses(folder)[-1, 1:3], TRIP.truth[-1, 1:3]) < 0.3


@pytest.mark.parametrize(
    "kind",
    [
        "geometry_msgs/msg/PoseWithCovarianceStamped",
        "geometry_msgs/msg/PoseStamped",
        "geometry_msgs/msg/PointStamped",
        "nav_msgs/msg/Odometry",
        "sensor_msgs/msg/NavSatFix",
    ],
)
def test_fixes_of_each_type_and_a_truth_on_a_topic(folder, kind):
    write_site(folder / "site.yaml", Site(origin=Origin(50.0, 8.0)))
    with BagWriter(folder / "bag") as bag:
        for count, (wheels, (stamp, *pose)) in enumerate(zip(WHEELS, TRIP.truth, strict=True)):
            bag.write("/odom", stamp, bag.odometry(wheels))
            bag.write("/mocap/robot", stamp, bag.odometry(Odometry(stamp, Pose(*pose))))
            set_header(fix := bag.new(kind), stamp, "map")
            if hasattr(fix, "latitude"):
                fix.header.frame_id, fix.position_covariance[[0, 4]] = "gps", 0.01
                fix.latitude, fix.longitude = 50 + pose[1] / 111229, 8 + pose[0] / 71696
            elif hasattr(fix, "point"):
                fix.point.x, fix.point.y = pose[:2]
            else:
                own = getattr(fix.pose, "pose", fix.pose)
                set_planar(own.position, own.orientation, Pose(*pose))
            if count % 4 == 0:
                bag.write("/fixes", stamp, fix)
    summary = replay(folder, folder / "bag", "--truth", "/mocap/robot", "--score-from", 10)
    assert summary["error"]["filtered"]["position_rmse"] < 0.03
    assert summary["state"] == "tracking"
    with pytest.raises(InputError, match="did you mean '/mocap/robot'"):
        replay(folder, folder / "bag", "--truth", "/mocap/robt")


def test_compare_has_every_estimator_and_both_baselines(folder, capsys):
    options = "--truth", folder / "truth.tum", "--score-from", 8
    rows = replay(folder, plain(), *options, command="compare")["estimators"]
    assert [*rows] == ["trilateration", "ekf", "iekf", "ukf", "least_squares", "odometry"]
    assert rows["ekf"]["position_rmse"] < rows["least_squares"]["position_rmse"] < 0.4
    assert {"inside_95", "log_likelihood", "cpu_seconds"} < rows["ukf"].keys()
    assert "Log-likelihood" in capsys.readouterr().out
    assert "smoothed" in replay(folder, plain(), command="compare")["against"]


def restarted():
    header, *rows = plain()
    return [header, *rows, *rows[: len(rows) // 2]]


def coarse():
    return ["t,beacon,range", *(f"{UNIX + e.stamp:.0f},A{e.beacon},{e.distance}" for e in RANGES)]


@pytest.mark.parametrize(("rows", "words"), [(restarted, "goes back"), (coarse, "finer")])
def test_a_clock_that_would_lose_ranges_is_named(folder, rows, words):
    with pytest.raises(InputError, match=words):
        replay(folder, rows())


def test_parts_that_were_joined_in_the_wrong_order(folder):
    header, *rows = plain()
    assert replay(folder, [header, *rows[400:], *rows[:400]]) == replay(folder, plain())
