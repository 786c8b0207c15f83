"""The launch files, the rviz configuration, the docs and the nodes agree on names."""

import re
import runpy
from dataclasses import fields

import pytest

import yaml

from beacon_localization.errors import InputError
from beacon_localization.nodes.plan import plan
from beacon_localization.settings import NODE_SETTINGS
from beacon_localization.simulation.scenario import Scenario
from support.paths import ROOM, ROOT

PARAMETERS = ROOT / "config/waffle_pi.yaml"


def test_the_plan_names_real_executables_and_parameters():
    known = {kind.node: {item.name for item in fields(kind)} for kind in NODE_SETTINGS}
    given = {"site": str(ROOM), "calibration": "new.yaml", "estimator": "ukf", "sensors": ""}
    planned = plan(PARAMETERS, "", given, one_process=False)
    assert {*planned.executables} == planned.parameters.keys() == known.keys()
    assert all(own.keys() - known[k] == {"use_sim_time"} for k, own in planned.parameters.items())
    apart = plan(PARAMETERS, "", given, one_process=False, camera_node=False)
    assert {*planned.executables} - {*apart.executables} == {"marker_detection"}
    together = plan(PARAMETERS, "", given).executables
    assert together == ["all_in_one", "marker_detection"]
    for executable in (*planned.executables, *together, *Scenario(ROOM, ROOT).nodes()):
        assert f'"{executable}":' in (ROOT / "setup.py").read_text()


def test_a_wrong_site_stops_the_launch():
    with pytest.raises(InputError, match=r"absent\.yaml"):
        plan(PARAMETERS, "", {"site": "absent.yaml"})


def test_every_parameter_and_launch_argument_is_documented():
    page = (ROOT / "docs/nodes.md").read_text() + (ROOT / "docs/simulation.md").read_text()
    names = {item.name for kind in NODE_SETTINGS for item in fields(kind)}
    for file in (ROOT / "launch").glob("*.py"):
        names |= {*re.findall(r'[aA]rgument\(\s*"(\w+)"', file.read_text())}
    shared = (ROOT / "src/beacon_localization/nodes/launching.py").read_text()
    names |= {*re.findall(r'"(\w+)": \(', shared)}
    assert {name for name in names if f"`{name}`" not in page} == set()


def test_rviz_shows_topics_that_the_nodes_have():
    pytest.importorskip("tf2_msgs")
    from support.ros import Graph

    from beacon_localization.nodes import line_extraction, localization, marker_detection

    manager = yaml.safe_load((ROOT / "config/localization.rviz").read_text())[
        "Visualization Manager"
    ]
    kinds = {
        "PoseWithCovariance": "PoseWithCovarianceStamped",
        "SetInitialPose": "PoseWithCovarianceStamped",
        "Pose": "PoseStamped",
        "Map": "OccupancyGrid",
    }
    with Graph() as graph:
        nodes = [
            graph.start(localization.LocalizationNode, site=str(ROOM)),
            graph.start(line_extraction.LineExtractionNode),
            graph.start(marker_detection.MarkerDetectionNode),
        ]
        ours = {
            end.topic_name: end.msg_type.__name__
            for node in nodes
            for end in (*node.publishers, *node.subscriptions)
        }
    shown = [entry for entry in manager["Displays"] + manager["Tools"] if "Topic" in entry]
    assert len(shown) >= 8
    for entry in shown:
        kind = entry["Class"].split("/")[1]
        assert ours[f"/{entry['Topic']['Value']}"] == kinds.get(kind, kind)


@pytest.mark.parametrize("namespace", ["", "robot"])
def test_the_launch_file_starts_the_planned_nodes(namespace):
    pytest.importorskip("launch_ros")
    from launch import LaunchContext

    launch = runpy.run_path(str(ROOT / "launch/localization.launch.py"))
    context = LaunchContext()
    context.launch_configurations.update(site=str(ROOM), one_process="false", namespace=namespace)
    for argument in launch["generate_launch_description"]().get_launch_arguments():
        argument.visit(context)
    assert {node.node_executable for node in launch["start"](context)} == {
        kind.node for kind in NODE_SETTINGS
    }
