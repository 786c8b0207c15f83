"""Where the sensors are mounted, from /tf_static."""

import numpy as np

from ..geometry import Mount, Pose
from .fields import Message, frame_of, spatial

OPTICAL_TO_BODY = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
IDENTITY = Mount.from_offset()


class FrameTree:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Mount]] = {}
        self._found: dict[tuple[str, str], Mount] = {}

    def add(self, message: Message) -> None:
        for link in message.transforms:
            mount = spatial(link.transform.translation, link.transform.rotation)
            if mount is not None:
                self._parents[link.child_frame_id.lstrip("/")] = (frame_of(link), mount)
        self._found.clear()

    def mount(self, frame: str, base: str) -> Mount | None:
        """`frame` in `base`. It is first looked for under the base's own prefix."""
        if (frame, base) not in self._found:
            base_root, base_mount = self._to_root(base)
            for name in (f"{base.rpartition('/')[0]}/{frame}", frame):
                root, mount = self._to_root(name)
                if root == base_root:
                    self._found[frame, base] = base_mount.inverse().then(mount)
                    break
        return self._found.get((frame, base))

    def knows(self, frame: str) -> bool:
        return frame in self._parents or any(frame == own for own, _ in self._parents.values())

    def parent(self, frame: str) -> tuple[str, Pose] | None:
        """With the frame's pose in it."""
        link = self._parents.get(frame)
        return link and (link[0], link[1].planar())

    def is_optical(self, frame: str) -> bool:
        """Whether z, not x, looks out of the lens. Simulators stamp images with body frames."""
        if frame not in self._parents:
            return "optical" in frame
        rotation = self._to_root(frame)[1].rotation
        # A body frame's z is up, or down on a camera that hangs; an optical frame's y is.
        return bool(abs(rotation[2, 1]) > abs(rotation[2, 2]))

    def _to_root(self, frame: str) -> tuple[str, Mount]:
        mount, seen = IDENTITY, set()
        while frame in self._parents and frame not in seen:
            seen.add(frame)
            frame, step = self._parents[frame]
            mount = step.then(mount)
        return frame, mount
