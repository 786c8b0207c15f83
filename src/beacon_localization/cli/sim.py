"""./run sim: a TurtleBot3 in Gazebo, scored against the truth."""

import math
from dataclasses import replace
from pathlib import Path as FilePath
from typing import Annotated, Any

import numpy as np
import typer

from ..errors import InputError
from ..estimation.gaussian import Array
from ..files.bags import Bag
from ..files.documents import write_keeping
from ..files.map_file import read_map
from ..files.site_file import read_site
from ..files.tracks import write_tum
from ..geometry import Pose
from ..pipeline.playback import Playback
from ..scoring import Path, interpolate, score
from ..simulation import gazebo_run
from ..simulation.scenario import Scenario
from . import common
from .replay import gather, print_summary, write_results
from .running import run
from .sim_folder import clear_folder

SCORED_FROM = 15.0
"""s. With radios alone, the robot has found its heading by then. Look-alike rooms can take longer,
and the score then begins when the robot is first localized."""


def sim(
    config: Annotated[FilePath, typer.Option(hidden=True)],
    seed: Annotated[int, typer.Option(min=0, help="Draws the errors and the start pose.")] = 0,
    out: Annotated[FilePath, typer.Option(help="The folder for the results.")] = FilePath(
        "out/sim"
    ),
    site: common.SitePath = None,
    params: common.ParamsPath = None,
    estimator: common.Estimator = None,
    sensors: common.Sensors = None,
    distance: Annotated[float, typer.Option(min=0, help="How far to drive, in metres.")] = 24.0,
    target: Annotated[str, typer.Option(help="Then drive to this target of the site.")] = "",
    calibration: Annotated[
        bool, typer.Option(help="Start from a tape-measure calibration.")
    ] = True,
    imu_odometry: Annotated[
        bool, typer.Option(help="Take odom's heading from the IMU, as a real TurtleBot3 does.")
    ] = False,
    radios_off: Annotated[
        tuple[float, float], typer.Option(help="Silence the radios between these seconds.")
    ] = (0.0, 0.0),
    speed: Annotated[
        float, typer.Option(min=0.05, help="The most simulated seconds in a real one.")
    ] = 3.0,
    exact_site: Annotated[bool, typer.Option(help="Give the localizer no survey errors.")] = False,
    gui: Annotated[bool, typer.Option(help="Show Gazebo's window.")] = False,
) -> None:
    """Localize a TurtleBot3 in Gazebo, and print the error beside that of odometry alone."""
    site, params, out = (
        site or config / "room.yaml",
        params or config / "waffle_pi.yaml",
        out.resolve(),
    )
    parameters = common.load_parameters(params, "", estimator=estimator, sensors=sensors)
    settings = parameters.localization
    read_site(site)  # A wrong file is refused before the last run is cleared.
    if "wheels" not in settings.sensors and not {"markers", "walls", "map"} & {*settings.sensors}:
        raise InputError("ranges alone give no heading to steer by; add wheels, markers or the map")
    scenario = Scenario(
        site.resolve(), out, seed, settings.sensors, distance, target,
        "imu" if imu_odometry else "wheels", radios_off, calibration, speed, exact_site=exact_site,
    )  # fmt: skip
    clear_folder(scenario, [site, params])
    scenario.prepare()
    write_keeping(out / "site.yaml", site.read_bytes().decode())
    tracks, localized = gazebo_run.run(scenario, params.resolve(), settings.estimator, gui)

    truth, live = _track(tracks["ground_truth"]), tracks["pose"]
    write_tum(out / "truth.tum", truth)
    place = read_site(scenario.surveyed)
    if scenario.uses_map:
        place = replace(place, map=read_map(scenario.map))
    with Bag(out / "bag") as bag:
        playback = Playback(bag, place, parameters)
        common.play(playback)
    run = gather(playback, truth, 0.0)
    agreement = score(live, _track(run.filtered))
    run.summary["replay_against_live_rms"] = agreement.position_rmse if agreement else None
    run.summary["driven"] = float(np.linalg.norm(np.diff(truth[:, 1:3], axis=0), axis=1).sum())
    if target:
        stop = scenario.true_site().stop_pose(target)
        run.summary["stop_error"] = math.dist(stop[:2], truth[-1, 1:3])
    run.summary["scored_from"] = start = max(SCORED_FROM, float(live.stamps[localized.argmax()]))
    run = run._replace(filtered=live, localized=localized, scored_from=start)
    _print(write_results(out, run, odometry=_from_true_start(tracks["odom"], truth)), out)


def _track(path: Path) -> Array:
    return np.column_stack([path.stamps, path.poses])


def _from_true_start(odometry: Path, truth: Array) -> Path:
    """Odometry alone, favoured with the true start pose."""
    origin = Pose(*interpolate(truth, odometry.stamps[:1])[0]).then(
        Pose(*odometry.poses[0]).inverse()
    )
    return odometry._replace(poses=np.array([origin.then(Pose(*pose)) for pose in odometry.poses]))


def _print(summary: dict[str, Any], out: FilePath) -> None:
    print(
        f"drove {summary['driven']:.1f} m; errors are against the truth from "
        f"{summary['scored_from']:.0f} s on"
    )
    print_summary(summary)
    print(
        "replaying the bag matches the live poses within "
        f"{summary['replay_against_live_rms']:.4f} m RMS"
    )
    if "stop_error" in summary:
        print(f"stopped {summary['stop_error']:.3f} m from the target")
    print(f"report: {out / 'report.html'}")


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(sim)
    run(lambda: app(prog_name="./run sim"))
