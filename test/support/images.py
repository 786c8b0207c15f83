import math

import cv2
import numpy as np

from beacon_localization.perception.markers import UNIT_CORNERS, pattern

MATRIX = np.array([[530.0, 0, 319.5], [0, 530.0, 239.5], [0, 0, 1]])


def picture(position, tilt=0.0, family="apriltag_36h11", marker=7, size=0.2):
    """A marker at this place in the optical frame, drawn large and then shrunk, as a lens blurs."""
    cells = pattern(family, marker)
    flat = np.kron(cells, np.full((40, 40), 255)).astype(np.uint8)
    turn = (
        cv2.Rodrigues(np.array([0.0, tilt, 0.0]))[0]
        @ cv2.Rodrigues(np.array([math.pi, 0.0, 0.0]))[0]
    )
    rays = (size * UNIT_CORNERS @ turn.T + position) @ MATRIX.T
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * len(flat) - 0.5
    warp = cv2.getPerspectiveTransform(
        square.astype("f4"), (4 * rays[:, :2] / rays[:, 2:] + 1.5).astype("f4")
    )
    large = cv2.warpPerspective(flat, warp, (2560, 1920), borderValue=255)
    return cv2.resize(large, (640, 480), interpolation=cv2.INTER_AREA)


def encoded(grey, encoding, padding=0):
    if encoding in ("png", "jpeg"):
        return {"format": encoding, "data": cv2.imencode(f".{encoding}", grey)[1].tobytes()}
    flat = np.full_like(grey, 128)
    planes = {
        "mono8": [grey],
        "bgra8": [grey] * 3 + [flat],
        "yuv422": [flat, grey],
        "yuv422_yuy2": [grey, flat],
    }
    rows = np.pad(
        np.dstack(planes.get(encoding, [grey] * 3)).reshape(480, -1), ((0, 0), (0, padding))
    )
    return {
        "encoding": encoding,
        "height": 480,
        "width": 640,
        "step": rows.shape[1],
        "data": rows.tobytes(),
    }
