"""Keeps the last sure pose on disk, as a hint after a restart."""

import math
import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..events import RVIZ_COVARIANCE, PoseHint
from ..files.documents import document, dump, naming, number, parse, read_text
from ..geometry import Pose
from ..localizer.estimate import Estimate
from ..pipeline.localization import LocalizationStage
from ..site import Site

COVARIANCE = np.diag([0.1**2, 0.1**2, RVIZ_COVARIANCE[2, 2]])
"""m² and rad². A robot that is switched off gets nudged and turned a little."""
MOVED = 0.05
"""m or rad. A robot that moves less in a second stands."""
KEYS = ("stamp", *Pose._fields)


class LastPose:
    """There is one for each robot, and each site and map."""

    def __init__(self, stage: LocalizationStage, namespace: str) -> None:
        self._stage, self._namespace = stage, namespace
        self._site: Site | None = None
        self._file = Path()
        self._saved = self._before = Pose(math.inf)
        self.pending = not stage.settings.initial_pose
        """Whether the hint is yet to be given."""

    def offer(self, estimate: Estimate) -> None:
        """The sensors speak first, so that it can only settle what they leave open."""
        self.pending = False
        if estimate.localized:
            return
        with suppress(InputError), naming(path := self._path()):
            top = document(parse(read_text(path)), KEYS)
            stamp, *pose = (number(top.get(key), key, -1e11, 1e11) for key in KEYS)
            if stamp <= estimate.stamp:  # Or else it is from another simulation, or a bag.
                self._stage.localizer.hint(PoseHint(Pose(*pose), COVARIANCE))

    def save(self, leaving: bool) -> None:
        """Once the robot stands, and without waiting for the disk, which would hold up poses."""
        if not ((latest := self._stage.latest) and latest.localized):
            return
        standing, self._before = math.dist(latest.pose, self._before) < MOVED, latest.pose
        if math.dist(latest.pose, self._saved) <= MOVED:
            return
        with naming(path := self._path()):
            if not (standing or leaving):  # After a power cut, the last stop would be a wrong hint.
                self._saved = Pose(math.inf)
                path.unlink(missing_ok=True)
            else:
                self._saved, values = latest.pose, map(float, (latest.stamp, *latest.pose))
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(".new")
                draft.write_text(dump(dict(zip(KEYS, values, strict=True))))
                draft.replace(path)

    def _path(self) -> Path:
        site, settings = self._stage.site, self._stage.settings
        if site is not self._site:
            robot = self._namespace, os.environ.get("ROS_DOMAIN_ID"), settings.site, settings.map
            key = zlib.crc32(f"{robot}".encode() + site.points().tobytes())
            if site.map:
                origin = np.array(site.map.origin, np.float32).tobytes()
                key = zlib.crc32(site.map.cells.tobytes() + origin, key)
            home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
            self._site, self._file = site, home / "beacon_localization" / f"pose_{key:08x}.yaml"
        return self._file
