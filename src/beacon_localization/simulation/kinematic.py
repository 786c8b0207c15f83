"""A fast stand-in for Gazebo, with the same site, room, radios and robot, and no physics."""

import math
from collections import deque
from collections.abc import Collection

import numpy as np

from ..estimation.gaussian import Array, wrap
from ..events import Gyro, LaserScan, Lines, Motion, Observation, Odometry, Sighting
from ..geometry import Pose
from ..models.differential_drive import wheel_step
from ..perception.markers import CORNER_PIXELS
from ..perception.scan import Scan
from ..perception.sweep import SweepEstimator
from ..settings import SENSORS, MarkerSettings
from ..site import Site
from . import lidar, robot
from .radio import RATE, Ping, Radios
from .room import Room
from .scenario import uses_map, with_docks_moved
from .sdf import facing_of

STEP_SECONDS = 0.05
"""A TurtleBot3's odometry runs at 20 Hz."""
SENSOR_STEPS = 4
"""The lidar and the camera run at 5 Hz."""
EPOCH = 100.0
"""s. ROS takes a stamp of zero for none."""
WHEEL_SLIP = 0.003
"""Each wheel's random error, in metres for each √metre rolled."""
ACCELERATION = np.array([0.5, 3.0])
MIN_MARKER_PIXELS = 22
"""Across its narrow side. OpenCV reads none that is smaller."""
CAMERA_ERRORS = (0.01, 0.005, 0.01, 0.02)
"""Sigmas: the camera's place forward and left, and its range offset, in metres; and the radial
distortion that its calibration leaves, for which the localizer has no state."""
FOCAL = robot.IMAGE_SIZE[0] / 2 / math.tan(robot.CAMERA_VIEW / 2)
CAMERA = robot.mount("camera_rgb_frame").planar()


def _roll(metres: Array) -> Pose:
    return wheel_step(float(metres[0]), float(metres[1]), 1.0, robot.WHEEL_SEPARATION)


class World:
    """Each sensor has its own random stream, so that runs with and without one can be paired."""

    def __init__(
        self, site: Site, seed: int, sensors: Collection[str] = SENSORS, furnished: bool = True
    ) -> None:
        rng = np.random.default_rng([seed, 0])
        self.room, self.sensors = Room(site, furnished), sensors
        self.pose, self.faults = self.room.start(rng), robot.Faults.draw(rng)
        self.site = with_docks_moved(site, np.random.default_rng([seed, 3]))
        self.radios = Radios(site, self.room, seed)
        self._slip, self._gyro, self._camera, self._lidar = (
            np.random.default_rng([seed, k]) for k in range(4, 8)
        )
        self._camera_scale, turn = 1.0 + rng.normal(0.0, 0.01), rng.normal(0.0, 0.01)
        forward, left, self._camera_offset, self._lens = rng.normal(0.0, CAMERA_ERRORS).tolist()
        self.camera = CAMERA.then(Pose(forward, left, turn))
        """Where it really is."""
        self._odometry, self._velocity, self._steps = Pose(), np.zeros(2), 0
        self._recent: deque[tuple[float, ...]] = deque(maxlen=SENSOR_STEPS)
        """The time, true pose and odometry before each step of the last sweep."""
        self._sweep = SweepEstimator()
        self.stalled = False

    @property
    def time(self) -> float:
        return EPOCH + self._steps * STEP_SECONDS

    def step(self, speed: float, turn_rate: float) -> tuple[list[Motion | Observation], list[Ping]]:
        """Drive for one step. Returns what the robot sensed, with the radios' pings apart."""
        self._recent.append((self.time, *self.pose, *self._odometry))
        limit, before = ACCELERATION * STEP_SECONDS, self._velocity
        self._velocity = before + np.clip((speed, turn_rate) - before, -limit, limit)
        self._steps += 1
        distance, turn = (before + self._velocity) / 2 * STEP_SECONDS
        counted = distance + np.array([-0.5, 0.5]) * turn * robot.WHEEL_SEPARATION
        rolled = counted * self.faults[:2] / robot.WHEEL_RADIUS
        rolled += WHEEL_SLIP * np.sqrt(np.abs(counted)) * self._slip.normal(size=2)
        true = Pose() if self.stalled else _roll(rolled)
        self.pose = self.pose.then(true).wrapped()
        self._odometry = self._odometry.then(_roll(counted)).wrapped()

        events: list[Motion | Observation] = []
        if "imu" in self.sensors:
            rate = true.yaw / STEP_SECONDS + self._gyro.normal(
                self.faults.gyro_bias, robot.GYRO_NOISE
            )
            events.append(Gyro(self.time - STEP_SECONDS / 2, rate, math.nan))
        if self._steps % SENSOR_STEPS == 0:
            events += self._sightings() if "markers" in self.sensors and self.site.markers else []
            if uses_map(self.sensors):
                events.append(LaserScan(self.time, *self.scan(), lidar.SCANNER))
            elif "walls" in self.sensors:
                events.append(self._lines())
        if "wheels" in self.sensors:
            events.append(Odometry(self.time, self._odometry))
        pinging = "ranges" in self.sensors and self._steps % round(1 / RATE / STEP_SECONDS) == 0
        return events, self.radios.ping(self.pose) if pinging else []

    def scan(self) -> Scan:
        return lidar.sweep(self._paths()[:, :4], self.room.segments, self._lidar)

    def _paths(self) -> Array:
        return np.array([*self._recent, (self.time, *self.pose, *self._odometry)])

    def _lines(self) -> Lines:
        found = self._sweep.extract(self.scan(), lidar.track_of(self._paths()[:, [0, 4, 5, 6]]))
        return Lines(self.time, found.ends, found.covariances, lidar.SCANNER, found.sweep)

    def _sightings(self) -> list[Sighting]:
        camera, found = self.pose.then(self.camera), []
        spots = np.array([mark.position for mark in self.site.markers.values()])
        hidden = self.room.hidden(np.array([camera.x, camera.y, 0.1]), spots)
        for (name, mark), covered in zip(self.site.markers.items(), hidden, strict=True):
            x, y, facing = camera.to(Pose(*mark.position[:2], facing_of(mark, self.room)))
            distance, bearing, size = (
                math.hypot(x, y),
                math.atan2(y, x),
                mark.size or MarkerSettings.marker_size,
            )
            slant, pixels = (
                abs(wrap(facing - bearing - math.pi)),
                FOCAL * size / max(distance, 0.01),
            )
            in_view = abs(bearing) + 0.6 * pixels / FOCAL < robot.CAMERA_VIEW / 2
            if covered or not in_view or pixels * math.cos(slant) < MIN_MARKER_PIXELS:
                continue
            sigmas = distance * CORNER_PIXELS / pixels, CORNER_PIXELS / FOCAL
            noise = self._camera.normal(0.0, sigmas)
            found.append(
                Sighting(
                    self.time,
                    name,
                    distance * self._camera_scale + self._camera_offset + noise[0],
                    bearing + self._lens * bearing**3 + noise[1],
                    CAMERA,
                    *sigmas,
                )
            )
        return found
