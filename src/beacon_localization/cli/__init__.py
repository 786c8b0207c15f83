"""The commands."""

from ..programs import guard_module_run

guard_module_run()

from .. import image_limit  # noqa: E402, F401
