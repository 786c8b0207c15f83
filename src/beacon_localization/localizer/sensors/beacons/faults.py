"""Starts hypotheses in which one beacon is not to be trusted. The likelihood then chooses.

One that plainly disagrees is ignored at once. The audit's window, fitted without each beacon in
turn, shows which is at fault and where it really is, also where it has dragged the pose. A smaller
error hides in the calibration, and `revise` finds it. So it does a misplaced marker, which would
otherwise have the beacons blamed.
"""

import math
from collections.abc import Collection

import numpy as np

from ....estimation.gaussian import Array, Gaussian
from ....estimation.least_squares import IllConditionedError
from ....estimation.trilateration import trilaterate
from ....geometry import moved
from ...filter.bank import NEGLIGIBLE, Hypothesis
from ...filter.filter import CALIBRATING_TRAVEL, Filter
from ...filter.links import RECENT_SECONDS, STEADY_READINGS
from ...filter.reading import Link
from ...integrity.landmark_case import Case, Refit
from ..markers import CAMERA
from .fixes import FIX_SIGMA
from .misplaced import NOTABLE_SIGMAS, revise
from .readings import RADIO

MIN_BEACONS = 4
"""Three fix the position with one to spare, and a fourth tells which one is wrong."""
BAD_READINGS = 6
"""In a row. A rival that ignores the beacon costs little, so it starts before that is named."""
CREPT = 3.0**2
"""Squared sigmas. A fault that creeps in spoils no one reading, and gathers in the slow error."""
CHECK_SECONDS = 4.0
"""s. How often rivals are started, which bounds their cost. Each has two such spells to gain."""
CLUTTER_METRES = 20.0
"""m. The drive within which blocked paths recur."""
WRONG_ODDS = -5.0
"""Prior log odds against the leader: low enough that noise alone does not overcome them."""


class BeaconFaults:
    def __init__(self) -> None:
        self._questioned = self._revised = -math.inf
        self._agreed = False
        """Whether all ranges have once looked sound."""
        self._last_bad: dict[Link, float] = {}
        """Where along the drive each beacon last disagreed."""

    def review(self, belief: Filter, case: Case | None, walled: Collection[Link]) -> None:
        """Links that are `walled` in the map are expected to disagree, and raise no doubt."""
        now, links, leader = belief.now, belief.links, belief.bank.leader
        beacons = belief.landmarks.heard(RADIO, now - RECENT_SECONDS)
        if belief.lost or len(beacons) < MIN_BEACONS:
            return
        self._agreed = self._agreed or all(links[k].good_for > STEADY_READINGS for k in beacons)
        beacons = [link for link in beacons if link not in walled or link == leader.doubted]
        bad = [link for link in beacons if links[link].bad_for >= BAD_READINGS]
        self._last_bad.update(dict.fromkeys(bad, belief.travel))
        if bad and self._is_cluttered(belief):
            bad = [link for link in bad if belief.state.blocked[link][0] <= 0.5]
        trusted = [link for link in beacons if link not in (*bad, leader.doubted)]
        bad += [link for link in trusted if belief.landmarks.slow_surprise(link) > CREPT]
        strained = False
        if now - self._revised >= CHECK_SECONDS and not belief.coasting:
            markers = [k for k, own in links.items() if own.sensor is CAMERA]
            self._revised, strained = now, _revise(belief, beacons + markers)
        if (bad or strained or leader.doubted) and now - self._questioned >= CHECK_SECONDS:
            self._questioned, rival = now, Hypothesis(expires=now + 2 * CHECK_SECONDS)
            for link in bad:
                if link != leader.ignored:
                    belief.add_doubt(rival._replace(doubted=link), WRONG_ODDS)
            if leader.ignored or leader.moved in bad:
                belief.add_doubt(rival, WRONG_ODDS)
            if (refit := case and case.refit()) and (RADIO.name, refit.landmark) in beacons:
                _try(refit, rival, belief)

    def _is_cluttered(self, belief: Filter) -> bool:
        """Beacons that once agreed, and now disagree in turn, are blocked and not misplaced."""
        since = belief.travel - CLUTTER_METRES
        return self._agreed and sum(travel > since for travel in self._last_bad.values()) > 1


def _try(refit: Refit, rival: Hypothesis, belief: Filter) -> None:
    """Start a rival that doubts the refit's beacon: afresh, unless the leader does so already."""
    link, leader, place = (RADIO.name, refit.landmark), belief.bank.leader, _place(refit)
    rival = rival._replace(doubted=link, resurveyed=place is not None)
    if link not in belief.links:
        return
    if link != leader.doubted:
        mean = moved(refit.pose.mean[None], belief.history.since(refit.stamp).inverse())[0]
        belief.add_doubt(rival, WRONG_ODDS, place, Gaussian(mean, refit.pose.covariance))
    elif place is not None and (leader.ignored or belief.links[link].bad_for):
        belief.add_doubt(rival, WRONG_ODDS, place)


def _place(refit: Refit) -> Array | None:
    """The beacon's shift from the site's place, where its ranges show one."""
    try:
        sigmas = np.full(len(refit.distances), FIX_SIGMA)
        fix = trilaterate(refit.seen_from, refit.distances, sigmas, keep_all=True)
    except IllConditionedError:
        return None
    sharp = fix.mirror is None and np.trace(fix.covariance) < (2 * FIX_SIGMA) ** 2
    return np.append(fix.position, 0.0) if sharp and fix.chi_square < len(sigmas) else None


def _revise(belief: Filter, landmarks: list[Link]) -> bool:
    """Start rivals that trust the site's places for all landmarks, or for all but one.

    True where the best of them cannot be worked out, and shows only that something is wrong.
    """
    bank, tied = belief.bank, belief.bank.leader.moved
    if any(rival.revised for rival in bank.hypotheses):
        bank.keep([index for index, rival in enumerate(bank.hypotheses) if not rival.revised])
    retired = tied and tied not in belief.state
    if bank.leader.ignored or belief.travel < CALIBRATING_TRAVEL or retired:
        return False
    # A fault that still grows lies in the slow error, which the exchange of priors leaves out.
    against, options = belief.landmarks.slow_surprise(tied) / 2 if tied else 0.0, []
    for freed in (*landmarks, None):
        found = revise(belief, tied, freed) if freed != tied else None
        if found and (freed is None or found.shift > NOTABLE_SIGMAS):
            log_odds = found.log_odds + WRONG_ODDS * (bool(freed) - bool(tied)) - against
            rival = Hypothesis(freed, resurveyed=bool(freed), revised=True)
            options += [(log_odds, rival, found)] * (log_odds > NEGLIGIBLE)
    best = max(options, key=lambda option: option[0], default=None)
    if best and not best[2].sound:
        return best[0] > WRONG_ODDS / 2
    for log_odds, rival, found in options:
        if found.sound:
            belief.add_belief(found.belief, rival, log_odds)
    return False
