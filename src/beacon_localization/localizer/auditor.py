"""Starts rivals in which one beacon is not to be trusted.

One that plainly disagrees is first only followed: its ranges may be off by any amount. Once they
show where it really is, it is used again from there. A smaller error hides in the calibration, and
`revise` finds it.
"""

import math

import numpy as np

from ..estimation.least_squares import IllConditionedError
from ..estimation.trilateration import trilaterate
from .bank import FADING, HEADINGS, MAX_HYPOTHESES, Hypothesis
from .learned import CALIBRATING_TRAVEL
from .misplaced import NOTABLE_SIGMAS, freed_sigmas, place_of, revise
from .readings import RADIO, LinkName
from .seeding import seed
from .snapshot import Snapshot
from .tracker import Tracker

MIN_BEACONS = 4
BAD_READINGS, GOOD_READINGS = 6, 10
QUESTION_SECONDS, RIVAL_SECONDS = 4.0, 8.0
EARLY_AUDITS, AUDIT_METRES, AUDIT_SECONDS = 3, 6.0, 40.0
NOTABLE_STRAIN, VOUCHING_METRES, CLUTTER_METRES = 4.0, 2.5, 20.0
SIGHT_SPACING, SIGHT_SIGMA, MIN_SIGHTS, MAX_SIGHTS = 0.15, 0.2, 20, 40
"""For placing a beacon from the robot's path."""
PLACED_SIGMA = 0.45
"""Roughly will do. Waiting for better would let in only the rivals that are placed soonest."""

# Log odds against the leader.
WRONG_FROM_THE_START = -8.0
WRONG = -5.0
RECOVERED = -3.0


class Auditor:
    def __init__(self, tracker: Tracker, snapshot: Snapshot) -> None:
        self._tracker, self._bank, self._snapshot = tracker, tracker.bank, snapshot
        self._questioned = self._revised = -math.inf
        self._agreed = self._vouched = False
        """Whether all ranges have once looked sound, and whether all places have."""
        self._audits = 0
        self._troubled: dict[LinkName, float] = {}
        """Where along the drive each beacon last disagreed."""
        self._sighted = self._audit_at = self._audited_until = 0.0
        self._sights: dict[LinkName, list[tuple[float, ...]]] = {}

    def review(self, now: float) -> None:
        tracker, beacons = self._tracker, self._tracker.roster.heard(RADIO.block, now - 3.0)
        if tracker.lost:
            self._sights.clear()
        if tracker.lost or len(beacons) < MIN_BEACONS:
            return
        self._agreed = self._agreed or all(
            tracker.links[name].good_for > GOOD_READINGS for name in beacons
        )
        bad = [name for name in beacons if tracker.links[name].bad_for >= BAD_READINGS]
        self._troubled.update(dict.fromkeys(bad, tracker.travel))
        self._sustain(beacons)
        suspects = self._suspects(beacons, bad)
        self._take_sights(now, suspects)
        if suspects and now - self._questioned >= QUESTION_SECONDS:
            self._question(now, beacons, bad)
            for name, parent in self._suspects(beacons, bad).items():
                self._place(now, name, parent)
        if now - self._revised >= QUESTION_SECONDS:
            self._revised = now
            strain = max(self._revise(beacons), self._strain())
            doubtful = self._bank.leader.doubted and not (self._vouched or self._is_cluttered())
            if (doubtful or strain > NOTABLE_STRAIN) and tracker.travel > self._audit_at:
                self._audit(now, beacons, strain)

    def _is_cluttered(self) -> bool:
        """Beacons that once agreed, and now disagree in turn, are hidden rather than misplaced."""
        since = self._tracker.travel - CLUTTER_METRES
        return self._agreed and sum(travel > since for travel in self._troubled.values()) > 1

    def _suspects(self, beacons: list[LinkName], bad: list[LinkName]) -> dict[LinkName, int]:
        """The beacons to place, each with the hypothesis whose path is best for that."""
        followed, log_odds = self._bank.leader.followed, self._bank.log_odds
        suspects = dict.fromkeys((*bad, followed) if followed else bad, 0)
        for name, family in self._audited(beacons).items():
            suspects[name] = family[log_odds[family].argmax()]
        return suspects

    def _audited(self, beacons: list[LinkName]) -> dict[LinkName, list[int]]:
        """While an audit lasts, the rivals that follow each beacon."""
        if self._tracker.travel >= self._audited_until:
            return {}
        rivals = self._bank.hypotheses
        families = {
            name: [index for index, rival in enumerate(rivals) if rival.followed == name]
            for name in beacons
            if name != self._bank.leader.followed
        }
        return {name: family for name, family in families.items() if family}

    def _sustain(self, beacons: list[LinkName]) -> None:
        """A follower predicts less than a leader that has a place for every beacon, and would fade
        before it had placed its own.
        """
        log_odds = self._bank.log_odds
        for family in self._audited(beacons).values():
            log_odds[family] += max(WRONG_FROM_THE_START - log_odds[family].max(), 0.0)

    def _question(self, now: float, beacons: list[LinkName], bad: list[LinkName]) -> None:
        self._questioned, rival = now, Hypothesis(expires=now + RIVAL_SECONDS)
        if bad and not (self._agreed or self._bank.leader.followed) and self._audits < EARLY_AUDITS:
            self._audit(now, beacons, self._strain())
            return
        for name in bad:
            blocked = self._is_cluttered() and self._tracker.state.blocked[name][0] > 0.5
            if name != self._bank.leader.followed and not blocked:
                self._spawn(rival._replace(doubted=name[1]), WRONG)
        if self._bank.leader.followed or self._bank.leader.moved in bad:
            self._spawn(rival, RECOVERED)

    def _strain(self) -> float:
        """How far the range scale and offset have gone from their prior, as lost likelihood."""
        prior, learned = (
            self._tracker.state.priors[RADIO.block],
            self._tracker.state.marginal(RADIO.block),
        )
        return float(
            np.square(np.subtract(learned.means, prior.means) / prior.sigmas)[1:].sum() / 2
        )

    def _audit(self, now: float, beacons: list[LinkName], strain: float) -> None:
        """Start again without each beacon in turn: the first fix itself may have been wrong."""
        tracker = self._tracker
        self._audits, self._audit_at = self._audits + 1, AUDIT_METRES + 2.0 * tracker.travel
        self._audited_until = tracker.travel + MAX_SIGHTS * SIGHT_SPACING
        # The leader has long since paid for its strain, and the rivals never would have.
        log_odds = min(WRONG_FROM_THE_START + strain, RECOVERED)
        for _, name in beacons[: MAX_HYPOTHESES // HEADINGS - 1]:
            poses = self._snapshot.around_beacons(now - 1.5, name, afresh=True)
            rival = Hypothesis(name, expires=now + AUDIT_SECONDS)
            seed(tracker, poses, rival, log_odds, uncalibrated=True)

    def _spawn(self, rival: Hypothesis, log_odds: float, parent: int = 0) -> int:
        """The beacons that it and its parent doubt start anew. Returns its row."""
        tracker = self._tracker
        doubts = self._bank.hypotheses[parent].doubted_link, rival.doubted_link
        row = self._bank.spawn(parent, [rival], log_odds).start
        for link in tracker.links:
            if link in doubts:
                _, means, sigmas = tracker.state.priors[link]
                tracker.state.restart(tracker.state[link], means, sigmas, row)
                tracker.roster.restart_slow(link, slice(row, row + 1))
        tracker.wake()
        return row

    def _take_sights(self, now: float, suspects: dict[LinkName, int]) -> None:
        """Note each suspect's range, and where the robot was from its place in the site."""
        if self._tracker.travel - self._sighted < SIGHT_SPACING:
            return
        self._sighted, earlier, self._sights = self._tracker.travel, self._sights, {}
        for reading in self._snapshot.ranges(now - 1.5) if suspects else ():
            if (parent := suspects.get(reading.link)) is not None:
                x, y, yaw = self._bank.poses().mean[parent].tolist()
                anchors, distances, _ = self._snapshot.calibrated([reading], yaw, bool(parent))
                (east, north, rise), own = anchors[0], earlier.get(reading.link, [])
                self._sights[reading.link] = [*own, (x - east, y - north, rise, distances[0])][
                    -MAX_SIGHTS:
                ]

    def _place(self, now: float, link: LinkName, parent: int) -> None:
        sights, state = np.array(self._sights.get(link, [])), self._tracker.state
        if len(sights) < MIN_SIGHTS or link not in state:
            return
        try:
            sigmas = np.full(len(sights), SIGHT_SIGMA)
            fix = trilaterate(sights[:, :3], sights[:, 3], sigmas, keep_all=True)
        except IllConditionedError:
            return
        sharp = fix.mirror is None and np.trace(fix.covariance) < PLACED_SIGMA**2
        if sharp and fix.chi_square < len(sights):
            rival = Hypothesis(link[1], resurveyed=True, expires=now + AUDIT_SECONDS)
            row, shift = self._spawn(rival, WRONG, parent), (*fix.position, 0.0)
            state.restart(place_of(state, link), shift, freed_sigmas(state, link), row)

    def _revise(self, beacons: list[LinkName]) -> float:
        """Start rivals that trust the site's places for all beacons, or for all but one.

        Where the best of them cannot be worked out, returns its log odds instead.
        """
        tracker, bank = self._tracker, self._bank
        state, tied = bank.state, bank.leader.moved
        if any(rival.revised for rival in bank.hypotheses):
            bank.keep([index for index, rival in enumerate(bank.hypotheses) if not rival.revised])
        if (
            bank.leader.followed
            or tracker.travel < CALIBRATING_TRAVEL
            or (tied and tied not in state)
        ):
            return 0.0
        options = []
        for freed in (*beacons, None):
            found = revise(state, tied, freed) if freed != tied else None
            if found and (freed is None or found.shift > NOTABLE_SIGMAS):
                rival = Hypothesis(freed[1], resurveyed=True) if freed else Hypothesis()
                options.append((found.log_odds + WRONG * (bool(freed) - bool(tied)), rival, found))
        options = [option for option in options if option[0] > FADING]
        best = max(options, key=lambda option: option[0], default=None)
        if not tied and tracker.travel > VOUCHING_METRES:
            self._vouched = best is None or best[0] < WRONG + 1
        if best and not best[2].sound:
            return best[0] - WRONG
        for log_odds, rival, found in options:
            if found.sound:
                row = bank.spawn(0, [rival._replace(revised=True)], log_odds).start
                state.belief.mean[row], state.belief.covariance[row] = found.belief
                tracker.wake()
        return 0.0
