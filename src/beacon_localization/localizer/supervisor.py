"""Starts rival hypotheses when there is cause, and lets the likelihood choose among them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..estimation.gaussian import Gaussian, wrap
from .auditor import Auditor
from .bank import FADING, HEADINGS, MAX_HYPOTHESES, Hypothesis
from .log import Log
from .readings import CAMERA, RADIO
from .seeding import seed
from .snapshot import Snapshot
from .symptoms import Symptoms
from .tracker import Tracker

BLIND_SECONDS, SEARCH_SECONDS = 2.0, 1.0
WIDE_HEADING = 0.8**2
"""A heading variance beyond which one tangent is not enough."""
BUMP = 1.0
"""The largest turn that a scan may claim on the move. Any room may fit at a right angle."""

# Log odds against the leader.
CARRIED = -10.0
STALLING = -5.5
SHORT_HANDED = -3.0
ROLLING = -4.5
ROUGH = -1.0
UNLIKELY = -3.0
HOPELESS = -30.0


class Supervisor:
    def __init__(self, tracker: Tracker, snapshot: Snapshot, log: Log) -> None:
        self._tracker, self._snapshot, self._log = tracker, snapshot, log
        self._bank, self._symptoms = tracker.bank, Symptoms(tracker)
        self._auditor = Auditor(tracker, snapshot)
        self._searched = self._looked = -math.inf

    def start(self, poses: Sequence[Gaussian]) -> None:
        """Replace every hypothesis by these poses."""
        seed(self._tracker, poses, self._bank.leader.of_beacons(), 0.0, alone=True)
        self._tracker.lost = False
        self._symptoms.forgive()

    def review(self, now: float, rolling: bool) -> None:
        """`rolling`: the wheels report motion."""
        self._choose(now)
        self._watch_wheels(now, rolling)
        suspected = self._symptoms.slight(now)
        self._tracker.lost = self._symptoms.plain(now) or (
            self._symptoms.is_wary(now) and (suspected or self._symptoms.contradicted)
        )
        if (self._tracker.lost or suspected) and now - self._searched > SEARCH_SECONDS:
            self._searched = now
            self._relocate(now, self._fresh_poses(now))
        if self._tracker.lost or rolling or not suspected:  # Or a shift is blamed on a beacon.
            self._auditor.review(now)
        self._bank.cap()
        rivals = zip(self._bank.hypotheses[1:], self._bank.log_odds[1:], strict=True)
        sure = all(rival.rough or rival.stalled or odds <= UNLIKELY for rival, odds in rivals)
        self._tracker.learning = sure and not (self._tracker.lost or self._bank.leader.stalled)

    def witness(
        self, agrees: bool, now: float, turned: Callable[[float], list[Gaussian]] | None = None
    ) -> None:
        """A marker or a scan bears the pose out, or not. A scan can say which turns would fit."""
        self._symptoms.witness(agrees)
        if not self._symptoms.contradicted or now - self._looked < SEARCH_SECONDS:
            return
        self._looked = now
        unexplained = self._symptoms.is_same_spot() or self._symptoms.is_wary(now)
        if turned:
            self._relocate(now, turned(math.pi if unexplained else BUMP))
        elif unexplained:
            self._relocate(now, self._fresh_poses(now))

    def split_headings(self) -> None:
        """Replace each hypothesis whose heading is vague by several that each have one."""
        bank, state = self._bank, self._tracker.state
        if max(state.belief.covariance[:, 2, 2].tolist()) < WIDE_HEADING:
            return
        mean, covariance = bank.poses()
        turns = wrap(np.arange(HEADINGS) * math.tau / HEADINGS)
        vague = np.flatnonzero(covariance[:, 2, 2] > 0.9 * WIDE_HEADING).tolist()
        for index in vague:
            variance = covariance[index, 2, 2]
            shares = np.exp(-(turns**2) / (2 * variance)) if variance < 3.0 else np.ones(HEADINGS)
            odds = bank.log_odds[index] + np.log(shares / shares.sum())
            rows = bank.spawn(index, [bank.hypotheses[index]] * HEADINGS, odds)
            state.restart(slice(2, 3), (mean[index, 2] + turns)[:, None], math.pi / HEADINGS, rows)
        ranked = np.argsort(-bank.log_odds, kind="stable").tolist()
        if vague:
            bank.keep([index for index in ranked if index not in vague][:MAX_HYPOTHESES])

    def suspects(self) -> list[str]:
        """The beacons and markers that keep disagreeing with the rest."""
        names = {name for name, link in self._tracker.links.items() if link.bad_for >= 8}
        if doubted := self._bank.leader.doubted_link:
            names.add(doubted)
        kinds = {RADIO.block: RADIO.landmark, CAMERA.block: CAMERA.landmark}
        return sorted(f"{kinds[block]} {name}" for block, name in names if block in kinds)

    def _choose(self, now: float) -> None:
        bank = self._bank
        if len(bank.hypotheses) == 1:
            return
        best = int(bank.log_odds.argmax())
        if bank.log_odds[best] > 0.5:
            before = bank.leader
            bank.hypotheses[0] = before._replace(
                relocated=False, revised=bank.hypotheses[best].revised, expires=now + 3.0
            )
            beaten = {best, 0} if bank.hypotheses[best].rough else {best}
            bank.hypotheses[best] = bank.hypotheses[best]._replace(
                rough=False, revised=False, expires=math.inf
            )
            bank.keep(
                [best, *(index for index in range(len(bank.hypotheses)) if index not in beaten)]
            )
            self._announce(before, now)
        if len(bank.hypotheses) <= 3 and all(
            h.rough or h.stalled != bank.leader.stalled for h in bank.hypotheses[1:]
        ):
            return
        keep, distances = [0], bank.distances()
        for index, rival in enumerate(bank.hypotheses[1:], start=1):
            odds = bank.log_odds[index]
            if rival.assumes_same(bank.leader) and distances[index] < 0.3:
                bank.log_odds[0] = np.logaddexp(bank.log_odds[0], odds)
            elif odds > (FADING if now > rival.expires else HOPELESS):
                keep.append(index)
        if len(keep) < len(bank.hypotheses):
            bank.keep(keep)

    def _announce(self, before: Hypothesis, now: float) -> None:
        bank, leader = self._bank, self._bank.leader
        if leader.relocated:
            self._tracker.finds += 1
            self._symptoms.forgive(now)
            bank.hypotheses = [rival._replace(relocated=False) for rival in bank.hypotheses]
            self._log.count("pose", "found again")
            self._log.notice(
                "found",
                f"the robot was lost, and was found again at t = {now:.1f} s",
                key=str(now // 5),
            )
        if leader.stalled and not before.stalled:
            self._log.count("wheels", "slipping")
        if leader.doubted not in (None, before.doubted):
            self._log.notice(
                "doubt",
                f"beacon {leader.doubted} disagrees with the others, and is not trusted; "
                "check its position in the site, and its line of sight",
            )

    def _watch_wheels(self, now: float, rolling: bool) -> None:
        leader = self._bank.leader
        if not (rolling or leader.stalled):
            return
        # With nothing measured, a stall would explain any surprise afterwards.
        blind = all(now - link.heard > BLIND_SECONDS for link in self._tracker.links.values())
        other = leader.of_beacons()._replace(stalled=not leader.stalled)
        # With a beacon out of use, the others' echoes pass more easily for a stall.
        short = leader.followed or any(
            link.bad_for for name, link in self._tracker.links.items() if name[0] == RADIO.block
        )
        odds = ROLLING if leader.stalled else STALLING + SHORT_HANDED * bool(short)
        self._shadow(other, odds, blind and other.stalled)
        if leader.stalled and (blind or not rolling):  # A stall that cannot be seen has ended.
            self._bank.log_odds[1:] += 0.3
        rough = leader.of_beacons()._replace(rough=True)
        if leader.stalled:
            self._shadow(rough, HOPELESS / 2, restart=True)
        else:
            self._shadow(rough, ROUGH, restart=False)

    def _shadow(self, rival: Hypothesis, floor: float, restart: bool) -> None:
        """Keep a rival for a fault that may begin at any moment, with the odds `floor`.

        A stall is the sum over all those moments. Roughness passes, so that rival starts again from
        the leader whenever it falls behind (Page's test).
        """
        bank = self._bank
        kinds = [(other.stalled, other.rough) for other in bank.hypotheses]
        if (rival.stalled, rival.rough) not in kinds:
            bank.spawn(0, [rival], floor)
            return
        index = kinds.index((rival.stalled, rival.rough))
        if not (restart or rival.rough) and bank.hypotheses[index] == rival:
            bank.blend_leader(index, floor)
        elif restart or bank.log_odds[index] < floor:
            if bank.hypotheses[index] != rival:
                bank.hypotheses[index] = rival
                bank.keep(range(len(bank.hypotheses)))
            bank.copy_leader(index)
            bank.log_odds[index] = floor

    def _fresh_poses(self, now: float) -> list[Gaussian]:
        doubted, links = self._bank.leader.doubted, self._tracker.links
        return self._snapshot.around_beacons(now - 1.5, doubted) or self._snapshot.around_marker(
            lambda name: name in links and links[name].bad_for > 0
        )

    def _relocate(self, now: float, poses: list[Gaussian]) -> None:
        rival = self._bank.leader.of_beacons()._replace(relocated=True, expires=now + 2.5)
        seed(self._tracker, poses, rival, CARRIED - math.log(max(len(poses), 1)))
