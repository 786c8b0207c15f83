"""What the commands' pictures share."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D

from ..grid import Grid
from ..site import Site

BLUE, ORANGE, GREEN, GREY, RED = "#1f6fb4", "#e8871e", "#2a9d5c", "#777777", "#c8372d"
MAX_LABELS, MAX_PIXELS = 40, 1500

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


def draw_map(axes: Axes, grid: Grid) -> None:
    """The view takes in what has been mapped, and none of the unknown round it."""
    grid = grid.coarser(max(grid.cells.shape) // MAX_PIXELS + 1)
    shades = np.select([grid.occupied, grid.free], [0.25, 1.0], 0.9)
    place = Affine2D().scale(grid.resolution).rotate(grid.origin.yaw).translate(*grid.origin[:2])
    extent = (0, shades.shape[1], 0, shades.shape[0])
    image = AxesImage(axes, cmap="gray", norm=Normalize(0, 1), origin="lower", extent=extent)
    image.set(data=shades, transform=place + axes.transData, clip_path=axes.patch)
    axes.add_image(image)
    rows, columns = np.nonzero(grid.occupied)
    spots = grid.place(columns + 1j * rows)
    axes.update_datalim(np.column_stack([spots.real, spots.imag]))


def draw_site(axes: Axes, site: Site) -> None:
    if site.map:
        draw_map(axes, site.map)
    else:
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
