"""Images, or another detector's messages, in; sightings out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..geometry import Mount
from ..localizer.estimate import Estimate
from ..messages import clouds, sensors
from ..messages.detectors import PRESETS, detector_format
from ..messages.fields import Message, frame_of, stamp_of
from ..messages.frames import OPTICAL_TO_BODY, FrameTree
from ..messages.images import OFF_CENTRE, grey_image, lens_of
from ..perception.markers import CornerFinder, Detection, Lens, locate
from ..record import Calibration
from ..settings import MarkerSettings, Parameters
from ..site import IdMatcher, Site
from .docks import dock_sighting
from .front_end import FrontEnd, Source, TopicFinder
from .localization import LocalizationStage

if TYPE_CHECKING:
    from typing_extensions import Self


class View(NamedTuple):
    """The markers in one image."""

    stamp: float
    frame: str
    detections: list[Detection]


def read_view(cloud: Message) -> View:
    return View(stamp_of(cloud), frame_of(cloud), clouds.read_sightings(cloud))


def add_view(stage: LocalizationStage, view: View, arrival: float) -> list[Estimate]:
    frame = stage.settings.camera_frame or view.frame
    mount, optical = (
        stage.mount("sightings", "camera", frame, view.stamp or arrival),
        stage.frames.is_optical(frame),
    )
    if mount is None:
        return []
    if not stage.settings.camera_offset:
        optical = abs(mount.rotation[2, 1]) > abs(mount.rotation[2, 2])
    elif optical:
        mount = mount.then(Mount(np.zeros(3), OPTICAL_TO_BODY))
    events = sensors.sightings(view.stamp, view.detections, mount, optical)
    if stage.site.targets:
        stage.dock = dock_sighting(events, stage.localizer, stage.latest)
    return stage.feed(events, arrival)


class MarkerStage(FrontEnd):
    """Sightings come out in the axes of the frame that they name, optical or not."""

    node, file, heavy = MarkerSettings.node, "site", True

    def __init__(self, settings: MarkerSettings, site: Site, frames: FrameTree) -> None:
        self.format = detector_format(settings)
        self._settings, self._site, self._frames = settings, site, frames
        self._finder, self._ids = CornerFinder(settings.dictionary), IdMatcher(site.markers)
        self._info: Message = None
        self._examined, self._blind = -math.inf, 0

    @classmethod
    def of(cls, parameters: Parameters, site: Site, stored: Calibration, frames: FrameTree) -> Self:
        return cls(parameters.markers, site, frames)

    def sources(self, topics: TopicFinder) -> list[Source]:
        name, compressed = self._settings.image_topic, "sensor_msgs/msg/CompressedImage"
        if self.format:
            found = topics.matching(self.format.publishes)
        else:
            found = topics.find(name, "sensor_msgs/msg/Image", compressed)
            found = found or topics.find(f"{name}/compressed", compressed)
        info = topics.find(self._settings.camera_info_topic, "sensor_msgs/msg/CameraInfo")
        lens = Source(info, lambda message, *_: self.add_camera_info(message), "lens")
        return [Source(found, self._convert), lens]

    @staticmethod
    def hints(types: Mapping[str, str]) -> Iterator[str]:
        for name, preset in PRESETS.items():
            if found := [topic for topic, kind in types.items() if kind in preset.types]:
                yield f"{found[0]} holds sightings: set marker_detection's detector to {name}"

    def add_camera_info(self, message: Message) -> None:
        self._info = message

    def frame(self, message: Message) -> str:
        """A detector that gives places may have put them in another frame than the camera's."""
        own, placed = frame_of(message), self.format and not self.format.corners_field
        return own if placed and self._frames.knows(own) else self._settings.camera_frame or own

    def detect(self, message: Message, arrival: float) -> list[Detection] | None:
        """None for a message that is skipped."""
        if self._info is None and (self.format is None or self.format.corners_field):
            self._blind += 1
            if self._blind > 10:
                raise InputError(f"no CameraInfo has come on {self._settings.camera_info_topic}")
            return None
        if self.format:
            found = self.format.read(message, self._locate)
        else:
            now = stamp_of(message) or arrival
            if 0.0 <= now - self._examined < 0.9 / self._settings.max_rate:
                return None
            self._examined, image = now, grey_image(message)
            lens = self._lens(image.shape)
            located = [self._locate(*marker, lens) for marker in self._finder.find(image)]
            found = [detection for detection in located if detection]
        optical = self._frames.is_optical(self.frame(message))
        if self.format and (self.format.range_field or self._in_body_axes(message, found)):
            return [seen.turned(OPTICAL_TO_BODY.T) for seen in found] if optical else found
        return found if optical else [seen.turned(OPTICAL_TO_BODY) for seen in found]

    def _in_body_axes(self, message: Message, found: list[Detection]) -> bool:
        """Positions that still name the image's frame are optical, whatever that frame's axes."""
        frame = frame_of(message)
        if not (self.format and self.format.position_field) or self._frames.is_optical(frame):
            return False
        if self._info is not None and frame_of(self._info):
            return frame != frame_of(self._info) and self._frames.knows(frame)
        return any(seen.position[2] < math.hypot(*seen.position[:2]) / 2 for seen in found)

    def _convert(self, message: Message, _: str, arrival: float) -> list[View]:
        found = self.detect(message, arrival)
        return [View(stamp_of(message), self.frame(message), found)] if found else []

    def _lens(self, shape: tuple[int, ...]) -> Lens:
        """Drivers go on publishing the calibration of another resolution."""
        lens = lens_of(self._info, rectified="rect" in self._settings.image_topic)
        width, height = (
            self._info.width or 2 * lens.matrix[0, 2],
            self._info.height or 2 * lens.matrix[1, 2],
        )
        if not self._info.width * self._info.height:
            if abs(width / shape[1] - 1.0) > 2 * OFF_CENTRE:
                raise InputError("the camera's calibration is for another image size")
            return lens
        if abs(shape[1] / width - shape[0] / height) > 0.01:
            raise InputError(
                f"the images are {shape[1]} × {shape[0]}, but the camera's calibration is for "
                f"{width} × {height}"
            )
        return lens._replace(matrix=np.diag([shape[1] / width] * 2 + [1.0]) @ lens.matrix)

    def _locate(self, marker: int, corners: Array, lens: Lens | None = None) -> Detection | None:
        name = self._ids.match(str(marker))
        size = (self._site.markers[name].size if name else None) or self._settings.marker_size
        if lens is None:  # Another detector's corners. apriltag_ros works on rectified images.
            lens, info = lens_of(self._info, self._settings.detector == "apriltag_ros"), self._info
            if info.width and (corners > (1.05 * info.width, 1.05 * info.height)).any():
                raise InputError(
                    f"a marker lies outside {info.width} × {info.height}, so the camera's "
                    "calibration is for another image size"
                )
        return locate(marker, corners, size, lens)
