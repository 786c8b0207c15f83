from glob import glob

from setuptools import find_packages, setup

NAME = "beacon_localization"
EXECUTABLES = {
    "range_calibration": "range_calibration",
    "line_extraction": "line_extraction",
    "marker_detection": "marker_detection",
    "localization": "localization",
    "all_in_one": "all_in_one",
    "simulated_beacons": "beacon_node",
    "simulated_driver": "driver_node",
    "gazebo_bridge": "bridge_node",
    "beaconloc": "app",
}

setup(
    name=NAME,
    version="0.2.0",
    description="Localization in a Nav2 map by lidar, and from beacon ranges and camera markers",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={NAME: ["py.typed", "*/templates/*", "*/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
    ],
    install_requires=[
        "numpy>=1.21",
        "scipy>=1.8",
        "PyYAML>=5.4",
        "Pillow>=9",
        "opencv-python-headless>=4.5.4",
        "rosbags>=0.11,<0.12",
        "mcap>=1.2",
        "zstandard>=0.19",
        "python-dateutil>=2.8",
        "typer>=0.15",
        "rich>=13",
        "tqdm>=4.60",
        "matplotlib>=3.6",
        "Jinja2>=3.0",
    ],
    extras_require={
        "test": ["pytest"],
        "benchmarks": ["filterpy", "gtsam", "psutil", "scikit-image"],
    },
    entry_points={
        "console_scripts": [
            f"{name} = {NAME}.programs:{function}" for name, function in EXECUTABLES.items()
        ]
    },
)
