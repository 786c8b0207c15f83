"""Where the camera sees a target's marker."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..events import Sighting
from ..geometry import Pose
from ..localizer.estimate import Estimate
from ..localizer.filter.blocks import prior_block
from ..localizer.localizer import Localizer
from ..localizer.sensors.markers import CAMERA
from ..models.marker_sighting import undistort
from ..site import id_value


class DockSighting(NamedTuple):
    stamp: float
    marker: str
    pose: Pose
    """The marker in the base frame; the yaw is the way that its printed side looks."""


def dock_sighting(
    sightings: Sequence[Sighting], localizer: Localizer, latest: Estimate | None
) -> DockSighting | None:
    """The nearest target in view, corrected by what the landmarks have taught about the camera."""
    site = localizer.site
    names = {id_value(target.marker): target.marker for target in site.targets.values()}
    seen = [s for s in sightings if id_value(s.marker) in names and 0.0 < s.distance < math.inf]
    if not seen:
        return None
    nearest = min(seen, key=lambda sighting: sighting.distance)
    marker = names[id_value(nearest.marker)]
    # An approach is head-on, where the tilt that a camera sees is worthless.
    if latest and latest.localized:
        facing = (site.markers[marker].facing or 0.0) - latest.pose.yaw - nearest.camera.yaw
    else:
        facing = nearest.facing if nearest.facing_sigma else nearest.bearing + math.pi
    camera = prior_block(
        CAMERA.name, CAMERA.parameters, localizer.learned().section(CAMERA.name)
    ).means
    spot = undistort(nearest.distance, nearest.bearing, camera)
    local = Pose(spot.real, spot.imag, facing)
    return DockSighting(nearest.stamp, marker, nearest.camera.then(local).wrapped())
