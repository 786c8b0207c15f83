"""Starts hypotheses in which one beacon is not to be trusted.

One that plainly disagrees is first ignored. Once its ranges show where it really is, it is used
again from there. A smaller error hides in the calibration, and `revise` finds it.
"""

import math

import numpy as np

from ....estimation.least_squares import IllConditionedError
from ....estimation.trilateration import trilaterate
from ...filter.bank import HEADINGS, MAX_HYPOTHESES, NEGLIGIBLE, Hypothesis
from ...filter.filter import CALIBRATING_TRAVEL, Filter
from ...filter.reading import Link
from .fixes import RECENT_SECONDS, WINDOW_SECONDS, LatestRanges, calibrated, poses_from
from .misplaced import NOTABLE_SIGMAS, revise
from .readings import RADIO

MIN_BEACONS = 4
"""Three fix the position with one to spare, and a fourth tells which one is wrong."""
BAD_READINGS, GOOD_READINGS = 6, 10
"""In a row. So many make a link disagree, or agree; fewer are a passer-by, or luck."""
CHECK_SECONDS, RIVAL_SECONDS = 4.0, 8.0
"""s. How often rivals are started, which bounds their cost, and how long each has to gain."""
EARLY_RESTARTS, RESTART_METRES, RESTART_SECONDS = 3, 6.0, 40.0
"""Restarts are costly: so many at start-up, then this far apart, each with this long to win."""
NOTABLE_STRAIN = 4.0
"""Lost log-likelihood. A calibration this far from its prior may be hiding a wrong beacon."""
VOUCHING_METRES, CLUTTER_METRES = 2.5, 20.0
"""m. The drive that shows each beacon's place, and that within which blocked paths recur."""
SAMPLE_SPACING, SAMPLE_SIGMA, MIN_SAMPLES, MAX_SAMPLES = 0.15, 0.2, 20, 40
"""m, m and counts: ranges along 3 to 6 m of the robot's path place a beacon."""
PLACED_SIGMA = 0.45
"""m. Roughly will do. Waiting for better would let in only the rivals that are placed soonest."""
WRONG_FROM_THE_START_ODDS, WRONG_ODDS, RECOVERED_ODDS = -8.0, -5.0, -3.0
"""Prior log odds against the leader. Each is low enough that noise alone does not overcome it."""


class BeaconFaults:
    def __init__(self, latest: LatestRanges) -> None:
        self._latest = latest
        self._questioned = self._revised = -math.inf
        self._agreed = self._vouched = False
        """Whether all ranges have once looked sound, and whether all places have."""
        self._restarts = 0
        self._last_bad: dict[Link, float] = {}
        """Where along the drive each beacon last disagreed."""
        self._sampled_at = self._next_restart = self._restarted_until = 0.0
        self._samples: dict[Link, list[tuple[float, ...]]] = {}

    def review(self, belief: Filter) -> None:
        now, links = belief.now, belief.links
        beacons = belief.landmarks.heard(RADIO, now - WINDOW_SECONDS)
        if belief.lost:
            self._samples.clear()
        if belief.lost or len(beacons) < MIN_BEACONS:
            return
        self._agreed = self._agreed or all(links[k].good_for > GOOD_READINGS for k in beacons)
        bad = [link for link in beacons if links[link].bad_for >= BAD_READINGS]
        self._last_bad.update(dict.fromkeys(bad, belief.travel))
        # A rival that ignores a beacon predicts less, and would go before it had placed it.
        for family in self._restarted(belief, beacons).values():
            behind = WRONG_FROM_THE_START_ODDS - belief.bank.log_odds[family].max()
            belief.bank.favour(family, max(behind, 0.0))
        suspects = self._suspects(belief, beacons, bad)
        self._sample(belief, suspects)
        if suspects and now - self._questioned >= CHECK_SECONDS:
            self._question(belief, beacons, bad)
            for link, parent in self._suspects(belief, beacons, bad).items():
                self._place(belief, link, parent)
        if now - self._revised >= CHECK_SECONDS:
            self._revised = now
            strain = max(self._revise(belief, beacons), _strain(belief))
            explained = self._vouched or self._is_cluttered(belief)
            doubtful = belief.bank.leader.doubted and not explained
            if (doubtful or strain > NOTABLE_STRAIN) and belief.travel > self._next_restart:
                self._restart(belief, beacons, strain)

    def _is_cluttered(self, belief: Filter) -> bool:
        """Beacons that once agreed, and now disagree in turn, are blocked and not misplaced."""
        since = belief.travel - CLUTTER_METRES
        return self._agreed and sum(travel > since for travel in self._last_bad.values()) > 1

    def _suspects(self, belief: Filter, beacons: list[Link], bad: list[Link]) -> dict[Link, int]:
        """The beacons to place, each with the hypothesis whose path is best for that."""
        ignored, log_odds = belief.bank.leader.ignored, belief.bank.log_odds
        suspects = dict.fromkeys((*bad, ignored) if ignored else bad, 0)
        for link, family in self._restarted(belief, beacons).items():
            suspects[link] = family[log_odds[family].argmax()]
        return suspects

    def _restarted(self, belief: Filter, beacons: list[Link]) -> dict[Link, list[int]]:
        """For some metres after a restart, the rivals that ignore each beacon."""
        if belief.travel >= self._restarted_until:
            return {}
        rivals = belief.bank.hypotheses
        families = {
            link: [index for index, rival in enumerate(rivals) if rival.ignored == link]
            for link in beacons
            if link != belief.bank.leader.ignored
        }
        return {link: family for link, family in families.items() if family}

    def _question(self, belief: Filter, beacons: list[Link], bad: list[Link]) -> None:
        """Start a rival that ignores each bad beacon, and one that trusts a doubted one again."""
        self._questioned, leader = belief.now, belief.bank.leader
        rival = Hypothesis(expires=belief.now + RIVAL_SECONDS)
        if bad and not (self._agreed or leader.ignored) and self._restarts < EARLY_RESTARTS:
            self._restart(belief, beacons, _strain(belief))
            return
        for link in bad:
            blocked = self._is_cluttered(belief) and belief.state.blocked[link][0] > 0.5
            if link != leader.ignored and not blocked:
                belief.add_doubt(rival._replace(doubted=link), WRONG_ODDS)
        if leader.ignored or leader.moved in bad:
            belief.add_doubt(rival, RECOVERED_ODDS)

    def _restart(self, belief: Filter, beacons: list[Link], strain: float) -> None:
        """Start again without each beacon in turn: the first fix itself may have been wrong."""
        self._restarts += 1
        self._next_restart = RESTART_METRES + 2.0 * belief.travel
        self._restarted_until = belief.travel + MAX_SAMPLES * SAMPLE_SPACING
        # The leader's likelihood already holds the strain, so the rivals are credited with it.
        log_odds = min(WRONG_FROM_THE_START_ODDS + strain, RECOVERED_ODDS)
        for link in beacons[: MAX_HYPOTHESES // HEADINGS - 1]:
            others = self._latest.since(belief.now - RECENT_SECONDS, without=link)
            rival = Hypothesis(link, expires=belief.now + RESTART_SECONDS)
            belief.add_poses(poses_from(others, belief, afresh=True), rival, log_odds, afresh=True)

    def _sample(self, belief: Filter, suspects: dict[Link, int]) -> None:
        """Note each suspect's range, and where the robot was from its place in the site."""
        if belief.travel - self._sampled_at < SAMPLE_SPACING:
            return
        self._sampled_at, earlier, self._samples = belief.travel, self._samples, {}
        for reading in self._latest.since(belief.now - RECENT_SECONDS) if suspects else ():
            if (parent := suspects.get(reading.link)) is not None:
                x, y, yaw = belief.bank.poses().mean[parent].tolist()
                ((east, north, rise),), (distance,), _ = calibrated(
                    [reading], belief, yaw, bool(parent)
                )
                samples = [*earlier.get(reading.link, []), (x - east, y - north, rise, distance)]
                self._samples[reading.link] = samples[-MAX_SAMPLES:]

    def _place(self, belief: Filter, link: Link, parent: int) -> None:
        """Start a rival that has the beacon where its samples put it."""
        samples = np.array(self._samples.get(link, []))
        if len(samples) < MIN_SAMPLES or link not in belief.state:
            return
        try:
            sigmas = np.full(len(samples), SAMPLE_SIGMA)
            fix = trilaterate(samples[:, :3], samples[:, 3], sigmas, keep_all=True)
        except IllConditionedError:
            return
        sharp = fix.mirror is None and np.trace(fix.covariance) < PLACED_SIGMA**2
        if sharp and fix.chi_square < len(samples):
            rival = Hypothesis(link, resurveyed=True, expires=belief.now + RESTART_SECONDS)
            belief.add_doubt(rival, WRONG_ODDS, parent, np.append(fix.position, 0.0))

    def _revise(self, belief: Filter, beacons: list[Link]) -> float:
        """Start rivals that trust the site's places for all beacons, or for all but one.

        Where the best of them cannot be worked out, returns its log odds instead.
        """
        bank, tied = belief.bank, belief.bank.leader.moved
        if any(rival.revised for rival in bank.hypotheses):
            bank.keep([index for index, rival in enumerate(bank.hypotheses) if not rival.revised])
        retired = tied and tied not in belief.state
        if bank.leader.ignored or belief.travel < CALIBRATING_TRAVEL or retired:
            return 0.0
        options = []
        for freed in (*beacons, None):
            found = revise(belief, tied, freed) if freed != tied else None
            if found and (freed is None or found.shift > NOTABLE_SIGMAS):
                log_odds = found.log_odds + WRONG_ODDS * (bool(freed) - bool(tied))
                rival = Hypothesis(freed, resurveyed=bool(freed), revised=True)
                options += [(log_odds, rival, found)] * (log_odds > NEGLIGIBLE)
        best = max(options, key=lambda option: option[0], default=None)
        if not tied and belief.travel > VOUCHING_METRES:
            self._vouched = best is None or best[0] < WRONG_ODDS + 1
        if best and not best[2].sound:
            return best[0] - WRONG_ODDS
        for log_odds, rival, found in options:
            if found.sound:
                belief.add_belief(found.belief, rival, log_odds)
        return 0.0


def _strain(belief: Filter) -> float:
    """How far the range scale and offset have gone from their prior, as lost log-likelihood."""
    prior, learned = belief.state.priors[RADIO.name], belief.state.marginal(RADIO.name)
    return float(np.square(np.subtract(learned.means, prior.means) / prior.sigmas)[1:].sum() / 2)
