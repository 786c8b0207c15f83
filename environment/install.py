"""Make the portable environment, with real rclpy and real Gazebo, in the folder given.

Runs on whatever Python 3 the machine has, and needs no root.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PYTHON = "python3.11"

INSTALL_MICROMAMBA = """
import asyncio, os, sys, rattler
async def main():
    records = await rattler.solve(
        ["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(main())
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
"""


def run(*command: object, env: dict[str, str] | None = None) -> None:
    """Run quietly; on failure show what the command printed, and stop."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.stderr.buffer.write(done.stdout[-6000:])
        sys.exit(f"setup: {Path(words[0]).name} failed; its output is above")


def say(step: str) -> None:
    print(f"setup: {step}", file=sys.stderr, flush=True)


def install_conda_packages(prefix: Path, scratch: Path, *wanted: object) -> None:
    run(sys.executable, "-m", "venv", scratch / "venv")
    run(scratch / "venv/bin/python", "-m", "pip", "install", "py-rattler>=0.22,<0.31")
    run(scratch / "venv/bin/python", "-c", INSTALL_MICROMAMBA, scratch / "mamba")
    run(
        scratch / "mamba/bin/micromamba", "create", "--yes", "--prefix", prefix,
        "--override-channels", "--channel", "conda-forge", *wanted,
    )  # fmt: skip


def build_tf2_msgs(prefix: Path, scratch: Path) -> None:
    # The wheels' CMake exports name the Python of the machine that built them.
    for export in (prefix / "share").glob("*/cmake/*Export.cmake"):
        export.write_text(export.read_text().replace("/opt/python/cp311-cp311", str(prefix)))
    env = {
        **os.environ,
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "AMENT_PREFIX_PATH": str(prefix),
        "CMAKE_PREFIX_PATH": str(prefix),
    }
    cmake, build = prefix / "bin/cmake", scratch / "build"
    run(
        cmake, "-S", HERE / "tf2_msgs", "-B", build, f"-DCMAKE_INSTALL_PREFIX={prefix}",
        f"-DPython3_EXECUTABLE={prefix / 'bin' / PYTHON}", "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF", env=env,
    )  # fmt: skip
    run(cmake, "--build", build, "--parallel", "2", "--target", "install", env=env)


def main() -> None:
    prefix = Path(sys.argv[1]) / "prefix"
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        say("1/3 Gazebo and Python (about 4.5 GB, once)")
        install_conda_packages(prefix, Path(scratch), "--file", HERE / "conda.txt")
        say("2/3 rclpy and the Python libraries")
        run(prefix / "bin" / PYTHON, "-m", "pip", "install", "-r", HERE / "pypi.txt")
        say("3/3 tf2_msgs")
        build_tf2_msgs(prefix, Path(scratch))


if __name__ == "__main__":
    main()
