"""AprilTag and ArUco markers in a camera image, with OpenCV."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array

CORNER_PIXELS = 0.4
"""The standard deviation of a corner's place in the image."""
HEAD_ON = math.radians(20)
"""Nearer than this to head-on, a marker's tilt can flip, and none is reported."""
UNIT_CORNERS = np.array([[-0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 0]])


def opencv() -> Any:
    """Loaded on first use, since it takes 20 MB that a robot with no camera can spare."""
    import cv2

    return cv2


class Lens(NamedTuple):
    matrix: Array
    distortion: Array
    fisheye: bool = False


class Detection(NamedTuple):
    """A marker's centre, and the way that its printed side looks. Zero sigmas mean unknown."""

    marker: int
    position: Array
    distance_sigma: float = 0.0
    bearing_sigma: float = 0.0
    normal: Array = np.zeros(3)
    normal_sigma: float = 0.0

    def turned(self, rotation: Array) -> "Detection":
        return self._replace(position=rotation @ self.position, normal=rotation @ self.normal)


def dictionary(name: str) -> Any:
    aruco = opencv().aruco
    known = {key[5:].lower(): getattr(aruco, key) for key in dir(aruco) if key.startswith("DICT_")}
    key = name.lower().removeprefix("dict_")
    if key not in known:
        raise InputError(unknown_name("marker dictionary", name, known))
    return aruco.getPredefinedDictionary(known[key])


def pattern(family: str, marker: int) -> Array:
    """The marker's cells, its black border included: true where white."""
    codes = dictionary(family)
    if not 0 <= marker < len(codes.bytesList):
        raise InputError(
            f"{family} has no marker {marker}; its ids end at {len(codes.bytesList) - 1}"
        )
    aruco = opencv().aruco
    draw = getattr(aruco, "generateImageMarker", None) or aruco.drawMarker
    return draw(codes, marker, codes.markerSize + 2) > 127


class CornerFinder:
    def __init__(self, family: str) -> None:
        codes, aruco = dictionary(family), opencv().aruco
        modern = hasattr(aruco, "ArucoDetector")  # OpenCV 4.7 and later
        options = aruco.DetectorParameters() if modern else aruco.DetectorParameters_create()
        options.cornerRefinementMethod = aruco.CORNER_REFINE_SUBPIX
        self._detect: Callable[[Array], Sequence[Any]] = (
            aruco.ArucoDetector(codes, options).detectMarkers
            if modern
            else lambda image: aruco.detectMarkers(image, codes, parameters=options)
        )

    def find(self, image: Array) -> list[tuple[int, Array]]:
        """Each marker's id and corners, clockwise from its top left."""
        corners, ids, _ = self._detect(image)
        if ids is None or len(corners) != len(ids):  # OpenCV 5.1 can give ids with no corners.
            return []
        return [(int(i), quad.reshape(4, 2)) for i, quad in zip(ids.ravel(), corners, strict=True)]


def locate(marker: int, corners: Array, size: float, lens: Lens) -> Detection | None:
    """The marker in the optical frame: x right, y down, z ahead."""
    if corners.shape != (4, 2) or not (np.abs(corners) < 1e5).all():
        return None
    pixels, cv2 = corners.astype(float).reshape(4, 1, 2), opencv()
    undistort: Any = cv2.fisheye.undistortPoints if lens.fisheye else cv2.undistortPoints
    rays = undistort(pixels, lens.matrix, lens.distortion).reshape(4, 2)
    focal = lens.matrix[0, 0]
    side = focal * np.linalg.norm(rays - np.roll(rays, 1, axis=0), axis=1).max()
    if not side > 4.0:
        return None
    # In OpenCV 4.5, IPPE_SQUARE gives NaN for a marker that squarely faces the camera.
    found, turns, shifts, errors = cv2.solvePnPGeneric(
        size * UNIT_CORNERS, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE
    )
    if not found or not np.isfinite(shifts[0]).all():
        return None
    position = shifts[0].ravel()
    distance = float(np.linalg.norm(position))
    normal = cv2.Rodrigues(turns[0])[0][:, 2]
    slant = math.acos(min(abs(float(normal @ position)) / distance, 1.0))
    # Distance comes from the marker's size in the image, which a slant makes harder to read.
    blur = CORNER_PIXELS / side
    distance_sigma = distance * blur / math.sqrt(max(math.cos(slant), 0.1))
    misfits = focal * np.ravel(errors)
    decided = slant > HEAD_ON and misfits[-1] > 2.0 * misfits[0] + CORNER_PIXELS / 2
    normal_sigma = 0.05 + 3.0 * blur / math.sin(slant) if decided else 0.0
    return Detection(marker, position, distance_sigma, CORNER_PIXELS / focal, normal, normal_sigma)
