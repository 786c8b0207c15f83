"""Faults put into a real recording: the RMSE with each, against that of the clean run."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from beacon_localization.events import Odometry, Range
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, errors
from beacon_localization.site import Landmark
from recordings import SCORED_FROM, labyrinth

CARRIED_AT, CARRIED_FOR, RECOVERY = 300.0, 17.0, 5.0


def changed(events, kind, change, start=0.0, end=math.inf):
    """Apply `change` to the events of a kind within a time. None drops the event."""
    origin = events[0].stamp
    result = [
        change(e) if isinstance(e, kind) and start <= e.stamp - origin < end else e for e in events
    ]
    return [event for event in result if event is not None]


def with_odometry_reset(events, seconds):
    origin = next(
        e for e in events if isinstance(e, Odometry) and e.stamp - events[0].stamp > seconds
    )
    return changed(
        events, Odometry, lambda e: e._replace(pose=origin.pose.to(e.pose).wrapped()), seconds
    )


def with_long_beacon(events, beacon, metres, start, end):
    def lengthen(event):
        return event._replace(distance=event.distance + metres * (event.beacon == beacon))

    return changed(events, Range, lengthen, start, end)


def late_and_repeated(events, seed=0):
    """Each range up to 1 s late, and a fifth of them twice: pairs of event and arrival."""
    rng, pairs = np.random.default_rng(seed), []
    for event in events:
        ranged = isinstance(event, Range)
        for _ in range(1 + (ranged and rng.random() < 0.2)):
            pairs.append((event, event.stamp + ranged * rng.uniform(0.0, 1.0)))
    return sorted(pairs, key=lambda pair: pair[1])


def with_bad_values(events, seed=0):
    """The first of each kind, and 3% of the rest."""
    rng, result = np.random.default_rng(seed), []
    for index, event in enumerate(events):
        if index < 6 or rng.random() < 0.03:
            bad = float(rng.choice([math.nan, math.inf, -math.inf, -1.0, 0.0, 1e30, 25.0]))
            if isinstance(event, Range):
                event = event._replace(distance=bad)
            elif isinstance(event, Odometry):
                event = event._replace(pose=event.pose._replace(x=event.pose.x + (bad or 9.0)))
        result.append(event)
    return result


def carried(recording):
    """Cut a stretch out and close the gap, so that the wheels notice nothing."""
    start = recording.odometry[0].stamp + CARRIED_AT
    before, after = (
        next(e for e in recording.odometry if e.stamp >= t) for t in (start, start + CARRIED_FOR)
    )
    gap, joint = after.stamp - before.stamp, before.pose.then(after.pose.inverse())
    events = [event for event in recording.events() if event.stamp <= before.stamp]
    for event in (event for event in recording.events() if event.stamp > after.stamp):
        moved = (
            event._replace(pose=joint.then(event.pose)) if isinstance(event, Odometry) else event
        )
        events.append(moved._replace(stamp=event.stamp - gap))
    stamps = recording.truth[:, 0]
    # The truth leaves out the time allowed for recovery, so that it is not scored.
    later = recording.truth[stamps > after.stamp + RECOVERY] - (gap, 0, 0, 0)
    return recording.site, events, np.vstack([recording.truth[stamps <= before.stamp], later])


def mistyped(recording, beacon="108", slip=(1.0, 0.0)):
    x, y, z = recording.site.beacons[beacon].position
    beacons = recording.site.beacons | {beacon: Landmark((x + slip[0], y + slip[1], z))}
    return replace(recording.site, beacons=beacons), recording.events(), recording.truth


def blocked(events):
    rng = np.random.default_rng(0)
    for start in range(30, 930, 80):
        events = with_long_beacon(events, "107", rng.uniform(0.3, 1.5), start, start + 20)
    return events


def in_events(damage):
    return lambda recording: (recording.site, damage(recording.events()), recording.truth)


FAULTS = {
    "none": in_events(list),
    "bad values": in_events(with_bad_values),
    "late and repeated ranges": in_events(late_and_repeated),
    "odometry reset": in_events(lambda events: with_odometry_reset(events, 400.0)),
    "carried": carried,
    "mistyped beacon": mistyped,
    "blocked beacon": in_events(blocked),
}


@cache
def faulty_rmse(fault):
    site, events, truth = fault(labyrinth())
    localizer, estimates = Localizer(site), []
    for item in events:
        estimates += localizer.add(*item) if type(item) is tuple else localizer.add(item)
    error = errors(Path.of(estimates), truth, truth[0, 0] + SCORED_FROM)
    return math.sqrt((error.poses[:, :2] ** 2).sum(axis=1).mean())


if __name__ == "__main__":
    print("| Fault in Labyrinth | RMSE, m | Against the clean run |\n|---|---|---|")
    for name, fault in FAULTS.items():
        rmse = faulty_rmse(fault)
        print(f"| {name} | {rmse:.3f} | {rmse / faulty_rmse(FAULTS['none']):.2f} |", flush=True)
