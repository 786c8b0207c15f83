import pytest

import numpy as np

from beacon_localization.events import Lines, Odometry, PoseHint, Range, Sighting
from beacon_localization.geometry import Pose
from beacon_localization.scoring import Path
from beacon_localization.simulation.kinematic import EPOCH
from faults import (
    changed,
    late_and_repeated,
)
from support.drives import drive, parked


def test_late_and_repeated_ranges():
    events = changed(drive().events, Range, lambda _: None, 38.0)
    ancient = (next(e for e in events if isinstance(e, Range) and e.stamp > EPOCH + 30), EPOCH + 40)
    ordered, run = drive().localize(events), drive().localize([*late_and_repeated(events), ancient])
    assert run.score().position_rmse < 1.2 * ordered.score().position_rmse
    assert run.count("ranges", "repeated") > 200
    assert run.count("ranges", "too late or too early") == 1
    assert run.count("ranges", "used") <= sum(isinstance(event, Range) for event in events)


def delayed(events, kinds, delay):
    arrivals = [
        (event, event.stamp + (isinstance(event, kinds) and delay(event))) for event in events
    ]
    return sorted(arrivals, key=lambda pair: pair[1])


def backlog(event):
    return max(EPOCH + 16.0 - event.stamp, 0.0) * (event.stamp > EPOCH + 15.0)


LATENESS = {
    "shuffled": late_and_repeated,
    "a backlog": lambda events: delayed(events, Range | Sighting | Lines, backlog),
    "all a little slow": lambda events: delayed(events, Range, lambda _: 0.16),
    "one slow beacon": lambda events: delayed(events, Range, lambda e: 0.9 * (e.beacon == "2")),
    "all slow at times": lambda events: delayed(events, Range, lambda e: 0.8 * (e.stamp % 6 < 3)),
}


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize(
    "sensors", [("ranges", "wheels"), ("ranges", "wheels", "markers", "walls")]
)
def test_late_readings_end_within_a_centimetre_of_the_ordered_result(lateness, sensors):
    trip = drive(22.0, sensors=sensors)
    events = changed(trip.events, Range | Sighting | Lines, lambda _: None, 20.0)
    ordered, run = trip.localize(events), trip.localize(LATENESS[lateness](events))
    assert run.estimates[-1].pose == pytest.approx(ordered.estimates[-1].pose, abs=0.01)
    assert (np.diff(Path.of(run.estimates).stamps) > 0).all()
    assert len(run.localizer.journal.steps) == len(ordered.localizer.journal.steps)
    assert len(run.localizer.journal.entries) == pytest.approx(
        len(ordered.localizer.journal.entries), rel=0.02
    )


def test_late_ranges_with_no_wheels():
    trip = drive(20.0, sensors=("ranges",))
    ordered, run = trip.localize(), trip.localize(delayed(trip.events, Range, backlog))
    assert run.estimates[-1].pose == pytest.approx(ordered.estimates[-1].pose, abs=0.01)


def test_a_hint_outlasts_a_late_reading():
    events = drive(10.0, parked).events
    late = next(e for e in events[200:] if isinstance(e, Range))
    run = drive(10.0, parked).localize([event for event in events[:240] if event is not late])
    run.localizer.hint(PoseHint(Pose(3.0, 2.5, 0.3), np.diag([0.1, 0.1, 0.1]) ** 2))
    arrival = events[240].stamp
    estimates = [
        e
        for event in (late, *events[240:])
        for e in run.localizer.add(event, max(event.stamp, arrival))
    ]
    assert all(estimate.localized for estimate in estimates)


@pytest.mark.parametrize("sensors", [("ranges",), ("ranges", "wheels")])
def test_stamps_rise_strictly(sensors):
    events = drive(sensors=sensors).events
    muddled = [e for k, event in enumerate(events) for e in (event, event, events[max(k - 9, 0)])]
    assert (np.diff(Path.of(drive(sensors=sensors).localize(muddled).estimates).stamps) > 0).all()


def test_fast_inputs_are_thinned():
    run = drive(10.0).localize()
    localizer, used, estimates = run.localizer, sum(run.localizer.log.counts.values()), []
    resting = run.estimates[-1].odometry
    for stamp in EPOCH + 10 + np.arange(1, 5001) / 1000:
        localizer.add(Range(stamp, "1", 4.0))
        estimates += localizer.add(Odometry(stamp, resting.then(Pose())))
    assert 20 * 5 <= len(estimates) <= 40 * 5
    assert run.count("ranges", "repeated") >= 5000 - 51 * 5
    assert sum(localizer.log.counts.values()) > used
