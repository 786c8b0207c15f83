"""The beaconloc command. It imports only the subcommand that is called."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from .running import run

COMMANDS = {
    "check": "Say what a bag holds, what does not match the site or the map, and what to change.",
    "survey": "Find the beacons, markers and walls from one drive, with the calibration.",
    "replay": "Localize along a bag or a log as the nodes would, smooth, and write a report.",
    "compare": "Run every estimator on one recording, beside least squares and odometry alone.",
    "calibrate": "Fit the radios to a tape-measure table, or every sensor to a drive.",
    "lines": "Fit straight segments to every laser scan: one row for each, in the scan's frame.",
    "walls": "Take a site's walls from a Nav2 map, and keep its beacons, markers and targets.",
    "markers": "Make printable markers, each on the smallest paper that holds it.",
    "trials": "Run seeded trials on all cores. Brackets are 95% intervals over the seeds.",
    "nlos": "Tell blocked radio links from clear ones, as learned on your site.",
}
"""Each is the function of that name in the module of that name, or else its `app`."""


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in COMMANDS:
            module, real = import_module(f".{name}", __package__), typer.Typer()
            if hasattr(module, name):
                real.command(help=COMMANDS[name])(getattr(module, name))
            else:
                real.add_typer(module.app, name=name, help=COMMANDS[name])
            self.commands[name] = typer.main.get_group(real).commands[name]
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    help="Localize, calibrate and survey from ROS 2 bags, with no ROS installed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command, summary in COMMANDS.items():
    app.command(command, help=summary)(lambda: None)


def main() -> None:
    run(lambda: app(prog_name="beaconloc"))
