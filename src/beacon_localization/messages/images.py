"""Camera images as grey arrays, and CameraInfo as a lens."""

import numpy as np

from ..errors import InputError, unknown_name
from ..estimation.gaussian import Array
from ..perception.markers import Lens, opencv
from ..settings import MAX_PIXELS
from .fields import Message

ENCODINGS = {  # Bytes a pixel, and the byte that shows brightness best.
    **dict.fromkeys(("mono8", "8uc1", "nv12", "nv21", "nv24"), (1, 0)),
    **dict.fromkeys(("rgb8", "bgr8", "8uc3"), (3, 1)),
    **dict.fromkeys(("rgba8", "bgra8", "8uc4"), (4, 1)),
    **dict.fromkeys(("yuv422", "uyvy", "mono16"), (2, 1)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 0)),
}
OFF_CENTRE = 0.15
"""Share of the image. No lens is mounted further off the middle of its sensor."""


def decode(data: Array, name: str) -> Array:
    """The bytes of a picture file, in grey."""
    cv2 = opencv()
    try:
        grey = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
    except cv2.error:  # It is empty, or its header claims too many pixels.
        grey = None
    if grey is None or grey.size > MAX_PIXELS:
        raise InputError(f"{name} cannot be decoded, or is past the limit of {MAX_PIXELS} pixels")
    return grey


def grey_image(message: Message) -> Array:
    """From an Image or a CompressedImage."""
    data = np.frombuffer(message.data, dtype=np.uint8)
    if not hasattr(message, "encoding"):
        return decode(data, f"a compressed image of format '{message.format}'")
    height, width, encoding = message.height, message.width, message.encoding.lower()
    if height * width > MAX_PIXELS:
        raise InputError(f"an image is {width} × {height}; the limit is {MAX_PIXELS} pixels")
    if encoding not in ENCODINGS:
        raise InputError(unknown_name("image encoding", message.encoding, ENCODINGS))
    size, byte = ENCODINGS[encoding]
    if encoding == "mono16" and message.is_bigendian:
        byte = 0
    if message.step < width * size or len(data) < height * message.step or not height * width:
        raise InputError(
            f"an image's {len(data)} bytes do not make {width} × {height} of {encoding}"
        )
    rows = data[: height * message.step].reshape(height, message.step)
    return np.ascontiguousarray(rows[:, byte : width * size : size])


def lens_of(info: Message, rectified: bool = False) -> Lens:
    """A rectified image has no distortion left, and the projection matrix for its own."""
    matrix, distortion = np.reshape(info.k, (3, 3)), np.array(info.d, dtype=float)
    if not (
        np.isfinite([*matrix.ravel(), *distortion]).all() and min(matrix[0, 0], matrix[1, 1]) > 0
    ):
        raise InputError(
            "the camera is not calibrated: its CameraInfo has no focal length. Run "
            "camera_calibration, and give the result to the camera's driver"
        )
    width, height = info.width or 2 * matrix[0, 2], info.height or 2 * matrix[1, 2]
    if (
        max(
            abs(matrix[0, 2] - width / 2) - OFF_CENTRE * width,
            abs(matrix[1, 2] - height / 2) - OFF_CENTRE * height,
        )
        > 0
    ):
        raise InputError(
            f"the camera's calibration has its centre at {matrix[0, 2]:.0f}, "
            f"{matrix[1, 2]:.0f}, so "
            f"it is for another image size than {info.width} × {info.height}; calibrate at this "
            "size"
        )
    if rectified:
        projection = np.reshape(info.p, (3, 4))[:, :3]
        return Lens(projection if projection[0, 0] > 0 else matrix, np.zeros(14))
    fisheye = info.distortion_model in ("equidistant", "fisheye")
    size = 4 if fisheye else 14
    return Lens(matrix, np.append(distortion, np.zeros(size))[:size], fisheye)
