import math
from dataclasses import replace

import numpy as np

from beacon_localization.estimation.gaussian import Gaussian
from beacon_localization.events import Lines, Odometry, PoseHint
from beacon_localization.geometry import Pose, rotation
from beacon_localization.localizer.journal import Journal
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.site import Site
from support.drives import SITE, drive_in


def round_the_screen(seconds, world):
    return 0.3, 0.3 / 1.8


def test_a_wall_that_is_seen_from_both_sides():
    """It stands 3 cm from where it is typed: nearer from one side, and further from the other."""
    typed, real = (
        replace(SITE, walls=np.concatenate([SITE.walls, [[[1.8, y], [4.2, y]]]]))
        for y in (2.5, 2.53)
    )
    trip = drive_in(real, 80.0, round_the_screen, ("ranges", "wheels", "walls"), start=(3, 0.7, 0))
    run = trip.localize(site=typed)
    misses = [
        outcome.innovation
        for reading, outcome in run.localizer.journal.entries[-3000:]
        if reading.link[0] == "scanner" and reading.link[1].startswith("4")
    ]
    assert np.abs(misses).mean() < 0.008
    assert run.score(40.0).inside_95 > 0.95


def test_a_rival_that_matches_another_wall_leaves_this_walls_states_alone():
    site = Site(walls=SITE.walls)
    localizer, pose = Localizer(site, journal=Journal()), Pose(2.0, 1.5, 0.2)
    localizer.add(Odometry(1.0, Pose()))
    localizer.hint(PoseHint(pose, 0.01 * np.eye(3)))
    twin = Pose(6.0, 5.0, math.pi).then(pose)
    localizer.supervisor.start([Gaussian(np.array(p), 0.01 * np.eye(3)) for p in (pose, twin)])
    ends = (site.walls[:1] - pose[:2]) @ rotation(pose.yaw)
    for stamp in 1.0 + 0.2 * np.arange(1, 10):
        localizer.add(Lines(stamp, ends, np.zeros((1, 2, 2))))
        localizer.add(Odometry(stamp, Pose()))
    state, rows = localizer.tracker.state, localizer.tracker.bank.rows
    wall = state["scanner", "0"]
    own, other = (state.belief.covariance[row].diagonal()[wall] for row in rows[:2])
    assert (own < 0.02**2).all()
    assert (other == 0.02**2).all()
