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
    def __init__(self, stage: LocalizationStage) -> None:
        self._stage = stage
        self._theirs: deque[tuple[float, Pose]] = deque(maxlen=200)
        self._waiting: deque[Estimate] = deque(maxlen=100)
        self._first = math.inf
        self._had_wheels = False

    def hear(self, message: Message) -> list[Transform]:
        """Take another node's message from /tf."""
        stage = self._stage
        for transform in message.transforms:
            parent, child = frame_of(transform), transform.child_frame_id.lstrip("/")
            if stage.odom_frame not in (parent, child):
                continue
            pose = planar(transform.transform.translation, transform.transform.rotation)
            link = Transform(parent, child, stamp_of(transform), pose)
            if not math.isfinite(sum(pose)):
                continue
            if child == stage.odom_frame:
                stage.log.notice(
                    "transforms",
                    f"another node also publishes {parent} → {child}; stop it (it may be AMCL or "
                    "SLAM), or set publish_tf to false",
                )
            elif mount := stage.frames.mount(stage.base_frame, child):
                if self._theirs and link.stamp < self._theirs[-1][0] - 1.0:
                    self._theirs.clear()
                self._theirs.append((link.stamp, pose.then(mount.planar())))
        return self._against_theirs()

    def add(self, estimate: Estimate) -> list[Transform]:
        stage = self._stage
        self._first = min(self._first, estimate.stamp)
        self._had_wheels |= estimate.odometry is not None
        if self._theirs:
            if self._waiting and estimate.stamp < self._waiting[-1].stamp:
                self._waiting.clear()
            self._waiting.append(estimate)
            return self._against_theirs()
        listened, links = estimate.stamp - self._first > LISTEN_SECONDS, []
        if estimate.odometry is not None:
            links = self._map_to_odom(estimate, estimate.odometry)
            if listened:
                links.append(
                    Transform(stage.odom_frame, stage.base_frame, estimate.stamp, estimate.odometry)
                )
        elif listened and not self._had_wheels and self._has_position(estimate):
            links = [
                Transform(stage.settings.map_frame, stage.base_frame, estimate.stamp, estimate.pose)
            ]
        return links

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
        return self._map_to_odom(estimate, between)

    def _map_to_odom(self, estimate: Estimate, odometry: Pose) -> list[Transform]:
        settings = self._stage.settings
        stamp, pose = (
            estimate.stamp + settings.transform_tolerance,
            estimate.pose.then(odometry.inverse()),
        )
        return (
            [Transform(settings.map_frame, self._stage.odom_frame, stamp, pose)]
            if estimate.localized
            else []
        )
