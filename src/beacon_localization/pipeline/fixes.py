"""Position fixes, from their messages to the localizer."""

import math

from ..geometry import Pose
from ..localizer.estimate import Estimate
from ..messages.fields import Message
from ..messages.fixes import read_fix
from .localization import LocalizationStage


def add_fix(stage: LocalizationStage, message: Message, arrival: float) -> list[Estimate]:
    """A frame that /tf_static does not know is taken for the map's, or for the base."""
    fix, frame, child = read_fix(message, stage.site.origin)
    child = stage.settings.fix_frame or (child if stage.frames.knows(child) else "")
    mount = stage.mount("fixes", "fix", child, fix.stamp or arrival)
    if mount is None:
        return []
    if (origin := stage.frames.mount(frame, stage.settings.map_frame)) and frame:
        x, y, _ = origin.translation + origin.rotation @ (fix.x, fix.y, 0.0)
        ahead = origin.rotation @ (math.cos(fix.yaw), math.sin(fix.yaw), 0.0)
        fix = fix._replace(**Pose(float(x), float(y), math.atan2(ahead[1], ahead[0]))._asdict())
    return stage.feed([fix._replace(mount=mount.planar())], arrival)
