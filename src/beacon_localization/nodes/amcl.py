"""The names by which Nav2's tools and users' scripts know AMCL."""

import math
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from std_srvs.srv import Empty, Trigger

from ..errors import InputError
from ..localizer.estimate import Estimate
from ..messages.fields import set_header, set_planar
from ..messages.frames import IDENTITY
from ..messages.sensors import spatial_covariance
from ..pipeline.localization import LocalizationStage
from .shell import LATCHED, Shell

HEARD_SECONDS, UNHEARD_SECONDS = 0.2, 1.0
"""s between poses on amcl_pose, with subscribers and for those yet to come."""
MANAGER, MANAGER_SECONDS = "lifecycle_manager_localization", 5.0
"""Nav2's rviz panel asks it whether localization is active. One that runs is found in so many s."""


class AmclInterface:
    def __init__(self, node: Shell[Any], stage: LocalizationStage, reset: Callable[[], object]):
        self._node, self._stage, self._due = node, stage, -math.inf
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._message, self._managed = PoseWithCovarianceStamped(), False
        active = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        self._answer(GetState, "amcl/get_state", current_state=active)
        self._answer(Empty, "reinitialize_global_localization", lambda _: reset())
        self._answer(Empty, "request_nomotion_update", lambda _: self._refresh())
        try:
            from nav2_msgs.srv import SetInitialPose
        except ImportError:
            return
        self._answer(SetInitialPose, "set_initial_pose", self._set_pose)

    def estimate(self, estimate: Estimate) -> None:
        """Scripts take a pose here to mean that the robot is ready, so only a sure one goes out."""
        if not estimate.localized or 0.0 < self._due - estimate.stamp <= UNHEARD_SECONDS:
            return
        heard = self._poses.get_subscription_count()
        self._due = estimate.stamp + (HEARD_SECONDS if heard else UNHEARD_SECONDS)
        stage, message, pose = self._stage, self._message, self._message.pose.pose
        base = stage.frames.mount(stage.settings.base_frame, stage.base_frame) or IDENTITY
        set_header(message, estimate.stamp, stage.settings.map_frame)
        set_planar(pose.position, pose.orientation, estimate.pose.then(base.planar()))
        message.pose.covariance = spatial_covariance(estimate.covariance)
        self._poses.publish(message)

    def every_second(self) -> None:
        node = self._node
        if not self._managed and node.awake() > MANAGER_SECONDS:
            self._managed = True
            if (MANAGER, node.get_namespace()) not in node.get_node_names_and_namespaces():
                self._answer(Trigger, f"{MANAGER}/is_active", success=True)

    def _answer(
        self, kind: Any, name: str, act: Callable[[Any], object] = lambda _: None, **answer: Any
    ) -> None:
        def serve(request: Any, _: Any) -> Any:
            try:
                act(request)
            except InputError as error:
                self._node.complain(f"{name}: {error}")
            return kind.Response(**answer)

        self._node.create_service(kind, name, serve)

    def _refresh(self) -> None:
        self._stage.localizer.refresh()
        self._due = -math.inf

    def _set_pose(self, request: Any) -> None:
        self._stage.add_initial_pose(request.pose, self._node.now())
