"""A driver's messages in, corrected ranges out."""

from __future__ import annotations

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..calibration.blocked_links import LinkWeigher, features
from ..events import Range
from ..files.model_file import read_model
from ..localizer.estimate import Estimate
from ..messages.fields import Message, stamp_of
from ..messages.frames import FrameTree
from ..messages.radios import PRESETS, RawRange, radio_driver
from ..record import Calibration, Corrector
from ..settings import Parameters, RangeSettings
from ..site import Site
from .front_end import FrontEnd, Source, TopicFinder
from .localization import LocalizationStage

if TYPE_CHECKING:
    from typing_extensions import Self


def read_corrected(message: Message) -> RawRange:
    variance = getattr(message, "variance", 0.0)  # Humble's Range has none.
    return RawRange(stamp_of(message), message.header.frame_id, message.range, variance)


def add_range(stage: LocalizationStage, corrected: RawRange, arrival: float) -> list[Estimate]:
    """The correction is taken off again: the filter's states are the whole calibration."""
    beacon, frame = stage.beacon_ids.split(corrected.beacon)
    stamp = corrected.stamp or arrival
    if frame:
        mount = stage.antennas.get(frame.lower()) or stage.mount("ranges", "antennas", frame, stamp)
    else:
        mount = stage.mount("ranges", "antenna", stage.settings.antenna_frame, stamp)
    if mount is None:
        return []
    measured = stage.corrector.fit(corrected.beacon).measured(corrected.distance)
    x, y, z = mount.translation.tolist()
    event = Range(corrected.stamp, beacon, measured, corrected.variance, (x, y, z))
    return stage.feed([event], arrival)


class RangeStage(FrontEnd):
    node, file = RangeSettings.node, "calibration"

    def __init__(self, settings: RangeSettings, calibration: Calibration) -> None:
        self.driver, self.corrector = radio_driver(settings), Corrector(calibration)
        self._latency, model = settings.latency, settings.blocked_link_model
        self._weigher = LinkWeigher(read_model(Path(model).expanduser())) if model else None
        self.raw: list[RawRange] = []
        """All that a bag held, with the powers."""

    @classmethod
    def of(cls, parameters: Parameters, site: Site, stored: Calibration, frames: FrameTree) -> Self:
        return cls(parameters.ranges, stored)

    def sources(self, topics: TopicFinder) -> list[Source]:
        driver = self.driver
        several = driver.has_many_topics or bool(driver.antenna_frames)
        found = topics.matching(driver.publishes, several, driver.elsewhere)
        return [Source(found, self._convert)]

    @staticmethod
    def hints(types: Mapping[str, str]) -> Iterator[str]:
        for name, preset in PRESETS.items():
            found = [
                t for t, kind in types.items() if kind in preset.types and preset.publishes(t, kind)
            ]
            if found:
                yield f"{found[0]} holds ranges: set range_calibration's driver to {name}"
        plain = [topic for topic, kind in types.items() if kind == "sensor_msgs/msg/Range"]
        for pattern in _patterns(plain):
            yield f"if {pattern} holds beacons' ranges, set range_calibration's range_topic to it"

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

    def _convert(self, message: Message, topic: str, arrival: float) -> list[RawRange]:
        self.raw += (ranges := self.read(message, topic, arrival))
        return [self.correct(raw, arrival) for raw in ranges]


def _patterns(topics: list[str]) -> Iterator[str]:
    """Topics that differ in one or two words become one name, with {antenna} and {id} for those."""
    groups = defaultdict(list)
    for words in (re.findall(r"[^\W_]+|.", topic) for topic in sorted(topics)):
        groups[(len(words), *(word for word in words if not word.isalnum()))].append(words)
    for group in groups.values():
        columns = [{*column} for column in zip(*group, strict=True)]
        names = ["{antenna}", "{id}"][2 - sum(len(own) > 1 for own in columns) :]
        if sum(len(own) > 1 for own in columns) > 2:
            yield from map("".join, group)
            continue
        # Letters that all have before a number, as in anchor3, are no part of the id.
        stems = [{word.rstrip(string.digits) for word in own} for own in columns]
        yield "".join(
            own.pop() if len(own) == 1 else (stem.pop() if len(stem) == 1 else "") + names.pop(0)
            for own, stem in zip(columns, stems, strict=True)
        )
