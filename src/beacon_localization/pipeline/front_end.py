"""A stage that makes one of the localizer's inputs from a driver's raw topics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from ..messages.fields import Message
from ..messages.frames import FrameTree
from ..record import Calibration
from ..settings import Parameters
from ..site import Site

if TYPE_CHECKING:
    from typing_extensions import Self


class TopicFinder(Protocol):
    def find(self, name: str, *types: str, besides: Collection[str] = ()) -> list[str]: ...

    def matching(
        self,
        wanted: Callable[[str, str], bool],
        several: bool = False,
        elsewhere: tuple[str, ...] = (),
    ) -> list[str]: ...


class Source(NamedTuple):
    """Raw topics. `handle` takes a message, its topic and its arrival, and gives what it makes."""

    topics: list[str]
    handle: Callable[[Message, str, float], Iterable[Any] | None]
    role: str = ""
    """What a topic serves as, where it only assists."""


class FrontEnd(ABC):
    node: ClassVar[str]
    """The node that runs it on a robot."""
    file: ClassVar[str]
    """The parameter that names the file which that node reads."""
    heavy: ClassVar[bool] = False
    """Whether it would hold up poses, and so always has a process of its own."""

    @classmethod
    @abstractmethod
    def of(
        cls, parameters: Parameters, site: Site, stored: Calibration, frames: FrameTree
    ) -> Self: ...

    @abstractmethod
    def sources(self, topics: TopicFinder) -> list[Source]:
        """It can work only where the first has a topic."""

    @staticmethod
    def hints(types: Mapping[str, str]) -> Iterator[str]:
        """Where it found nothing among these topics: which settings would."""
        return iter(())
