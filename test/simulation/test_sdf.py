from dataclasses import replace

import pytest

pytest.importorskip("jinja2")

from beacon_localization.files.site_file import site_text
from beacon_localization.simulation.scenario import Scenario
from support.drives import SITE


def test_ids_reach_neither_the_world_nor_a_file_name(tmp_path):
    name = "../<include>&"
    site = replace(SITE, beacons={name: SITE.beacons["1"]}, markers={"007": SITE.markers["1"]})
    (tmp_path / "site.yaml").write_text(site_text(site))
    scenario = Scenario(tmp_path / "site.yaml", tmp_path / "out")
    scenario.prepare()
    assert "include" not in scenario.world.read_text()
    assert [file.name for file in tmp_path.rglob("*.png")] == ["marker_7.png"]
