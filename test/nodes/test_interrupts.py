"""Ctrl-C and SIGTERM end every program quietly, at any moment."""

import os
import re
import signal
import subprocess
import sys

import pytest
from support.robot import Robot
from support.ros import running

from beacon_localization import programs
from support.drives import drive
from support.paths import ROOT

ENDINGS = [signal.SIGINT, signal.SIGTERM]
EXECUTABLES = dict(re.findall(r'^    "(\w+)": "(\w+)",$', (ROOT / "setup.py").read_text(), re.M))
MODULES = [getattr(programs, function).args[0] for function in EXECUTABLES.values()]
STARTS = [
    *(["-c", f"from {programs.__name__} import {f}; {f}()"] for f in EXECUTABLES.values()),
    *(["-m", f"beacon_localization.{m}"] for m in {*MODULES, "cli", "cli.sim"} - {"cli.app"}),
]


def interrupted(words, ending, cue, stream):
    """Signals the whole group, as a terminal does, once a line matches. Returns how it ended."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, text=True, start_new_session=True, **pipes) as process:
        try:
            assert any(re.search(cue, line) for line in getattr(process, stream))
            os.killpg(process.pid, ending)
            said = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    return process.returncode, said


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("start", sorted(STARTS), ids=lambda start: start[1].split()[-1])
def test_an_interrupt_during_the_imports_is_quiet(start, ending):
    if "bridge" in start[1]:
        pytest.importorskip("gz")
    # With -v Python logs its imports, and waits for us once the pipe is full.
    status, said = interrupted(
        [sys.executable, "-v", *start], ending, "^import 'dataclasses'", "stderr"
    )
    assert "Traceback" not in said
    assert status == (128 + ending if re.search(r"\b(cli|app)\b", start[1]) else 0)


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_interrupted_command_and_its_workers_end_quietly(ending):
    pytest.importorskip("typer")
    words = ["trials", "--seeds", "2", "--layouts", "held out"]
    words += ["--table", "consistency", "--table", "corrections"]
    command = [sys.executable, "-m", "beacon_localization.cli", *words]
    assert interrupted(command, ending, "seeds", "stdout") == (128 + ending, "")


def test_importing_the_nodes_leaves_another_programs_signals_alone():
    code = "import signal, beacon_localization.nodes; print(signal.getsignal(signal.SIGTERM).name)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"SIG_DFL\n"


@pytest.mark.parametrize("ending", ENDINGS)
def test_localized_goes_false_before_the_node_exits(graph, site, ending):
    robot = Robot(graph)
    with running("all_in_one", f"site:={site}") as process:
        graph.until(lambda: robot.flags, 60.0)
        robot.play_in_step(drive(10.0).events)
        graph.until(lambda: robot.flags[-1].data)
        process.send_signal(ending)
        assert process.wait(60) == 0
    graph.until(lambda: not robot.flags[-1].data)
