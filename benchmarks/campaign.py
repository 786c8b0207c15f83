"""Seeded drives, each with a site, a set of sensors, and one fault or none.

usage: campaign.py [DRIVES [FIRST_SEED]]; or campaign.py real, for faults in the real recordings
"""

import sys
from collections import defaultdict
from dataclasses import replace
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np

import buildings
from beacon_localization import Localizer, Range, Site
from beacon_localization.simulation.kinematic import EPOCH, World
from beacon_localization.simulation.layouts import FAMILIES, draw_site
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.navigator import Navigator
from miswiring import HELD_OUT, KINDS, OF_BEACONS, confidently_wrong
from recordings import RECORDINGS

SECONDS, SCORED_FROM, ONSET = 80.0, 25.0, 35.0
FAULTS = KINDS | HELD_OUT
FREEZES = ("ranges frozen", "scan frozen")


class Outcome(NamedTuple):
    kind: str
    wrong: float
    suspects: list[str]
    causes: str
    alarms: set[str]
    """All that was ever a suspect."""

    @property
    def named(self) -> bool:
        fault = FAULTS[self.kind]
        return bool({*fault.names} & {*self.suspects}) and fault.words in self.causes


def localize(kind, site, events, truth, scored_from) -> Outcome:
    localizer, estimates, alarms = Localizer(site), [], set()
    for index, event in enumerate(events):
        estimates += localizer.add(event)
        alarms.update(() if index % 20 else localizer.suspects())
    wrong = confidently_wrong(estimates, truth, events[0].stamp + scored_from)
    return Outcome(kind, wrong, localizer.suspects(), "; ".join(localizer.faults()), alarms)


def draw(seed: int, kind: str | None = None):
    """A third of the faults that can begin on the way do so. The robot steers by the truth."""
    rng, kinds = np.random.default_rng([seed, 12]), [*FAULTS, *[""] * 5]
    kind = kinds[seed % len(kinds)] if kind is None else kind
    sensors = {
        "wheels",
        *(name for name in ("ranges", "imu", "markers", "map") if rng.random() < 0.5),
    }
    sensors |= {FAULTS[kind].needs} if kind else set()
    sensors |= set() if sensors & {"ranges", "markers", "map"} else {"ranges"}
    site = draw_site(rng.choice(list(FAMILIES)), seed)
    world = World(site, seed, sensors)
    navigator, events, truth = Navigator(site, world.room, 1000.0), [], []
    blocked = set()
    while world.time < EPOCH + SECONDS:
        moving = world.time > EPOCH + 3.0
        sensed, pings = world.step(*navigator.command(world.time, world.pose) if moving else (0, 0))
        events += [*(Range(world.time, ping.beacon, ping.distance) for ping in pings), *sensed]
        blocked |= {f"beacon {ping.beacon}" for ping in pings if ping.blocked}
        truth.append((world.time, *world.pose))
    site = replace(
        site,
        beacons=site.beacons if "ranges" in sensors else {},
        markers=site.markers if "markers" in sensors else {},
        targets=site.targets if "markers" in sensors else {},
        walls=Site().walls,
        map=draw_map(world.room, seed) if "map" in sensors else None,
    )
    onset = ONSET * (rng.random() < 1 / 3 or kind in FREEZES)
    if kind:
        site, events = FAULTS[kind].apply(site, events, rng, onset)
    return kind, site, events, np.array(truth), blocked


def simulated(seed: int) -> Outcome:
    """To name a beacon that a wall does block on this drive is no false alarm."""
    *drive, blocked = draw(seed)
    outcome = localize(*drive, SCORED_FROM)
    return outcome._replace(alarms=outcome.alarms - blocked)


def real(job: tuple[str, str]) -> Outcome:
    """The first 200 s, with the fault from the start; one that freezes does so at 90 s."""
    name, kind = job
    if name in buildings.NAMES:
        drive = buildings.building(name)
        site, events = drive.site, list(drive.part(slice(1000)).events())
        truth = np.column_stack([drive.stamps, buildings.dense_path(name)])
    else:
        site, truth = (recording := RECORDINGS[name]()).site, recording.truth
        events = [e for e in recording.events() if e.stamp < recording.odometry[0].stamp + 200]
    onset = 90.0 * (kind in FREEZES)
    apply = OF_BEACONS.get(kind) or FAULTS[kind].apply
    site, events = apply(site, events, np.random.default_rng(0), onset)
    return localize(kind, site, events, truth, 60.0)


def table(outcomes: list[Outcome]) -> None:
    groups = defaultdict(list)
    for own in outcomes:
        groups["held out" if own.kind in HELD_OUT else "tuned on" if own.kind else "none"].append(
            own
        )
    for title, group in groups.items():
        wrong = sum(own.wrong for own in group) / len(group) / (SECONDS - SCORED_FROM)
        if title == "none":
            rest = f"false alarms in {sum(bool(own.alarms) for own in group)}"
        else:
            rest = f"cause named rightly in {np.mean([own.named for own in group]):.0%}"
        print(f"{title}: {len(group)} drives, confidently wrong {wrong:.2%} of the time, {rest}")


def main(count: str = "208", first: str = "0") -> None:
    with Pool() as pool:
        if count == "real":
            has = {"labyrinth": "ranges", "plaza": "ranges", "mrclam6_robot2": "markers"}
            has |= dict.fromkeys(buildings.NAMES, "map")
            jobs = [
                (name, kind)
                for name, sensor in has.items()
                for kind, fault in FAULTS.items()
                if fault.needs in (sensor, "wheels")
                or (fault.names == ("site",) and sensor != "map")
            ]
            jobs = [job for job in jobs if job[1] != "heights left out"]  # They have none.
            jobs += [(name, kind) for name in ("labyrinth", "plaza") for kind in OF_BEACONS]
            for (name, kind), own in zip(jobs, pool.imap(real, jobs), strict=True):
                named = f", named {own.named}" if kind in FAULTS else ""
                text = f"{name}, {kind}: wrong for {own.wrong:.1f} s{named}"
                print(text, own.suspects, flush=True)
            return
        seeds, outcomes = range(int(first), int(first) + int(count)), []
        for seed, own in zip(seeds, pool.imap(simulated, seeds), strict=True):
            outcomes.append(own)
            if own.wrong > 1.0 or (not own.named if own.kind else own.alarms):
                print(
                    f"seed {seed}, {own.kind or 'no fault'}: wrong for {own.wrong:.1f} s",
                    own.suspects or own.alarms,
                    own.causes[:130],
                    flush=True,
                )
    table(outcomes)


if __name__ == "__main__":
    main(*sys.argv[1:])
