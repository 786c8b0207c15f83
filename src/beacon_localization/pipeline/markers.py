"""Images, or another detector's messages, in; sightings out."""

import math

import numpy as np

from ..errors import InputError
from ..estimation.gaussian import Array
from ..messages.detectors import detector_format
from ..messages.fields import Message, frame_of, stamp_of
from ..messages.frames import OPTICAL_TO_BODY, FrameTree
from ..messages.images import grey_image, lens_of
from ..perception.markers import CornerFinder, Detection, Lens, locate
from ..settings import MarkerSettings
from ..site import IdMatcher, Site


class MarkerStage:
    """Sightings come out in the axes of the frame that they name, optical or not."""

    def __init__(self, settings: MarkerSettings, site: Site, frames: FrameTree) -> None:
        self.format = detector_format(settings)
        self._settings, self._site, self._frames = settings, site, frames
        self._finder, self._ids = CornerFinder(settings.dictionary), IdMatcher(site.markers)
        self._info: Message = None
        self._examined, self._blind = -math.inf, 0

    def add_camera_info(self, message: Message) -> None:
        self._info = message

    def frame(self, message: Message) -> str:
        return self._settings.camera_frame or frame_of(message)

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
        if self.format and self.format.range_field:
            return [seen.turned(OPTICAL_TO_BODY.T) for seen in found] if optical else found
        return found if optical else [seen.turned(OPTICAL_TO_BODY) for seen in found]

    def _lens(self, shape: tuple[int, ...]) -> Lens:
        """Drivers go on publishing the calibration of another resolution."""
        lens, width, height = lens_of(self._info), self._info.width, self._info.height
        if not width * height:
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
        return locate(marker, corners, size, lens or lens_of(self._info))
