"""The folder that ./run sim writes into."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..files import outputs
from ..files.outputs import Kind, check_outputs, picture, starting
from ..files.tracks import TUM
from ..simulation.scenario import Scenario
from .replay import result_files

EARLIER = "from an earlier simulation"
WORLD = starting(EARLIER, rb'.*<world name="site">')
NODE_PARAMETERS = starting(EARLIER, rb".*simulated_beacons:")
TEXTURE = picture(EARLIER, 640, 640, writer=b"")
BAG_PART = starting(EARLIER, rb"\x89MCAP.{0,40}rosbags-|rosbag2_bagfile.*ros_distro: rosbags")
MAP, MAP_IMAGE = starting(EARLIER, rb"image: map.pgm\n"), starting(EARLIER, rb"P5\n\d")
FOREIGN = Kind(EARLIER, lambda _: False)


def clear_folder(scenario: Scenario, inputs: Iterable[Path]) -> None:
    """Remove an earlier run's bag. Refuses first if the run would destroy anything else."""
    folder = scenario.folder
    bag, logs = folder / "bag", folder / "logs"
    log = Kind(EARLIER, lambda path: path.parent == logs.resolve())  # Not where a link leads.
    files = {
        **dict.fromkeys(bag.glob("*"), FOREIGN),
        **dict.fromkeys((bag / "bag.mcap", bag / "metadata.yaml"), BAG_PART),
        **dict.fromkeys((logs / "gazebo.log", *logs.glob("*.log")), log),
        **dict.fromkeys(folder.glob("world/marker_*.png"), TEXTURE),
        folder / "truth.tum": TUM,
        scenario.surveyed: outputs.SITE,
        scenario.map: MAP,
        scenario.map.with_suffix(".pgm"): MAP_IMAGE,
        scenario.calibration: outputs.CALIBRATION,
    }
    if (folder / "site.yaml").resolve() != scenario.site:
        files[folder / "site.yaml"] = outputs.SITE
    world = {scenario.world: WORLD}
    check_outputs(
        {
            **result_files(folder),
            **world,
            folder / "world/parameters.yaml": NODE_PARAMETERS,
            **{path: Kind(EARLIER, kind.recognise).beside(world) for path, kind in files.items()},
        },
        inputs,
    )
    if bag.is_symlink():
        raise InputError(f"{bag} is a link, which no simulation writes; choose another output")
    if bag.exists():
        shutil.rmtree(bag)
