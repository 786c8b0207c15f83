import pytest

from beacon_localization.events import Odometry, Range
from beacon_localization.localizer.time.clocks import ClockRestartedError
from beacon_localization.simulation.kinematic import EPOCH
from faults import changed
from support.drives import drive, parked


def test_one_late_message_resets_nothing_but_a_new_start_does():
    events = drive().events
    early = [event for event in events if isinstance(event, Odometry)][:3]
    run = drive().localize([*events[:1500], early[0], *events[1500:]])
    assert run.estimates[-1].pose == drive().localize().estimates[-1].pose
    run.localizer.add(early[0])
    run.localizer.add(early[1])
    with pytest.raises(ClockRestartedError):
        run.localizer.add(early[2])


def test_a_receiver_that_falls_behind_is_not_taken_for_another_clock():
    """It works off the ranges, and only then hears the simulator's clock and the odometry."""
    trip = drive(30.0)
    arrivals = [
        (event, EPOCH + 0.9 * ((event.stamp - EPOCH) // 0.9 + (type(event) is not Range)))
        for event in trip.events
    ]
    run = trip.localize(sorted(arrivals, key=lambda pair: (pair[1], type(pair[0]) is Range)))
    assert not run.notices("stamps are")
    assert run.score().position_rmse < 1.2 * trip.localize().score().position_rmse


def stop_and_go(seconds, world):
    return (
        (0.4 * (seconds % 4 < 2), 0.5) if seconds % 25 < 12.5 else (0.4 * (seconds % 4 < 2), -0.5)
    )


@pytest.mark.parametrize("offset", [0.3, -0.3, 3.0, -3.0, 180.0, -90.0])
def test_a_stream_on_another_clock(offset):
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
def test_no_stamps_and_a_recorder_on_another_clock(recorder_offset):
    events = [
        (e._replace(stamp=0.0) if isinstance(e, Range) else e, e.stamp + recorder_offset)
        for e in drive().events
    ]
    run = drive().localize(events)
    assert len(run.localizer.log.notices) == len(run.notices("no stamps")) == 1
    assert run.score().position_rmse < 1.1 * drive().localize().score().position_rmse


def test_the_clock_steps_forward():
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
