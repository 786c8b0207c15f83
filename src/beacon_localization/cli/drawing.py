"""What the commands' pictures share."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..site import Site

BLUE, ORANGE, GREEN, GREY, RED = "#1f6fb4", "#e8871e", "#2a9d5c", "#777777", "#c8372d"
MAX_LABELS = 40

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # Ids are text, even with a dollar in them.
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
)


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return stream.getvalue()


def draw_site(axes: Axes, site: Site) -> None:
    axes.add_collection(LineCollection(list(site.walls), colors="black", linewidths=2))
    for marks, symbol, colour, label in (
        (site.beacons, "^", RED, "beacons"),
        (site.markers, "s", GREEN, "markers"),
    ):
        if marks:
            spots = np.array([mark.position[:2] for mark in marks.values()])
            axes.plot(*spots.T, symbol, color=colour, label=label, zorder=3)
            for name, spot in zip(marks, spots, strict=True) if len(marks) <= MAX_LABELS else ():
                axes.annotate(name, spot, xytext=(5, 5), textcoords="offset points", color=colour)
    axes.set(xlabel="x, m", ylabel="y, m", aspect="equal")
    axes.autoscale()
