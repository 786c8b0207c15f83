"""Plays a bag through the same stages that the nodes run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..errors import InputError
from ..files.bags import Recording
from ..files.calibration_file import parse_calibration
from ..files.documents import naming
from ..grid import NO_MAP
from ..localizer.estimate import Estimate
from ..messages.frames import FrameTree
from ..record import Calibration, Corrector
from ..settings import Parameters
from ..site import IdMatcher, Site
from .front_end import FrontEnd, Source
from .inputs import Input, inputs_for
from .localization import LocalizationStage
from .topics import Topics


class Playback:
    """Raw topics are preferred to derived ones. With no `calibration`, the bag's own is used.

    With `surveying`, events are only journalled, and `site` is what is known so far.
    """

    def __init__(
        self,
        bag: Recording,
        site: Site,
        parameters: Parameters,
        calibration: Calibration | None = None,
        namespace: str | None = None,
        surveying: bool = False,
    ) -> None:
        self.bag, self.topics, frames = bag, Topics(bag, namespace), FrameTree()
        recorded, settings = self._recorded_calibration(), parameters.localization
        stored, placed = calibration or recorded, site
        if surveying:
            placed = Site(map=site.map, to_survey=True) if site.to_survey else Site()
        self.stage = LocalizationStage(placed, settings, stored, frames, record=True)
        self.stage.beacon_ids = IdMatcher(site.beacons)
        self.stage.corrector = Corrector(recorded)  # As the bag's own derived ranges were.
        self.inputs: dict[str, str] = {}
        """What each topic that is read serves as."""
        self.used: list[Input] = []
        self.front_ends: dict[str, FrontEnd] = {}
        self._routes: dict[str, list[tuple[Source, Input | None]]] = defaultdict(list)
        self._route(Source(self.topics.static_transforms(), lambda m, *_: frames.add(m), "mounts"))
        applied = replace(stored, ranges=recorded.ranges, beacons=recorded.beacons)
        for row in inputs_for(placed, settings):
            front = row.front_end.of(parameters, site, applied, frames) if row.front_end else None
            # A map that the user gives counts, and not the one that was recorded.
            overruled = row.delivery == "latched" and site.map is not NO_MAP
            if row.name not in self.inputs.values() and not overruled:
                self._connect(row, front)

    def __len__(self) -> int:
        return sum(self.bag.counts[topic] for topic in self._routes)

    def __iter__(self) -> Iterator[list[Estimate]]:
        """The estimates that each message completes."""
        stage = self.stage
        for topic, arrival, message in self.bag.messages(self._routes):
            estimates = []
            try:
                for source, row in self._routes[topic]:
                    for made in source.handle(message, topic, arrival) or ():
                        estimates += row.add(stage, made, arrival) if row else []
            except InputError as error:
                stage.log.count(self.inputs[topic], "unreadable")
                stage.log.notice("unreadable", f"{topic}: {error}")
            yield estimates
        for notice in self.bag.notices:
            stage.log.notice("bag", notice)

    def _connect(self, row: Input, front: FrontEnd | None) -> None:
        sources = front.sources(self.topics) if front else []
        if front and sources[0].topics:
            self.front_ends[row.name] = front
        else:
            settings, finder = self.stage.settings, self.topics
            kinds = (row.message,) if isinstance(row.message, str) else row.message
            further = partial(row.is_further, settings)
            topics = finder.matching(further, several=True) if row.further else []
            for name in row.topics_of(settings):
                topics += finder.find(name, *kinds, besides=topics)
            sources = [Source(topics, lambda message, *_: [row.read(message)])]
        if sources[0].topics:
            self.used.append(row)
            for source in sources:
                self._route(source, row)

    def _route(self, source: Source, row: Input | None = None) -> None:
        for topic in source.topics:
            self._routes[topic].append((source, row))
            self.inputs.setdefault(topic, source.role or (row.name if row else ""))

    def _recorded_calibration(self) -> Calibration:
        for topic, _, message in self.bag.messages(
            self.topics.find("calibration", "std_msgs/msg/String")
        ):
            with naming(f"{self.bag.path}: {topic}"):
                return parse_calibration(message.data)
        return Calibration()
