"""Us, FilterPy and GTSAM on the public recordings.

Both peers are favoured. They get the true start (GTSAM FilterPy's path), the range scale and offset
fitted against the truth, and the best of 12 noise settings, chosen against the truth.
"""

import math
from dataclasses import replace
from itertools import product
from multiprocessing import Pool

import gtsam
import numpy as np
from filterpy.kalman import ExtendedKalmanFilter

from beacon_localization.calibration.smoother import smooth
from beacon_localization.estimation import least_squares
from beacon_localization.estimation.gaussian import Array, wrap
from beacon_localization.events import Odometry, Range, Sighting
from beacon_localization.geometry import Pose
from beacon_localization.localizer.journal import Journal
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.scoring import Path, Score, interpolate, score
from recordings import RECORDINGS, SCORED_FROM, Recording

SETTINGS = list(product((0.02, 0.06), (0.005, 0.03, 0.1), (1.0, 3.0)))
"""Metres and radians of noise for each √metre and √radian, and a factor on the sensors' noise."""
STEP_SECONDS = 0.095


def landmark(recording: Recording, event: Range | Sighting) -> Array:
    marks = recording.site.beacons if isinstance(event, Range) else recording.site.markers
    return np.array(marks[event[1]].position[:2])


def predict(pose: Pose, event: Range | Sighting, spot: Array) -> tuple[Array, Array]:
    """Range and bearing, and their Jacobian."""
    sensor = pose.then(event.camera) if isinstance(event, Sighting) else pose
    east, north, square = spot[0] - sensor.x, spot[1] - sensor.y, math.dist(spot, sensor[:2]) ** 2
    slopes = np.array([[-east, -north], [north, -east]]) / [[square**0.5], [square]]
    by_yaw = slopes @ (pose.y - sensor.y, sensor.x - pose.x) - (0, 1)
    return np.array([square**0.5, math.atan2(north, east) - sensor.yaw]), np.column_stack(
        [slopes, by_yaw]
    )


def surveyed(recording: Recording) -> tuple[Recording, Array]:
    """Ranges corrected by the truth, odometry at 10 Hz, and the true noise of range and bearing."""
    truth = recording.truth.copy()
    if np.isnan(truth[0, 3]):  # The heading is then the way to the point 5 cm further on.
        driven = np.append(0, np.cumsum(np.hypot(*np.diff(truth[:, 1:3], axis=0).T)))
        ahead = (
            truth[np.minimum(np.searchsorted(driven, driven + 0.05), len(truth) - 1), 1:3]
            - truth[:, 1:3]
        )
        truth[:, 3] = np.arctan2(ahead[:, 1], ahead[:, 0])
    events = recording.ranges or [
        s for s in recording.sightings if s.marker in recording.site.markers
    ]
    poses = interpolate(truth, np.array([event.stamp for event in events]))
    true = np.array(
        [
            predict(Pose(*p), e, landmark(recording, e))[0]
            for p, e in zip(poses, events, strict=True)
        ]
    )
    fit = least_squares.robust(
        np.column_stack([true[:, 0], np.ones(len(true))]), np.array([e.distance for e in events])
    )
    bearings = wrap(np.array([getattr(event, "bearing", 0.0) for event in events]) - true[:, 1])
    events = [e._replace(distance=(e.distance - fit.solution[1]) / fit.solution[0]) for e in events]
    odometry = recording.odometry[:1]
    for event in recording.odometry:
        odometry += [event] * (event.stamp - odometry[-1].stamp >= STEP_SECONDS)
    sigmas = np.array(
        [least_squares.robust_sigma(fit.residuals), least_squares.robust_sigma(bearings)]
    )
    kind = "ranges" if recording.ranges else "sightings"
    return replace(recording, odometry=odometry, truth=truth, **{kind: events}), sigmas


def step_sigmas(step: Pose, setting: tuple[float, ...]) -> Array:
    moved = math.hypot(step.x, step.y)
    return (
        np.array([setting[0] * moved**0.5] * 2 + [setting[1] * (abs(step.yaw) + moved) ** 0.5])
        + 1e-4
    )


def filterpy_path(recording: Recording, sigmas: Array, setting: tuple[float, ...]) -> Array:
    size = 1 if recording.ranges else 2
    kalman, last, rows = ExtendedKalmanFilter(3, size), recording.odometry[0], []
    kalman.x, kalman.P = interpolate(recording.truth, np.array([last.stamp]))[0], 0.01 * np.eye(3)
    noise = np.diag((setting[2] * sigmas[:size]) ** 2)
    for event in sorted(recording.events(), key=lambda e: (e.stamp, not isinstance(e, Odometry))):
        pose = Pose(*kalman.x.tolist())
        if isinstance(event, Odometry):
            step, last = last.pose.to(event.pose).wrapped(), event
            moved = pose.then(step)
            slope = np.array([[1, 0, pose.y - moved.y], [0, 1, moved.x - pose.x], [0, 0, 1]])
            kalman.x, kalman.P = (
                np.array(moved),
                slope @ kalman.P @ slope.T + np.diag(step_sigmas(step, setting) ** 2),
            )
            rows.append((event.stamp, *moved))
            continue
        value, slope = predict(pose, event, landmark(recording, event))
        error = (np.array([event.distance, getattr(event, "bearing", 0.0)]) - value)[:size]
        error[1:] = wrap(error[1:])
        if size == 1 or abs(error[1]) < 1.0:  # A misread barcode.
            kalman.update(error, lambda _, h=slope[:size]: h, lambda _: np.zeros(size), noise)
    return np.array(rows)


def gtsam_path(recording: Recording, sigmas: Array, setting: tuple[float, ...]) -> Array:
    stamps = np.array([event.stamp for event in recording.odometry])
    graph, guess, noise = gtsam.NonlinearFactorGraph(), gtsam.Values(), gtsam.noiseModel
    # The truth may have no heading, and from a guessed one the solver ends in a wrong minimum.
    for key, pose in enumerate(interpolate(filterpy_path(recording, sigmas, setting), stamps)):
        guess.insert(key, gtsam.Pose2(*pose))
        if key:
            step = recording.odometry[key - 1].pose.to(recording.odometry[key].pose).wrapped()
            graph.add(
                gtsam.BetweenFactorPose2(
                    key - 1,
                    key,
                    gtsam.Pose2(*step),
                    noise.Diagonal.Sigmas(step_sigmas(step, setting)),
                )
            )
    spread = noise.Diagonal.Sigmas(setting[2] * (sigmas[:1] if recording.ranges else sigmas[::-1]))
    robust = noise.Robust.Create(noise.mEstimator.Huber.Create(1.345), spread)
    for event in recording.ranges or recording.sightings:
        key, mark = (
            int(np.searchsorted(stamps, event.stamp - 0.05).clip(0, len(stamps) - 1)),
            gtsam.symbol("l", int(event[1])),
        )
        if not guess.exists(mark):
            guess.insert(mark, landmark(recording, event))
            graph.add(
                gtsam.PriorFactorPoint2(
                    mark, landmark(recording, event), noise.Isotropic.Sigma(2, 1e-4)
                )
            )
        if isinstance(event, Range):
            graph.add(gtsam.RangeFactor2D(key, mark, event.distance, robust))
        else:
            x, y, _ = event.camera.then(Pose(yaw=event.bearing)).then(Pose(event.distance))
            graph.add(
                gtsam.BearingRangeFactor2D(
                    key, mark, gtsam.Rot2(math.atan2(y, x)), math.hypot(x, y), robust
                )
            )
    options = gtsam.LevenbergMarquardtParams()
    options.setRelativeErrorTol(1e-3)
    optimizer = gtsam.LevenbergMarquardtOptimizer(graph, guess, options)
    return np.column_stack([stamps, gtsam.utilities.extractPose2(optimizer.optimize())])


def measure(job: tuple[str, str]) -> list[Score]:
    name, method = job
    recording = RECORDINGS[name]()
    if method == "ours":
        localizer = Localizer(recording.site, journal=Journal())
        paths = [
            Path.of([e for event in recording.events() for e in localizer.add(event)]),
            smooth(localizer).path,
        ]
    else:
        solve, favoured = filterpy_path if method == "filterpy" else gtsam_path, surveyed(recording)
        tracks = [solve(*favoured, setting) for setting in SETTINGS]
        paths = [Path(track[:, 0], track[:, 1:], np.zeros((len(track), 3, 3))) for track in tracks]
    scores = [
        score(path, recording.truth, recording.odometry[0].stamp + SCORED_FROM) for path in paths
    ]
    return scores if method == "ours" else [min(filter(None, scores))]


def cell(found: Score) -> str:
    return f"{found.position_rmse:.3f}" + (
        "" if math.isnan(found.heading_rmse) else f" ({found.heading_rmse:.3f})"
    )


def main() -> None:
    jobs = list(product(RECORDINGS, ("ours", "filterpy", "gtsam")))
    with Pool() as pool:
        results = dict(zip(jobs, pool.map(measure, jobs, 1), strict=True))
    print("| Recording | Filtered | FilterPy | Smoothed | GTSAM | In 95% ellipse |")
    print("|---" * 6 + "|")
    ratios = []
    for name in RECORDINGS:
        (filtered, smoothed), (ekf,), (batch,) = (
            results[name, m] for m in ("ours", "filterpy", "gtsam")
        )
        ratios += [filtered.position_rmse / ekf.position_rmse]
        ratios += [smoothed.position_rmse / batch.position_rmse]
        cells = " | ".join(map(cell, (filtered, ekf, smoothed, batch)))
        print(f"| {name} | {cells} | {filtered.inside_95:.1%}, {smoothed.inside_95:.1%} |")
    print(f"\nGeometric mean of the ten ratios: {np.exp(np.log(ratios).mean()):.2f}")


if __name__ == "__main__":
    main()
