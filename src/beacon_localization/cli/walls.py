"""beaconloc walls."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files.map_file import read_map
from ..files.outputs import SITE, check_outputs
from ..files.site_file import read_site, write_site
from ..perception.walls import walls_of
from ..site import MAX_WALLS, Site
from . import common
from .running import busy


def walls(
    map_file: Annotated[Path, typer.Argument(metavar="MAP.yaml", help="A Nav2 map.")],
    out: common.SiteOut,
    site: Annotated[
        Path | None, typer.Option(help="A site in the map's frame. By default, --out if it exists.")
    ] = None,
) -> None:
    check_outputs({out: SITE})
    with busy("finding walls"):
        found = walls_of(read_map(map_file, unseen_is_unknown=True))
    if not len(found):
        raise InputError(f"{map_file}: there is no straight wall in it")
    if len(found) > MAX_WALLS:
        raise InputError(
            f"{map_file}: it has {len(found)} walls, and a site holds {MAX_WALLS}. None is needed: "
            "give the map itself, with --map or map:="
        )
    rest = read_site(site or out) if site or out.is_file() else Site()
    print(f"{len(found)} walls; {write_site(out, replace(rest, walls=found))}")
