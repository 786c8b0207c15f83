"""Ctrl-C and SIGTERM end our programs with no traceback, from their first import on.

This file is imported before all that takes time, so it imports next to nothing itself.
"""

import os
import signal
from collections.abc import Callable

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def on_interrupt(handle: Callable[[int], object]) -> None:
    """`handle` gets the signal's number."""
    for number in SIGNALS:
        signal.signal(number, lambda received, _: handle(received))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)  # ./run holds them while Python starts.


def shell_status(number: int) -> int:
    return 128 + number


def exit_on_interrupt(module: str) -> None:
    """For while the program in this module has nothing to clean up.

    No exception is raised, since one that passes through an import can come out as any other.
    Being stopped is a node's normal end, and a command's failure.
    """
    command = "cli" in module.split(".")
    on_interrupt(lambda number: os._exit(shell_status(number) if command else 0))
