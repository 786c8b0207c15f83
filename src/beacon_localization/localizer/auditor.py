"""Starts rivals in which one beacon is not to be trusted.

One that plainly disagrees is first only followed: its ranges may be off by any amount. Once they
show where it really is, it is used again from there. A smaller error hides in the calibration, and
`revise` finds it.
"""

import math
from collections import deque

import numpy as np

from ..estimation.least_squares import IllConditionedError
from ..estimation.trilateration import trilaterate
from .bank import FADING, HEADINGS, MAX_HYPOTHESES, Hypothesis
from .learned import CALIBRATING_TRAVEL
from .misplaced import NOTABLE_SIGMAS, freed_sigmas, place_of, revise
from .readings import RADIO, LinkName
from .seeding import seed, unlearn
from .snapshot import Snapshot
from .tracker import Tracker

MIN_BEACONS = 4
BAD_READINGS, GOOD_READINGS = 6, 10
QUESTION_SECONDS, REVISION_SECONDS, RIVAL_SECONDS = 4.0, 2.0, 8.0
SIGHT_SPACING, SIGHT_SIGMA, MIN_SIGHTS, MAX_SIGHTS = 0.15, 0.2, 20, 40
"""For placing a beacon from the robot's path."""
PLACED_SIGMA = 0.3
EARLY_AUDITS, AUDIT_METRES, AUDIT_SECONDS, NOTABLE_STRAIN = 3, 1.0, 40.0, 4.0

# Log odds against the leader.
WRONG_FROM_THE_START = -8.0
WRONG = -5.0
RECOVERED = -3.0


class Auditor:
    def __init__(self, tracker: Tracker, snapshot: Snapshot) -> None:
        self._tracker, self._bank, self._snapshot = tracker, tracker.bank, snapshot
        self._questioned = self._revised = -math.inf
        self._agreed, self._audits = False, 0
        self._sighted = self._audit_at = 0.0
        self._sights: dict[LinkName, deque[tuple[float, ...]]] = {}

    def review(self, now: float) -> None:
        tracker = self._tracker
        if tracker.lost:
            self._sights.clear()
            return
        if tracker.travel - self._sighted >= SIGHT_SPACING:
            self._take_sights(now)
        if now - self._questioned >= QUESTION_SECONDS:
            self._question(now)
        if now - self._revised >= REVISION_SECONDS and tracker.travel >= CALIBRATING_TRAVEL:
            self._revise(now)

    def _doubted(self, resurveyed: bool) -> LinkName | None:
        leader = self._bank.leader
        return (
            (RADIO.block, leader.doubted)
            if leader.doubted and leader.resurveyed == resurveyed
            else None
        )

    def _question(self, now: float) -> None:
        tracker, beacons = self._tracker, self._tracker.heard(RADIO.block, now - 3.0)
        if len(beacons) < MIN_BEACONS:
            return
        self._agreed |= all(tracker.links[name].good_for > GOOD_READINGS for name in beacons)
        bad = [name for name in beacons if tracker.links[name].bad_for >= BAD_READINGS]
        followed, rival = self._doubted(False), Hypothesis(expires=now + RIVAL_SECONDS)
        restless = bad and not self._agreed and self._audits < EARLY_AUDITS
        strained = self._bank.leader.doubted or self._strain() > NOTABLE_STRAIN
        if (restless and not followed) or (strained and tracker.travel > self._audit_at):
            self._audit(now, beacons)
            return
        if not (bad or followed):
            return
        self._questioned = now
        for name in bad:
            if name != followed:
                self._spawn(rival._replace(doubted=name[1]), WRONG)
        if followed or self._doubted(True) in bad:
            self._spawn(rival, RECOVERED)
        for name in self._sights:
            self._place(name, rival._replace(doubted=name[1], resurveyed=True))

    def _strain(self) -> float:
        """How far the radios' calibration has gone from its prior, as lost log-likelihood."""
        state = self._tracker.state
        (_, means, sigmas), learned = state.priors[RADIO.block], state.marginal(RADIO.block)
        return (
            sum(
                ((a - b) / s) ** 2
                for a, b, s in zip(learned.means[1:], means[1:], sigmas[1:], strict=True)
            )
            / 2
        )

    def _audit(self, now: float, beacons: list[LinkName]) -> None:
        """Start again without each beacon in turn: the first fix itself may have been wrong."""
        tracker = self._tracker
        self._questioned, self._audits = now, self._audits + 1
        self._audit_at = AUDIT_METRES + 2.0 * tracker.travel
        log_odds = min(WRONG_FROM_THE_START + self._strain(), WRONG + 2)
        for _, name in beacons[: MAX_HYPOTHESES // HEADINGS - 1]:
            poses = self._snapshot.around_beacons(now - 1.5, name, afresh=True)
            rival = Hypothesis(name, expires=now + AUDIT_SECONDS)
            unlearn(tracker, seed(tracker, poses, rival, log_odds))

    def _spawn(self, rival: Hypothesis, log_odds: float) -> int:
        """The beacons that it and the leader doubt start anew. Returns its row."""
        tracker, row = self._tracker, self._bank.spawn(0, [rival], log_odds).start
        for link in tracker.links:
            if link[0] == RADIO.block and link[1] in (self._bank.leader.doubted, rival.doubted):
                _, means, sigmas = tracker.state.priors[link]
                tracker.state.restart(tracker.state[link], means, sigmas, row)
                tracker.restart_slow(link, slice(row, row + 1))
        tracker.wake()
        return row

    def _take_sights(self, now: float) -> None:
        """Note each suspect's range, and where the robot was from its place in the site."""
        tracker, sights = self._tracker, {}
        self._sighted, followed = tracker.travel, self._doubted(False)
        x, y, yaw = tracker.state.belief.mean[0, :3].tolist()
        for reading in self._snapshot.ranges(now - 1.0):
            link = tracker.links.get(reading.link)
            if link and (link.bad_for >= BAD_READINGS or reading.link == followed):
                ((east, north, rise),), (distance,), _ = self._snapshot.calibrated([reading], yaw)
                own = self._sights.get(reading.link, deque(maxlen=MAX_SIGHTS))
                own.append((x - east, y - north, rise, distance))
                sights[reading.link] = own
        self._sights = sights

    def _place(self, link: LinkName, rival: Hypothesis) -> None:
        sights, state = np.array(self._sights[link]), self._tracker.state
        if len(sights) < MIN_SIGHTS or link not in state:
            return
        try:
            sigmas = np.full(len(sights), SIGHT_SIGMA)
            fix = trilaterate(sights[:, :3], sights[:, 3], sigmas, keep_all=True)
        except IllConditionedError:
            return
        sharp = fix.mirror is None and np.trace(fix.covariance) < PLACED_SIGMA**2
        if sharp and fix.chi_square < len(sights):
            row = self._spawn(rival, WRONG)
            state.restart(
                place_of(state, link), (*fix.position, 0.0), freed_sigmas(state, link), row
            )

    def _revise(self, now: float) -> None:
        """Rivals that trust the site's places for all beacons, or for all but one."""
        bank, state, tied = self._bank, self._tracker.state, self._doubted(True)
        self._revised, beacons = now, self._tracker.heard(RADIO.block, now - 3.0)
        if any(rival.revised for rival in bank.hypotheses):
            bank.keep([index for index, rival in enumerate(bank.hypotheses) if not rival.revised])
        if len(beacons) < MIN_BEACONS or self._doubted(False) or (tied and tied not in state):
            return
        for freed in (*beacons, None):
            found = revise(state, tied, freed) if freed != tied else None
            if not found or (freed and found.shift < NOTABLE_SIGMAS):
                continue
            log_odds = found.log_odds + WRONG * (bool(freed) - bool(tied))
            if log_odds > FADING:
                rival = Hypothesis(freed[1], resurveyed=True) if freed else Hypothesis()
                row = bank.spawn(0, [rival._replace(revised=True)], log_odds).start
                state.belief.mean[row], state.belief.covariance[row] = found.belief
                self._tracker.wake()
