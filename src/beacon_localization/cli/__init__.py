"""The commands."""

from .. import image_limit  # noqa: F401
