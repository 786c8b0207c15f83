"""What a sensor hands to the filter and the smoother: a model, its states and its noise."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...estimation.gaussian import Array
from ...geometry import Pose
from ...models.viewpoint import SensorModel
from ...shared import Shared
from .blocks import Block, Parameter, SlowBlock
from .outliers import OutlierModel

Link = tuple[str, str]
"""A sensor's name, and the id of what it measured: a landmark, or "" where there is none."""


@dataclass(frozen=True, eq=False)
class SensorSpec(Shared):
    """A kind of sensor's names, priors and noise."""

    name: str
    """Of its block in the state, and of its section in the calibration file."""
    stream: str
    """What the log and the summary call its events."""
    parameters: Mapping[str, Parameter]
    """Its calibration states. The first is its time offset."""
    outliers: OutlierModel
    also_stored: Mapping[str, Parameter] = field(default_factory=dict)
    """What else its section of the calibration file holds."""
    landmark: str = ""
    """What it measures, such as "beacon"."""
    noise_terms: Mapping[str, float] = field(default_factory=dict)
    """The default sigmas of its slow errors."""
    least_noise: float = 0.01
    """The least share of its nominal variance that may be learned. The readings of one image or
    scan share errors, which would be counted once for each if the noise could fall freely."""
    usual_delay: float = 0.11
    """How late, in seconds, its events may be on a sound robot."""
    least_period: float = 0.02
    """s. One event of a link in each slot this long is used, which bounds the work in a burst."""
    capacity: tuple[int, int] = (8, 16)
    """Past the first number of landmarks, idle ones leave the state. The second is never passed."""
    free_sigmas: tuple[float, ...] = ()
    """The prior of a landmark's last states, its place, in a hypothesis that it is misplaced."""
    true_clock: bool = False
    """Whether its stamps say when the robot moved better than the odometry's do."""
    residuals: tuple[str, ...] = ("",)
    """The names of the entries that the summary gives the scatter of."""
    blameable: bool = True
    """Whether rejected readings say anything about their landmark."""
    made_from: str = ""
    """The input that its events are derived from, where the user knows that better."""

    @property
    def witness(self) -> str:
        """What the suspects call the whole input."""
        return self.made_from or self.stream

    def label(self, link: Link) -> str:
        """What the user calls a link, such as "beacon 3"."""
        return f"{self.landmark or self.stream} {link[1]}".rstrip()


class Reading(NamedTuple):
    """value = model(pose, the sensor's parameters, `landmark`, `slow`) + noise."""

    stamp: float
    sensor: SensorSpec
    model: SensorModel
    value: Array
    nominal: Array
    """The noise's covariance before any is learned."""
    link_id: str = ""
    landmark: Block | None = None
    """The prior of the landmark's own states. Its name is the reading's `link`."""
    slow: SlowBlock | None = None
    mount: Pose = Pose()
    channels: tuple[Hashable, ...] = ()
    """For each entry of the value, whose learned noise it has. By default, each has its own."""
    distance: float = 1.0
    """To the landmark. Noise is learned for each octave of it."""
    extra_covariance: Array | None = None
    """(members, m, m): noise that depends on the belief, such as what the tangent misses."""
    blind: Array | None = None
    """(members, 2): a direction in the map along which it must leave the position as it was. The
    scan of a corridor seems to tell of it, since the walls' direction is a little off each time."""
    evidence: tuple[Array, Array] | None = None
    """Where the sensor weighs places against each other itself: for each member, the one that its
    likelihood is taken against, and the log odds that are added."""
    fit: float | None = None
    """The share of a scan that lies on the map, and its `points`, for the report."""
    points: Array | None = None
    shared: tuple[Block, ...] = ()
    """Further states, after the slow ones, that it shares with only some of its sensor's readings.
    The model must also work without them."""
    unmatched: str = ""
    """Where the leader has no landmark for it and only rivals use it, the reason."""

    @property
    def link(self) -> Link:
        return self.sensor.name, self.link_id

    def of_leader(self) -> "Reading":
        """Without what differs between hypotheses."""
        model = self.model.of_leader()
        if model is self.model and self.extra_covariance is None:
            return self
        return self._replace(model=model, extra_covariance=None, evidence=None, blind=None)

    def noise_channels(self) -> tuple[Hashable, ...]:
        return self.channels or tuple((self.sensor.name, k) for k in range(len(self.value)))

    def __deepcopy__(self, _: object) -> "Reading":
        """Once fused it never changes, so copies of the filter share it."""
        return self
