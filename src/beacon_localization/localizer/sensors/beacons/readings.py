"""The radios' priors and noise, and a range as a reading."""

import numpy as np

from ....events import Range
from ....geometry import Pose
from ....models.beacon_range import BeaconRange
from ....record import Calibration, Known
from ....site import Landmark
from ...filter.blocks import HELD, Block, Finding, Parameter, SlowBlock
from ...filter.outliers import Component, OutlierModel
from ...filter.reading import Reading, SensorSpec
from .obstacles import EXCESS, EXCESS_SIGMA, Obstacles

RADIO = SensorSpec(
    name="radio",
    stream="ranges",
    landmark="beacon",
    parameters={  # Of UWB kits as they come out of the box.
        "time_offset": Parameter(
            0.0, 0.15, "odometry's lead on ranges, s",
            Finding(0.1, 1, "the odometry runs {:.2f} s {} the ranges", "ahead of", "behind"),
        ),
        "scale": Parameter(
            1.0, 0.05, "range scale",
            Finding(0.005, 100, "the radios read {:.1f}% {}", "long", "short"),
        ),
        "offset": Parameter(0.0, 0.15, "range offset, m"),
    },
    outliers=OutlierModel(  # In metres. A blocked path only ever reads long.
        1,
        Component("clear", 0.85, 1.0),
        Component("noisy", 0.1, 3.0, lean=1.5),
        Component("reads long", 0.04, 4.0, lean=3.0, excess=0.4, floor=0.3**2),
        Component("blocked", 0.0, 1.3, lean=1.2, excess=0.12, floor=0.08**2, lasting=True),
        Component("blocked", 0.0, 3.0, lean=2.0, excess=0.4, floor=0.25**2, lasting=True),
        Component("wild", 0.01, 100.0, floor=3.0**2),
    ),
    noise_terms={"slow_range": 0.04},  # m of multipath.
    free_sigmas=(0.7, 0.7, 2.0),  # m, m, and m² of the squared height: a slip of one digit.
    least_period=0.05,  # Faster ranges repeat each other's errors.
    true_clock=True,
)  # fmt: skip
OWN_OFFSET = Parameter(0.0, 0.05, finding=Finding(0.03, 100, "reads {:.0f} cm {}", "long", "short"))
"""m. Antenna delays differ by about this much between the beacons of one kit."""
ANTENNA_SIGMA = 0.07
"""m. How far a further antenna's offset is from that of the first, which is the common one."""
MULTIPATH_LENGTH = 1.5
"""m. Over about this distance, a link's echoes change."""
RANGE_SIGMA, RANGE_SHARE = 0.12, 0.01
"""m, and share of the range. The noise where the driver states none, before any is learned."""


def range_reading(
    event: Range,
    beacon: Landmark,
    calibration: Calibration,
    antenna: int = 0,
    between: Obstacles | None = None,
) -> Reading:
    """`event` holds the range as measured. The stored calibration enters as the prior.

    `antenna` is its number, and `between` is given where there is a map.
    """
    link, (x, y, z), sigma = (RADIO.name, event.beacon), beacon.position, beacon.sigma
    rise = z - event.antenna[2]
    common, own = calibration.ranges, calibration.beacons.get(event.beacon)
    offset = OWN_OFFSET.prior(Known(own.offset - common.offset, own.offset_sigma) if own else None)
    variance = event.variance or RANGE_SIGMA**2 + (RANGE_SHARE * event.distance) ** 2
    sigmas = offset.sigma, sigma, sigma, (2 * abs(rise) + sigma) * sigma
    walls, surfaces = between or (0, 0)
    channel = "stated range" if event.variance else "range"
    shared: tuple[Block, ...] = ()
    if antenna or walls:
        name = RADIO.name, "antenna", antenna
        shared = Block(name, (0.0,), (ANTENNA_SIGMA if antenna else HELD,)), EXCESS
    return Reading(
        event.stamp,
        RADIO,
        BeaconRange(complex(x, y), rise, own.scale - common.scale if own else 0.0, walls, surfaces),
        np.array([event.distance]),
        np.array([[variance + walls * EXCESS_SIGMA**2]]),
        event.beacon,
        Block(link, (offset.value, 0.0, 0.0, 0.0), sigmas),
        SlowBlock(("slow", link), ("slow_range",), MULTIPATH_LENGTH),
        Pose(*event.antenna[:2]),
        ("range through walls" if walls else channel,),
        event.distance,
        # A miscounted wall is rare, so the learned noise would soon leave no room for one.
        extra_covariance=np.array([[(1 + walls) * EXCESS_SIGMA**2]]) if walls else None,
        shared=shared,
    )
