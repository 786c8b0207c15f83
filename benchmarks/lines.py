"""The line extractor on 260 real scans: accuracy, and speed beside scikit-image's RANSAC."""

import time
from collections.abc import Callable

import numpy as np

from beacon_localization.estimation.gaussian import Array
from beacon_localization.perception.lines import extract
from beacon_localization.perception.scan import Scan, returns_of
from recordings import DATA


def real_scans() -> list[Scan]:
    data = np.load(DATA / "scans/real260.npz")
    scans = []
    for ranges, angles, limits in zip(data["ranges"], data["angles"], data["rlim"], strict=True):
        angles = angles[np.isfinite(angles)]
        step = (angles[-1] - angles[0]) / (len(angles) - 1)
        scans.append(Scan(ranges[: len(angles)], angles[0], step, *limits))
    return scans


def score(scan: Scan, ends: Array) -> tuple[float, float]:
    """Each returned ray against the first segment that it meets: the RMSE, and the share met."""
    beams = np.flatnonzero((scan.ranges > scan.min_range) & (scan.ranges < scan.max_range))
    rays = np.exp(-1j * (scan.first_angle + scan.angle_step * beams))[:, None]
    first, second = ((ends[:, k, 0] + 1j * ends[:, k, 1]) * rays for k in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        share = first.imag / (first.imag - second.imag)
    reach = first.real + share * (second.real - first.real)
    reach = np.where((share >= 0) & (share <= 1) & (reach > 0), reach, np.inf).min(
        axis=1, initial=np.inf
    )
    errors = (reach - scan.ranges[beams])[np.isfinite(reach)]
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan, len(errors) / len(beams)


def ours(scan: Scan) -> Array:
    return extract(returns_of(scan)).ends


def scikit_image(scan: Scan) -> Array:
    """Find the best line in 100 trials, keep its longest run, remove that run, and repeat."""
    from skimage.measure import LineModelND, ransac

    complex_points = returns_of(scan).points
    points, segments = np.column_stack([complex_points.real, complex_points.imag]), []
    while len(segments) < 20 and len(points) > 5:
        model, inliers = ransac(
            points, LineModelND, 2, 0.03, max_trials=100, stop_probability=0.99, rng=0
        )
        index = np.flatnonzero(inliers)
        gaps = np.flatnonzero(np.linalg.norm(np.diff(points[index], axis=0), axis=1) > 0.3)
        run = max(np.split(index, gaps + 1), key=len)
        if len(run) < 3:
            break
        stations = (points[run[[0, -1]]] - model.origin) @ model.direction
        segments.append(model.origin + stations[:, None] * model.direction)
        points = np.delete(points, run, axis=0)
    return np.reshape(segments, (-1, 2, 2))


def measure(method: Callable[[Scan], Array], scans: list[Scan]) -> tuple[float, float, float]:
    """Mean RMSE, mean share explained, and seconds a scan."""
    method(scans[0])
    start = time.process_time()
    found = [method(scan) for scan in scans]
    seconds = (time.process_time() - start) / len(scans)
    rmse, explained = np.nanmean(list(map(score, scans, found)), axis=0)
    return rmse, explained, seconds


def main() -> None:
    scans = real_scans()
    rows = {
        "beacon_localization": measure(ours, scans),
        "scikit-image": measure(scikit_image, scans),
    }
    print("| Method | RMSE, m | Explained | ms a scan |\n|---|---|---|---|")
    for name, (rmse, explained, seconds) in rows.items():
        print(f"| {name} | {rmse:.4f} | {explained:.1%} | {seconds * 1e3:.2f} |")
    print(f"\n{rows['scikit-image'][2] / rows['beacon_localization'][2]:.0f} times as fast")


if __name__ == "__main__":
    main()
