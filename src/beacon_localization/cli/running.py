"""How a command ends."""

import os
import sys
from collections.abc import Callable

from ..errors import InputError
from ..interrupts import exit_on_interrupt, on_interrupt, shell_status


def run(app: Callable[[], object]) -> None:
    """A wrong input ends in one message. An interrupt unwinds, so that nothing is left behind."""
    statuses: list[int] = []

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
        if statuses:  # On its way out, a library may have turned the exit into an error.
            sys.exit(statuses[0])
