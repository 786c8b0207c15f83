"""Child processes that never outlive their parent."""

from __future__ import annotations

import ctypes
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from typing_extensions import Self

PR_SET_PDEATHSIG = 1
GRACE_SECONDS = 4.0
"""s. A node that heeds SIGINT has ended by then."""


class Processes:
    def __init__(self, logs: Path) -> None:
        self._logs, self._children = logs, dict[str, subprocess.Popen[bytes]]()
        self._prctl = ctypes.CDLL(None).prctl
        logs.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Ask, and then insist: Gazebo sometimes ignores SIGINT."""
        for child in self._children.values():
            child.send_signal(signal.SIGINT)
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self._children.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0.0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def start(self, name: str, command: Sequence[str]) -> None:
        with (self._logs / f"{name}.log").open("wb") as log:
            self._children[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                # The kernel ends the child even where this process is killed outright.
                preexec_fn=lambda: self._prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
            )

    def check(self) -> None:
        """Any exit is a failure: a world that does not load ends Gazebo with status 0."""
        for name, child in self._children.items():
            if child.poll() is not None:
                log = self._logs / f"{name}.log"
                last = "\n".join(log.read_text(errors="replace").splitlines()[-8:])
                raise InputError(
                    f"{name} ended with status {child.returncode}. The end of {log}:\n{last}"
                )
