"""The beaconloc command."""

import typer

from . import common, nlos
from .calibrate import calibrate
from .check import check
from .compare import compare
from .lines import lines
from .markers import markers
from .replay import replay
from .survey import survey, walls
from .trials import trials

app = typer.Typer(
    help="Localize, calibrate and survey from ROS 2 bags, with no ROS installed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (check, survey, replay, compare, calibrate, lines, walls, markers, trials):
    app.command()(command)
app.add_typer(nlos.app, name="nlos")


def main() -> None:
    common.run(lambda: app(prog_name="beaconloc"))
