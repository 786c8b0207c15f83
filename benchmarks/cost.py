"""The localizer's cost, each figure a ratio measured in one run.

usage: cost.py [steps] [replay] [beacons] [hours]
"""

import math
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import replace
from pathlib import Path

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
from beacon_localization.simulation.kinematic import STEP_SECONDS, World
from beacon_localization.simulation.layouts import draw_site
from beacon_localization.simulation.navigator import Navigator
from beacon_localization.site import Landmark, Site
from import_recordings import write_recording
from recordings import Recording, labyrinth

MEASURED_REPLAY = (
    "import sys; from beacon_localization.cli.app import app;"
    "app(sys.argv[1:], standalone_mode=False);"
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)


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


def repeated(recording: Recording, times: int) -> Recording:
    """End to end. At each joint the robot is carried back to the start."""
    period = recording.odometry[-1].stamp - recording.odometry[0].stamp + 0.1
    odometry, ranges, origin = [], [], Pose()
    for shift in period * np.arange(times):
        odometry += [
            Odometry(stamp + shift, origin.then(pose)) for stamp, pose in recording.odometry
        ]
        ranges += [event._replace(stamp=event.stamp + shift) for event in recording.ranges]
        origin = odometry[-1].pose
    return replace(recording, odometry=odometry, ranges=ranges)


def replay() -> None:
    """The whole command in a process of its own, with its start, the smoothing and the report."""
    whole, found = labyrinth(), []
    for recording in (whole, repeated(whole, 10)):
        with tempfile.TemporaryDirectory() as scratch:
            write_recording(recording, folder := Path(scratch) / "run")
            words = ["replay", folder / "bag", "--site", folder / "site.yaml", "--out", folder]
            start = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", MEASURED_REPLAY, *words])
            found.append((time.perf_counter() - start, int(printed.split()[-1]) / 1000))
    (seconds, megabytes), (slower, larger) = found[0], np.divide(found[1], found[0])
    duration = whole.odometry[-1].stamp - whole.odometry[0].stamp
    print(f"Labyrinth: {duration / seconds:.0f} times real time, in {megabytes:.0f} MB")
    print(f"ten times over: {slower:.1f} times the time, {larger:.1f} times the memory")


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
    site = draw_site("development", 0)
    world, localizer = World(site, 0, ("ranges", "wheels")), Localizer(site)
    navigator = Navigator(site, world.room, math.inf)
    for hour in range(1, 9):
        squares = []
        for _ in range(round(3600 / STEP_SECONDS)):
            events, pings = world.step(*navigator.command(world.time, world.pose))
            for event in (*(Range(world.time, *ping[:2]) for ping in pings), *events):
                squares += [
                    math.dist(e.pose[:2], world.pose[:2]) ** 2 for e in localizer.add(event)
                ]
        megabytes = psutil.Process().memory_info().rss / 1e6
        print(f"hour {hour}: {np.mean(squares) ** 0.5:.3f} m RMSE, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steps, replay, beacons, hours)}
    for name in sys.argv[1:] or parts:
        parts[name]()
