"""Simulated radios: scale and offset errors, noise, echoes, dropouts and blocked paths."""

import math
from typing import NamedTuple

import numpy as np

from ..estimation.gaussian import Array
from ..geometry import Pose
from ..record import Calibration, RangeFit
from ..site import Site
from .room import Room

RATE = 10.0
"""Rounds a second; each ranges to every beacon in reach."""
REACH = 40.0
"""m. This and the figures below are those of a usual UWB kit indoors."""
NOISE = 0.08
"""m, white."""
DROPOUT, BLOCKED_DROPOUT = 0.05, 0.2
"""The share of ranges that is lost, on a clear path and on a blocked one."""
ECHO_SIGMA, ECHO_WAVES, ECHO_WAVENUMBER = 0.03, 12, 1.5
"""m, a count, and rad/m: multipath as a smooth random field over the floor."""
TAPE_DISTANCES = (1.0, 2.0, 3.0, 4.5, 6.0, 8.0)
"""m."""
TAPE_READINGS = 30


class Ping(NamedTuple):
    beacon: str
    distance: float
    rx_power: float
    first_path_power: float
    blocked: bool


class Radios:
    def __init__(self, site: Site, room: Room, seed: int) -> None:
        self._room, self._names = room, list(site.beacons)
        self._rng = rng = np.random.default_rng([seed, 1])
        count = len(self._names)
        self._spots = np.reshape([mark.position for mark in site.beacons.values()], (-1, 3))
        self._scale = 1.0 + rng.choice([-1, 1]) * rng.uniform(0.02, 0.05)
        self._offsets = rng.uniform(-0.15, 0.15) + rng.uniform(-0.08, 0.08, count)
        # Echoes depend on where the robot is, so they repeat while it stands and when it returns.
        self._waves = rng.normal(0.0, ECHO_WAVENUMBER, (count, ECHO_WAVES, 2))
        self._phases = rng.uniform(0.0, math.tau, (count, ECHO_WAVES))
        self._detours = rng.uniform(0.15, 0.6, count)

    def true_calibration(self) -> Calibration:
        """For an oracle only."""
        fits = [RangeFit(self._scale, offset, 1e-4, 1e-4) for offset in self._offsets.tolist()]
        common = RangeFit(self._scale, float(self._offsets.sum()) / max(len(fits), 1), 1e-4, 1e-4)
        return Calibration(common, dict(zip(self._names, fits, strict=True)))

    def ping(self, pose: Pose) -> list[Ping]:
        """One round, from an antenna at the base's origin."""
        rng, count, antenna = self._rng, len(self._names), np.array([pose.x, pose.y, 0.0])
        true, blocked = (
            np.linalg.norm(self._spots - antenna, axis=1),
            self._room.hidden(antenna, self._spots),
        )
        echoes = np.sin(self._waves @ antenna[:2] + self._phases).sum(axis=1) * math.sqrt(
            2 / ECHO_WAVES
        )
        detours = blocked * self._detours * rng.gamma(6.0, 1 / 6, count)
        measured = (
            self._scale * true
            + self._offsets
            + ECHO_SIGMA * echoes
            + detours
            + rng.normal(0.0, NOISE, count)
        )
        received = -76.0 - 14.0 * np.log10(true + 0.3) - 4.0 * blocked + rng.normal(0.0, 2.0, count)
        first_path = received - rng.gamma(4.0, np.where(blocked, 2.4, 0.9))
        heard = (rng.random(count) > np.where(blocked, BLOCKED_DROPOUT, DROPOUT)) & (true < REACH)
        columns = (measured.tolist(), received.tolist(), first_path.tolist(), blocked.tolist())
        return [
            Ping(*row)
            for row, kept in zip(zip(self._names, *columns, strict=True), heard, strict=True)
            if kept
        ]

    def tape_table(self, seed: int) -> tuple[Array, Array, list[str]]:
        """True distance, reading and beacon, as a person with a tape measure would collect them."""
        rng = np.random.default_rng([seed, 2])
        shape = (len(self._names), len(TAPE_DISTANCES), TAPE_READINGS)
        taped = np.broadcast_to(np.array(TAPE_DISTANCES)[:, None], shape)
        spot_error = rng.normal(0.0, math.hypot(0.003, ECHO_SIGMA), (*shape[:2], 1))
        measured = (
            self._scale * taped
            + self._offsets[:, None, None]
            + spot_error
            + rng.normal(0.0, NOISE, shape)
        )
        return taped.ravel(), measured.ravel(), np.repeat(self._names, shape[1] * shape[2]).tolist()
