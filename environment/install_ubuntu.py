"""Make a second environment, with the Python and libraries of Ubuntu 24.04, in the folder given."""

import shutil
import sys
import tempfile
from pathlib import Path

from install import HERE, install_conda_packages, run, say

prefix = Path(sys.argv[1])
shutil.rmtree(prefix, ignore_errors=True)
say("Ubuntu 24.04's versions, and Jazzy's rclpy")
with tempfile.TemporaryDirectory() as scratch:
    install_conda_packages(prefix, Path(scratch), "python=3.12", "pip")
run(prefix / "bin/python", "-m", "pip", "install", "-r", HERE / "ubuntu-24.04.txt")
