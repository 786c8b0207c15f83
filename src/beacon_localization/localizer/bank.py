"""Who is in the bank of filters: the leader, its noise probes, and rival hypotheses."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array, Gaussian, apply, merge, outer, wrap_at
from ..estimation.innovation import invert
from .noise import MOTION_TERMS, ProcessNoise
from .readings import RADIO, LinkName
from .state import POSE, State

MAX_HYPOTHESES, HEADINGS = 64, 8
FADING = -7.0
"""The log odds below which a rival no longer shows in the estimate."""
YAW = (2,)
STALL_VARIANCES = np.square([0.08, 0.06, 0.3, 0.05])
ROUGHNESS = 15.0


class Hypothesis(NamedTuple):
    """What a member assumes, beside its pose."""

    doubted: str | None = None
    """A beacon that is not where the site says, or whose ranges are off for another reason."""
    stalled: bool = False
    """The wheels turn but do not move the robot."""
    rough: bool = False
    """The odometry has lately been far worse than usual: a bump, a rug or a skid."""
    resurveyed: bool = False
    """The doubted beacon's place is estimated. Otherwise its ranges are only followed."""
    relocated: bool = False
    """It was started afresh from the measurements alone."""
    revised: bool = False
    """It was derived from the leader by other priors, and goes when that is done again."""
    expires: float = math.inf
    """The time after which it goes unless it is gaining."""

    @property
    def doubted_link(self) -> LinkName | None:
        return None if self.doubted is None else (RADIO.block, self.doubted)

    @property
    def followed(self) -> LinkName | None:
        return None if self.resurveyed else self.doubted_link

    @property
    def moved(self) -> LinkName | None:
        """The beacon that has been given another place."""
        return self.doubted_link if self.resurveyed else None

    def of_beacons(self) -> "Hypothesis":
        """Only what it assumes of the beacons."""
        return Hypothesis(self.doubted, resurveyed=self.resurveyed)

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
        self._arrange()

    @property
    def leader(self) -> Hypothesis:
        return self.hypotheses[0]

    def variances(self, terms: tuple[str, ...]) -> Array:
        """(rows, terms): the size of these noise terms in each row."""
        if terms not in self._variances:
            columns = [self.noise.terms.index(term) for term in terms]
            self._variances[terms] = self.noise.variances(len(self.by_row))[:, columns]
        return self._variances[terms]

    def motion_variances(self) -> Array:
        """Those of MOTION_TERMS, under what each row assumes of the wheels."""
        if "motion" not in self._variances:
            self._variances["motion"] = np.array(
                [
                    STALL_VARIANCES if member.stalled else own * (1.0 + ROUGHNESS * member.rough)
                    for member, own in zip(self.by_row, self.variances(MOTION_TERMS), strict=True)
                ]
            )
        return self._variances["motion"]

    def weigh(self, log_likelihoods: Array, travel: float | None = None) -> None:
        """Given the distance driven, the process noise learns from this too."""
        self.log_odds += log_likelihoods.take(self.rows) - log_likelihoods[0]
        if travel is not None and self.noise.learn(log_likelihoods, travel):
            self._variances.clear()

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

    def copy_leader(self, index: int) -> None:
        for array in (*self.state.belief, *self.state.blocked.values()):
            array[self.rows[index]] = array[0]

    def blend_leader(self, index: int, log_odds: float) -> None:
        """Merge a copy of the leader, of these odds, into a rival."""
        row, (mean, covariance) = int(self.rows[index]), self.state.belief
        self.log_odds[index] = total = np.logaddexp(self.log_odds[index], log_odds)
        share, apart = math.exp(log_odds - total), wrap_at(mean[0] - mean[row], YAW)
        mean[row] += share * apart
        for chances in self.state.blocked.values():
            chances[row] += share * (chances[0] - chances[row])
        covariance[row] += share * (covariance[0] - covariance[row] + (1.0 - share) * outer(apart))

    def poses(self) -> Gaussian:
        """Each hypothesis's pose."""
        mean, covariance = self.state.belief
        return Gaussian(
            mean[:, POSE].take(self.rows, 0), covariance[:, POSE, POSE].take(self.rows, 0)
        )

    def distances(self) -> Array:
        """The squared Mahalanobis distance of each hypothesis's pose from the leader's."""
        mean, covariance = self.poses()
        apart = wrap_at(mean - mean[0], YAW)
        return (apart * apply(invert(covariance + covariance[0])[0], apart)).sum(axis=1)

    def merged(self, states: Array) -> Gaussian:
        """These states, of which the pose comes first, over all hypotheses that matter."""
        mean, covariance = self.state.belief
        if max(self.log_odds.tolist()[1:], default=-math.inf) < FADING:
            return Gaussian(mean[0].take(states), covariance[0].take(states, 0).take(states, 1))
        means = mean.take(states, 1).take(self.rows, 0)
        covariances = covariance.take(states, 1).take(states, 2).take(self.rows, 0)
        return merge(self.weights(), Gaussian(means, covariances), YAW)

    def weights(self) -> Array:
        return np.exp(self.log_odds - np.logaddexp.reduce(self.log_odds))

    def _arrange(self) -> None:
        probes = len(self.noise.terms)
        self.rows = np.array([0, *range(probes + 1, probes + len(self.hypotheses))])
        self.by_row = [self.leader] * probes + self.hypotheses
        self.rolling = np.array([not hypothesis.stalled for hypothesis in self.by_row], dtype=float)
        self.doubted = {hypothesis.doubted_link for hypothesis in self.hypotheses}
        self._variances: dict[Hashable, Array] = {}
