"""Which beacons, markers and walls hold states now, and the slow errors of their links."""

import math
from collections.abc import Hashable
from typing import cast

import numpy as np

from ..estimation.gaussian import Array
from ..models.viewpoint import Values
from .bank import Bank
from .blocks import Block, SlowBlock
from .readings import RADIO, LinkName, Reading
from .tails import GOOD, Link

CAPACITY = {"radio": (8, 16), "camera": (18, 24), "scanner": (6, 12)}
"""Past the first number of links, those idle for IDLE_SECONDS leave; the second is never passed."""
IDLE_SECONDS = 5.0
DOUBT_SIGMA = 1.0
"""How far, in metres, a doubted beacon's ranges may be off."""
DOUBT_VARIANCE_PER_METRE = 0.3**2


class Roster:
    def __init__(self, bank: Bank) -> None:
        self._bank, self._state = bank, bank.state
        self.links: dict[LinkName, Link] = {}
        self.retired: dict[LinkName, Block] = {}
        self._slow: dict[LinkName, SlowBlock] = {}

    def admit(self, reading: Reading, travel: float) -> Link:
        """Give a new link its states, and make room for them."""
        name, slow, state = reading.link, reading.slow, self._state
        usual, most = CAPACITY[reading.sensor.block]
        peers = sorted(
            (link.heard, peer)
            for peer, link in self.links.items()
            if peer[0] == name[0] and peer != self._bank.leader.doubted_link
        )
        for rank, (heard, peer) in enumerate(peers):
            limit = usual if reading.stamp - heard > IDLE_SECONDS else most
            if len(peers) - rank >= limit:
                self._retire(peer)
        state.enter(self.retired.pop(name, reading.landmark))
        state.priors[name] = reading.landmark
        state.blocked[name] = np.zeros(len(self._bank.by_row))
        link = self.links[name] = Link([0.0] * (len(reading.sensor.tails.names) - GOOD))
        if slow:
            zeros = (0.0,) * len(slow.noise_terms)
            state.enter(Block(slow.name, zeros, zeros))
            self._slow[name] = slow
            self.restart_slow(name, slice(None))
            link.strides = int(travel / slow.stride)
        return link

    def drop(self, block: str) -> None:
        """Forget all that is known of one sensor's links."""
        for name in [name for name in self.links if name[0] == block]:
            self._retire(name)
        self.retired = {name: kept for name, kept in self.retired.items() if name[0] != block}

    def heard(self, block: str, since: float) -> list[LinkName]:
        return [
            name for name, link in self.links.items() if name[0] == block and link.heard > since
        ]

    def believed(self, block: Block) -> Block:
        """What has been learned of a block, whether or not it is in the state now."""
        if block.name in self._state:
            return self._state.marginal(block.name)
        return self.retired.get(cast(LinkName, block.name), block)

    def blocks(self) -> dict[Hashable, Block]:
        """What the leader believes of every block that has ever been in the state."""
        retired: dict[Hashable, Block] = {kept.name: kept for kept in self.retired.values()}
        return retired | {name: self._state.marginal(name) for name in self._state.priors}

    def restart_slow(self, name: LinkName, rows: slice) -> None:
        """Start a link's slow errors anew in these rows, as wide as each row's hypothesis asks."""
        self._state.blocked[name][rows] = 0.0
        if slow := self._slow.get(name):
            sigmas = np.sqrt(self._bank.variances(slow.noise_terms))
            sigmas = np.where(self.following(name)[:, None], DOUBT_SIGMA, sigmas)
            self._state.restart(self._state[slow.name], 0.0, sigmas[rows], rows)

    def wander(self, name: LinkName, travel: float) -> None:
        """Age a link's slow errors. Nothing else depends on them, so it can wait for a reading."""
        slow, link = self._slow[name], self.links[name]
        strides = int(travel / slow.stride)
        metres, link.strides = (strides - link.strides) * slow.stride, strides
        if not metres:
            return
        kept: Values = math.exp(-metres / slow.length)
        drive = self._bank.variances(slow.noise_terms) * (1.0 - kept**2)
        if name in self._bank.doubted:
            following = self.following(name)[:, None]
            kept = np.where(following, 1.0, kept)
            drive = np.where(following, DOUBT_VARIANCE_PER_METRE * metres, drive)
        self._state.decay(self._state[slow.name], kept, drive)

    def following(self, name: LinkName) -> Array:
        """The rows that take this link's ranges to be off by any amount."""
        return np.array([row.followed == name for row in self._bank.by_row])

    def _retire(self, name: LinkName) -> None:
        state = self._state
        del self.links[name], state.blocked[name]
        prior = state.priors[name]
        learned = state.leave(name)
        # Its ties to the other states are cut, so on return it claims to know less.
        sigmas = np.sqrt(np.multiply(learned.sigmas, prior.sigmas))
        # And a beacon's place starts from the site's again, which `revise` counts on.
        kept = 1 if name[0] == RADIO.block else len(sigmas)
        self.retired[name] = Block(
            name,
            learned.means[:kept] + prior.means[kept:],
            (*sigmas.tolist()[:kept], *prior.sigmas[kept:]),
        )
        if slow := self._slow.pop(name, None):
            state.leave(slow.name)
