"""The one interface between a kind of measurement and the rest of the localizer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...estimation.gaussian import Array, Gaussian, outer, separation
from ...estimation.trilateration import Fix
from ...events import Observation
from ...geometry import Pose
from ...grid import Grid
from ...record import Calibration
from ..estimate import Status
from ..filter.blocks import Block, named_values, prior_block
from ..filter.filter import Filter
from ..filter.links import RECENT_SECONDS
from ..filter.reading import Reading, SensorSpec
from ..integrity.testimony import Drive, Testimony, Witness
from ..log import Log

HINT_ODDS = 8.0
"""Log odds for the user's word: enough to settle a tie, and less than a clear misfit costs."""
MAX_DISTANCE = 100.0
"""m. No camera or lidar on an indoor robot sees a landmark further off."""

Unsure = tuple[Status, str] | None
"""A status and its reason, where the pose is not to be used."""


def is_finite(value: Any) -> bool:
    """Of a number, a pose or an array. None is no number."""
    return bool(np.isfinite(np.asarray(value, dtype=float)).all())


class Agreement(NamedTuple):
    """What a sensor's recent readings say of the leader's pose."""

    contradicts: bool = False
    """They disagree in a way that no fault of one link explains."""
    suffices: bool = False
    """There are enough of them to judge the pose with no other sensor."""
    doubts: bool = False
    """They give cause for a search, though the pose may well be right."""
    weakened: bool = False
    """One of its links is faulty or ignored."""
    unsure: Unsure = None
    """Why it cannot yet bear the pose out, though it does not contradict it."""
    unchecked: float = 0.0
    """m. The sigma of an error that there is reason to fear, and that its readings cannot show."""


class Anchor(NamedTuple):
    """Where one sensor and the wheels are all there is, nothing tells whose place and stamps are
    right. This is the base as that sensor has it, from the base as the wheels have it.
    """

    lag: float = 0.0
    shift: Pose = Pose()
    sigma: float = 0.0
    """m. The error of what it measures against, which it cannot see."""
    lag_sigma: float = 0.0

    def variance(self, moved: Array) -> Array:
        """For poses that it has `moved` (..., 3): the wheels' base is two sigmas away."""
        return outer(moved / 2) + np.diag([self.sigma**2, self.sigma**2, 0.0])


class Sensor(ABC):
    """A subclass gives `event`, `spec` and `readings`. Everything else has a default.

    `belief` is the filter, to read and to call, never to assign to. A sensor may keep state of its
    own: it is deep-copied with the filter, so that late events can be put in order.
    """

    event: ClassVar[type]
    spec: ClassVar[SensorSpec]
    in_use = True
    """False where the site has nothing for it to measure."""
    surveying = False
    """True where its landmarks are yet to be placed. Its events are then only journalled."""

    witness: Witness | None = None
    """Judges the robot's motion and the site from this sensor's events alone."""

    def fingerprint(self, event: Any) -> Hashable:
        """Equal for two events of a link only where the measured values are. None for no
        telling."""
        return None

    def check(self, event: Any, log: Log) -> Observation | str:
        """The event, with ids as the site has them; or the reason why it is refused."""
        numbers = [value for value in event if not isinstance(value, str)]
        return event if all(map(is_finite, numbers)) else "invalid"

    def link_id(self, event: Any) -> str:
        """Two events with the same stamp are repeats only where this is the same too."""
        return ""

    def remember(self, event: Any, belief: Filter) -> None:  # noqa: B027
        """Called with each event before `poses` and `readings`, also before the first fix."""

    @abstractmethod
    def readings(self, event: Any, belief: Filter) -> Iterable[Reading]:
        """Each is fused before the next is asked for. Before the first fix, none is fused."""

    def can_wait(self, event: Any, belief: Filter) -> bool:
        """Asked while all is well. True for an event that may be fused a moment later."""
        return False

    def is_needed(self, event: Any, belief: Filter) -> bool:
        """Asked while all is well. False for an event that would cost more than it gives."""
        return True

    def unfused(self, event: Any, belief: Filter) -> Iterable[Reading]:
        """For the smoother: the readings of an event that is not needed."""
        return ()

    def poses(self, belief: Filter) -> list[Gaussian]:
        """The poses that would explain the latest events: for the first fix, and when lost."""
        return []

    def judge(self, pose: Gaussian, belief: Filter) -> float:
        """The log odds that the latest events give a pose of the user's, against the leader."""
        return max((-separation(pose, own) / 2 for own in self.poses(belief)), default=0.0)

    def hinted(self, belief: Filter) -> None:  # noqa: B027
        """The filter has taken up a pose of the user's."""

    def snapshot(self, belief: Filter, yaw: float | None) -> Fix | None:
        """The position from the latest events alone, for the trilateration estimator."""
        return None

    def circles(self, belief: Filter) -> list[tuple[float, float, float]]:
        """x, y and radius of each circle that the latest events put the robot on, to draw."""
        return []

    def agreement(self, belief: Filter) -> Agreement:
        """By default, it contradicts the pose where most of its links in view are rejected.

        One landmark may itself be wrong, and gives cause for a search only where it fitted from
        the same spot.
        """
        heard = belief.landmarks.heard(self.spec, belief.now - RECENT_SECONDS)
        bad = [own for link in heard if (own := belief.links[link]).bad_for]
        most = 2 * len(bad) > len(heard)
        parked = any(1 < own.bad_for < own.repeats for own in bad)
        lone = not self.spec.landmark and any(own.bad_for > 2 for own in bad)
        return Agreement(contradicts=most and (len(bad) > 1 or lone), doubts=most and parked)

    def testify(self, drive: Drive | None, time_offset: float) -> list[Testimony]:
        """To the audit. There is no drive where there are no wheels."""
        return self.witness.testify(drive, time_offset) if self.witness and drive else []

    def review(self, belief: Filter) -> None:  # noqa: B027
        """About ten times a second: the chance to start hypotheses about its own faults."""

    def suspects(self, belief: Filter) -> list[str]:
        """What keeps disagreeing with the rest."""
        return [
            self.spec.label(link)
            for link, record in belief.links.items()
            if record.sensor is self.spec
            and self.spec.blameable
            and (record.keeps_disagreeing or link == belief.bank.blamed)
        ]

    def anchor(self, blocks: Mapping[Hashable, Block]) -> Anchor | None:
        """Asked only where no sensor with a true clock is in use. `blocks` are what is learned."""
        return None

    def residual(self, reading: Reading, error: Array) -> Array:
        """A reading's error, as the user is shown it."""
        return error

    def prior(self, calibration: Calibration) -> Block:
        stored = calibration.section(self.spec.name)
        return prior_block(self.spec.name, self.spec.parameters, stored)

    def recalibrate(self, calibration: Calibration, belief: Filter) -> None:  # noqa: B027
        """Another record has been published while running."""

    def set_map(self, grid: Grid) -> None:  # noqa: B027
        """Another map has been published while running."""

    def record(self, calibration: Calibration, blocks: Mapping[Hashable, Block]) -> Calibration:
        """`calibration`, with what `blocks` know of this sensor. Its own block is among them."""
        values = named_values(blocks[self.spec.name], self.spec.parameters)
        return replace(calibration, sensors=calibration.sensors | {self.spec.name: values})
