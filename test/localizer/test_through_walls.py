"""Made-up beacons in a real building."""

import through_walls
from support.paths import needs_data


@needs_data
def test_beacons_that_are_heard_through_walls_are_surveyed_and_none_is_blamed():
    found = through_walls.run("intel", 0, 1500)
    assert found["placed"] == through_walls.BEACONS
    assert found["rms"] <= 0.15
    assert found["most sigmas"] <= 4.0
    assert not found["suspects"]
