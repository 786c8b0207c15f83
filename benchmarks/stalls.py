"""How far wheels that spin against a wall pull the pose, with radios and wheels alone."""

import math

import numpy as np

from beacon_localization.events import Range
from beacon_localization.geometry import Pose
from beacon_localization.localizer.localizer import Localizer
from beacon_localization.simulation.kinematic import STEP_SECONDS, World
from beacon_localization.site import Landmark, Site

CORNERS = ((0.1, 0.1, 2.2), (5.9, 0.1, 1.9), (5.9, 4.9, 2.3), (0.1, 4.9, 2.0))
SITE = Site({str(number): Landmark(corner) for number, corner in enumerate(CORNERS)})


def worst_error(seed: int, speed: float) -> float:
    """Over a stall from 20 s to 30 s, and the 5 s after it."""
    world = World(SITE, seed, ("ranges", "wheels"), furnished=False)
    localizer, worst = Localizer(SITE, calibration=world.radios.true_calibration()), 0.0
    world.pose = Pose(3.0, 1.6, 0.0)
    for seconds in np.arange(0.0, 35.0, STEP_SECONDS):
        world.stalled = 20.0 < seconds < 30.0
        events, pings = world.step(speed, 0.0 if world.stalled else speed / 0.9)
        for event in (*(Range(world.time, *ping[:2]) for ping in pings), *events):
            for estimate in localizer.add(event):
                worst = max(worst, (seconds > 20.0) * math.dist(estimate.pose[:2], world.pose[:2]))
    return worst


if __name__ == "__main__":
    for speed in (0.11, 0.22):
        errors = np.array([worst_error(seed, speed) for seed in range(20)])
        print(
            f"{speed} m/s: median {np.median(errors):.2f} m, at most {errors.max():.2f} m; "
            f"{(errors < 0.15).sum()} of {len(errors)} under 0.15 m"
        )
