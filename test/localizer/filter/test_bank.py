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
