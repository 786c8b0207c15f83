"""Drives a tour and then to a target, by the estimated pose alone."""

import math
from collections import deque

import numpy as np

from ..estimation.gaussian import wrap
from ..geometry import Pose
from ..perception.scan import Scan, points_of
from ..site import Site
from .robot import SPEED, TURN_RATE
from .room import Room

ARRIVED = 0.15
"""m from a corner of the route. Nearer, the robot would circle round it."""
LAST_LEG = 0.9
"""m. A straight run this long lines the robot up with the dock."""
APPROACH_GAIN = 1.0
APPROACH_CAP = 0.15
"""The goal never moves further than this, in metres, whatever the camera says."""
SEARCH_CIRCLE = (0.15, 0.5)
"""m/s and rad/s: a circle of 0.3 m radius, which fits any start."""
SEARCH_SECONDS, CLEAR_AHEAD, CLEAR_BESIDE = 13.0, 0.7, 0.3
"""s, m and m. After one circle the robot wanders, wherever its lidar shows this much room."""


class Navigator:
    def __init__(
        self,
        site: Site,
        room: Room,
        distance: float,
        target: str = "",
        gain: float = APPROACH_GAIN,
        cap: float = APPROACH_CAP,
    ) -> None:
        self._site, self._room, self._distance = site, room, distance
        self._target, self._gain, self._cap = target, gain, cap
        self._stops, self._next_stop = room.tour(), -1
        self._way: deque[tuple[float, float]] = deque()
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=40)
        self._offset = np.zeros(2)
        self._staged = False
        self._blocked: bool | None = None
        self._searching_since = math.inf
        self.driven = 0.0
        self.finished = False

    def see_dock(self, stamp: float, marker: Pose) -> None:
        """The target's marker in the base frame."""
        if self._staged and self._poses:
            then = min(self._poses, key=lambda entry: abs(entry[0] - stamp))[1]
            mapped = self._site.markers[self._site.targets[self._target].marker].position[:2]
            offset = np.subtract(then.then(marker)[:2], mapped)
            if np.linalg.norm(offset) < 0.5:  # Or else it is another target's.
                self._offset += 0.5 * (offset - self._offset)

    def see_scan(self, scan: Scan) -> None:
        points = points_of(scan)[0]
        ahead = (points.real > 0) & (points.real < CLEAR_AHEAD)
        self._blocked = bool((ahead & (np.abs(points.imag) < CLEAR_BESIDE)).any())

    def command(self, stamp: float, pose: Pose | None) -> tuple[float, float]:
        """Speed and turn rate. `pose` is None until the robot is localized."""
        if self.finished:
            return 0.0, 0.0
        if pose is None:
            self._way.clear()
            self._searching_since = min(self._searching_since, stamp)
            if self._blocked is not None and stamp - self._searching_since > SEARCH_SECONDS:
                return (0.0, TURN_RATE / 2) if self._blocked else (SPEED, 0.0)
            if not self._poses:
                return SEARCH_CIRCLE
            # There may be no room for a circle here, but the way that it came is clear.
            return math.copysign(0.1, math.sin(0.7 * (self._poses[-1][0] - stamp))), 0.0
        self._searching_since = math.inf
        seconds = stamp - self._poses[-1][0] if self._poses else 0.0
        self._poses.append((stamp, pose))
        if self._way and math.dist(pose[:2], self._way[0]) < ARRIVED:
            self._way.popleft()
        if not self._way and not self._staged:
            self._plan(pose)
        speed, turn = self._steer(pose, self._way[0]) if self._way else self._approach(pose)
        self.driven += speed * min(max(seconds, 0.0), 0.5)
        if self.driven >= self._distance and not self._staged:
            self._way.clear()
        return speed, turn

    def _plan(self, pose: Pose) -> None:
        here = np.array(pose[:2])
        if self.driven < self._distance:
            if self._next_stop < 0:
                self._next_stop = int(np.linalg.norm(self._stops - here, axis=1).argmin())
            self._next_stop = (self._next_stop + 1) % len(self._stops)
            goal = self._stops[self._next_stop]
        elif self._target:
            self._staged = True
            goal = np.array(self._site.stop_pose(self._target).then(Pose(-LAST_LEG))[:2])
        else:
            self.finished = True
            return
        self._way.extend((x, y) for x, y in self._room.route(here, goal).tolist())

    @staticmethod
    def _steer(pose: Pose, aim: tuple[float, float], speed: float = SPEED) -> tuple[float, float]:
        error = wrap(math.atan2(aim[1] - pose.y, aim[0] - pose.x) - pose.yaw)
        return speed * max(1.0 - abs(error) / 0.7, 0.0), min(
            max(2.0 * error, -TURN_RATE), TURN_RATE
        )

    def _approach(self, pose: Pose) -> tuple[float, float]:
        """Follow the line into the goal, which moves by gain × the offset that the camera sees."""
        if self.finished:
            return 0.0, 0.0
        shift = self._gain * self._offset
        shift *= min(1.0, self._cap / max(float(np.linalg.norm(shift)), 1e-9))
        x, y, yaw = self._site.stop_pose(self._target)
        goal = Pose(x + float(shift[0]), y + float(shift[1]), yaw)
        remaining = -goal.to(pose).x
        if remaining < 0.002:
            self.finished = True
            return 0.0, 0.0
        return self._steer(
            pose, goal.then(Pose(0.15 - remaining))[:2], min(0.02 + 0.4 * remaining, 0.15)
        )
