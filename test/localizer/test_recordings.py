"""The public recordings, with one set of defaults: clean, and with faults put in."""

from functools import cache, partial

import pytest

from beacon_localization.calibration.smoother import smooth
from beacon_localization.localizer.journal import Journal
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, score
from beacon_localization.settings import LocalizationSettings
from faults import FAULTS, mistyped, rmse
from recordings import PEERS, RECORDINGS, SCORED_FROM
from support.paths import needs_data

pytestmark = needs_data


def localize(recording, estimator="ekf"):
    """The localizer, its path, and all that was ever a suspect."""
    settings, estimates, suspects = LocalizationSettings(estimator=estimator), [], set()
    localizer = Localizer(recording.site, settings, journal=Journal())
    for index, event in enumerate(recording.events()):
        estimates += localizer.add(event)
        suspects.update(() if index % 20 else localizer.suspects())
    return localizer, Path.of(estimates), suspects


@cache
def clean(name):
    """The scores of the filtered and the smoothed path, and the suspects."""
    localizer, path, suspects = localize(recording := RECORDINGS[name]())
    start = recording.odometry[0].stamp + SCORED_FROM
    paths = path, smooth(localizer).path
    return *(score(own, recording.truth, start) for own in paths), suspects


def ratio(name, fault):
    return rmse(RECORDINGS[name](), fault) / clean(name)[0].position_rmse


@pytest.mark.parametrize("name", RECORDINGS)
def test_we_match_peers_that_were_tuned_on_the_truth(name):
    filtered, smoothed, suspects = clean(name)
    assert not suspects
    assert filtered.position_rmse <= 1.2 * PEERS[name][0]
    assert smoothed.position_rmse <= 1.2 * PEERS[name][1]
    assert 0.85 <= filtered.inside_95 <= 0.995
    assert smoothed.inside_95 >= 0.75
    assert name == "labyrinth" or max(filtered.heading_rmse, smoothed.heading_rmse) < 0.2


@pytest.mark.parametrize(
    ("estimator", "bar"), [("iekf", 0.13), ("ukf", 0.13), ("trilateration", 0.3)]
)
def test_the_other_estimators_on_labyrinth(estimator, bar):
    recording = RECORDINGS["labyrinth"]()
    start = recording.odometry[0].stamp + SCORED_FROM
    assert score(localize(recording, estimator)[1], recording.truth, start).position_rmse <= bar


BARS = {
    "bad values": 1.2,
    "late and repeated": 1.2,
    "odometry reset": 1.2,
    "another clock": 1.2,
    "carried": 1.5,
    "mistyped landmark": 1.5,
    "blocked landmark": 1.6,
}


@pytest.mark.parametrize("fault", BARS)
def test_faults_in_labyrinth(fault):
    assert ratio("labyrinth", FAULTS[fault]) <= BARS[fault]


@pytest.mark.parametrize(
    ("beacon", "slip"), [("108", (1.0, 0.0)), ("105", (0.0, -0.5)), ("109", (0.0, 3.0))]
)
def test_other_typos_in_labyrinth(beacon, slip):
    assert ratio("labyrinth", partial(mistyped, slip=slip, name=beacon)) <= 1.5


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("plaza", "carried"),
        ("plaza", "mistyped landmark"),
        ("mrclam6_robot3", "bad values"),
        ("mrclam6_robot3", "mistyped landmark"),
    ],
)
def test_faults_in_other_recordings(name, fault):
    assert ratio(name, FAULTS[fault]) <= BARS[fault]
