import json
import math
from pathlib import Path as FilePath

import pytest

import numpy as np

import beacon_localization as library
from beacon_localization.estimation.gaussian import wrap
from beacon_localization.scoring import Path, score
from beacon_localization.simulation.kinematic import EPOCH
from faults import late_and_repeated
from support import compass
from support.compass import Compass, Heading
from support.drives import SITE, drive, lap, parked

DECLINATION = 0.08


def with_headings(trip):
    rng = np.random.default_rng(0)
    headings = [
        Heading(t, wrap(yaw + DECLINATION + rng.normal(0, 0.02)) if k % 50 else math.nan)
        for k, (t, _, _, yaw) in enumerate(trip.truth[::2].tolist())
    ]
    return sorted([*headings, *trip.events], key=lambda event: event.stamp)


def localize(events, estimator="ekf", calibration=None):
    settings = library.LocalizationSettings(estimator=estimator)
    localizer = library.Localizer(
        SITE, settings, calibration, library.Journal(), sensors=[Compass()]
    )
    pairs = [item if type(item) is tuple else (item,) for item in events]
    return localizer, [estimate for pair in pairs for estimate in localizer.add(*pair)]


def test_it_takes_under_sixty_lines():
    assert len(FilePath(compass.__file__).read_text().splitlines()) < 60


@pytest.mark.parametrize("estimator", ["ekf", "iekf", "ukf"])
def test_it_works_in_the_filter_the_smoother_and_the_summary(estimator):
    trip = drive(60.0, lap)
    (localizer, live), (blind, without) = (
        localize(events, estimator) for events in (with_headings(trip), trip.events)
    )
    smoothed = library.smooth(localizer)
    for own, other in (
        (Path.of(live), Path.of(without)),
        (smoothed.path, library.smooth(blind).path),
    ):
        better, worse = (score(path, trip.truth, EPOCH + 20) for path in (own, other))
        assert better.heading_rmse < 0.7 * worse.heading_rmse
    summary = json.loads(json.dumps(library.summarize(localizer, smoothed)))
    assert summary["readings"]["headings"]["invalid"] == 12
    assert summary["readings"]["headings"]["used"] > 570
    assert summary["residuals"]["headings"]["sigma"] == pytest.approx(0.02, abs=0.005)
    value, _ = summary["calibration"]["sensors"]["compass"]["declination"]
    assert value == pytest.approx(DECLINATION, abs=0.02)


def test_its_calibration_is_stored_and_localizes_a_parked_robot(tmp_path):
    learned = localize(with_headings(drive(60.0, lap)))[0].learned()
    library.write_calibration(file := tmp_path / "calibration.yaml", learned)
    stored = library.read_calibration(file, [Compass.spec])
    last = localize(with_headings(drive(5.0, parked)), calibration=stored)[1][-1]
    assert last.localized
    assert last.pose.yaw == pytest.approx(0.3, abs=0.03)


def test_it_outlasts_a_rewind():
    events = with_headings(drive(20.0))
    ordered, late = (localize(own)[1][-1] for own in (events, late_and_repeated(events)))
    assert late.pose.yaw == pytest.approx(ordered.pose.yaw, abs=0.01)


def test_an_event_that_no_sensor_takes_is_refused_by_name():
    with pytest.raises(library.InputError, match="Heading"):
        library.Localizer(SITE).add(Heading(1.0, 0.0))


def test_readings_that_keep_being_rejected_make_the_robot_lost():
    localizer = library.Localizer(library.Site(), sensors=[Compass()])
    localizer.hint(library.PoseHint(library.Pose(), 0.01 * np.eye(3)))
    flags = []
    for step in range(1, 100):
        localizer.add(Heading(step / 10, 2.0 * (step > 50)))
        flags += [e.localized for e in localizer.add(library.Odometry(step / 10, library.Pose()))]
    assert all(flags[:50])
    assert not any(flags[60:])
