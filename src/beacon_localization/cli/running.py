"""How a command runs and ends."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from rich.console import Console

from ..errors import InputError
from ..interrupts import exit_on_interrupt, on_interrupt, shell_status


def busy(doing: str) -> AbstractContextManager[Any]:
    """On a terminal, a spinner, for work that has no steps to count."""
    return Console(stderr=True).status(doing)


def workers(count: int | None = None) -> Any:
    """A pool of processes, by default one for each core."""
    return multiprocessing.Pool(count, _leave_interrupts_to_parent)


def _leave_interrupts_to_parent() -> None:
    """Only the pool may end a worker: one that dies with a queue's lock would hang it."""
    os.setpgrp()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def run(app: Callable[[], object]) -> None:
    """A wrong input ends in one message. An interrupt unwinds, so that nothing is left behind."""
    statuses: list[int] = []
    gc.set_threshold(2_000_000)  # Or each collection would walk through a growing journal.

    def unwind(number: int) -> None:
        statuses.append(status := shell_status(number))
        sys.unraisablehook = lambda _: os._exit(status)  # Raised in a finalizer, it would be lost.
        sys.exit(status)

    try:
        on_interrupt(unwind)
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        exit_on_interrupt(__name__)
        gc.freeze()  # Or Python would walk through it all again as it ends.
        if statuses:  # On its way out, a library may have turned the exit into an error.
            sys.exit(statuses[0])
