"""The public recordings, with one set of defaults: clean, and with faults put in."""

import pytest

from beacon_localization.calibration.smoother import smooth
from beacon_localization.localizer.journal import Journal
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, score
from beacon_localization.settings import LocalizationSettings
from faults import FAULTS, faulty_rmse
from recordings import PEERS, RECORDINGS, SCORED_FROM
from support.paths import needs_data

pytestmark = needs_data


def localize(recording, estimator="ekf"):
    localizer = Localizer(
        recording.site, LocalizationSettings(estimator=estimator), journal=Journal()
    )
    return localizer, Path.of([e for event in recording.events() for e in localizer.add(event)])


@pytest.mark.parametrize("name", RECORDINGS)
def test_we_match_peers_that_were_tuned_on_the_truth(name):
    recording = RECORDINGS[name]()
    localizer, path = localize(recording)
    start = recording.odometry[0].stamp + SCORED_FROM
    filtered, smoothed = (
        score(own, recording.truth, start) for own in (path, smooth(localizer).path)
    )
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


@pytest.mark.parametrize(
    ("fault", "bar"),
    [
        ("bad values", 1.2),
        ("late and repeated ranges", 1.2),
        ("odometry reset", 1.2),
        ("carried", 1.5),
        ("mistyped beacon", 1.5),
        ("blocked beacon", 1.6),
    ],
)
def test_faults_in_labyrinth(fault, bar):
    assert faulty_rmse(FAULTS[fault]) <= bar * faulty_rmse(FAULTS["none"])
