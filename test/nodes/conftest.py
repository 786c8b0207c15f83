import pytest

from beacon_localization.files.site_file import site_text
from support.drives import SITE


@pytest.fixture
def graph():
    from support.ros import Graph

    with Graph() as graph:
        yield graph


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.yaml").write_text(site_text(SITE))
    return str(tmp_path / "site.yaml")
