"""Indoor localization from beacon ranges, wheels, camera markers and walls.

    localizer = Localizer(read_site("site.yaml"))
    for estimate in localizer.add(Odometry(stamp, Pose(x, y, yaw))): ...

docs/library.md describes these names. They are imported on first use, so that a command or a node
loads only what it needs.
"""

from importlib import import_module, util

TYPE_CHECKING = False  # As typing's, whose import would delay the programs' Ctrl-C handler.
if TYPE_CHECKING:
    from .api import *  # noqa: F403


def __getattr__(name: str) -> object:
    if util.find_spec(f"{__name__}.{name}"):  # Python asks here before it imports a submodule.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return import_module(".api", __name__).__all__
