"""Raw ranges in, corrected ranges out. Also measures the radios against a tape."""

import math
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Range
from std_msgs.msg import String

from ..calibration.range_table import fit_table
from ..errors import InputError
from ..files.calibration_file import calibration_text, stored_calibration, write_calibration
from ..messages.fields import Message, set_header
from ..messages.radios import PRESETS, RawRange
from ..messages.wire import read_range
from ..pipeline.ranges import RangeStage
from ..record import Calibration, Corrector
from ..settings import RangeSettings
from ..site import IdMatcher
from .discovery import Discovery
from .outlet import Outlet
from .services import offer
from .shell import LATCHED, Shell, spin

COLLECT_SECONDS = 5.0
"""s. Some fifty readings, whose median errs by less than the tape."""
FLOAT32_MAX = 3e38


class RangeCalibrationNode(Shell[RangeSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(RangeSettings, ("known_distance", "known_beacon"), **options)
        self._stage = RangeStage(self.settings, stored_calibration(self.settings.calibration))
        self.outlet = Outlet(self.create_publisher(Range, "ranges/corrected", 100), self._write)
        self._message = Range(max_range=math.inf)
        self._record = self.create_publisher(String, "calibration", LATCHED)
        self._publish_record()
        self._samples: list[tuple[float, float, str]] = []
        self._station, self._collect_until = self.settings, 0.0
        self._count = 0
        driver = self._stage.driver
        self._discovery = Discovery(self, driver.publishes, self._receive, driver.elsewhere)
        # A plain topic can be subscribed to before it exists, and remapped.
        if replace(driver, range_topic="ranges", range_unit="m") == PRESETS["range"]:
            self._listen_to_plain_ranges(driver.range_topic)
        offer(self, "~/collect", self._collect)
        offer(self, "~/fit", self._fit)

    def every_second(self) -> None:
        driver, topics = self._stage.driver, self._discovery.topics
        self._discovery.look(several=driver.has_many_topics or bool(driver.antenna_frames))
        missing = [f"no topic is {driver.range_topic or 'of type ' + ' or '.join(driver.types)}"]
        values: dict[str, object] = {"ranges": self._count, "collected": len(self._samples)}
        self.report("", self.silence(*topics) if topics else missing, values)

    def _listen_to_plain_ranges(self, topic: str) -> None:
        if "{" not in topic and "*" not in topic:
            self.listen(Range, topic, partial(self._receive, topic), read=read_range)
            self._discovery.topics.append(topic)

    def _receive(self, topic: str, message: Message) -> None:
        arrival = self.now()
        for raw in self._stage.read(message, topic, arrival):
            if time.monotonic() < self._collect_until:
                self._sample(raw.beacon, raw.distance)
            self.outlet.send(self._stage.correct(raw, arrival))
            self._count += 1

    def _write(self, corrected: RawRange) -> Message:
        set_header(out := self._message, corrected.stamp, corrected.beacon)
        out.range = corrected.distance if abs(corrected.distance) < FLOAT32_MAX else math.nan
        if hasattr(out, "variance"):  # Humble's has none.
            out.variance = min(corrected.variance, FLOAT32_MAX)
        return out

    def _sample(self, beacon: str, distance: float) -> None:
        wanted = self._station.known_beacon
        if not wanted or IdMatcher([wanted]).split(beacon)[0] == wanted:
            self._samples.append((self._station.known_distance, distance, beacon.partition("@")[0]))

    def _collect(self) -> str:
        values = {
            name: self.get_parameter(name).value for name in ("known_distance", "known_beacon")
        }
        self._station = RangeSettings.from_values(values)
        if not self._station.known_distance:
            raise InputError("first set the parameter known_distance, in metres")
        self._collect_until = time.monotonic() + COLLECT_SECONDS
        return (
            f"collecting at {self._station.known_distance:g} m; keep still for "
            f"{COLLECT_SECONDS:g} s"
        )

    def _fit(self) -> str:
        if not self.settings.calibration:
            raise InputError("start the node with the parameter calibration, the file to write")
        if not self._samples:
            raise InputError("there are no samples; call collect at each distance first")
        true, measured, beacons = zip(*self._samples, strict=True)
        fit = fit_table(np.array(true), np.array(measured), beacons)
        stored, new = stored_calibration(self.settings.calibration), fit.calibration
        record: Calibration = replace(
            stored, ranges=new.ranges, beacons=stored.beacons | new.beacons
        )
        note = write_calibration(Path(self.settings.calibration).expanduser(), record)
        self._stage.corrector = Corrector(record)
        self._publish_record()
        result = f"scale {new.ranges.scale:.4f}, offset {new.ranges.offset:+.3f} m"
        return "; ".join([result, *fit.notes, note])

    def _publish_record(self) -> None:
        self._record.publish(String(data=calibration_text(self._stage.corrector.calibration)))


def main() -> None:
    spin(RangeCalibrationNode)


if __name__ == "__main__":
    main()
