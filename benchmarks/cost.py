"""The localizer's cost, each figure a ratio measured in one run.

usage: cost.py [steps] [beacons] [hours]
"""

import math
import sys
import time
import timeit

import numpy as np
import psutil
from filterpy import kalman as filterpy

from beacon_localization.estimation.gaussian import Gaussian
from beacon_localization.estimation.kalman import ExtendedKalmanFilter, UnscentedKalmanFilter
from beacon_localization.estimation.model import Measurement, Transition
from beacon_localization.events import Odometry, Range
from beacon_localization.geometry import Pose
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.models.beacon_range import BeaconRange
from beacon_localization.models.differential_drive import DifferentialDrive
from beacon_localization.simulation.floor_plans import draw_floor
from beacon_localization.simulation.kinematic import STEP_SECONDS, World
from beacon_localization.simulation.mapping import draw_map
from beacon_localization.simulation.navigator import Navigator
from beacon_localization.site import Landmark, Site


def steps() -> None:
    """At the state sizes of four beacons, and of eight."""
    for size in (30, 50):
        compare_steps(size)


def compare_steps(size: int) -> None:
    """A prediction and a range update, with the same models on both sides."""
    moved, ranged = np.r_[0:7], np.r_[0:3, 7:15]
    drive, beacon = DifferentialDrive(0.01 + 0j, 0.01, 0.05), BeaconRange(4 + 3j, 2.0)
    start = np.zeros(size)
    start[[3, 4, 8]] = 1.0
    noise, value, variance = 1e-5 * np.eye(3), np.array([5.4]), np.array([[0.01]])

    def move(x, _=None):
        return np.append(drive.evaluate(x[moved]), x[3:])

    extended = filterpy.ExtendedKalmanFilter(size, 1)
    points = filterpy.MerweScaledSigmaPoints(size, 1.0, 2.0, 0.0)
    unscented = filterpy.UnscentedKalmanFilter(
        size, 1, 1.0, lambda x: beacon.evaluate(x[ranged]), move, points
    )
    extended.Q = unscented.Q = np.pad(noise, (0, size - 3))
    row = np.zeros((1, size))

    def their_ekf():
        extended.x, extended.P = start.copy(), prior.covariance
        pose, extended.F[:3, :7] = drive.linearize(start[moved])
        extended.predict()
        extended.x = np.append(pose, start[3:])
        predicted, row[:, ranged] = beacon.linearize(extended.x[ranged])
        extended.update(value, lambda _: row, lambda _: predicted, variance)

    def their_ukf():
        unscented.x, unscented.P = start.copy(), prior.covariance
        unscented.predict()
        unscented.update(value, variance)

    prior = Gaussian(start, 0.01 * np.eye(size))
    step, reading = (
        Transition(drive, moved, slice(0, 3), noise),
        Measurement(beacon, ranged, value, variance),
    )
    for name, ours, theirs in (
        ("EKF", ExtendedKalmanFilter(), their_ekf),
        ("UKF", UnscentedKalmanFilter(), their_ukf),
    ):
        calls = (lambda k=ours: k.update(k.predict(prior, step), reading), theirs)
        # In turns, so that both meet the same disturbances.
        own, other = 2e4 * np.min(
            [[timeit.timeit(call, number=50) for call in calls] for _ in range(30)], axis=0
        )
        print(
            f"{name} step, {size} states: {own:.0f} µs, FilterPy {other:.0f} µs: "
            f"{other / own:.2f} times as fast"
        )


def beacons() -> None:
    costs = []
    for count in (8, 200):
        spots = [(3.0 * (k // 2), 4.0 * (k % 2), 2.0) for k in range(count)]
        localizer, rng, events = (
            Localizer(Site({str(k): Landmark(s) for k, s in enumerate(spots)})),
            np.random.default_rng(0),
            [],
        )
        for stamp in 1.0 + np.arange(1200) / 10:
            x = 0.22 * stamp if count > 8 else 4.5 + 4.0 * math.sin(stamp / 12)
            near = sorted(range(count), key=lambda k: abs(spots[k][0] - x))[:8]
            events += [
                Range(stamp, str(k), math.dist(spots[k], (x, 1, 0)) + rng.normal(0, 0.08))
                for k in near
            ]
            events.append(Odometry(stamp, Pose(x)))
        start = time.process_time()
        for event in events:
            localizer.add(event)
        costs.append(time.process_time() - start)
    print(f"a site of 200 beacons, 8 in range, costs {costs[1] / costs[0]:.2f} times one of 8")


def hours() -> None:
    """In a map of several rooms, by lidar and wheels."""
    world = World(site := draw_floor("held out", 0), 0, ("map", "wheels"))
    localizer = Localizer(Site(map=draw_map(world.room, 0)))
    navigator = Navigator(site, world.room, math.inf)
    for hour in range(1, 9):
        squares = []
        for _ in range(round(3600 / STEP_SECONDS)):
            for event in world.step(*navigator.command(world.time, world.pose))[0]:
                sure = [own.pose[:2] for own in localizer.add(event) if own.localized]
                squares += [math.dist(own, world.pose[:2]) ** 2 for own in sure]
        megabytes = psutil.Process().memory_info().rss / 1e6
        print(
            f"hour {hour}: {np.mean(squares) ** 0.5:.3f} m RMSE, localized "
            f"{len(squares) * STEP_SECONDS / 3600:.1%}, {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steps, beacons, hours)}
    for name in sys.argv[1:] or parts:
        parts[name]()
