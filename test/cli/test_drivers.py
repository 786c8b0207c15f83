"""Each preset, on a bag of its driver's type. The definitions hold only the fields that we read."""

import json
import math

import pytest
from support.commands import beaconloc

import numpy as np
import yaml

from beacon_localization.errors import InputError
from beacon_localization.events import Odometry, Range
from beacon_localization.files.bag_writer import BagWriter
from beacon_localization.files.site_file import site_text
from beacon_localization.files.tracks import write_tum
from beacon_localization.messages.fields import set_header
from recordings import DATA
from support.drives import SITE, drive
from support.images import MATRIX
from support.paths import needs_data

HEADER = "std_msgs/Header header\n"
LINKTRACK = (
    "nlink_parser_ros2_interfaces",
    "LinktrackNodeframe3",
    "",
    "nodes",
    "uint8 id\nfloat32 dis\nfloat32 rx_rssi\nfloat32 fp_rssi",
)
TOPICS = {"Ranging": "/gtec/toa/ranging", "BeaconDistance": "/beacon_raw_distance"}
"""These drivers' topics are absolute, though the robot is in a namespace."""
# Package, type, its other fields, its array or None, the element's fields; and an element's values.
RADIOS = {
    "linktrack": (LINKTRACK, lambda e: {"id": int(e.beacon), "dis": e.distance}),
    "marvelmind": (
        (
            "marvelmind_ros2_msgs",
            "BeaconDistance",
            "",
            None,
            "uint8 address_beacon\nfloat64 distance_m",
        ),
        lambda e: {"address_beacon": int(e.beacon), "distance_m": e.distance},
    ),
    "pozyx": (
        ("gtec_msgs", "Ranging", "", None, "int16 anchor_id\nint32 range\nfloat64 rss"),
        lambda e: {"anchor_id": int(e.beacon), "range": round(e.distance * 1000)},
    ),
    "dwm1001_ctu": (
        ("dwm1001_ros_interfaces", "UWBMeas", "", "measurements", "string id\nfloat32 dist"),
        lambda e: {"id": e.beacon.zfill(4), "dist": e.distance},
    ),
    "mrpt": (
        ("mrpt_msgs", "ObservationRangeBeacon", HEADER, "sensed_data", "float64 range\nint32 id"),
        lambda e: {"id": int(e.beacon), "range": e.distance},
    ),
    "dwm1001_tiers": (
        ("std_msgs", "Float64", "", None, "float64 data"),
        lambda e: {"data": e.distance},
    ),
}


def corners(bag, sighting):
    depth, right = (
        sighting.distance * math.cos(sighting.bearing),
        -sighting.distance * math.sin(sighting.bearing),
    )
    rays = (
        np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * 0.12 + (right, 0, depth)
    ) @ MATRIX.T
    return {
        "id": int(sighting.marker),
        "corners": [bag.new("geometry_msgs/msg/Point", x=u / w, y=v / w) for u, v, w in rays],
    }


def pose(bag, sighting):
    found = bag.new("geometry_msgs/msg/Pose")
    found.position.x, found.position.z = (
        -sighting.distance * math.sin(sighting.bearing),
        sighting.distance * math.cos(sighting.bearing),
    )
    return {"marker_id": int(sighting.marker), "pose": found}


DETECTORS = {
    "apriltag_ros": (
        (
            "apriltag_msgs",
            "AprilTagDetectionArray",
            HEADER,
            "detections",
            "int32 id\ngeometry_msgs/Point[4] corners",
        ),
        corners,
    ),
    "aruco_opencv": (
        (
            "aruco_opencv_msgs",
            "ArucoDetection",
            HEADER,
            "markers",
            "uint16 marker_id\ngeometry_msgs/Pose pose",
        ),
        pose,
    ),
    "landmark_msgs": (
        (
            "landmark_msgs",
            "LandmarkArray",
            HEADER,
            "landmarks",
            "int32 id\nfloat32 range\nfloat32 bearing",
        ),
        lambda _, s: {"id": int(s.marker), "range": s.distance, "bearing": s.bearing},
    ),
}


def replay(folder, trip, form, values, parameters):
    package, name, head, array, fields = form
    kind, element = f"{package}/msg/{name}", f"{package}/msg/Element"
    with BagWriter(folder / "bag") as bag:
        bag.define(element, fields)
        bag.define(kind, f"{head}{package}/Element[] {array}" if array else fields)
        lens = bag.new("sensor_msgs/msg/CameraInfo", k=MATRIX.ravel())
        bag.write("/a/camera/camera_info", trip.events[0].stamp - 1, lens)
        for event in trip.events:
            if isinstance(event, Odometry):
                bag.write("/a/odom", event.stamp, bag.odometry(event))
                continue
            own = values(event) if isinstance(event, Range) else values(bag, event)
            message = bag.new(kind, **({array: [bag.new(element, **own)]} if array else own))
            if head:
                set_header(message, event.stamp, "camera_optical")
            topic = (
                f"/dwm1001/tag/robot/to/anchor/{event[1]}/distance"
                if name == "Float64"
                else TOPICS.get(name, "/a/vendor")
            )
            bag.write(topic, event.stamp, message)
    (folder / "site.yaml").write_text(site_text(SITE))
    (folder / "robot.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
    write_tum(folder / "truth.tum", trip.truth)
    files = {"site": "site.yaml", "params": "robot.yaml", "truth": "truth.tum", "out": "out"}
    beaconloc(
        "replay",
        folder / "bag",
        "--namespace=a",
        "--score-from",
        15,
        *(f"--{key}={folder / file}" for key, file in files.items()),
    )
    return json.loads((folder / "out/summary.json").read_text())["error"]["filtered"][
        "position_rmse"
    ]


@pytest.mark.parametrize("driver", RADIOS)
def test_a_radio_preset(tmp_path, driver, capsys):
    assert replay(tmp_path, drive(25.0), *RADIOS[driver], {"driver": driver}) < 0.2
    beaconloc("check", tmp_path / "bag", "--site", tmp_path / "site.yaml")
    assert f"set range_calibration's driver to {driver}" in capsys.readouterr().out


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_detector_preset(tmp_path, detector):
    parameters = {"detector": detector, "camera_offset": [0.076, 0.0, 0.1]}
    assert (
        replay(tmp_path, drive(sensors=("markers", "wheels")), *DETECTORS[detector], parameters)
        < 0.1
    )


def test_any_type_by_field_paths(tmp_path):
    form = ("acme", "Pings", "", "pings", "string tag\nfloat32 centimetres")
    parameters = {
        "range_topic": "vendor",
        "id_field": "pings[].tag",
        "range_field": "pings[].centimetres",
        "range_unit": "cm",
    }
    assert (
        replay(
            tmp_path,
            drive(25.0),
            form,
            lambda e: {"tag": e.beacon, "centimetres": 100 * e.distance},
            parameters,
        )
        < 0.2
    )


def test_a_wrong_field_path_is_named(tmp_path):
    with pytest.raises(InputError, match="unknown field 'dist'; did you mean 'dis'"):
        replay(
            tmp_path,
            drive(25.0),
            *RADIOS["linktrack"],
            {"driver": "linktrack", "range_field": "nodes[].dist"},
        )


@needs_data
def test_the_real_landmark_bag_by_configuration_alone(tmp_path):
    (folder := tmp_path / "landmark_msgs/msg").mkdir(parents=True)
    (folder / "LandmarkArray.msg").write_text(f"{HEADER}Landmark[] landmarks")
    (folder / "Landmark.msg").write_text(
        "int32 id\nint32 hamming\nfloat32 goodness\nfloat32 decision_margin\nfloat32 "
        "range\nfloat32 bearing"
    )
    given = yaml.safe_load((DATA / "turtlebot3/landmarks.yaml").read_text())["landmarks"]
    markers = {
        k: {"position": list(spot)}
        for k, spot in enumerate(zip(given["x"], given["y"], given["z"], strict=True))
    }
    (tmp_path / "site.yaml").write_text(yaml.safe_dump({"markers": markers}))
    (tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {detector: landmark_msgs, camera_offset: [0.05, 0.0, 0.1]}}"
    )
    words = [
        "replay",
        DATA / "turtlebot3/landmarks",
        "--site",
        tmp_path / "site.yaml",
        "--params",
        tmp_path / "robot.yaml",
        "--out",
        tmp_path,
    ]
    with pytest.raises(InputError, match=r"landmark_msgs/msg/LandmarkArray.*--msg"):
        beaconloc(*words)
    beaconloc(*words, "--msg", folder.parent)
    summary = json.loads((tmp_path / "summary.json").read_text())
    counts = summary["readings"]["sightings"]
    assert counts["used"] >= 0.9 * sum(counts.values())
    assert summary["localized_share"] > 0.8
    assert np.median([row["sigma"] for row in summary["residuals"].values()]) < 0.05
