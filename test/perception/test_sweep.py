import math

import pytest

import numpy as np

from beacon_localization.geometry import arc
from beacon_localization.perception.scan import Scan, Track
from beacon_localization.perception.sweep import SweepEstimator
from beacon_localization.simulation.room import cast, distances, outline

ROOM = outline(np.array([(-1.5, -2.0), (2.5, -2.4), (3.0, 1.2), (-1.2, 2.0)]))
PERIOD = 0.2


def turning(seconds, rate):
    x, y, yaw = np.array([arc(0.25 * t, rate * t) for t in seconds]).T
    return x + 1j * y, yaw


def swept(middle, sweep, rate, rng, half_view=math.pi):
    """A scan, its track, and the room as seen from where its first beam was measured."""
    step, window = half_view / 180, np.linspace(-PERIOD / 2, PERIOD / 2, 5)
    origins, yaws = turning(middle + sweep * (np.arange(360) / 360 - 0.5), rate)
    ranges = cast(origins, np.exp(1j * (yaws - half_view + step * np.arange(360))), ROOM)
    scan = Scan(ranges.min(axis=1) + rng.normal(0, 0.01, 360), -half_view, step, 0.0, 8.0, PERIOD)
    room = (ROOM @ (1, 1j) - origins[0]) / np.exp(1j * yaws[0])
    return scan, Track(window, *turning(middle + window, rate)), np.dstack([room.real, room.imag])


def off_wall(segments, room):
    ends = segments.ends[segments.counts > 20]
    whole_lines = room + 0.5 * (room - room[:, ::-1])
    return distances(ends.reshape(-1, 2), whole_lines).min(axis=1).max()


@pytest.mark.parametrize("sweep", [0.2, -0.2, 0.0, -0.1])
@pytest.mark.parametrize("rate", [0.5, -1.5])
@pytest.mark.parametrize("half_view", [math.pi, 2.0])
def test_the_sweep_is_learned_in_a_turn(sweep, rate, half_view):
    estimator, rng = SweepEstimator(), np.random.default_rng(0)
    for middle in PERIOD * np.arange(40):
        scan, track, room = swept(middle, sweep, rate, rng, half_view)
        segments = estimator.extract(scan, track)
    assert estimator.seconds == pytest.approx(sweep, abs=0.02)
    assert off_wall(segments, room) < 0.025


def test_a_stored_sweep_takes_the_skew_out_of_the_first_scan():
    scan, track, room = swept(0.0, -0.2, 1.5, np.random.default_rng(0))
    assert off_wall(SweepEstimator().extract(scan, track), room) > 0.1
    assert off_wall(SweepEstimator(-0.2).extract(scan, track), room) < 0.02


def test_a_stored_sweep_of_another_lidar_is_unlearned():
    estimator, rng = SweepEstimator(0.2), np.random.default_rng(0)
    for middle in PERIOD * np.arange(150):
        estimator.extract(*swept(middle, -0.2, 0.8, rng)[:2])
    assert estimator.seconds == pytest.approx(-0.2, abs=0.02)
