"""The running odds that the scans are of the place where the filter has the robot."""

import math

import numpy as np

from ....estimation.gaussian import Array

VIEW_METRES, VIEW_SECONDS = 0.5, 0.5
"""m and s. A view counts again only from a new spot. One with rays through walls counts again after
this time, since a parked robot may be carried; people round it only hide the walls."""
EVEN_FIT, VIEW_NATS = 0.5, 12.0
"""A view says neither yes nor no at this misfit. Each unit better or worse is worth so many log
odds."""
NO_FIT = 0.9
"""A scan with a larger misfit is not fused, and is no worse in one wrong place than in another."""
MOST_HIDDEN = 0.75
"""Share of a scan. That more of it falls short of the map says no more against the place."""
MOST_LOST = 3.5
"""Log odds that one scan can cost, since it may itself be garbled."""
LOST, SURE, MOST = -2.0, 4.0, 10.0
"""Log odds: below the first the robot is lost, from the second on it is localized, and the third
caps them, so that a second of wrong scans undoes any past."""
ODD_FIT, USUAL_GAINS = 0.25, (0.02, 0.003)
"""A misfit this much over the usual one calls for a search. The usual one falls and rises with
these gains for each scan."""
LEAD_SHARE, MAX_LEAD = 0.3, 16.0
"""The share of a place's lead over the next, in log odds and up to this many, that speaks for it:
in a wrong map, the best places are all about as poor."""
MAX_DOUBT, WRONG_MAP = 12.0, 5.0
"""Searches that lately found nothing, or another place. Each makes trust harder to earn; so many
blame the map."""
FORGIVEN, WARINESS = 0.25, 0.4
"""Each view that fits at a sure place takes the first from the doubt, and each unit of doubt the
second from a view's log odds."""
UNPROVEN, PROVING = 1.8, 20.0
"""Log odds that each view loses at a new place, fading over so many that fit. A poor fit soon after
the robot is found is likelier a wrong place than furniture."""


def view_odds(missed: float | Array, through: float | Array) -> Array:
    """The log odds that one view gives. `through` is what rays through walls add to the misfit."""
    return VIEW_NATS * (EVEN_FIT - np.minimum(missed, MOST_HIDDEN) - through)


class Trust:
    def __init__(self) -> None:
        self.log_odds = self.doubt = 0.0
        self.confirmed = self.crowded = False
        """Whether the place is sure, and whether more places fit than are being followed."""
        self.jumped = False
        """Whether a long slip has yet to be set against the rest of the map: the robot may have
        been carried, and a corner near by merely look alike."""
        self.head_start = 0.0
        """The log odds that the user's word gives the place."""
        self.usual = 0.0
        """The misfit that people and furniture have been giving at a place that is borne out."""
        self._failed_at, self._views = -math.inf, 0.0
        self._fitted, self._garbled = False, 0.0

    @property
    def stands(self) -> bool:
        return self.confirmed and not self.jumped

    @property
    def prior(self) -> float:
        """The log odds for the leader against a place that a search finds."""
        if self.jumped:
            return 0.0
        return max(self.log_odds, SURE) if self.confirmed else self.head_start

    @property
    def doubts_map(self) -> bool:
        return self.doubt >= WRONG_MAP and not self.confirmed

    def is_usual(self, missed: float, through: float) -> bool:
        """Rays through walls count half here, since chairs' legs make them come and go."""
        return missed + through / 2 < self.usual + ODD_FIT

    def see(self, missed: float, through: float, news: float, again: float) -> None:
        """Take a scan of which the share `news` is a new view, and `again` an old one."""
        odds, worse = float(view_odds(missed, through)), missed + through - self.usual
        odds -= WARINESS * min(self.doubt, SURE) + UNPROVEN * max(1.0 - self._views / PROVING, 0.0)
        self._views += news * (odds > 0.0)
        self.usual += USUAL_GAINS[int(worse > 0.0)] * worse
        repeated = again * max(odds, -VIEW_NATS * through)
        if self.confirmed and odds > 0.0:
            self.doubt = max(self.doubt - FORGIVEN * news, 0.0)
        change = max(news * odds + min(repeated, 0.0), -MOST_LOST)
        # One that fits not at all, between two that fit a sure place, was garbled.
        refund = self._garbled * (odds > 0.0)
        self._garbled = -change * (self._fitted and self.confirmed and missed + through >= NO_FIT)
        self._fitted = odds > 0.0
        self._set(self.log_odds + change + refund)

    def found(self, missed: float, through: float, lead: float, crowded: bool) -> None:
        """A search has a best place that fits so well, with this lead on the next."""
        self.crowded, odds = crowded, float(view_odds(missed, through))
        if odds > 0.0:
            self.usual = min(missed + through, EVEN_FIT - ODD_FIT / 2)
        self._set(max(self.log_odds, odds + LEAD_SHARE * min(lead, MAX_LEAD)))

    def relapsed(self) -> None:
        """A search has found a better place."""
        self.doubt = min(self.doubt + 1.0, MAX_DOUBT)
        self.restart(0.0)

    def failed(self, travel: float) -> None:
        """A search found no place."""
        moved, self._failed_at = travel - self._failed_at > VIEW_METRES / 5, travel
        self.doubt = min(self.doubt + 1.0, MAX_DOUBT if moved else max(self.doubt, WRONG_MAP))

    def restart(self, head_start: float) -> None:
        self.log_odds, self.head_start, self._views = 0.0, head_start, 0.0
        self.confirmed = self.crowded = False
        self._garbled = 0.0

    def _set(self, log_odds: float) -> None:
        needed = SURE + self.doubt
        self.log_odds = min(
            max(log_odds, 2 * LOST), MOST if self.confirmed else needed + MOST - SURE
        )
        if self.log_odds < min(self.doubt, SURE):
            self.confirmed = False
        if self.log_odds < 0.0:
            self.head_start = 0.0
        self.confirmed |= self.log_odds >= needed and not self.crowded
