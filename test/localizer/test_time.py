"""Field cases about time."""

import pytest

import numpy as np

from beacon_localization.events import Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.localizer.clocks import ClockRestartedError
from beacon_localization.scoring import Path
from beacon_localization.simulation.kinematic import EPOCH
from faults import changed, late_and_repeated
from support.drives import drive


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


@pytest.mark.xfail(reason="late ranges are fused without rewinding, and end 0.4 to 2.6 cm apart")
def test_case_21_late_ranges_end_within_a_centimetre_of_the_ordered_result():
    events = changed(drive().events, Range, lambda _: None, 38.0)
    ordered, run = drive().localize(events), drive().localize(late_and_repeated(events))
    assert run.estimates[-1].pose[:2] == pytest.approx(ordered.estimates[-1].pose[:2], abs=0.01)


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
