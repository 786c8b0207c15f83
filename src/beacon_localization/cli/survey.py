"""beaconloc survey."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ..calibration.survey.in_map import MapSurveyor
from ..calibration.survey.surveyor import Surveyor
from ..errors import InputError
from ..events import RVIZ_COVARIANCE, PoseHint
from ..files.bags import Bag
from ..files.calibration_file import write_calibration
from ..files.documents import naming
from ..files.map_file import read_map
from ..files.outputs import CALIBRATION, SITE, check_outputs
from ..files.site_file import read_known, write_site
from ..geometry import Pose, fit_rigid
from ..perception.walls import walls_of
from ..pipeline.playback import Playback
from ..site import IdMatcher, Landmark, Site
from . import common
from .running import busy

ROOM_AREA = 400.0
"""m². A smaller map's walls go into the site, so that the lidar serves with the site alone."""


def survey(
    bag: common.BagPath,
    out: common.SiteOut,
    map_file: Annotated[
        Path | None,
        typer.Option("--map", help="A Nav2 map.yaml, in which the lidar places the drive."),
    ] = None,
    initial_pose: common.InitialPose = None,
    known: Annotated[
        Path | None,
        typer.Option(help="A site file of what is known: heights, sizes and the frame."),
    ] = None,
    height: Annotated[
        float | None, typer.Option(help="The height of all other beacons. Estimated if not given.")
    ] = None,
    marker_size: Annotated[
        float | None, typer.Option(min=0.005, help="The side of the markers' black square.")
    ] = None,
    params: common.ParamsPath = None,
    calibration: common.CalibrationPath = None,
    msg: common.Definitions = None,
    namespace: common.Namespace = None,
) -> None:
    calibration_out = out.parent / f"{out.stem}_calibration.yaml"
    check_outputs({out: SITE, calibration_out: CALIBRATION})
    parameters = common.load_parameters(params, namespace)
    markers = replace(parameters.markers, marker_size=marker_size or parameters.markers.marker_size)
    given, grid = read_known(known) if known else Site(), read_map(map_file) if map_file else None
    with Bag(bag, msg or ()) as source:
        stored = common.load_calibration(calibration, parameters)
        parameters = replace(parameters, markers=markers)
        wanted = replace(given, map=grid, to_survey=bool(grid))
        playback = Playback(source, wanted, parameters, stored, namespace, surveying=True)
        if not any(row.landmarks for row in playback.used):
            raise InputError(
                f"{bag}: there are no ranges or sightings to survey; 'beaconloc check' says what "
                "to set. A lidar alone needs no survey: give its map, with --map or map:="
            )
        if grid and "scan" not in playback.inputs.values():
            raise InputError(f"{bag}: --map needs scans; or pin the frame with --known")
        if initial_pose and grid:
            playback.stage.localizer.hint(PoseHint(Pose(*initial_pose), RVIZ_COVARIANCE))
        common.play(playback)
        common.require_agreement(playback)
    localizer = max(
        playback.stage.passes, key=lambda one: len(one.journal.steps) if one.journal else 0
    )
    heights = {k: z for k, mark in given.beacons.items() if math.isfinite(z := mark.position[2])}
    heights |= {} if height is None else {"*": height}
    with naming(bag), busy("surveying"):
        found = (MapSurveyor if grid else Surveyor)(localizer, heights).solve()
        size = markers.marker_size if "lens" in playback.inputs.values() else None
        site = _with_known_names(found.site, given, size)
        frame, remark = (Pose(), "the map's") if grid else _pinned(site, given)
        if not grid:  # With a map, the lidar has checked the wheels already.
            with Bag(bag, msg or ()) as source:
                trial = Playback(source, site, parameters, found.calibration, namespace)
                common.play(trial)
            common.require_agreement(trial)
    site = replace(site.moved(frame), origin=given.origin)
    if map_file and grid and grid.cells.size * grid.resolution**2 < ROOM_AREA:
        site = replace(site, walls=walls_of(read_map(map_file, unseen_is_unknown=True)))
    for kind, marks in (("beacon", site.beacons), ("marker", site.markers)):
        for name, mark in marks.items():
            print(
                f"{kind} {name}: {', '.join(f'{value:.2f}' for value in mark.position)} "
                f"± {mark.sigma:.2f} m"
            )
    for (start, end), sigma in zip(site.walls.round(2).tolist(), found.wall_sigmas, strict=False):
        print(f"wall from {start} to {end} ± {sigma:.3f} m")
    print(f"the frame is {remark}")
    for note in (*found.notes, *playback.stage.log.notices):
        print(f"- {note}")
    print(write_site(out, site))
    print(write_calibration(calibration_out, found.calibration))


def _with_known_names(site: Site, given: Site, size: float | None) -> Site:
    """Ids as the user typed them, and each marker with the size that it was measured by."""
    beacon_ids, marker_ids = IdMatcher(given.beacons), IdMatcher(given.markers)
    markers: dict[str, Landmark] = {}
    for name, mark in site.markers.items():
        ours = marker_ids.match(name)
        typed = given.markers[ours].size if ours else None
        markers[ours or name] = replace(mark, size=typed or size)
    beacons = {beacon_ids.match(name) or name: mark for name, mark in site.beacons.items()}
    return replace(site, beacons=beacons, markers=markers)


def _pinned(site: Site, given: Site) -> tuple[Pose, str]:
    pairs = np.array(
        [
            (found[name].position[:2], typed[name].position[:2])
            for found, typed in ((site.beacons, given.beacons), (site.markers, given.markers))
            for name in found.keys() & typed.keys()
            if math.isfinite(typed[name].position[0])
        ]
    )
    if not np.isfinite(given.points()).any():
        return Pose(), "the pose at the start of the drive"
    if len(pairs) < 2 or np.ptp(pairs[:, 1], axis=0).max() < 0.5:
        raise InputError(
            "--known pins the frame only with two surveyed beacons or markers, 0.5 m apart or more"
        )
    frame = fit_rigid(pairs[:, 0], pairs[:, 1])
    misfit = math.sqrt(((frame.place(pairs[:, 0]) - pairs[:, 1]) ** 2).sum(axis=1).mean())
    return (
        frame,
        f"that of the {len(pairs)} known positions, which the survey meets within "
        f"{misfit:.2f} m RMS",
    )
