"""What the bag commands share: their options, and playing a bag with a progress bar."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from tqdm import tqdm

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..events import RVIZ_COVARIANCE, PoseHint
from ..files.bag_parts import is_bag
from ..files.bags import Bag, Recording
from ..files.calibration_file import read_calibration, stored_calibration
from ..files.parameter_file import read_parameters
from ..files.range_log import RangeLog
from ..files.site_file import read_place, read_site
from ..files.tracks import read_track
from ..geometry import Pose
from ..grid import NO_MAP
from ..messages.fixes import TYPES as FIX_TYPES
from ..messages.fixes import read_fix
from ..pipeline.playback import Playback
from ..pipeline.topics import Topics
from ..record import Calibration
from ..settings import LocalizationSettings, Parameters, RangeSettings
from ..site import Site

BagPath = Annotated[
    Path,
    typer.Argument(metavar="BAG", help="A bag's folder, or an .mcap or .db3 file, also .zstd."),
]
LogPath = Annotated[
    Path, typer.Argument(metavar="BAG", help="A ROS 2 or ROS 1 bag, or a table of ranges.")
]
OdometryPath = Annotated[
    Path | None, typer.Option(help="With a table of ranges: one of t, x, y and yaw.")
]
Truth = Annotated[
    Path | None,
    typer.Option(help="The true path: TUM, a table with t, x, y and yaw, or a topic of the bag."),
]
ScoreFrom = Annotated[float, typer.Option(help="Seconds at the start that are not scored.")]
SitePath = Annotated[Path | None, typer.Option("--site", help="The site file.")]
SiteOut = Annotated[Path, typer.Option(help="The site file to write.")]
MapPath = Annotated[Path | None, typer.Option("--map", help="A Nav2 map.yaml.")]
InitialPose = Annotated[
    tuple[float, float, float] | None,
    typer.Option(metavar="X Y YAW", help="As one initialpose at the start; metres and radians."),
]
ParamsPath = Annotated[
    Path | None, typer.Option("--params", help="The robot's ROS parameter file.")
]
CalibrationPath = Annotated[
    Path | None, typer.Option("--calibration", help="A calibration file to start from.")
]
Definitions = Annotated[
    list[Path] | None,
    typer.Option(
        "--msg", metavar="<path>", help="A .msg file or its package, for types that the bag lacks."
    ),
]
Namespace = Annotated[str | None, typer.Option(help="Which robot, where the bag holds several.")]
Estimator = Annotated[str | None, typer.Option(help="trilateration, ekf, iekf or ukf.")]
Unit = Annotated[
    str | None, typer.Option(help="m, cm or mm. By default what the header says, or m.")
]
Sensors = Annotated[
    str | None, typer.Option(help="Any of ranges,wheels,imu,markers,walls,map,fixes.")
]


def load_parameters(
    path: Path | None, namespace: str | None = None, **overrides: str | None
) -> Parameters:
    parameters = read_parameters(path, namespace)
    given = {name: value for name, value in overrides.items() if value is not None}
    localization = LocalizationSettings.from_values(vars(parameters.localization) | given)
    return replace(parameters, localization=localization)


def load_site(site: Path | None, map_file: Path | None, parameters: Parameters) -> Site:
    settings = parameters.localization
    return read_place(site or settings.site, map_file or settings.map)


def open_recording(
    path: Path,
    odometry: Path | None,
    definitions: list[Path] | None,
    site: Site,
    parameters: Parameters,
) -> tuple[Recording, Parameters]:
    """A bag, or else a table. No driver stands between a table and us, so no preset applies."""
    if is_bag(path):
        if odometry:
            raise InputError("--odometry goes with a table of ranges; a bag holds its own")
        return Bag(path, definitions or ()), parameters
    own, settings = parameters.ranges, replace(parameters.localization, odom_topic="odom")
    plain = RangeSettings(range_unit=own.range_unit, latency=own.latency)
    log = RangeLog(path, odometry, site.beacons, bool(settings.antenna_offsets))
    return log, replace(parameters, ranges=plain, localization=settings)


def load_calibration(path: Path | None, parameters: Parameters) -> Calibration | None:
    named = parameters.ranges.calibration or parameters.localization.calibration
    return read_calibration(path) if path else stored_calibration(named) if named else None


def play(playback: Playback) -> None:
    """Run the whole bag. Where the site is known, one that never gives a fix is refused."""
    bag, stage = playback.bag, playback.stage
    if stage.site.map is NO_MAP and {"map", "fixes"}.isdisjoint(playback.inputs.values()):
        raise InputError(f"give --map or --site, since {bag.path} holds no map")
    if not any(row.measures for row in playback.used):
        raise InputError(
            f"{bag.path}: no topic measures what the site or the map holds. Topics found: "
            f"{bag.describe()}. "
            "'beaconloc check' says what to change"
        )
    for _ in tqdm(playback, desc="replay", unit=" messages", disable=None, leave=False):
        pass
    if not (stage.site.is_unknown or any(localizer.started for localizer in stage.passes)):
        counts = [f"{n} {source} {outcome}" for (source, outcome), n in stage.log.counts.items()]
        causes = "; ".join([*stage.log.notices[:6], ", ".join(counts)])
        raise InputError(
            f"{bag.path}: no fix, which takes ranges to two beacons, a marker, a scan, "
            f"a position or initialpose. {causes}"
        )


def require_agreement(playback: Playback) -> None:
    """A fit to inputs that contradict each other would be stored as if it were true."""
    if causes := playback.stage.log.standing("audit"):
        raise InputError(f"nothing is written, since the inputs disagree: {'; '.join(causes)}")
    journal = playback.stage.localizer.journal
    sure = [estimate.localized for estimate in journal.estimates if estimate] if journal else []
    if playback.stage.site.map and not playback.stage.site.to_survey and 2 * sum(sure) < len(sure):
        raise InputError("nothing is written, since the robot was mostly not localized in this map")


def print_notices(bag: Recording) -> None:
    """What could not be read."""
    for notice in bag.notices:
        print(f"- {notice}")


def localize(
    bag: Path,
    site: Path | None,
    params: Path | None,
    calibration: Path | None,
    definitions: list[Path] | None,
    namespace: str | None,
    map_file: Path | None = None,
    initial_pose: tuple[float, float, float] | None = None,
    odometry: Path | None = None,
    **overrides: str | None,
) -> Playback:
    """Read the files that the options name, and play the bag."""
    parameters = load_parameters(params, namespace, **overrides)
    place, stored = load_site(site, map_file, parameters), load_calibration(calibration, parameters)
    source, parameters = open_recording(bag, odometry, definitions, place, parameters)
    with source:
        playback = Playback(source, place, parameters, stored, namespace)
        if initial_pose:
            playback.stage.localizer.hint(PoseHint(Pose(*initial_pose), RVIZ_COVARIANCE))
        play(playback)
    return playback


def load_truth(
    truth: Path | None, bag: Path, definitions: list[Path] | None, site: Path | None
) -> Array | None:
    """A file, or else a topic of the bag."""
    if truth is None or truth.is_file() or truth.suffix or not is_bag(bag):
        return read_track(truth) if truth else None
    with Bag(bag, definitions or ()) as source:
        if not (topics := Topics(source).find(str(truth), *FIX_TYPES)):
            known = [topic for topic, kind in source.types.items() if kind in FIX_TYPES]
            raise InputError(
                f"{truth}: this is no file; {unknown_name('topic', str(truth), known)}"
            )
        origin = read_site(site).origin if site else None
        fixes = [(read_fix(own, origin)[0], at) for _, at, own in source.messages(topics)]
    track = np.array([(own.stamp or at, *own[1:4]) for own, at in fixes if own.sigma < np.inf])
    if len(track) < 2:
        raise InputError(f"{truth}: a path needs two poses at least")
    if np.isfinite(track[:, 3]).any():  # A heading of exactly zero was taken for none.
        track[:, 3] = np.nan_to_num(track[:, 3])
    track = track[np.isfinite(track[:, :3]).all(axis=1)]
    return track[np.argsort(track[:, 0], kind="stable")]
