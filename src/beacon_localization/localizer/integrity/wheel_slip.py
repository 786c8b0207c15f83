"""Keeps two rivals for faults that may begin at any moment: stalled wheels, and rough odometry."""

from ..filter.bank import HOPELESS, Bank, Hypothesis
from ..filter.filter import Filter

BLIND_SECONDS = 2.0
"""s. With nothing measured for so long, a stall would explain any surprise afterwards."""
STALL_ODDS, ROLL_AGAIN_ODDS, ROUGH_ODDS = -5.5, -4.5, -1.0
"""Log odds at each review that a stall begins, that one ends, and that the floor turns rough."""
WEAKENED_ODDS = -3.0
"""Added to the first. With a link out of use, the others' multipath passes for a stall."""
UNSEEN_STALL_ODDS = 0.3
"""Lost at each review by a stall that nothing can confirm, so that it ends within two seconds."""


def may_stall(bank: Bank) -> bool:
    """Whether the readings have begun to speak for a stall."""
    members = zip(bank.hypotheses, bank.log_odds.tolist(), strict=True)
    return any(own.stalled and odds > STALL_ODDS + 1.0 for own, odds in members)


def watch_wheels(belief: Filter, rolling: bool, weakened: bool) -> None:
    """`rolling`: the wheels report motion."""
    bank, leader = belief.bank, belief.bank.leader
    if not (rolling or leader.stalled):
        return
    blind = all(belief.now - link.heard > BLIND_SECONDS for link in belief.links.values())
    other = leader.of_landmarks()._replace(stalled=not leader.stalled)
    odds = ROLL_AGAIN_ODDS if leader.stalled else STALL_ODDS + WEAKENED_ODDS * weakened
    _maintain(bank, other, odds, renew=blind and other.stalled)
    if leader.stalled and (blind or not rolling):
        bank.favour(slice(1, None), UNSEEN_STALL_ODDS)
    rough = leader.of_landmarks()._replace(rough=True)
    _maintain(bank, rough, HOPELESS / 2 if leader.stalled else ROUGH_ODDS, renew=leader.stalled)


def _maintain(bank: Bank, rival: Hypothesis, log_odds: float, renew: bool) -> None:
    """A stall is the sum over all the moments at which it may have begun. Roughness passes, so that
    rival starts again from the leader whenever it falls behind (Page's test).
    """
    kinds = [(other.stalled, other.rough) for other in bank.hypotheses]
    if (rival.stalled, rival.rough) not in kinds:
        bank.spawn(0, [rival], log_odds)
        return
    index = kinds.index((rival.stalled, rival.rough))
    renew |= bank.hypotheses[index].doubted not in (None, rival.doubted)  # Or that would win it.
    if not (renew or rival.rough) and bank.hypotheses[index] == rival:
        bank.blend_leader(index, log_odds)
    elif renew or bank.log_odds[index] < log_odds:
        bank.renew(index, rival, log_odds)
