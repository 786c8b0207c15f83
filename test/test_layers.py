"""Imports point down only."""

import ast
import re

import pytest

from support.paths import ROOT

SOURCE = ROOT / "src/beacon_localization"
LAYERS = [
    {"errors", "estimation", "interrupts", "shared"},
    {"geometry", "grid", "site", "events", "record", "settings", "scoring", "image_limit"},
    {"models", "perception"},
    {"localizer"},
    {"calibration"},
    {"messages"},
    {"files", "pipeline", "api"},
    {"nodes", "simulation", "cli", "programs"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
FILES = [file for file in sorted(SOURCE.rglob("*.py")) if file.name != "__init__.py"]
OFFLINE = {"rosbags", "mcap", "zstandard", "typer", "tqdm", "matplotlib"}


def imports(file):
    """The files of ours that a file imports, and the other packages."""
    ours, others = set(), set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            ours |= {
                path.with_suffix(".py")
                for path in (base, *(base / alias.name for alias in node.names))
            }
        elif isinstance(node, ast.ImportFrom | ast.Import):
            others |= {getattr(node, "module", alias.name).split(".")[0] for alias in node.names}
    return ours & set(FILES), others


def layer(file):
    return HEIGHT[file.relative_to(SOURCE).parts[0].removesuffix(".py")]


def test_imports_point_down():
    for file in FILES:
        ours, others = imports(file)
        assert all(layer(other) <= layer(file) for other in ours), file
        shell_only = {
            name
            for name in others
            if name in ("rclpy", "gz", "matplotlib") or name.endswith("_msgs")
        }
        assert layer(file) == len(LAYERS) - 1 or not shell_only, file


@pytest.mark.parametrize("start", ["nodes/*.py", "simulation/*_node.py", "simulation/scenario.py"])
def test_the_nodes_need_no_offline_library_and_never_see_the_truth(start):
    reached, unread = set(), set(SOURCE.glob(start))
    while unread:
        reached.add(file := unread.pop())
        ours, others = imports(file)
        assert not others & OFFLINE, file
        unread |= ours - reached
    assert start.startswith("simulation") or not any(
        file.parent.name == "simulation" for file in reached
    )


def written(file):
    """The source of everything that a file assigns to."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield ast.unparse(node)


def test_only_the_filter_writes_to_its_state():
    own = re.compile(r"\b(belief|filter|bank|state)\.(?!cache\[)")
    for file in (file for file in FILES if file.parent.name != "filter"):
        assert not any(map(own.search, written(file))), file


def test_nodes_and_commands_do_not_reach_into_the_filter():
    for file in FILES:
        if layer(file) > HEIGHT["calibration"]:
            assert ".tracker" not in file.read_text(), file


def test_the_localizer_knows_the_kinds_of_sensor_only_in_their_own_folder():
    for file in (SOURCE / "localizer").rglob("*.py"):
        if "sensors" not in file.parts and file.name != "parts.py":
            assert all(
                k.name == "sensor.py" and k.parent.name == "sensors"
                for k in imports(file)[0]
                if "sensors" in k.parts
            ), file
            assert not re.search(r"\b(Range|Sighting|Lines)\b", file.read_text()), file
