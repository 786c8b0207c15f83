import gc
import os

import pytest

# Before rclpy starts: stay on this machine, and apart from other test processes.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_STATIC_PEERS"] = ""
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 29)
# As in the commands. With the default, collections walk through every cached drive again and again.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def own_ros_home(tmp_path_factory, monkeypatch):
    """So that no test's last pose is a hint to the next."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros")))


def pytest_collection_modifyitems(items):
    """The longest first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_recordings.py", "test_gazebo.py"))
