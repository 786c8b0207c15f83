"""Which landmarks hold states now, and the slow errors of their links."""

import math
from collections.abc import Hashable

import numpy as np

from ...estimation.gaussian import Array
from ...models.viewpoint import Values
from .bank import Bank
from .blocks import Block, SlowBlock
from .links import LinkRecord
from .outliers import SOUND
from .reading import Link, Reading, SensorSpec

IDLE_SECONDS = 5.0
"""s. A landmark that has not been heard for so long is out of reach, and may leave the state."""
IGNORED_SIGMA = 1.0
"""m. How far an ignored link's readings may at first be off."""
IGNORED_DRIFT, MOVED_DRIFT = 0.3, 0.04
"""m/√m. How fast that error may change, as the robot's view of a misplaced landmark does; and the
error of one that has been given another place, since it may be a fault that still grows."""


class ActiveLandmarks:
    def __init__(self, bank: Bank) -> None:
        self._bank, self._state = bank, bank.state
        self.links: dict[Link, LinkRecord] = {}
        self._retired: dict[Hashable, Block] = {}
        self._slow: dict[Link, SlowBlock] = {}

    def admit(self, reading: Reading, travel: float) -> LinkRecord:
        """Give a new link its states, and make room for them."""
        link, sensor, slow, state = reading.link, reading.sensor, reading.slow, self._state
        usual, most = sensor.capacity
        peers = sorted(
            (record.heard, peer)
            for peer, record in self.links.items()
            if record.sensor is sensor and peer != self._bank.leader.doubted
        )
        for rank, (heard, peer) in enumerate(peers):
            limit = usual if reading.stamp - heard > IDLE_SECONDS else most
            if len(peers) - rank >= limit:
                self._retire(peer)
        prior = reading.landmark or Block(link, (), ())
        state.enter(self._retired.pop(link, prior))
        state.priors[link] = prior
        state.blocked[link] = np.zeros(len(self._bank.by_row))
        record = self.links[link] = LinkRecord(sensor, [0.0] * (len(sensor.outliers.names) - SOUND))
        if slow:
            zeros = (0.0,) * len(slow.noise_terms)
            state.enter(Block(slow.name, zeros, zeros))
            self._slow[link] = slow
            self.restart_slow(link, slice(None))
            record.decayed = travel // slow.stride * slow.stride
        return record

    def drop(self, sensor: str) -> None:
        """Forget all that is known of one sensor's links."""
        for link in [link for link in self.links if link[0] == sensor]:
            self._retire(link)
        for name in [k for k in self._state.priors if isinstance(k, tuple) and k[0] == sensor]:
            self._state.leave(name)
        for name in [k for k in self._retired if isinstance(k, tuple) and k[0] == sensor]:
            del self._retired[name]

    def heard(self, sensor: SensorSpec, since: float) -> list[Link]:
        return [k for k, own in self.links.items() if own.sensor is sensor and own.heard > since]

    def believed(self, prior: Block) -> Block:
        """What the leader has learned of a block, whether or not it is in the state now."""
        if prior.name in self._state:
            return self._state.marginal(prior.name)
        return self._retired.get(prior.name, prior)

    def blocks(self) -> dict[Hashable, Block]:
        """What the leader believes of every block that has ever been in the state."""
        return {**self._retired, **self._state.blocks}

    def place(self, link: Link) -> slice:
        """The states of a landmark's place, which a hypothesis may set free."""
        end = self._state[link].stop
        return slice(end - len(self.links[link].sensor.free_sigmas), end)

    def place_sigmas(self, link: Link, free: bool) -> Array:
        """Their prior: by the site, or where it is set free."""
        wide = self.links[link].sensor.free_sigmas
        own = np.array(self._state.priors[link].sigmas[-len(wide) :])
        return np.maximum(own, wide) if free else own

    def restart_slow(self, link: Link, rows: slice) -> None:
        """Start a link's slow errors anew in these rows, as wide as each row's hypothesis asks."""
        self._state.blocked[link][rows] = 0.0
        if slow := self._slow.get(link):
            sigmas = np.sqrt(self._bank.variances(slow.noise_terms))
            sigmas = np.where(self.ignoring(link)[:, None], IGNORED_SIGMA, sigmas)
            self._state.restart(self._state[slow.name], 0.0, sigmas[rows], rows)

    def predict_slow(self, link: Link, travel: float, coasting: bool) -> None:
        """Nothing else depends on a link's slow errors, so this can wait for its next reading.

        With no wheels, their jump at each stride would pass for one of the robot.
        """
        slow, record = self._slow[link], self.links[link]
        reached = travel if coasting else travel // slow.stride * slow.stride
        if (metres := reached - record.decayed) <= 0.0:
            return
        record.decayed = reached
        kept: Values = math.exp(-metres / slow.length)
        drive = self._bank.variances(slow.noise_terms) * (1.0 - kept**2)
        if link in self._bank.doubted:
            doubting = np.array([[member.doubted == link] for member in self._bank.by_row])
            drift = np.where(self.ignoring(link)[:, None], IGNORED_DRIFT, MOVED_DRIFT)
            kept = np.where(doubting, 1.0, kept)
            drive = np.where(doubting, drift**2 * metres, drive)
        self._state.decay(self._state[slow.name], kept, drive)

    def slow_surprise(self, link: Link) -> float:
        """The size of a link's slow errors in the leader, in squared sigmas."""
        slow = self._slow[link]
        errors = self._state.belief.mean[0, self._state[slow.name]]
        return float(errors**2 @ (1.0 / self._bank.variances(slow.noise_terms)[0]))

    def ignoring(self, link: Link) -> Array:
        """The rows that take this link's readings to be off by any amount."""
        return np.array([member.ignored == link for member in self._bank.by_row])

    def _retire(self, link: Link) -> None:
        state, record = self._state, self.links.pop(link)
        del state.blocked[link]
        prior = state.priors[link]
        learned = state.leave(link)
        # Its correlations are lost, so on return it claims to know less.
        sigmas = np.sqrt(np.multiply(learned.sigmas, prior.sigmas))
        # A place that may be set free starts from the site's again, or its prior would be unknown.
        kept = len(sigmas) - len(record.sensor.free_sigmas)
        self._retired[link] = Block(
            link,
            learned.means[:kept] + prior.means[kept:],
            (*sigmas.tolist()[:kept], *prior.sigmas[kept:]),
        )
        if slow := self._slow.pop(link, None):
            state.leave(slow.name)
