"""Simulated drives as lists of events, for tests to damage."""

import cmath
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from beacon_localization.estimation.gaussian import wrap
from beacon_localization.events import Range
from beacon_localization.geometry import Pose
from beacon_localization.localizer.journal import Journal
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, errors, score
from beacon_localization.settings import LocalizationSettings
from beacon_localization.simulation.kinematic import EPOCH, STEP_SECONDS, World
from beacon_localization.simulation.room import rectangle
from beacon_localization.site import Landmark, Site

SITE = Site(
    beacons={
        "1": Landmark((0.1, 0.1, 2.2)),
        "2": Landmark((5.9, 0.1, 1.9)),
        "3": Landmark((5.9, 4.9, 2.3)),
        "4": Landmark((0.1, 4.9, 2.0)),
    },
    markers={
        "0": Landmark((2.0, 0.0, 0.25), facing=math.pi / 2, size=0.24),
        "1": Landmark((6.0, 2.0, 0.25), facing=math.pi, size=0.24),
        "2": Landmark((4.0, 5.0, 0.25), facing=-math.pi / 2, size=0.24),
        "3": Landmark((0.0, 3.0, 0.25), facing=0.0, size=0.24),
        "4": Landmark((6.0, 3.5, 0.25), facing=math.pi, size=0.24),
    },
    walls=rectangle(np.zeros(2), np.array([6.0, 5.0])),
)


def eight(seconds, world):
    """A figure of eight round the middle of the room."""
    return 0.22, 0.25 if seconds // (math.tau / 0.25) % 2 == 0 else -0.25


def lap(seconds, world):
    """Out from the middle of the room, and then round it."""
    away = complex(world.pose.x - 3.0, world.pose.y - 2.5) + 1e-3
    aim = cmath.phase(away * complex(1.9 - abs(away), 1.0))
    return 0.22, min(max(2.0 * wrap(aim - world.pose.yaw), -1.0), 1.0)


def parked(seconds, world):
    return 0.0, 0.0


class Drive(NamedTuple):
    events: list
    truth: np.ndarray
    world: World

    def localize(self, events=None, site=SITE, calibrated=True, **settings):
        """`events` may be pairs of an event and its time of arrival."""
        stored = self.world.radios.true_calibration() if calibrated is True else calibrated or None
        localizer = Localizer(site, LocalizationSettings(**settings), stored, Journal())
        estimates = []
        for item in self.events if events is None else events:
            estimates += localizer.add(*item) if type(item) is tuple else localizer.add(item)
        return Run(localizer, estimates, self.truth)


class Run(NamedTuple):
    localizer: Localizer
    estimates: list
    truth: np.ndarray

    def score(self, start=10.0):
        return score(Path.of(self.estimates), self.truth, EPOCH + start)

    def errors(self, start, end=math.inf):
        return errors(Path.of(self.between(start, end)), self.truth)

    def worst(self, start, end=math.inf):
        return np.hypot(*self.errors(start, end).poses[:, :2].T).max()

    def between(self, start, end=math.inf):
        return [e for e in self.estimates if start <= e.stamp - EPOCH < end]

    def count(self, source, outcome):
        return self.localizer.log.counts[source, outcome]

    def notices(self, words):
        return [text for text in self.localizer.log.notices if words in text]


@cache
def drive(seconds=40.0, script=eight, sensors=("ranges", "wheels"), seed=0):
    return drive_in(SITE, seconds, script, sensors, seed)


def drive_in(
    site, seconds, script=eight, sensors=("ranges", "wheels"), seed=0, start=(3, 2.5, 0.3)
):
    world = World(site, seed, sensors, furnished=False)
    world.pose, events, truth = Pose(*start), [], []
    for step in range(round(seconds / STEP_SECONDS)):
        sensed, pings = world.step(*script(step * STEP_SECONDS, world))
        events += [*(Range(world.time, ping.beacon, ping.distance) for ping in pings), *sensed]
        truth.append((world.time, *world.pose))
    return Drive(events, np.array(truth), world)
