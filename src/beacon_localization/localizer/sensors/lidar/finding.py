"""Finds the robot: in the whole map, or among the vague poses that others have given."""

import math

import numpy as np

from ....estimation.gaussian import Gaussian
from ....geometry import is_near, moved
from ...estimate import position_sigma
from ...filter.bank import NEGLIGIBLE, TAKEOVER
from ...filter.filter import Filter
from ...filter.links import RECENT_SECONDS
from ...integrity.recovery import RIVAL_SECONDS
from ..sensor import HINT_ODDS
from .matcher import Matcher
from .places import ALIKE, Places, anywhere, fit_odds, region_round
from .readings import Returns
from .scanner import Scanner
from .search import Search
from .slips import SLIP
from .trust import NO_FIT, Trust, view_odds

VAGUE = np.array([0.2, 0.2, 0.15]) ** 2
"""m² and rad². From a vaguer pose, Gauss-Newton may end at a wrong wall."""
MAX_RIVALS = 16
"""Places that are followed at once."""
MOST_VIEWS = 3.0
"""A place that a search finds gains on the leader by at most what so many such views are worth."""
SEARCH_SECONDS, ODD_SCANS = 0.7, 2
"""s between searches, and more after each that fails. So many poor scans in a row call for one."""
PIECES_A_SECOND, MOST_PIECES = 30.0, 10
"""A search's pace, which takes about a tenth of a core; and the most at one turn, which is also its
pace while there is no pose to hold up."""
RIDGE = 0.3
"""m. A place that a scan leaves this vague, as along a corridor, stands for many."""
ANYWHERE = 1.5
"""m. A pose this vague rules out no part of the map."""


class Finder:
    """For one map. `misfit` is that of the latest scan at the leader."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher, self.trust, self.misfit = matcher, Trust(), NO_FIT
        self._takeovers = self.odd = 0
        self._expected = False
        """Whether the next takeover is by a place that has been judged already."""
        self._search: tuple[Search, Returns, Scanner] | None = None
        self._matched_at = self._worked = self._next_search = self._next_narrowing = -math.inf

    @property
    def is_settled(self) -> bool:
        return self.trust.stands and not (self.odd or self._search)

    def matched(self, missed: float, through: float, now: float) -> None:
        self.misfit = min(missed + through, NO_FIT)
        self.odd = 0 if self.trust.is_usual(missed, through) else self.odd + 1
        if self.misfit < NO_FIT:
            self._matched_at = now

    def hinted(self, belief: Filter) -> None:
        if self.trust.crowded or not self.trust.confirmed:
            self.trust.restart(HINT_ODDS)
        self._expected = belief.takeovers != self._takeovers
        self._matched_at = self._next_search = self._next_narrowing = -math.inf

    def prepare(self, returns: Returns, scanner: Scanner, belief: Filter) -> None:
        """Before a scan is matched: see that there is a pose to match it from."""
        if self._is_vague(belief) and belief.now >= self._next_narrowing:
            self._narrow(returns, scanner, belief)
        if belief.takeovers != self._takeovers:
            if not self._expected:
                self.trust.restart(0.0)  # Trust is in one place, and does not pass to another.
            self._takeovers, self._expected = belief.takeovers, False

    def search(self, returns: Returns, scanner: Scanner, belief: Filter) -> None:
        """Go on with the search of the whole map, or begin one with this scan if there is cause."""
        trust = self.trust
        due, self._worked = PIECES_A_SECOND * (belief.now - self._worked), belief.now
        if not self._search:
            calm = trust.stands and self.odd < ODD_SCANS
            if belief.now < self._next_search or calm:
                return
            self._search = self.matcher.search(returns), returns, scanner
        search, returns, scanner = self._search
        idle = belief.lost or not belief.started
        if not (found := search.work(MOST_PIECES if idle else min(due, MOST_PIECES))):
            return
        self._search = None
        places = anywhere(found).moved(scanner.mount(returns, belief).inverse())
        # A poor fit that still singles out the place being tracked is clutter, and no wrong map.
        tracked = is_near(places.poses[:1], belief.bank.poses().mean[0])
        alone = tracked & (places.log_odds[1:] < NEGLIGIBLE).all()
        if not (alone | (view_odds(places.missed, places.through)[:1] > 0.0)).any():
            trust.failed(belief.travel)
        if len(places.poses):
            sure = trust.confirmed or trust.head_start
            (self._adopt if belief.started else self._start)(places, belief)
            if not (found.complete or found.misfit[0] < ALIKE or sure):
                trust.crowded, trust.confirmed = True, False
        trust.jumped = False
        self._next_search = belief.now + SEARCH_SECONDS * (1.0 + trust.doubt / 3)

    def _is_vague(self, belief: Filter) -> bool:
        """Whether the likeliest pose is too vague to match from, and not just along a corridor."""
        if belief.takeovers == self._takeovers and belief.now - self._matched_at < RECENT_SECONDS:
            return False
        variances = belief.state.belief.covariance[0].diagonal()[:3]
        return self._matched_at == -math.inf or bool((variances > VAGUE).any())

    def _narrow(self, returns: Returns, scanner: Scanner, belief: Filter) -> None:
        """Replace vague hypotheses by the places among them that the scan fits."""
        bank, mount = belief.bank, scanner.mount(returns, belief)
        mean, covariance = bank.poses()
        priors = Gaussian(moved(mean, mount), covariance + SLIP / 9)
        merged = bank.merged(np.arange(3))
        region = region_round(Gaussian(moved(merged.mean[None], mount)[0], merged.covariance))
        near = self.matcher.near(returns, priors, bank.log_odds - bank.log_odds.max(), region)
        near = near.where(
            (view_odds(near.missed, near.through) > 0.0) & (near.log_odds > 2 * NEGLIGIBLE)
        )
        if not len(near.poses):
            self._next_narrowing = belief.now + SEARCH_SECONDS
            return
        near = near.where(near.log_odds > near.log_odds[0] + NEGLIGIBLE).where(slice(MAX_RIVALS))
        belief.replace_poses(near.moved(mount.inverse()).gaussians(), near.log_odds)
        self._takeovers = belief.takeovers
        unsearched = position_sigma(merged.covariance) > ANYWHERE
        self.trust.found(near.missed[0], near.through[0], 0.0, unsearched)

    def _start(self, found: Places, belief: Filter) -> None:
        likely = found.where(found.log_odds > NEGLIGIBLE)
        belief.start(likely.gaussians()[:MAX_RIVALS], likely.log_odds[:MAX_RIVALS])
        self._matched_at, self._takeovers = belief.now, belief.takeovers
        lead = -found.log_odds[1:].max(initial=-math.inf)
        many = len(likely.poses) > MAX_RIVALS or position_sigma(found.covariances[0]) > RIDGE
        self.trust.found(found.missed[0], found.through[0], lead, many)

    def _adopt(self, found: Places, belief: Filter) -> None:
        """Add the places that may beat the leader as rivals, and judge the best of all."""
        trust, bank = self.trust, belief.bank
        views, misfit = view_odds(found.missed, found.through), found.missed + found.through
        known = is_near(found.poses[:, None], bank.poses().mean)
        leading = known[:, 0]
        own = min(misfit[leading].min(initial=self.misfit), NO_FIT)
        # A poor scan at the leader does not make a middling place elsewhere the right one.
        gain = min(fit_odds(np.minimum(misfit[0], NO_FIT), own), MOST_VIEWS * views[0])
        against = np.where(views > 0.0, gain + found.log_odds - trust.prior, -math.inf)
        against[leading] = 0.0
        best, *others = np.argsort(-against, kind="stable")
        floor = max(against[best], 0.0) + NEGLIGIBLE
        room = max(MAX_RIVALS - (bank.log_odds > floor).sum(), 1)
        new = np.flatnonzero(~known.any(axis=1) & (against > floor))[:room]
        # Against a leader that is still borne out, one scan only makes a rival.
        borne_out = trust.stands or belief.is_vouched_for()
        waiting = max(against[best] - NEGLIGIBLE + 1.0, 0.0) * borne_out
        if len(new):
            rival = bank.leader.of_landmarks()
            rival = rival._replace(relocated=True, expires=belief.now + RIVAL_SECONDS)
            belief.add_poses(found.where(new).gaussians(), rival, against[new] - waiting)
        if against[best] < 0.0 or (waiting and not leading[best]):
            return
        if against[best] > TAKEOVER:
            trust.relapsed()
            self._expected = True
        lead = against[best] - (against[others[0]] if others else -math.inf)
        ridge = position_sigma(found.covariances[best]) > RIDGE and not trust.prior
        many = (against > floor).sum() > MAX_RIVALS or ridge
        trust.found(found.missed[best], found.through[best], lead, many)
