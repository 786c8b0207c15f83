"""The installed executables. Each is ready for Ctrl-C before it imports its code."""

import os
import sys
from functools import partial
from importlib import import_module

from .interrupts import exit_on_interrupt


def guard_module_run() -> None:
    """Called by a package of programs, which `python -m` imports ahead of the program itself."""
    if sys.argv[:1] == ["-m"]:  # So it is until the module has been found.
        module = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
        if module.startswith(f"{__package__}."):
            _prepare(module)


def _prepare(module: str) -> None:
    exit_on_interrupt(module)
    # Our matrices are small, and idle threads spin for longer than the work takes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading a message type would load the generator too, 7 MB that ROS treats as optional.
    sys.modules.setdefault("rosidl_generator_py.generate_py_impl", None)  # type: ignore[arg-type]


def _run(module: str) -> None:
    _prepare(module)
    try:
        import_module(f".{module}", __package__).main()
    except ModuleNotFoundError as error:
        raise SystemExit(f"error: {missing(module, error.name or '')}") from None


def missing(module: str, name: str) -> str:
    """What to install, where a program cannot import this."""
    library = name.partition(".")[0]
    if module.startswith("cli"):  # Not all that it needs is in Ubuntu, for rosdep to give.
        return f"beaconloc needs {library}; run 'pipx install .' in the package's source folder"
    if library == "gz":
        return "the simulation needs a bridge to Gazebo; install ros-$ROS_DISTRO-ros-gz"
    return f"{library} is not installed; source ROS 2, and run 'rosdep install --from-paths src'"


range_calibration = partial(_run, "nodes.range_calibration")
line_extraction = partial(_run, "nodes.line_extraction")
marker_detection = partial(_run, "nodes.marker_detection")
localization = partial(_run, "nodes.localization")
all_in_one = partial(_run, "nodes.all_in_one")
beacon_node = partial(_run, "simulation.beacon_node")
driver_node = partial(_run, "simulation.driver_node")
bridge_node = partial(_run, "simulation.bridge_node")
app = partial(_run, "cli.app")
