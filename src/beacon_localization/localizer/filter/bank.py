"""Who is in the bank of filters: the leader, its noise probes, and rival hypotheses."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...estimation.gaussian import Array, Gaussian, apply, merge, outer, wrap, wrap_at
from ...estimation.innovation import invert
from .noise import ProcessNoise
from .reading import Link
from .state import POSE, State

MAX_HYPOTHESES = 64
"""Bounds the work of one update, and holds eight places with all their headings."""
HEADINGS = 8
"""An unknown heading is split into this many, each narrow enough for one tangent."""
WIDE_HEADING = 0.8**2
"""rad². Beyond this variance, one tangent is not enough."""
NEGLIGIBLE, HOPELESS = -7.0, -30.0
"""Log odds. Below the first a rival no longer shows in the estimate; below the second it goes."""
UNLIKELY = -3.0
"""Log odds. While a rival is likelier, the leader teaches no noise and blames no landmark."""
TAKEOVER = 0.5
"""Log odds that a rival needs to lead, so that equals do not keep changing places."""
REPRIEVE = 3.0
"""s. How long a beaten leader is kept in any case, should the takeover have been wrong."""
SAME_POSE = 0.3
"""Squared Mahalanobis distance within which a rival has become the leader's twin."""
YAW = (2,)


class Hypothesis(NamedTuple):
    """What a member assumes, beside its pose."""

    doubted: Link | None = None
    """A landmark that is not where the site says, or whose readings are off for another reason."""
    stalled: bool = False
    """The wheels turn but do not move the robot."""
    rough: bool = False
    """The odometry has lately been far worse than usual: a bump, a rug or a skid."""
    resurveyed: bool = False
    """The doubted landmark's place is estimated. Otherwise its readings are ignored."""
    relocated: bool = False
    """It was started afresh from the measurements alone."""
    revised: bool = False
    """It was derived from the leader by other priors, and goes when that is done again."""
    expires: float = math.inf
    """The time after which it goes if it is negligible."""

    @property
    def ignored(self) -> Link | None:
        """The link whose readings move nothing but its own slow error."""
        return None if self.resurveyed else self.doubted

    @property
    def moved(self) -> Link | None:
        """The landmark that has been given another place."""
        return self.doubted if self.resurveyed else None

    def of_landmarks(self) -> "Hypothesis":
        """Only what it assumes of the landmarks."""
        return Hypothesis(self.doubted, resurveyed=self.resurveyed)

    def __deepcopy__(self, _: object) -> "Hypothesis":
        return self

    def assumes_same(self, other: "Hypothesis") -> bool:
        return self[:4] == other[:4]


class Bank:
    """Rows of `state`: the leader, one probe for each noise term, then the rivals.

    Hypothesis 0 is the leader, and `log_odds` are against it.
    """

    def __init__(self, noise: ProcessNoise) -> None:
        self.noise = noise
        self.state = State(1 + len(noise.terms))
        self.hypotheses = [Hypothesis()]
        self.log_odds = np.zeros(1)
        self.blamed: Link | None = None
        """The landmark that the leader doubts, from when every likely rival first did too."""
        self._arrange()

    @property
    def leader(self) -> Hypothesis:
        return self.hypotheses[0]

    def variances(self, terms: tuple[str, ...]) -> Array:
        """(rows, terms): the size of these noise terms in each row."""
        if terms not in self.cache:
            columns = [self.noise.terms.index(term) for term in terms]
            self.cache[terms] = self.noise.variances(len(self.by_row))[:, columns]
        return self.cache[terms]

    def poses(self) -> Gaussian:
        """Each hypothesis's pose."""
        mean, covariance = self.state.belief
        return Gaussian(
            mean[:, POSE].take(self.rows, 0), covariance[:, POSE, POSE].take(self.rows, 0)
        )

    def merged(self, states: Array) -> Gaussian:
        """These states, of which the pose comes first, over all hypotheses that matter."""
        mean, covariance = self.state.belief
        if max(self.log_odds.tolist()[1:], default=-math.inf) < NEGLIGIBLE:
            return Gaussian(mean[0].take(states), covariance[0].take(states, 0).take(states, 1))
        means = mean.take(states, 1).take(self.rows, 0)
        covariances = covariance.take(states, 1).take(states, 2).take(self.rows, 0)
        weights = np.exp(self.log_odds - np.logaddexp.reduce(self.log_odds))
        return merge(weights, Gaussian(means, covariances), YAW)

    def weigh(self, log_likelihoods: Array, travel: float | None = None) -> None:
        """Given the distance driven, the process noise learns from this too."""
        self.log_odds += log_likelihoods.take(self.rows) - log_likelihoods[0]
        if travel is not None and self.noise.learn(log_likelihoods, travel):
            self.cache.clear()

    def favour(self, indices: list[int] | slice, log_odds: float) -> None:
        self.log_odds[indices] += log_odds

    def spawn(
        self, parent: int, hypotheses: Sequence[Hypothesis], log_odds: Array | float
    ) -> slice:
        """Add copies of `parent` that assume something else. Returns their rows."""
        first, count = len(self.by_row), len(hypotheses)
        self.state.select([*range(first), *[int(self.rows[parent])] * count])
        self.hypotheses += hypotheses
        self.log_odds = np.append(self.log_odds, np.broadcast_to(log_odds, count))
        self._arrange()
        return slice(first, first + count)

    def keep(self, order: Sequence[int]) -> None:
        """Keep these hypotheses. The first leads, and if it is new the probes follow it."""
        rows = self.rows[list(order)].tolist()
        size = 1 + len(self.noise.terms)
        self.state.select([*(range(size) if order[0] == 0 else rows[:1] * size), *rows[1:]])
        self.hypotheses = [self.hypotheses[index] for index in order]
        self.log_odds = self.log_odds[list(order)] - self.log_odds[order[0]]
        self._arrange()

    def cap(self) -> None:
        """Drop the least likely rivals past MAX_HYPOTHESES."""
        if len(self.hypotheses) > MAX_HYPOTHESES:
            likeliest = np.argsort(-self.log_odds[1:], kind="stable")[: MAX_HYPOTHESES - 1] + 1
            self.keep([0, *sorted(likeliest.tolist())])

    def elect(self, now: float) -> Hypothesis | None:
        """Let a likelier rival lead. Returns it as it was, or None where the leader stays."""
        best = int(self.log_odds.argmax())
        if self.log_odds[best] <= TAKEOVER:
            best = 0
            if not self.leader.relocated:  # Or else it came to lead as its heading was split.
                return None
        winner, hypotheses = self.hypotheses[best], self.hypotheses
        hypotheses[0] = self.leader._replace(
            relocated=False, revised=winner.revised, expires=now + REPRIEVE
        )
        hypotheses[best] = winner._replace(rough=False, revised=False, expires=math.inf)
        if winner.relocated:
            self.hypotheses = [member._replace(relocated=False) for member in hypotheses]
        gone = {best, 0} if winner.rough else {best}  # A rough stretch is simply taken over.
        self.keep([best, *(index for index in range(len(hypotheses)) if index not in gone)])
        return winner

    def blame(self) -> None:
        link, rivals = self.leader.doubted, zip(self.hypotheses, self.log_odds, strict=True)
        if link != self.blamed:
            sure = all(rival.doubted == link or odds <= UNLIKELY for rival, odds in rivals)
            self.blamed = link if sure else None

    def prune(self, now: float) -> None:
        """Merge the leader's twins into it, and drop the rivals that have lost."""
        leader, rivals = self.leader, self.hypotheses[1:]
        if len(rivals) <= 2 and all(h.rough or h.stalled != leader.stalled for h in rivals):
            return  # These two are always kept.
        mean, covariance = self.poses()
        apart = wrap_at(mean - mean[0], YAW)
        distances = (apart * apply(invert(covariance + covariance[0])[0], apart)).sum(axis=1)
        keep = [0]
        for index, rival in enumerate(rivals, start=1):
            odds = self.log_odds[index]
            if rival.assumes_same(leader) and distances[index] < SAME_POSE:
                self.log_odds[0] = np.logaddexp(self.log_odds[0], odds)
            elif odds > (NEGLIGIBLE if now > rival.expires else HOPELESS):
                keep.append(index)
        if len(keep) < len(self.hypotheses):
            self.keep(keep)

    def split_headings(self) -> None:
        """Replace each hypothesis whose heading is vague by several that each have one."""
        if max(self.state.belief.covariance[:, 2, 2].tolist()) < WIDE_HEADING:
            return
        mean, covariance = self.poses()
        turns = wrap(np.arange(HEADINGS) * math.tau / HEADINGS)
        vague = np.flatnonzero(covariance[:, 2, 2] > 0.9 * WIDE_HEADING).tolist()
        for index in vague:
            variance = covariance[index, 2, 2]
            uniform = variance >= 3.0  # That of a uniform heading is 3.3.
            shares = np.ones(HEADINGS) if uniform else np.exp(-(turns**2) / (2 * variance))
            odds = self.log_odds[index] + np.log(shares / shares.sum())
            rows = self.spawn(index, [self.hypotheses[index]] * HEADINGS, odds)
            yaws = (mean[index, 2] + turns)[:, None]
            self.state.restart(slice(2, 3), yaws, math.pi / HEADINGS, rows)
        if vague:
            ranked = np.argsort(-self.log_odds, kind="stable").tolist()
            self.keep([index for index in ranked if index not in vague][:MAX_HYPOTHESES])

    def renew(self, index: int, rival: Hypothesis, log_odds: float) -> None:
        """Start a rival again from the leader's belief."""
        if self.hypotheses[index] != rival:
            self.hypotheses[index] = rival
            self.keep(range(len(self.hypotheses)))
        for array in (*self.state.belief, *self.state.blocked.values()):
            array[self.rows[index]] = array[0]
        self.log_odds[index] = log_odds

    def blend_leader(self, index: int, log_odds: float) -> None:
        """Merge a copy of the leader, of these odds, into a rival."""
        row, (mean, covariance) = int(self.rows[index]), self.state.belief
        self.log_odds[index] = total = np.logaddexp(self.log_odds[index], log_odds)
        share, apart = math.exp(log_odds - total), wrap_at(mean[0] - mean[row], YAW)
        mean[row] += share * apart
        for chances in self.state.blocked.values():
            chances[row] += share * (chances[0] - chances[row])
        covariance[row] += share * (covariance[0] - covariance[row] + (1.0 - share) * outer(apart))

    def _arrange(self) -> None:
        probes = len(self.noise.terms)
        self.rows = np.array([0, *range(probes + 1, probes + len(self.hypotheses))])
        self.by_row = [self.leader] * probes + self.hypotheses
        self.doubted = {hypothesis.doubted for hypothesis in self.hypotheses}
        self.cache: dict[Hashable, Array] = {}
        """Arrays with an entry for each row. They hold until the rows or the noise change."""
