from pathlib import Path

import pytest

from recordings import DATA

ROOT = Path(__file__).resolve().parents[2]
ROOM = ROOT / "config/room.yaml"

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the public recordings are absent; BEACONLOC_DATA names their folder"
)
