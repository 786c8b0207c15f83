"""The beaconloc command."""

import typer

from . import common
from .lines import lines
from .replay import replay

app = typer.Typer(
    help="Localize, calibrate and survey from ROS 2 bags, with no ROS installed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (replay, lines):
    app.command()(command)


def main() -> None:
    common.run(lambda: app(prog_name="beaconloc"))
