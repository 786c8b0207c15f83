"""Import this first, and OpenCV refuses a huge picture from its header, before it takes gigabytes.

OpenCV reads the limit once, as it loads. It holds for the whole process and its children, so only
our own programs import this.
"""

import os

from .settings import MAX_PIXELS

os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(MAX_PIXELS)
