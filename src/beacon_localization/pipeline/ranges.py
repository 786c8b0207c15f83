"""A driver's messages in, corrected ranges out."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..calibration.blocked_links import LinkWeigher, features
from ..files.model_file import read_model
from ..messages.fields import Message
from ..messages.radios import RawRange, radio_driver
from ..record import Calibration, RangeFit
from ..settings import RangeSettings
from ..site import MAX_LANDMARKS, IdMatcher


class Corrector:
    """Finds the stored fit for a driver's id."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._match = lru_cache(MAX_LANDMARKS)(IdMatcher(calibration.beacons).match)

    def fit(self, beacon: str) -> RangeFit:
        return self.calibration.for_beacon(self._match(beacon) or "")


class RangeStage:
    def __init__(self, settings: RangeSettings, calibration: Calibration) -> None:
        self.driver, self.corrector = radio_driver(settings), Corrector(calibration)
        self._latency, model = settings.latency, settings.blocked_link_model
        self._weigher = LinkWeigher(read_model(Path(model).expanduser())) if model else None

    def read(self, message: Message, topic: str, arrival: float) -> list[RawRange]:
        """The ranges as measured. One that is no reading becomes NaN, which no correction hides."""
        ranges = []
        for raw in self.driver.read(message, topic):
            if not 0.0 < raw.distance < math.inf:
                raw = raw._replace(distance=math.nan)
            if self._latency:
                raw = raw._replace(stamp=max((raw.stamp or arrival) - self._latency, 0.0))
            ranges.append(raw)
        return ranges

    def correct(self, raw: RawRange, arrival: float) -> RawRange:
        fit, variance = self.corrector.fit(raw.beacon), raw.variance if raw.variance > 0 else 0.0
        if self._weigher:
            inputs = features(*np.array([raw.distance, raw.rx_power, raw.first_path_power]))
            variance += self._weigher.extra_variance(raw.beacon, arrival, inputs)
        return RawRange(raw.stamp, raw.beacon, fit.correct(raw.distance), variance)
