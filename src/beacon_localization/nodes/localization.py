"""Fuses ranges, wheels, markers and the lidar into a pose in the map."""

import math
import re
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from std_msgs.msg import String

from ..errors import InputError
from ..files.amcl_parameters import NOT_NEEDED
from ..files.calibration_file import parse_calibration, stored_calibration, write_calibration
from ..files.parameter_file import inherited_values
from ..files.site_file import read_place
from ..grid import NO_MAP
from ..localizer.estimate import Estimate, Status, position_sigma
from ..messages.fields import Message
from ..messages.wire import READERS
from ..pipeline.inputs import Input, inputs_for
from ..pipeline.localization import LocalizationStage
from ..settings import LocalizationSettings
from .amcl import AmclInterface
from .broadcaster import Broadcaster
from .discovery import Discovery, message_type
from .display import Display
from .last_pose import LastPose
from .mounts import follow_static_transforms
from .outputs import Outputs
from .services import offer
from .shell import COMMAND, LATCHED, SENSOR, SILENT_SECONDS, Shell, spin

QOS = {"sensor": SENSOR, "command": COMMAND, "latched": LATCHED}
GATHER_SECONDS = 0.2
"""s. The longest that a message waits: AMCL, too, renews map → odom at a slow lidar's rate."""


class LocalizationNode(Shell[LocalizationSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__(LocalizationSettings, **options)
        settings = self.settings
        site = read_place(settings.site, settings.map)
        stored = stored_calibration(settings.calibration)
        self._stage = stage = LocalizationStage(
            site, settings, stored, follow_static_transforms(self)
        )
        self._outputs = Outputs(self, stage)
        self._broadcaster = Broadcaster(self, stage) if settings.publish_tf else None
        self._amcl = AmclInterface(self, stage, self._reset)
        self._last_pose = LastPose(stage, self.get_namespace()) if settings.remember_pose else None
        self._display = Display(self, stage)
        self._alternatives: dict[str, dict[str, Any]] = {}
        """For each input that is expected, its subscriptions by topic."""
        self._published, self._said = -math.inf, ""
        self._noticed: dict[str, str] = {}
        self._searches: dict[str, Discovery] = {}
        self._subscribe()
        if self._broadcaster:
            self.inbox.after = self._broadcaster.send
        self.repeat(
            min(max(settings.transform_tolerance / 2.5, 0.05), GATHER_SECONDS), self._gather
        )
        offer(self, "~/reset", self._reset)
        offer(self, "~/save_calibration", self._save)

    def inherit(self, options: dict[str, Any]) -> dict[str, Any]:
        """ROS gives a node only its own section of a parameter file, so look for AMCL's."""
        words = pairwise([*sys.argv, *(options.get("cli_args") or ())])
        files = [Path(name) for flag, name in words if flag == "--params-file"]
        files = [file for file in files if b"amcl:" in file.read_bytes()]
        if values := inherited_values(files, self.get_namespace()):
            self.get_logger().info(NOT_NEEDED)
        return values

    @property
    def inputs(self) -> list[Input]:
        return inputs_for(self._stage.site, self.settings)

    def take(self, row: Input, made: Any) -> None:
        """What a front end in this process has made, in place of its message."""
        self.hear(row.topic, partial(self._add, row), made)

    def every_second(self) -> None:
        stage, latest = self._stage, self._stage.latest
        self._drop_alternatives()
        for search in self._searches.values():
            search.look(several=True)
        status, reason = (
            (latest.status, latest.reason) if latest else (Status.STARTING, "no fix yet")
        )
        if stage.site.map is NO_MAP and not (latest and latest.localized):
            topic = self.resolve_topic_name(self.settings.map_topic or "map")
            reason = f"waiting for a map on {topic}; or set the parameter map, or site"
        if latest and self.awake() - self._published > SILENT_SECONDS:
            status, reason = Status.LOST, "every input is silent"
            self._outputs.localized(False)
        summary = f"{status}: {reason}" if reason else str(status)
        if summary != self._said:
            self._said = summary
            self.get_logger().info(summary)

        expected = {name: [*topics] for name, topics in self._alternatives.items()}
        for name, search in self._searches.items():
            expected[name] = expected.get(name, []) + search.topics
        faults = [text for own in expected.values() if own for text in self.silence(*own)]
        self._log_changes([*stage.log.notices, *faults])
        faults += [f"suspect: {name}" for name in stage.localizer.suspects()]
        faults += [text for text in stage.localizer.faults() if text != reason]
        values: dict[str, object] = {"state": status, "reason": reason}
        if latest:
            values["position sigma, m"] = round(position_sigma(latest.covariance), 4)
            values["heading sigma, rad"] = round(math.sqrt(latest.covariance[2, 2]), 4)
        values |= {
            f"{source}: {outcome}": n for (source, outcome), n in sorted(stage.log.counts.items())
        }
        values |= {
            f"notice {number}": text for number, text in enumerate(stage.log.notices[-10:], 1)
        }
        if status is not Status.TRACKING or not (latest and latest.localized):
            summary, faults = "", [summary, *faults]
        self.report(summary, faults, values, failed=status is Status.LOST)
        self._display.every_second(status, self._said)
        self._amcl.every_second()
        self._remember()

    def destroy_node(self) -> None:
        self._remember(leaving=True)
        self._outputs.close()
        super().destroy_node()

    def _log_changes(self, texts: list[str]) -> None:
        """By their words alone, since the figures in a cause change from second to second."""
        notices = {re.sub(r"\d+\.\d\d+|\d+°", "", text): text for text in texts}
        for words, text in notices.items():
            if words not in self._noticed:
                self.get_logger().warning(text)
        for words, text in self._noticed.items():
            if words not in notices:
                self.get_logger().info(f"no longer so: {text}")
        self._noticed = notices

    def _gather(self) -> None:
        """Take what has gathered, and choose what is to wake the node until the next time."""
        inbox, latest, waking = self.inbox, self._stage.latest, None
        if inbox.waking is not None:
            inbox.collect()
        rolling = latest and latest.odometry and self.awake() - self._published < GATHER_SECONDS
        # Simulated time may pass at any rate.
        if latest and latest.localized and rolling and not self.simulated:
            awaited = self._outputs.is_awaited or (
                self._broadcaster and self._broadcaster.carries_base
            )
            waking = [*self._alternatives["wheels"].values()] if awaited else []
        if waking != inbox.waking and self.executor:
            inbox.waking = waking
            self.executor.wake()

    def _subscribe(self) -> None:
        stage = self._stage
        for row in self.inputs:
            topics, receive = row.topics_of(self.settings), partial(self._receive, row)
            if isinstance(row.message, str):
                kind, read = message_type(row.message), READERS.get(row.message)
                own = [self.listen(kind, k, receive, QOS[row.delivery], read) for k in topics]
                if row.missing and topics:
                    self._alternatives.setdefault(row.name, {})[topics[0]] = own[0]
            if row.further or not isinstance(row.message, str):
                wanted, elsewhere = partial(row.is_further, self.settings), (*topics,)
                self._searches[row.name] = Discovery(
                    self, wanted, partial(self._hear, row), elsewhere
                )
        self.listen(
            String, "calibration", lambda m: stage.set_stored(parse_calibration(m.data)), LATCHED
        )

    def _drop_alternatives(self) -> None:
        """Once the first is heard the others are not used, and joint states can come at 1 kHz."""
        for subscriptions in self._alternatives.values():
            first, *others = subscriptions
            for topic in others if self.has_heard(first) else ():
                self.destroy_subscription(subscriptions.pop(topic))

    def _hear(self, row: Input, topic: str, message: Message) -> None:
        self._receive(row, message)

    def _receive(self, row: Input, message: Message) -> None:
        self._add(row, row.read(message))

    def _add(self, row: Input, made: Any) -> None:
        stage = self._stage
        self._publish(row.add(stage, made, self.now()))
        if dock := stage.dock:
            stage.dock = None
            self._outputs.dock(dock._replace(stamp=dock.stamp or self.now()))

    def _publish(self, estimates: list[Estimate]) -> None:
        for estimate in estimates:
            self._outputs.estimate(estimate)
            if self._broadcaster:
                self._broadcaster.add(estimate)
            self._amcl.estimate(estimate)
            self._display.estimate(estimate)
            self._published = self.awake()
            if self._last_pose and self._last_pose.pending:
                self._last_pose.offer(estimate)
        if self._stage.latest is None:
            self._outputs.localized(False)

    def _remember(self, leaving: bool = False) -> None:
        try:
            if self._last_pose:
                self._last_pose.save(leaving)
        except InputError as error:
            self._last_pose = None
            self.complain(f"the pose cannot be remembered: {error}")

    def _reset(self) -> str:
        if self._last_pose:
            self._last_pose.pending = False
        self._stage.reset()
        self._outputs.localized(False)
        return "starting again, with no pose"

    def _save(self) -> str:
        localizer, latest = self._stage.localizer, self._stage.latest
        if not self.settings.calibration:
            raise InputError("start the node with the parameter calibration, the file to write")
        if not (localizer.has_driven and latest) or latest.status is Status.LOST:
            raise InputError("nothing sound has been learned yet; drive a lap first")
        if causes := self._stage.log.standing("audit"):
            raise InputError(f"nothing is written, since the inputs disagree: {'; '.join(causes)}")
        return write_calibration(Path(self.settings.calibration).expanduser(), localizer.learned())


def main() -> None:
    spin(LocalizationNode)


if __name__ == "__main__":
    main()
