"""Field cases about time."""

import pytest

import numpy as np

from beacon_localization.events import Lines, Odometry, PoseHint, Range, Sighting
from beacon_localization.geometry import Pose
from beacon_localization.localizer.clocks import ClockRestartedError
from beacon_localization.scoring import Path
from beacon_localization.simulation.kinematic import EPOCH
from faults import changed, late_and_repeated
from support.drives import drive, parked


def test_case_20_one_late_message_resets_nothing_but_a_new_start_does():
    events = drive().events
    early = [event for event in events if isinstance(event, Odometry)][:3]
    run = drive().localize([*events[:1500], early[0], *events[1500:]])
    assert run.estimates[-1].pose == drive().localize().estimates[-1].pose
    run.localizer.add(early[0])
    run.localizer.add(early[1])
    with pytest.raises(ClockRestartedError):
        run.localizer.add(early[2])


def test_case_21_late_and_repeated_ranges():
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
def test_case_21_late_readings_end_within_a_centimetre_of_the_ordered_result(lateness, sensors):
    trip = drive(22.0, sensors=sensors)
    events = changed(trip.events, Range | Sighting | Lines, lambda _: None, 20.0)
    ordered, run = trip.localize(events), trip.localize(LATENESS[lateness](events))
    assert run.estimates[-1].pose == pytest.approx(ordered.estimates[-1].pose, abs=0.01)
    assert (np.diff(Path.of(run.estimates).stamps) > 0).all()
    assert len(run.localizer.journal.steps) == len(ordered.localizer.journal.steps)
    assert len(run.localizer.journal.entries) == pytest.approx(
        len(ordered.localizer.journal.entries), rel=0.02
    )


def test_case_25_a_receiver_that_falls_behind_is_not_taken_for_another_clock():
    """It works off the ranges, and only then hears the simulator's clock and the odometry."""
    trip = drive(30.0)
    arrivals = [
        (event, EPOCH + 0.9 * ((event.stamp - EPOCH) // 0.9 + (type(event) is not Range)))
        for event in trip.events
    ]
    run = trip.localize(sorted(arrivals, key=lambda pair: (pair[1], type(pair[0]) is Range)))
    assert not run.notices("stamps are")
    assert run.score().position_rmse < 1.2 * trip.localize().score().position_rmse


def test_case_21_late_ranges_with_no_wheels():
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
def test_case_22_stamps_rise_strictly(sensors):
    events = drive(sensors=sensors).events
    muddled = [e for k, event in enumerate(events) for e in (event, event, events[max(k - 9, 0)])]
    assert (np.diff(Path.of(drive(sensors=sensors).localize(muddled).estimates).stamps) > 0).all()


def stop_and_go(seconds, world):
    return (
        (0.4 * (seconds % 4 < 2), 0.5) if seconds % 25 < 12.5 else (0.4 * (seconds % 4 < 2), -0.5)
    )


@pytest.mark.parametrize("offset", [0.3, -0.3, 3.0, -3.0, 180.0, -90.0])
def test_case_24_a_stream_on_another_clock(offset):
    trip = drive(60.0, stop_and_go)
    events = [
        (e._replace(stamp=e.stamp + offset * isinstance(e, Range)), e.stamp) for e in trip.events
    ]
    run = trip.localize(events)
    (notice,) = run.notices("clock")
    assert (
        f"{abs(offset):.1f}" in notice
        or f"{abs(offset) - 0.05:.2f}" in notice
        or f"{abs(offset) + 0.05:.2f}" in notice
    )
    assert run.score(30.0).position_rmse < 1.3 * trip.localize().score(30.0).position_rmse


@pytest.mark.parametrize("recorder_offset", [0.0, 0.3, -3.0, 180.0])
def test_case_24_no_stamps_and_a_recorder_on_another_clock(recorder_offset):
    events = [
        (e._replace(stamp=0.0) if isinstance(e, Range) else e, e.stamp + recorder_offset)
        for e in drive().events
    ]
    run = drive().localize(events)
    assert len(run.localizer.log.notices) == len(run.notices("no stamps")) == 1
    assert run.score().position_rmse < 1.1 * drive().localize().score().position_rmse


def test_case_24_the_clock_steps_forward():
    events = changed(
        drive().events, Range | Odometry, lambda e: e._replace(stamp=e.stamp + 3600), 20.0
    )
    run = drive().localize(events)
    assert len(run.notices("forward by 3600")) == 1
    assert run.estimates[-1].pose == pytest.approx(drive().localize().estimates[-1].pose, abs=0.02)
    assert all(estimate.localized for estimate in run.between(10.0))


@pytest.mark.parametrize("held_up", [0, 1, 5])
@pytest.mark.parametrize("seconds", [3.4, 20.0])
def test_a_pause_is_no_step_of_the_clock(seconds, held_up):
    """The last messages before the pause may arrive only after it."""
    events = changed(
        drive(30.0, parked).events, object, lambda e: e._replace(stamp=e.stamp + seconds), 20.0
    )
    first = events[0].stamp + 20.0 - 0.05 * held_up
    arrivals = [
        (e, e.stamp if e.stamp < first else max(e.stamp, EPOCH + 20.05 + seconds)) for e in events
    ]
    assert drive(30.0, parked).localize(arrivals).localizer.log.notices == []


def test_a_small_step_of_the_senders_clock_is_reported():
    events = [
        (e._replace(stamp=e.stamp + 3.0 * (e.stamp > EPOCH + 20)), e.stamp) for e in drive().events
    ]
    assert len(drive().localize(events).notices("forward by 3.")) == 1


def test_wheels_that_lead_are_learned():
    trip = drive(60.0, stop_and_go)
    early = changed(trip.events, Odometry, lambda event: event._replace(stamp=event.stamp - 0.2))
    run = trip.localize(sorted(early, key=lambda event: event.stamp))
    assert run.localizer.learned().sensors["radio"]["time_offset"].value == pytest.approx(
        0.2, abs=0.06
    )
    assert run.score(30.0).position_rmse < 0.06


def test_case_25_fast_inputs_are_thinned():
    run = drive(10.0).localize()
    localizer, used, estimates = run.localizer, sum(run.localizer.log.counts.values()), []
    resting = localizer.wheels.pose
    for stamp in EPOCH + 10 + np.arange(1, 5001) / 1000:
        localizer.add(Range(stamp, "1", 4.0))
        estimates += localizer.add(Odometry(stamp, resting.then(Pose())))
    assert 20 * 5 <= len(estimates) <= 40 * 5
    assert run.count("ranges", "repeated") >= 5000 - 51 * 5
    assert sum(localizer.log.counts.values()) > used


def test_a_backlog_after_a_stall_is_no_other_clock():
    def arrival(event):
        stalled = 15.0 < event.stamp - EPOCH < 19.0
        return (
            EPOCH + 19.0 + 1.1 * isinstance(event, Range) * (event.stamp > EPOCH + 17)
            if stalled
            else event.stamp
        )

    run = drive().localize([(event, arrival(event)) for event in drive().events])
    assert run.localizer.log.notices == []
    assert run.estimates[-1].pose == pytest.approx(drive().localize().estimates[-1].pose, abs=0.01)
