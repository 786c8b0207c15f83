"""The lidar as a sensor: tracks by each scan, and searches where the scans stop fitting."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ....estimation.gaussian import Array, Gaussian
from ....geometry import SAME_PLACE, Pose, is_near, moved
from ....record import Calibration, Known
from ...estimate import Status
from ...filter.blocks import HELD, Block, named_values, prior_block
from ...filter.filter import Filter
from ...filter.links import RECENT_SECONDS
from ...filter.reading import Reading
from ..sensor import HINT_ODDS, Agreement, Anchor, Sensor
from .finding import Finder
from .matcher import Matcher
from .matching import Match, glance
from .pace import GLANCE_DROP, is_due
from .places import ALIKE, fit_odds, region_round
from .readings import MOUNT, Returns, scan_reading
from .scanner import Scanner
from .slips import SLIP, Slips, fit_cost
from .surface import Surface
from .trust import LOST, NO_FIT
from .witness import ScanWitness

MIN_RETURNS = 10
"""Fewer say nothing that a pair of legs could not."""
LEAST_SPREAD = 0.01**2 * np.eye(3)
"""m² and rad². Added to the prediction, so that a match is always free to settle."""
PLAINLY_THROUGH = 0.3
"""Of the misfit. More rays through walls than moved furniture explains count even while parked."""
GOOD_FIT = 0.15
"""Share of missed returns. With fewer, a sure robot need not follow rays, nor match each scan."""
USUAL_LAG, CLOCK_FAULT = 0.2, 0.3
"""s. Drivers stamp scans and odometry up to the first apart. From the second on, a clock is
wrong."""


class Lidar(Sensor):
    """A subclass turns its events into returns, and refuses them while it has no surface."""

    def __init__(self, surface: Surface | None, calibration: Calibration) -> None:
        self._stored = calibration.section(self.spec.name)
        self._scanners: dict[str, Scanner] = {}
        self._slips: dict[str, Slips] = {}
        self._returns: Returns | None = None
        self.witness: ScanWitness = ScanWitness()
        self._finder = Finder(Matcher(surface)) if surface else None

    @abstractmethod
    def few_returns(self, event: Any) -> Returns:
        """Enough for a glance, at little cost."""

    def returns(self, event: Any, scanner: Scanner, belief: Filter) -> Returns:
        return self.few_returns(event)

    def link_id(self, event: Any) -> str:
        return event.lidar

    def set_surface(self, surface: Surface) -> None:
        """Another map. The pose is kept, but has to prove itself again."""
        self._finder = Finder(Matcher(surface))
        self._finder.trust.restart(HINT_ODDS)

    def is_needed(self, event: Any, belief: Filter) -> bool:
        finder, scanner = self._finder, self._scanners.get(event.lidar)
        if not (finder and finder.is_settled and scanner) or finder.misfit > GOOD_FIT:
            return True
        if is_due(event.stamp, scanner.matched_at, surface := finder.matcher.surface, belief):
            return True
        few = self.few_returns(event)
        pose = belief.reckoned().then(scanner.mount(few, belief))
        return glance(surface, few.points, pose) > finder.misfit + GLANCE_DROP

    def remember(self, event: Any, belief: Filter) -> None:
        returns = self.returns(event, self._scanner(event.lidar), belief)
        self._returns = returns if len(returns.points) >= MIN_RETURNS else None
        if self._returns and self._finder:
            self.witness.follow(belief.takeovers, belief.pose.yaw, self._finder.trust.confirmed)
            slipping = belief.bank.leader.stalled or belief.keeps_slipping
            self.witness.add(returns, not (self._finder.odd or slipping), belief.history)
        if not belief.started:
            self.review(belief)

    def readings(self, event: Any, belief: Filter) -> Iterator[Reading]:
        returns, finder, bank = self._returns, self._finder, belief.bank
        if not (returns and finder and belief.started):
            return
        scanner = self._scanners[returns.lidar]
        finder.prepare(returns, scanner, belief)
        scanner.matched_at = event.stamp
        own, found, through = self._match(returns, finder, belief)
        misfit = np.minimum(found.missed + through, NO_FIT)
        news, again = scanner.view(returns.stamp, belief.travel)
        rows: Array | slice = slice(1)
        best, evidence, fitting = 0, None, misfit < NO_FIT
        if len(misfit) > 1:
            matches = np.cumsum(own) * own - own
            best = matches[bank.log_odds.argmax()]
            rows = np.concatenate([np.zeros(len(bank.noise.terms), dtype=int), matches])
            plain = np.clip(through - PLAINLY_THROUGH, 0.0, NO_FIT)
            odds = news * fit_odds(misfit, misfit[0]) + again * fit_odds(plain, plain[0])
            evidence = bank.rows[own][rows], odds[rows]
        finder.trust.see(found.missed.item(best), through.item(best), news, again)
        finder.matched(found.missed.item(0), through.item(0), belief.now)
        if fitting[0] and finder.trust.confirmed:
            finder.matcher.learn(found, returns, scanner, belief.travel)
        yield scan_reading(self.spec, returns, scanner.prior, found, fitting, rows)._replace(
            unmatched="" if fitting[0] else "does not fit", evidence=evidence
        )

    def hinted(self, belief: Filter) -> None:
        if self._finder:
            self._finder.hinted(belief)

    def judge(self, pose: Gaussian, belief: Filter) -> float:
        returns, finder = self._returns, self._finder
        if not (returns and finder) or belief.now - returns.stamp > RECENT_SECONDS:
            return 0.0
        mean = moved(pose.mean[None], self._scanners[returns.lidar].mount(returns, belief))
        prior = Gaussian(mean, pose.covariance[None] + SLIP)
        region = region_round(Gaussian(mean[0], prior.covariance[0]))
        near = finder.matcher.near(returns, prior, np.zeros(1), region)
        return float(fit_odds((near.missed + near.through)[:1].min(initial=NO_FIT), finder.misfit))

    def agreement(self, belief: Filter) -> Agreement:
        if not (self._scanners and self._finder):
            return Agreement()
        trust, unsure = self._finder.trust, None
        if trust.doubts_map:
            unsure = Status.LOST, "the scans fit nowhere in the map; is it of this place?"
        elif trust.crowded:
            unsure = Status.AMBIGUOUS, "many places fit; drive on, or give initialpose"
        elif not trust.confirmed:
            unsure = Status.STARTING, "the scans fit only loosely; drive on, or give initialpose"
        return Agreement(trust.log_odds < LOST, doubts=trust.crowded, unsure=unsure)

    def review(self, belief: Filter) -> None:
        if (finder := self._finder) and (returns := self._returns):
            if finder.trust.crowded and belief.is_vouched_for():
                finder.trust.crowded = False
            finder.search(returns, self._scanners[returns.lidar], belief)

    def suspects(self, belief: Filter) -> list[str]:
        return ["map"] if self._finder and self._finder.trust.doubts_map else []

    def anchor(self, blocks: Mapping[Hashable, Block]) -> Anchor | None:
        """Nav2 lays scans down by their stamps and the stated mount, so the pose suits those."""
        scanner = next(iter(self._scanners.values()), None)
        if not (scanner and self._finder and scanner.prior.name in blocks):
            return None
        (_, (offset,), (sigma,)), mount = blocks[self.spec.name], blocks[scanner.prior.name].means
        outside_sweep = abs(offset) - abs(scanner.sweep.seconds) / 2
        fading = USUAL_LAG * (CLOCK_FAULT - outside_sweep) / (CLOCK_FAULT - USUAL_LAG)
        lag = math.copysign(max(min(outside_sweep, fading), 0.0), offset)
        return Anchor(lag, Pose(*mount[2:]), self._finder.matcher.surface.error, sigma)

    def residual(self, reading: Reading, error: Array) -> Array:
        """How far the match puts the scanner from the path, along the direction it is surest of."""
        root = reading.model.root  # type: ignore[attr-defined]
        return error / max(float(np.abs(root[:, :2]).max()), 1.0)

    def prior(self, calibration: Calibration) -> Block:
        stored = calibration.section(self.spec.name)
        if "sweep" not in stored and "time_offset" in stored:
            # It was learned without the sweep, and can be off by half of one.
            value, sigma = stored["time_offset"]
            stored["time_offset"] = Known(value, sigma if sigma <= HELD else 0.0)
        return prior_block(self.spec.name, self.spec.parameters, stored)

    def record(self, calibration: Calibration, blocks: Mapping[Hashable, Block]) -> Calibration:
        """One lidar's mount and sweep are stored. Of several, each run learns them anew."""
        name = self.spec.name
        values = calibration.sensors.get(name, {}) | named_values(
            blocks[name], self.spec.parameters
        )
        if len(self._scanners) > 1:
            return replace(calibration, sensors=calibration.sensors | {name: {}})
        for scanner in self._scanners.values():
            if own := blocks.get(scanner.prior.name):
                values |= named_values(Block(name, own.means[1:], own.sigmas[1:]), MOUNT)
            values["sweep"] = Known(scanner.sweep.seconds, 0.0)
        return replace(calibration, sensors=calibration.sensors | {name: values})

    def _scanner(self, lidar: str) -> Scanner:
        if lidar not in self._scanners:
            stored = None if self._scanners else self._stored
            self._scanners[lidar], self._slips[lidar] = Scanner(self.spec, lidar, stored), Slips()
        return self._scanners[lidar]

    def _match(
        self, returns: Returns, finder: Finder, belief: Filter
    ) -> tuple[Array, Match, Array]:
        """Which hypotheses have a match of their own, those matches, and their rays through walls.

        Hypotheses near the leader share its match.
        """
        matcher, trust, slips = finder.matcher, finder.trust, self._slips[returns.lidar]
        mean, covariance = belief.bank.poses()
        own = ~is_near(mean, mean[0])
        own[0] = True
        starts = moved(mean[own], self._scanners[returns.lidar].mount(returns, belief))
        priors = np.linalg.inv(covariance[own] + LEAST_SPREAD)
        found = matcher.match(returns, starts, priors)
        shift, missed = found.poses[0] - starts[0], found.missed.item(0)
        surprise = float(shift @ priors[0] @ shift)
        explained = (found.missed[1:] < min(trust.usual + ALIKE, missed)).any()  # By a rival.
        if slips.is_likely(missed, surprise, trust, returns.stamp) and not explained:
            through = matcher.through(returns, found.poses[:1]).item()
            cost = fit_cost(missed + through) + surprise / 2
            predicted = Gaussian(starts[0], covariance[0])
            pose = slips.find(matcher, returns, predicted, cost, through, trust, belief)
            if pose is not None:
                belief.slip(SLIP, returns.stamp - belief.time_offset(self.spec))
                trust.jumped |= math.dist(pose[:2], starts[0, :2]) > SAME_PLACE
                starts[0], priors[0] = pose, np.linalg.inv(covariance[0] + SLIP)
                found = matcher.match(returns, starts, priors)
        if trust.confirmed and len(starts) == 1 and found.missed[0] < GOOD_FIT:
            return own, found, np.zeros(1)
        return own, found, matcher.through(returns, found.poses)
