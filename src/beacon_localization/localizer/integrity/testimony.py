"""What one input says of another over the last stretch of driving, with no use of the filter."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ...estimation.gaussian import Array
from ...geometry import Pose
from ...shared import Shared

WINDOW_SECONDS = 24.0
"""s. Long enough to hold a turn and the legs to either side, and short enough for poor odometry."""
WINDOW_METRES, LONGEST_WINDOW = 3.5, 60.0
"""m and s. While the site is in doubt, a slow robot's window reaches back until it holds so much
driving. Always to do so would hold a sound robot's odometry to too much."""
MOST_RATIO = 1.35
"""No wear, load or slip makes two sensors differ by more in a distance or a turn."""
WRONG_WAY = "the robot turns the other way than its wheels say: are they swapped, or reversed?"
"""If they are reversed, their distance has the wrong sign too, which no range can show."""


class Drive(NamedTuple):
    """The window's motion as reported, with an entry for each short stretch up to `stamps`."""

    stamps: Array
    shifts: Array
    turns: dict[str, Array]
    """By the input that measured them: "wheels", and "imu" where the gyro is in use."""
    stalled: Array
    since: float
    """When the robot was last moved without its wheels."""
    pose: Pose
    """The filter's, at the end, as a first guess."""
    wheel_separation: float
    calm: bool = False
    """Whether the filter has been sure, and no link has kept disagreeing, since the last audit."""


class Testimony(NamedTuple):
    """`witness` and `other` agree or disagree on a `quantity`: "turn", "distance" or "place".

    A disagreement has a cause for either being at fault. With no `other`, the witness alone is.
    """

    witness: str
    other: str
    quantity: str
    cause: str = ""
    other_cause: str = ""
    name: str = ""
    """What is named where the witness is at fault, if not itself: "site"."""


class Witness(ABC, Shared):
    """Keeps its own record of the events. A rewind gives it some again, and it ignores those."""

    apart = 0.0
    """m from the filter's pose to where its events alone last put the robot, if that is plain."""

    @abstractmethod
    def testify(self, drive: Drive, time_offset: float) -> list[Testimony]:
        """Nothing on what the drive cannot show, such as a turn where it went straight."""


def is_alike(ratio: float) -> bool:
    return bool(1 / MOST_RATIO < ratio < MOST_RATIO)


def gyro_cause(ratio: float) -> str:
    """Where the robot turns `ratio` times what the gyro says."""
    if abs(ratio) > 5.0:
        return "the gyro shows no turn while the robot turns: is it dead, or is z not its axis?"
    if abs(ratio) < 0.05:
        return "the gyro reads far too much: does it send degrees? It must be rad/s"
    if ratio < 0.0:
        return "the gyro turns the wrong way: is it upside down from what /tf_static says?"
    return f"the gyro reads {1 / ratio:.2f} times the robot's turn: check its range setting"


def turn_cause(source: str, ratio: float, drive: Drive) -> str:
    """For a source of turns, where the robot turns `ratio` times what it says."""
    if source == "imu":
        return gyro_cause(ratio)
    if not abs(ratio) < 10.0:
        return "the robot turns, but the heading of its odometry does not change"
    if ratio < 0.0:
        return WRONG_WAY
    return (
        f"the robot turns {ratio:.2f} times what its wheels say: "
        f"is wheel_separation {drive.wheel_separation / max(ratio, 0.01):.3f}?"
    )


def distance_cause(ratio: float) -> str:
    if math.isinf(ratio):
        return (
            "the robot moves, but the pose of its odometry does not: is only the twist filled in?"
        )
    return f"the robot goes {ratio:.2f} times as far as its wheels say: check wheel_radius"
