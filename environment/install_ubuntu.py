"""Make an environment with the Python and libraries of an Ubuntu release.

usage: install_ubuntu.py FOLDER RELEASE
"""

import shutil
import sys
import tempfile
from pathlib import Path

from install import HERE, install_conda_packages, run, say

CONDA = {  # PyYAML 5.4 has no wheel for Python 3.10.
    "22.04": ("python=3.10", "pyyaml=5.4.1"),
    "24.04": ("python=3.12",),
}

prefix, release = Path(sys.argv[1]), sys.argv[2]
shutil.rmtree(prefix, ignore_errors=True)
say(f"Ubuntu {release}'s versions, and Jazzy's rclpy")
with tempfile.TemporaryDirectory() as scratch:
    install_conda_packages(prefix, Path(scratch), "pip", *CONDA[release])
run(prefix / "bin/python", "-m", "pip", "install", "-r", HERE / f"ubuntu-{release}.txt")
