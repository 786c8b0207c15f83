"""The signs that the robot is not where the filter has it."""

import math

from .readings import CAMERA, RADIO
from .tracker import Tracker

LONG_RUN = 5
STALL_REACH = 0.3
SAME_SPOT = 0.01
CONTRADICTIONS = range(3, 30)
"""Sightings or scans in a row. If that many have found no better pose, the scene has changed."""
WARY_SECONDS = 5.0


class Symptoms:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._confirmed_at = self._found = -math.inf
        self._contradictions = 0
        self._stalled_at: list[float] | None = None

    def witness(self, agrees: bool) -> None:
        """A marker or a whole scan bears the pose out, or contradicts it."""
        self._contradictions = 0 if agrees else self._contradictions + 1
        if agrees:
            self._confirmed_at = self._tracker.travel

    def forgive(self, now: float = -math.inf) -> None:
        """Those on record belong to a pose that has been given up. `now`: if it was lost."""
        self._found, self._contradictions, self._stalled_at = now, 0, None
        for link in self._tracker.links.values():
            link.faults = [0.0] * len(link.faults)
            link.bad_for = link.run = 0

    def is_wary(self, now: float) -> bool:
        """A robot that has just been found may still be on its way."""
        return now - self._found < WARY_SECONDS

    def plain(self, now: float) -> bool:
        """Whether several landmarks disagree, in a way that blocked radio paths cannot explain."""
        links, roster = self._tracker.links, self._tracker.roster
        if sum(link.bad_for > 0 for link in links.values()) < 2:
            return False
        beacons, markers = (
            roster.heard(RADIO.block, now - 3.0),
            roster.heard(CAMERA.block, now - 5.0),
        )
        heard = [links[name] for name in beacons if name != self._tracker.bank.leader.doubted_link]
        bad = [link for link in heard if link.bad_for]
        wild = any(link.faults[-1] > 0.3 for link in bad)
        if len(bad) >= max(2, len(heard) / 2) and (wild or len(bad) == len(heard)):
            return True
        bad_markers = sum(links[name].bad_for > 0 for name in markers)
        return len(heard) < 3 and bad_markers >= max(2, 0.6 * len(markers))

    def slight(self, now: float) -> bool:
        """Whether there is cause for a search, though the pose may well be right."""
        return self._stall_has_moved() or self._ranges_lean(now)

    @property
    def contradicted(self) -> bool:
        return self._contradictions in CONTRADICTIONS

    def is_same_spot(self) -> bool:
        """Whether the wheels have stood still since a marker or a scan last bore the pose out."""
        return self._tracker.travel - self._confirmed_at < SAME_SPOT

    def _ranges_lean(self, now: float) -> bool:
        """A small or slow shift passes for noise, which is learned. But noise changes sides."""
        links = self._tracker.links
        runs = [links[name].run for name in self._tracker.roster.heard(RADIO.block, now - 3.0)]
        return bool(runs) and min(max(runs), -min(runs)) >= LONG_RUN

    def _stall_has_moved(self) -> bool:
        """Then the wheels do move the robot, but another way than we think."""
        if not self._tracker.bank.leader.stalled:
            self._stalled_at = None
            return False
        position = self._tracker.state.belief.mean[0, :2].tolist()
        self._stalled_at = self._stalled_at or position
        return math.dist(self._stalled_at, position) > STALL_REACH
