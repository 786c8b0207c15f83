import math
from dataclasses import replace

import numpy as np

from beacon_localization.events import Sighting
from faults import (
    changed,
)
from miswiring import confidently_wrong
from support.drives import SITE, drive, drive_in, lap, parked


def test_doubtful_sightings_from_one_spot_leave_the_covariance_positive():
    trip = drive_in(SITE, 15.0, parked, ("markers", "wheels"), start=(3.5, 2.0, 0.3))
    rng = np.random.default_rng(0)
    events = changed(
        trip.events,
        Sighting,
        lambda e: e._replace(bearing=e.bearing + 0.01 * rng.standard_cauchy()),
    )
    covariance = trip.localize(events).localizer.tracker.filter.state.belief.covariance
    assert np.linalg.eigvalsh(covariance).min() > -1e-12


def test_a_tilt_that_flips_moves_nothing():
    trip = drive_in(SITE, 20.0, parked, ("ranges", "wheels", "markers"), start=(4.5, 2.0, 0.0))

    def flip(event):
        tilt = math.radians(15) * (-1) ** int(event.stamp * 5)
        return event._replace(facing=math.pi + tilt, facing_sigma=0.05)

    poses = trip.localize(changed(trip.events, Sighting, flip)).errors(5.0).poses
    assert (np.ptp(poses, axis=0) < (0.02, 0.02, math.radians(1))).all()


def test_a_lone_marker_that_disagrees_leaves_the_pose_in_doubt():
    def script(seconds, world):
        if round(seconds, 2) == 20.0:
            world.pose = world.pose._replace(x=world.pose.x + 0.8)
        return lap(seconds, world)

    run = drive_in(SITE, 55.0, script, ("markers", "wheels")).localize()
    assert confidently_wrong(run.estimates, run.truth, 0.0) <= 3.0
    assert run.estimates[-1].covariance[0, 0] < 0.15**2


def test_a_misplaced_marker_is_named_and_no_beacon_is_blamed():
    trip, (x, y, z) = drive(45.0, lap, ("ranges", "wheels", "markers")), SITE.markers["3"].position
    markers = SITE.markers | {"3": replace(SITE.markers["3"], position=(x, y + 0.8, z))}
    run = trip.localize(site=replace(SITE, markers=markers), calibrated=False)
    assert run.localizer.suspects() == ["marker 3"]
    assert run.worst(30.0) < 0.15


def test_noise_in_the_ranges_does_not_pass_for_a_bend_in_the_cameras_scale():
    trip, rng = drive(90.0, lap, ("ranges", "wheels", "markers")), np.random.default_rng(0)

    def blur(event):
        sigma = 0.05 * event.distance
        return event._replace(distance=rng.normal(event.distance, sigma), distance_sigma=sigma)

    learned = trip.localize(changed(trip.events, Sighting, blur)).localizer.learned()
    bend = learned.section("camera")["scale_by_distance"]
    assert abs(bend.value) < bend.sigma
