"""Scans in, segments out."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..estimation.gaussian import wrap
from ..events import Lines
from ..localizer.estimate import Estimate
from ..messages import clouds, sensors
from ..messages.fields import Message, frame_of, stamp_of
from ..messages.frames import FrameTree
from ..perception.lines import Segments
from ..perception.scan import Track
from ..perception.sweep import SweepEstimator
from ..record import Calibration, Known
from ..settings import LineSettings, Parameters
from ..site import Site
from .front_end import FrontEnd, Source, TopicFinder
from .localization import LocalizationStage
from .maps import FURTHER_LIDAR

if TYPE_CHECKING:
    from typing_extensions import Self

MAX_SPEED, MAX_TURN_RATE = 5.0, 6.0
"""m/s and rad/s. Anything faster is a jump of the odometry."""
MAX_SILENCE = 0.5
"""s. Odometry with a longer gap says nothing of one sweep."""


class ScanLines(NamedTuple):
    stamp: float
    frame: str
    segments: Segments


def read_lines(cloud: Message) -> ScanLines:
    return ScanLines(stamp_of(cloud), frame_of(cloud), clouds.read_lines(cloud))


def add_lines(stage: LocalizationStage, lines: ScanLines, arrival: float) -> list[Estimate]:
    mount = stage.mount(
        "lines", "scanner", stage.settings.scanner_frame or lines.frame, lines.stamp or arrival
    )
    if mount is None:
        return []
    ends, covariances, _, sweep = lines.segments
    ends = ends * (1.0, math.copysign(1.0, mount.rotation[2, 2]))  # It may hang upside down.
    return stage.feed(
        [Lines(lines.stamp, ends, covariances, mount.planar(), sweep, lines.frame)], arrival
    )


class LineStage(FrontEnd):
    node, file = LineSettings.node, "calibration"

    def __init__(self, settings: LineSettings, frames: FrameTree, calibration: Calibration) -> None:
        self._settings, self._frames = settings, frames
        self._recent: deque[tuple[float, Message]] = deque(maxlen=12)
        stored = calibration.sensors.get("scanner", {}).get("sweep", Known(0.0, 0.0)).value
        self._sweeps: dict[str, SweepEstimator] = defaultdict(lambda: SweepEstimator(stored))

    @classmethod
    def of(cls, parameters: Parameters, site: Site, stored: Calibration, frames: FrameTree) -> Self:
        return cls(parameters.lines, frames, stored)

    def sources(self, topics: TopicFinder) -> list[Source]:
        kind, usual = "sensor_msgs/msg/LaserScan", self._settings.scan_topic == "scan"
        scans = topics.matching(
            lambda topic, own: usual and own == kind and bool(FURTHER_LIDAR.search(topic)), True
        )
        scans += topics.find(self._settings.scan_topic, kind, besides=scans)
        odometry = topics.find(self._settings.odom_topic, "nav_msgs/msg/Odometry")
        return [
            Source(
                scans, lambda m, _, t: [ScanLines(stamp_of(m), frame_of(m), self.extract(m, t))]
            ),
            Source(odometry, lambda m, _, t: self.add_odometry(m, t), "de-skewing"),
        ]

    def add_odometry(self, message: Message, arrival: float) -> None:
        if not self._recent or abs(arrival - self._recent[-1][0]) > 0.03:
            self._recent.append((arrival, message))

    def extract(self, message: Message, arrival: float) -> Segments:
        """In the scanner's frame at the scan's first beam."""
        scan, frame, settings = sensors.scan(message), frame_of(message), self._settings
        scan = scan._replace(period=self._sweeps[frame].period(scan.period, stamp_of(message)))
        track = self._track(frame, arrival, scan.period) if scan.period else None
        return self._sweeps[frame].extract(scan, track, settings.max_segments, settings.tolerance)

    def _track(self, frame: str, arrival: float, period: float) -> Track | None:
        """A sweep ends as its scan arrives, which holds whatever the two clocks say."""
        if len(self._recent) < 2 or abs(arrival - self._recent[-1][0]) > MAX_SILENCE:
            return None
        count = sum(heard > arrival - period for heard, _ in self._recent) + 1
        messages = [message for _, message in list(self._recent)[-max(count, 2) :]]
        mount = self._frames.mount(frame, messages[-1].child_frame_id.lstrip("/"))
        if mount is None:
            return None
        lag, scanner = arrival - self._recent[-1][0], mount.planar()
        rows = np.array([(at, *pose.then(scanner)) for at, pose in map(sensors.odometry, messages)])
        if not np.isfinite(rows).all():
            return None
        stamps, x, y, yaws = rows.T
        seconds, points, turns = np.diff(stamps), x + 1j * y, wrap(np.diff(yaws))
        sound = (seconds < MAX_SILENCE) & (np.abs(np.diff(points)) < MAX_SPEED * seconds)
        if not (sound & (np.abs(turns) < MAX_TURN_RATE * seconds)).all():
            return None
        yaws = np.cumsum([yaws[0], *turns])
        if mount.rotation[2, 2] < 0:  # It hangs, and sees the world mirrored.
            points, yaws = points.conj(), -yaws
        return Track(stamps - stamps[-1] - lag + period / 2, points, yaws)
