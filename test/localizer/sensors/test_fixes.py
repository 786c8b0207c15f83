import math

import pytest

import numpy as np

from beacon_localization import Odometry, Pose, PositionFix, Site, smooth
from beacon_localization.scoring import score
from beacon_localization.simulation.kinematic import EPOCH
from beacon_localization.site import Origin
from faults import changed
from miswiring import confidently_wrong
from support.drives import SITE, drive, eight, lap

MOUNT = Pose(0.15, 0.05, 0.0)


def with_fixes(trip, noise=0.3, every=20, headed=False, late=0.0):
    rng, fixes = np.random.default_rng(1), []
    for stamp, *pose in trip.truth[::every].tolist():
        x, y, yaw = Pose(*pose).then(MOUNT) + rng.normal(0.0, (noise, noise, 0.01))
        fixes.append(PositionFix(stamp + late, x, y, yaw if headed else math.nan, mount=MOUNT))
    return sorted([*fixes, *trip.events], key=lambda event: event.stamp)


def wheels(seconds=120.0, script=lap):
    return drive(seconds, script, ("wheels",))


def test_slow_noisy_fixes_and_wheels_have_under_half_the_fixes_error():
    run = wheels().localize(with_fixes(wheels()), Site(), calibrated=False)
    assert run.score(20.0).position_rmse < 0.3 * math.sqrt(2) / 2
    assert run.score(20.0).inside_95 > 0.85
    assert run.estimates[-1].localized
    assert score(smooth(run.localizer).path, run.truth).position_rmse < 0.1


@pytest.mark.parametrize("seconds", [1.0, 30.0])
def test_a_jump_in_the_fixes_does_not_move_the_pose(seconds):
    events = with_fixes(wheels())
    jumped = changed(events, PositionFix, lambda fix: fix._replace(x=fix.x + 5), 60, 60 + seconds)
    sound = [own for own, other in zip(events, jumped, strict=True) if own[:2] == other[:2]]
    clean, run = (wheels().localize(own, Site(), calibrated=False) for own in (sound, jumped))
    poses = [own.between(59.0, 64.0) for own in (clean, run)]
    assert max(math.dist(a.pose[:2], b.pose[:2]) for a, b in zip(*poses, strict=True)) < 0.1
    assert run.worst(59.0) < 0.5
    assert run.estimates[-1].localized


def test_motion_capture_with_no_wheels_and_no_stated_noise():
    events = [e for e in with_fixes(wheels(30.0), 0.001, 1, True) if type(e) is not Odometry]
    run = wheels(30.0).localize(events, Site(), calibrated=False)
    assert run.score(5.0).position_rmse < 0.01
    assert run.estimates[-1].localized


def test_a_robot_that_is_carried_while_parked_follows_its_fixes():
    def script(seconds, world):
        if abs(seconds - 22.0) < 0.01:
            world.pose = Pose(1.0, 1.0, 2.0)
        return (0.0, 0.0) if seconds > 20.0 else eight(seconds, world)

    trip = wheels(30.0, script)
    assert trip.localize(with_fixes(trip, 0.05, 4), Site(), calibrated=False).worst(26.0) < 0.3


def test_the_delay_is_learned():
    trip = wheels(120.0, eight)
    run = trip.localize(with_fixes(trip, 0.02, 4, True, late=0.15), Site(), calibrated=False)
    assert run.localizer.learned().sensors["fixes"]["time_offset"].value == pytest.approx(
        0.15, abs=0.05
    )


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("mirrored", lambda fix: fix._replace(y=-fix.y, yaw=math.nan)),
        ("unit", lambda fix: fix._replace(x=3.28 * fix.x, y=3.28 * fix.y, yaw=math.nan)),
        ("heading", lambda fix: fix._replace(yaw=fix.yaw + 1.57)),
        ("do not change", lambda fix: fix._replace(x=1.0, y=1.0)),
    ],
)
def test_faulty_fixes_are_named_and_the_radios_carry_on(words, change):
    trip = drive(60.0, lap)
    events = changed(with_fixes(trip, 0.05, 4, True), PositionFix, change)
    run = trip.localize(events, Site(SITE.beacons))
    assert run.localizer.suspects() == ["fixes"]
    assert run.notices(words)
    assert confidently_wrong(run.estimates, run.truth, EPOCH + 25.0) <= 3.0
    assert run.score(45.0).position_rmse < 0.12


def test_degrees_become_metres_east_and_north():
    origin = Origin(50.0, 8.0)
    assert origin.place(50.001, 8.0) == pytest.approx(111.229j, abs=0.005)
    assert origin.place(50.0, 8.001) == pytest.approx(71.696, abs=0.005)
    assert Origin(50.0, 8.0, math.pi / 2).place(50.001, 8.0) == pytest.approx(111.229, abs=0.005)
