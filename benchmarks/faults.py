"""Faults put into the real recordings: the RMSE with each, against that of the clean run.

usage: faults.py [RECORDING]... | faults.py typos
"""

import cmath
import math
import sys
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from beacon_localization.events import Odometry, Range, Sighting
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, errors
from beacon_localization.site import Landmark
from recordings import RECORDINGS, SCORED_FROM

CARRIED_AT, CARRIED_FOR, RECOVERY = 300.0, 17.0, 5.0
MEASURED = Range | Sighting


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
        return event._replace(distance=event.distance + metres * (event[1] == beacon))

    return changed(events, MEASURED, lengthen, start, end)


def late_and_repeated(events, seed=0):
    """Each reading up to 1 s late, and a fifth of them twice: pairs of event and arrival."""
    rng, pairs = np.random.default_rng(seed), []
    for event in events:
        ranged = isinstance(event, MEASURED)
        for _ in range(1 + (ranged and rng.random() < 0.2)):
            pairs.append((event, event.stamp + ranged * rng.uniform(0.0, 1.0)))
    return sorted(pairs, key=lambda pair: pair[1])


def with_bad_values(events, seed=0):
    """The first of each kind, and 3% of the rest."""
    rng, result = np.random.default_rng(seed), []
    for index, event in enumerate(events):
        if index < 6 or rng.random() < 0.03:
            bad = float(rng.choice([math.nan, math.inf, -math.inf, -1.0, 0.0, 1e30, 25.0]))
            if isinstance(event, MEASURED):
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


def busiest(events):
    """The landmark that is measured most, and so can do most harm."""
    return Counter(e[1] for e in events if isinstance(e, MEASURED)).most_common(1)[0][0]


def mistyped(recording, slip=(1.0, 0.0), name=None):
    site, events = recording.site, recording.events()
    section, name = "beacons" if site.beacons else "markers", name or busiest(events)
    x, y, z = getattr(site, section)[name].position
    marks = getattr(site, section) | {name: Landmark((x + slip[0], y + slip[1], z))}
    return replace(site, **{section: marks}), events, recording.truth


def blocked(events, name=None):
    """It reads 0.3 to 1.5 m long, for 20 s in every 80."""
    rng, name = np.random.default_rng(0), name or busiest(events)
    for start in np.arange(30, events[-1].stamp - events[0].stamp, 80):
        events = with_long_beacon(events, name, rng.uniform(0.3, 1.5), start, start + 20)
    return events


def on_another_clock(events):
    return [(e._replace(stamp=e.stamp + 180.0 * isinstance(e, MEASURED)), e.stamp) for e in events]


def in_events(damage):
    return lambda recording: (recording.site, damage(recording.events()), recording.truth)


FAULTS = {
    "bad values": in_events(with_bad_values),
    "late and repeated": in_events(late_and_repeated),
    "odometry reset": in_events(lambda events: with_odometry_reset(events, 400.0)),
    "another clock": in_events(on_another_clock),
    "carried": carried,
    "mistyped landmark": mistyped,
    "blocked landmark": in_events(blocked),
}


def rmse(recording, fault):
    site, events, truth = fault(recording)
    localizer, estimates = Localizer(site), []
    for item in events:
        estimates += localizer.add(*item) if type(item) is tuple else localizer.add(item)
    error = errors(Path.of(estimates), truth, recording.odometry[0].stamp + SCORED_FROM)
    return math.sqrt((error.poses[:, :2] ** 2).sum(axis=1).mean())


@cache
def clean_rmse(name):
    return rmse(RECORDINGS[name](), in_events(list))


def ratio(name, fault):
    return rmse(RECORDINGS[name](), fault) / clean_rmse(name)


def table(names):
    print(f"| Recording | {' | '.join(FAULTS)} |\n{'|---' * (len(FAULTS) + 1)}|")
    for name in names:
        ratios = " | ".join(f"{ratio(name, fault):.2f}" for fault in FAULTS.values())
        print(f"| {name} | {ratios} |", flush=True)


def typos():
    """Each of Labyrinth's beacons, by five distances in four random directions, for 300 s."""
    whole, rng = RECORDINGS["labyrinth"](), np.random.default_rng(0)
    part = replace(whole, odometry=whole.odometry[:2400], ranges=whole.ranges[:2400])
    clean, ratios = rmse(part, in_events(list)), []
    for name, metres, _ in product(part.site.beacons, (0.5, 1.0, 1.5, 2.2, 3.5), range(4)):
        slip = cmath.rect(metres, rng.uniform(0.0, math.tau))
        ratios.append(rmse(part, partial(mistyped, slip=(slip.real, slip.imag), name=name)) / clean)
    over = sorted(round(own, 1) for own in ratios if own > 1.5)
    print(f"{len(ratios)} typos: median {np.median(ratios):.2f}; over 1.5: {over}")


if __name__ == "__main__":
    typos() if sys.argv[1:] == ["typos"] else table(sys.argv[1:] or RECORDINGS)
