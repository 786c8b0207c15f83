import math

import pytest

import numpy as np

from beacon_localization.errors import InputError
from beacon_localization.perception.lines import extract
from beacon_localization.perception.scan import Scan, returns_of
from beacon_localization.simulation.room import cast, distances, rectangle
from lines import measure, ours, real_scans
from support.paths import needs_data

ROOM = rectangle(np.array([-1.5, -2.0]), np.array([2.5, 1.2]))


def scan_of(walls, beams=360, first=0.0, sign=1, seed=0, limit=8.0):
    step = sign * math.tau / beams
    ranges = cast(0j, np.exp(1j * (first + step * np.arange(beams))), np.array(walls, float)).min(
        axis=1
    )
    return Scan(
        ranges + np.random.default_rng(seed).normal(0, 0.01, beams), first, step, 0.0, limit
    )


def long_ones(scan, least=0.6):
    ends = extract(returns_of(scan)).ends
    return ends[np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) > least]


def off_wall(ends, walls):
    return distances(ends.reshape(-1, 2), np.array(walls, float)).min(axis=1).max()


@pytest.mark.parametrize("beams", [241, 258, 360, 3200])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("missing", [0.0, math.nan, math.inf, 8.0, 60.0])
def test_one_room_from_any_lidar(beams, sign, missing):
    scan = scan_of(ROOM, beams, 0.02, sign, seed=beams)
    scan.ranges[5::23] = missing
    ends = long_ones(scan, least=0.0)
    assert sorted(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)) == pytest.approx(
        [3.2, 3.2, 4, 4], abs=0.3
    )
    assert off_wall(ends, ROOM) < 0.03


def test_a_lone_wall_and_a_doorway():
    assert len(long_ones(scan_of([[[1, -2], [1, 2]]]), least=0.0)) == 1
    door = [[[1, -2], [1, -0.4]], [[1, 0.4], [1, 2]]]
    for behind in ([], [[[3, -3], [3, 3]]]):
        ends = long_ones(scan_of(door + behind), least=0.0)
        assert (np.abs(ends[..., 0] - 1).max(axis=1) < 0.05).sum() == 2
        assert off_wall(ends, door + behind) < 0.04


@pytest.mark.parametrize("seed", range(10))
def test_people_do_not_move_the_walls(seed):
    spots = np.random.default_rng(seed).uniform((-1.2, -1.7), (2.2, 0.9), (6, 2))
    legs = [rectangle(spot - 0.06, spot + 0.06) for spot in spots if np.abs(spot).max() > 0.4]
    ends = long_ones(scan_of(np.concatenate([ROOM, *legs]), seed=seed))
    assert len(ends) >= 4
    whole_lines = ROOM + 0.5 * (ROOM - ROOM[:, ::-1])
    assert off_wall(ends, whole_lines) < 0.02


@pytest.mark.parametrize(
    "ranges", [[], [1.0], [math.nan] * 360, [0.0] * 360, [8.0] * 360, [-1.0] * 360]
)
def test_an_empty_scan_has_no_lines(ranges):
    assert len(long_ones(Scan(np.array(ranges), 0.0, math.tau / 360, 0.0, 8.0), least=0.0)) == 0


def test_the_covariance_matches_the_scatter():
    found = [extract(returns_of(scan_of([[[2, -1], [2, 1.5]]], seed=seed))) for seed in range(200)]
    errors = np.array([one.ends[0, :, 0] - 2 for one in found])
    np.testing.assert_allclose(
        np.mean([one.covariances[0] for one in found], axis=0), np.cov(errors.T), atol=2e-6
    )


def test_too_many_beams_are_refused():
    with pytest.raises(InputError, match="limit"):
        returns_of(Scan(np.ones(10**6), 0.0, 1e-5))


@needs_data
def test_the_real_scans():
    scans = real_scans()
    rmse, explained, _ = measure(ours, scans)
    assert rmse <= 0.037
    assert explained >= 0.90
    assert max(len(ours(scan)) for scan in scans) <= 20


def test_stray_returns_across_a_step_in_depth_are_no_wall():
    scan = scan_of([[[1, -1], [1, -0.02]], [[4, 0.2], [4, 3]]])
    scan.ranges[[359, 0, 1, 2]] = 1.3, 1.6, 2.1, 3.0
    ends = long_ones(scan, least=0.3)
    assert len(ends) == 2
    assert np.ptp(ends[..., 0], axis=1).max() < 0.05
