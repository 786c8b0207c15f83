"""The sensors and motion models that come with the package."""

from collections.abc import Iterable, Mapping

from ..record import Calibration
from ..site import Site
from .filter.blocks import Parameter
from .filter.reading import SensorSpec
from .motion.coasting import Coasting
from .motion.model import MotionModel
from .motion.rolling import GYRO, STEERING, Rolling
from .sensors.beacons.sensor import Beacons
from .sensors.fixes import Fixes
from .sensors.lidar.scans import Scans
from .sensors.lidar.walls import Walls
from .sensors.markers import Markers
from .sensors.sensor import Sensor

MOTION: Mapping[str | None, MotionModel] = {
    "steering": Rolling("steering", STEERING),
    "gyro": Rolling("gyro", GYRO),
    None: Coasting(),
}
"""By the source of a step."""
SPECS = (Beacons.spec, Markers.spec, Fixes.spec, Scans.spec)


def built_in_sensors(site: Site, calibration: Calibration) -> list[Sensor]:
    """In the order in which they are believed about the pose, and asked for a new one."""
    lidar = Scans if site.map else Walls  # Never both, so that no scan counts twice.
    return [Beacons(site, calibration), Markers(site), Fixes(), lidar(site, calibration)]


def calibration_sections(others: Iterable[SensorSpec] = ()) -> dict[str, dict[str, Parameter]]:
    """Every value that a calibration may hold, by block and name."""
    motion = {
        name: dict(own) for model in MOTION.values() for name, own in model.parameters.items()
    }
    return motion | {
        spec.name: {**spec.parameters, **spec.also_stored} for spec in (*SPECS, *others)
    }


def noise_terms(specs: Iterable[SensorSpec], motion: Iterable[MotionModel]) -> dict[str, float]:
    """The default sigma of each."""
    owners: list[SensorSpec | MotionModel] = [*motion, *specs]
    return {term: sigma for owner in owners for term, sigma in owner.noise_terms.items()}
