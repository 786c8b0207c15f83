import cmath
from dataclasses import replace

import pytest

import numpy as np

from beacon_localization.events import Sighting
from beacon_localization.geometry import Pose
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.models.marker_sighting import MarkerSighting, view_terms
from beacon_localization.models.viewpoint import Viewpoint
from beacon_localization.pipeline.docks import dock_sighting
from beacon_localization.record import Calibration, Known
from beacon_localization.site import Target
from support.drives import SITE

ERRORS = {
    "scale": 1.03,
    "offset": 0.02,
    "scale_by_side": 0.01,
    "scale_by_edge": 0.04,
    "scale_by_distance": 0.004,
    "mounting_angle": 0.03,
    "bearing_by_side": 0.02,
    "bearing_by_edge": -0.05,
    "mounting_forward": 0.025,
    "mounting_left": -0.015,
}


@pytest.mark.parametrize("marker", [0.6 + 0j, 1.5 - 0.5j, -0.2 + 0.9j])
def test_the_dock_is_corrected_by_all_that_is_known_of_the_camera(marker):
    stored = Calibration(sensors={"camera": {k: Known(v, 0.001) for k, v in ERRORS.items()}})
    camera = Pose(0.08, 0.02, 0.0 if marker.real > 0 else 1.5)
    x = np.r_[0.0, 0.0, 0.0, 0.0, list(ERRORS.values()), np.zeros(5)]
    viewpoint, seen = Viewpoint(complex(*camera[:2]), yaw=camera.yaw), (1.0, 0.0)
    for _ in range(10):  # The lens's errors depend on where the marker appears.
        log_range, bearing = MarkerSighting(
            marker, view_terms(seen[1]), viewpoint=viewpoint
        ).evaluate(x)
        seen = cmath.exp(log_range).real, bearing
    localizer = Localizer(replace(SITE, targets={"dock": Target("1", 0.4)}), calibration=stored)
    dock = dock_sighting([Sighting(1.0, "1", *seen, camera)], localizer, None)
    assert complex(*dock.pose[:2]) == pytest.approx(marker, abs=1e-5)
