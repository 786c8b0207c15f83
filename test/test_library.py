"""The library's page, run as a user with no ROS would run it."""

import math
import re
import subprocess
import sys

import pytest

import numpy as np

import beacon_localization
from beacon_localization import (
    InputError,
    Landmark,
    LocalizationSettings,
    Localizer,
    Odometry,
    Pose,
    PoseHint,
    Range,
    Site,
)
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


def test_ordinary_slips_work_or_are_named():
    site = Site({k: Landmark(spot) for k, spot in enumerate([(0, 0), (6, 0), (6, 5), (0, 5)])})
    localizer, estimates = Localizer(site, LocalizationSettings(estimator="UKF")), []
    for stamp in np.arange(30) / 10:  # From zero, on a clock that is not the arrivals'.
        events = [
            Range(stamp, k, math.dist(site.beacons[str(k)].position, (2, 3, 0))) for k in range(4)
        ]
        events += [Range(stamp, 0, None), Range(stamp, 0, 1.0, antenna=(math.nan, 0, 0))]
        for event in (*events, Odometry(stamp, (0.0, 0.0, 0.0))):
            estimates += localizer.add(event, arrival=5000 + stamp)
    assert estimates[-1].pose[:2] == pytest.approx((2, 3), abs=0.1)
    assert localizer.log.counts["ranges", "invalid"] == 60
    assert not [text for text in localizer.log.notices if "wheels" in text]
    with pytest.raises(InputError, match="read_site"):
        Localizer("site.yaml")
    with pytest.raises(InputError, match="finite"):
        localizer.hint(PoseHint(Pose(math.nan), np.eye(3)))
