"""Ranges with no wheels and no other sensor. What the motion cannot show stays at its prior.

A free state would be fitted to the guess that the tag moves steadily. It is left out of the model
instead, and what it could do to the position is added to the covariance.
"""

import math
from dataclasses import replace

import numpy as np

from ....models.beacon_range import BeaconRange
from ....shared import Shared
from ....site import Site
from ...filter.filter import Filter
from ...filter.reading import Reading
from .readings import RADIO

MANY = 6
"""Beacons."""


class Unaided(Shared):
    def __init__(self, site: Site) -> None:
        spots = np.reshape([mark.position[:2] for mark in site.beacons.values()] or (0, 0), (-1, 2))
        self._low, self._high = spots.min(axis=0).tolist(), spots.max(axis=0).tolist()
        self._span = max(math.dist(self._low, self._high), 0.1)

    def adapt(self, reading: Reading, belief: Filter) -> tuple[Reading, float, bool]:
        """The reading; the sigma of what it cannot show; and whether the tag is outside."""
        model, spot = reading.model, belief.state.belief.mean[0, :2].tolist()
        assert isinstance(model, BeaconRange)
        assert reading.landmark
        gaps = zip(self._low, spot, self._high, strict=True)
        beyond = math.hypot(*(max(low - own, own - high, 0.0) for low, own, high in gaps))
        if not beyond:
            # Many beacons average their multipath out, which as states would only add lag.
            model.echoing = len(belief.links) < MANY or reading.link in belief.bank.doubted
            return reading, RADIO.noise_terms["slow_range"], False
        # From outside, a scale or an offset looks like being further off, or on another bearing.
        common = belief.landmarks.believed(belief.priors[RADIO.name])
        own = belief.landmarks.believed(reading.landmark)
        (_, scale, offset), (_, scale_sigma, offset_sigma) = common[1:]
        held = replace(model, own_scale=model.own_scale + scale, calibrating=False)
        unseen = math.hypot(
            beyond * math.hypot(scale_sigma, own.sigmas[0] / self._span),
            offset_sigma * min(beyond / self._span, 1.0),
        )
        value = reading.value - offset - own.means[0]
        return reading._replace(model=held, value=value), unseen, True
