import math

import pytest

import numpy as np

from beacon_localization.localizer.sensors.fixes import FixModel
from beacon_localization.models.beacon_range import BeaconRange
from beacon_localization.models.constant_velocity import coasting_noise, constant_velocity
from beacon_localization.models.differential_drive import DifferentialDrive, wheel_step
from beacon_localization.models.marker_sighting import MarkerFacing, MarkerSighting, view_terms
from beacon_localization.models.scanner_pose import ScannerPose
from beacon_localization.models.viewpoint import Viewpoint
from beacon_localization.models.wall_distance import WallDistance

VIEW = Viewpoint.along((0.1 - 0.05j, 0.2), (0.3 + 0.1j, 0.7), (0.2 + 0.1j, 0.3), 0.1)
MODELS = {  # Each with its number of states, and those that are scales.
    "range": (BeaconRange(4 + 3j, 2.0, 0.01, viewpoint=VIEW), 11, [4]),
    "range with walls": (BeaconRange(4 + 3j, 2.0, 0.0, 2, 3, viewpoint=VIEW), 14, [4]),
    "held range": (BeaconRange(4 + 3j, 2.0, 1.0, calibrating=False, viewpoint=VIEW), 11, []),
    "fix": (FixModel(0.3, 1.0, viewpoint=VIEW), 9, []),
    "sighting": (MarkerSighting(4 + 3j, view_terms(0.4), viewpoint=VIEW), 19, [4]),
    "facing": (MarkerFacing(1.0, 0.2), 1, []),
    "wall": (
        WallDistance(np.array([2 - 1j, 2 + 1j]), np.array([3 - 6j, 2.5 + 6j]), viewpoint=VIEW),
        8,
        [5],
    ),
    "drive": (DifferentialDrive(0.3 + 0.05j, 0.4, 0.2), 7, [3, 4]),
    "coast": (constant_velocity(0.3), 6, []),
    "scan": (
        ScannerPose(np.ones(3), np.eye(3) + 0.3, np.full(3, 0.1), 0.4, viewpoint=VIEW),
        11,
        [],
    ),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seed", range(5))
def test_the_jacobian_matches_numerical_derivatives(name, seed):
    model, size, scales = MODELS[name]
    x = np.random.default_rng(seed).normal(0.0, 0.1, size)
    x[scales] += 1.0
    if name == "wall":
        x[7] = x[6]  # Where the model's slope is exact.
    steps = 1e-6 * np.eye(size)
    numerical = (model.evaluate(x + steps) - model.evaluate(x - steps)).T / 2e-6
    np.testing.assert_allclose(model.linearize(x)[1], numerical, atol=1e-6)


def test_a_range_is_the_slant_from_the_antenna():
    model = BeaconRange(4 + 4.5j, 12.0, viewpoint=Viewpoint(lever=0.5 + 0j))
    x = np.array([1.0, 0.0, math.pi / 2, 0, 1.1, 0.2, 0, 0, 0, 0, 0])
    assert model.evaluate(x)[0] == pytest.approx(1.1 * 13.0 + 0.2)


def test_wheel_angles_roll_along_an_arc():
    step = wheel_step(0.9 * math.pi / 2 / 0.1, 1.1 * math.pi / 2 / 0.1, 0.1, 0.2)
    assert step == pytest.approx((1.0, 1.0, math.pi / 2))


def test_coasting_noise_does_not_depend_on_the_rate():
    half, move = coasting_noise(0.5, np.array(2.0)), constant_velocity(0.5).matrix
    np.testing.assert_allclose(move @ half @ move.T + half, coasting_noise(1.0, np.array(2.0)))
