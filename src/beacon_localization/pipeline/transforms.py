"""The transforms to publish so that map → base composes to the estimate (REP 105)."""

import math
from collections import deque
from typing import NamedTuple

from ..estimation.gaussian import wrap
from ..geometry import Pose
from ..localizer.estimate import Estimate, Status, position_sigma
from ..messages.fields import Message, frame_of, planar, stamp_of
from .localization import LocalizationStage

LISTEN_SECONDS = 2.0
"""How long to wait for the robot's own odom → base before publishing one."""


class Transform(NamedTuple):
    parent: str
    child: str
    stamp: float
    pose: Pose


class TransformChain:
    """A frame has one parent, so ours go above whatever the robot's own tf has over the base."""

    def __init__(self, stage: LocalizationStage) -> None:
        self._stage = stage
        self._moving: dict[str, Transform] = {}
        """Others' latest links on /tf that lead up from the base, by their child."""
        self._theirs: deque[tuple[float, Pose]] = deque(maxlen=200)
        self._waiting: deque[Estimate] = deque(maxlen=100)
        self._first = math.inf
        self._had_wheels = False
        self._top = stage.base_frame
        """The highest frame over the base."""

    @property
    def watched(self) -> set[str]:
        """A message that names none of these frames says nothing of the base."""
        return {self._top, self._stage.odom_frame, *(own.parent for own in self._moving.values())}

    @property
    def has_theirs(self) -> bool:
        return bool(self._theirs)

    def hear(self, message: Message) -> list[Transform]:
        """Take another node's message from /tf."""
        stage, newest = self._stage, None
        for transform in message.transforms:
            parent, child = frame_of(transform), transform.child_frame_id.lstrip("/")
            if child not in self._moving and child != self._climb()[0]:
                if child == stage.odom_frame:
                    self._clash(parent, child)
                continue
            pose = planar(transform.transform.translation, transform.transform.rotation)
            if parent == stage.settings.map_frame or self._is_odom(child):
                self._clash(parent, child)
            elif math.isfinite(sum(pose)):
                newest = self._moving[child] = Transform(parent, child, stamp_of(transform), pose)
        if newest and newest.parent == (found := self._climb())[0]:
            if self._theirs and newest.stamp < self._theirs[-1][0] - 1.0:
                self._theirs.clear()
            self._theirs.append((newest.stamp, found[1]))
        return self._against_theirs()

    def add(self, estimate: Estimate) -> list[Transform]:
        stage, stamp = self._stage, estimate.stamp
        self._first = min(self._first, stamp)
        self._had_wheels |= estimate.odometry is not None
        if self._theirs:
            if self._waiting and stamp < self._waiting[-1].stamp:
                self._waiting.clear()
            self._waiting.append(estimate)
            return self._against_theirs()
        (top, base), listened, links = self._climb(), stamp - self._first > LISTEN_SECONDS, []
        if estimate.odometry is not None:
            links = self._map_to_odom(estimate, estimate.odometry, stage.odom_frame)
            if listened and top != stage.odom_frame:
                pose = estimate.odometry.then(base.inverse())
                links.append(Transform(stage.odom_frame, top, stamp, pose))
        elif listened and not self._had_wheels and self._has_position(estimate):
            pose = estimate.pose.then(base.inverse())
            links = [Transform(stage.settings.map_frame, top, stamp, pose)]
        return links

    def _climb(self) -> tuple[str, Pose]:
        """The highest frame over the base, and the base's pose in it."""
        stage = self._stage
        frame, pose, seen = stage.base_frame, Pose(), {stage.settings.map_frame}
        while not self._is_odom(frame):
            seen.add(frame)
            own = self._moving.get(frame)
            link = (own.parent, own.pose) if own else stage.frames.parent(frame)
            if not link or link[0] in seen:
                break
            frame, pose = link[0], link[1].then(pose)
        self._top = frame
        return frame, pose

    def _is_odom(self, frame: str) -> bool:
        return frame in (self._stage.odom_frame, self._stage.settings.odom_frame)

    def _clash(self, parent: str, child: str) -> None:
        self._stage.log.notice(
            "transforms",
            f"another node also publishes {parent} → {child}; stop it (it may be AMCL or "
            "SLAM), or set publish_tf to false",
        )

    def _has_position(self, estimate: Estimate) -> bool:
        limit = self._stage.settings.max_position_sigma
        return estimate.status is Status.TRACKING and position_sigma(estimate.covariance) < limit

    def _against_theirs(self) -> list[Transform]:
        """map → odom for the newest estimate that the robot's own transform has reached."""
        estimate = None
        while (
            self._waiting and self._theirs and self._waiting[0].stamp <= self._theirs[-1][0] + 1e-6
        ):
            estimate = self._waiting.popleft()
        if estimate is None:
            return []
        later = self._theirs[-1]
        for earlier in reversed(self._theirs):
            if earlier[0] <= estimate.stamp:
                break
            later = earlier
        share = (
            (estimate.stamp - earlier[0]) / (later[0] - earlier[0])
            if later[0] > earlier[0]
            else 0.0
        )
        (x, y, yaw), (next_x, next_y, next_yaw) = earlier[1], later[1]
        between = Pose(
            x + share * (next_x - x), y + share * (next_y - y), yaw + share * wrap(next_yaw - yaw)
        )
        return self._map_to_odom(estimate, between, self._top)

    def _map_to_odom(self, estimate: Estimate, odometry: Pose, frame: str) -> list[Transform]:
        if not estimate.localized:
            return []
        settings, pose = self._stage.settings, estimate.pose.then(odometry.inverse())
        stamp = estimate.stamp + settings.transform_tolerance
        return [Transform(settings.map_frame, frame, stamp, pose)]
