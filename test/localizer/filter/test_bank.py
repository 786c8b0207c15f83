import numpy as np

from beacon_localization.estimation.gaussian import Gaussian
from beacon_localization.localizer.filter.bank import MAX_HYPOTHESES, Hypothesis
from beacon_localization.localizer.localizer import Localizer
from support.drives import SITE


def test_the_cap_on_hypotheses_always_holds_and_keeps_the_likeliest():
    belief = Localizer(SITE).tracker.filter
    for x in range(1, 101):
        pose = Gaussian(np.array([x, 0.0, 0.0]), 0.01 * np.eye(3))
        belief.add_poses([pose], Hypothesis(relocated=True), x / 10 - 20.0)
        assert len(belief.bank.hypotheses) <= MAX_HYPOTHESES
    assert sorted(belief.bank.poses().mean[:, 0]) == [0, *range(102 - MAX_HYPOTHESES, 101)]


def test_a_landmark_is_blamed_once_no_likely_rival_trusts_it_and_then_stays_so():
    bank, link = Localizer(SITE).tracker.filter.bank, ("radio", "1")
    bank.spawn(0, [Hypothesis(link)], 1.0)
    bank.elect(0.0)
    blamed = []
    for odds in (-1.0, -4.0, -1.0, 1.0):
        bank.log_odds[1] = odds
        bank.elect(0.0)
        bank.blame()
        blamed.append(bank.blamed)
    assert blamed == [None, link, link, None]
