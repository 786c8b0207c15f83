"""The library's page, run as a user with no ROS would run it."""

import re
import subprocess
import sys

import beacon_localization
from support.paths import ROOT

PAGE = (ROOT / "docs/library.md").read_text()
NO_ROS = """
import sys
loaded = {name.split(".")[0] for name in sys.modules}
assert not {name for name in loaded if name in ("rclpy", "rosbags") or name.endswith("_msgs")}
"""


def fenced(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_run_and_need_no_ros(tmp_path):
    (tmp_path / "site.yaml").write_text(fenced("yaml")[0])
    (tmp_path / "examples.py").write_text("\n".join([*fenced("python"), NO_ROS]))
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "calibration.yaml").exists()


def test_every_public_name_is_there_and_on_the_page():
    for name in dir(beacon_localization):
        assert getattr(beacon_localization, name).__name__ == name
        assert re.search(rf"\b{name}\b", PAGE), name
