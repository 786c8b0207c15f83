"""Nav2's parameter file and trees, as we read and adapt them."""

from xml.etree import ElementTree

import pytest

import yaml

from beacon_localization.errors import InputError
from beacon_localization.files.parameter_file import read_parameters
from beacon_localization.nodes.nav2 import waiting_tree, write_nav2_parameters
from beacon_localization.nodes.plan import plan
from beacon_localization.programs import missing
from support.paths import ROOM

TREE = b"""<root BTCPP_format="4" main_tree_to_execute="Go"><BehaviorTree ID="Go"><Sequence>
<ComputePathToPose goal="{goal}" path="{path}" error_code_id="{planning}"/>
<FollowPath path="{path}" error_code_id="{following}"/></Sequence></BehaviorTree></root>"""
NAV2 = """
/**:
  ros__parameters: {bond_heartbeat_period: 0.5}
amcl:
  ros__parameters:
    base_frame_id: /base_link
    alpha1: 0.2
    alpha1: 0.3
    laser_min_range: -1.0
    laser_max_range: 12
    tf_broadcast: false
    set_initial_pose: true
    initial_pose: {x: 1.0, y: 2, yaw: 0.5}
bt_navigator:
  ros__parameters:
    odom_topic: /wheels/odom
    default_nav_to_pose_bt_xml: $(find-pkg-share mine)/tree.xml
controller_server:
  ros__parameters: {controller_frequency: 10.0}
docking_server:
  ros__parameters: {dock_plugins: [plain], plain: {docking_threshold: 0.05}}
global_costmap:
  global_costmap:
    ros__parameters:
      keepout_filter: {enabled: KEEPOUT_ZONE_ENABLED}
      obstacle_layer: {scan: {topic: /scan}, shared: {topic: /ceiling/scan}}
"""


@pytest.fixture
def nav2(tmp_path):
    (tmp_path / "tree.xml").write_bytes(TREE)
    (tmp_path / "mine.yaml").write_text(NAV2)
    return tmp_path / "mine.yaml"


def test_a_nav2_file_serves_as_our_parameter_file(nav2):
    own = read_parameters(nav2).localization
    assert (own.base_frame, own.odom_topic, own.publish_tf) == ("base_link", "wheels/odom", False)
    assert (own.scan_min_range, own.scan_max_range) == (0.0, 12.0)
    assert own.initial_pose == (1.0, 2.0, 0.5)


def test_our_own_file_outranks_the_amcl_section(nav2, tmp_path):
    (tmp_path / "robot.yaml").write_text("/**/localization: {ros__parameters: {publish_tf: true}}")
    planned = plan(tmp_path / "robot.yaml", "a", {"site": str(ROOM)}, nav2=nav2)
    assert planned.parameters["localization"]["publish_tf"] is True
    assert planned.parameters["localization"]["base_frame"] == "base_link"


def test_nav2_waits_for_us_and_runs_in_a_namespace(nav2, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    file = write_nav2_parameters(nav2, tmp_path, "a", lambda _: str(tmp_path), stock=True)
    with open(file) as stream:
        tree = yaml.safe_load(stream)
    costmap = tree["global_costmap"]["global_costmap"]["ros__parameters"]
    assert costmap["initial_transform_timeout"] > 86400
    assert costmap["keepout_filter"]["enabled"] is False
    assert [own["topic"] for own in costmap["obstacle_layer"].values()] == [
        "/a/scan",
        "/ceiling/scan",
    ]
    assert tree["controller_server"]["ros__parameters"]["enable_stamped_cmd_vel"] is True
    dock = tree["docking_server"]["ros__parameters"]["plain"]
    assert dock["external_detection_rotation_pitch"] == -1.57
    named = tree["bt_navigator"]["ros__parameters"]["default_nav_to_pose_bt_xml"]
    (retry,) = ElementTree.parse(named).find("BehaviorTree")
    assert [child.tag for child in retry[0]] == ["ComputePathToPose", "FollowPath"]
    assert [tuple(own.attrib.values()) for own in retry.iter("AreErrorCodesPresent")] == [
        ("{following}", "102;103"),
        ("{planning}", "202"),
    ]
    assert nav2.read_text() == NAV2


def test_a_tree_with_no_error_codes_stays_and_a_broken_one_is_refused():
    plain = '<root><BehaviorTree ID="Go"><FollowPath /></BehaviorTree></root>'
    assert waiting_tree(plain.encode()) == plain
    with pytest.raises(InputError, match="not XML"):
        waiting_tree(TREE[:-5])


def test_a_missing_library_is_named_with_its_remedy():
    assert "pipx install" in missing("cli.app", "typer")
    assert "rosdep" in missing("nodes.localization", "scipy.linalg")
