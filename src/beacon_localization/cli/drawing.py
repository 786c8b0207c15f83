"""What the commands' pictures share."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D

from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..grid import Grid
from ..site import Site

BLUE, ORANGE, GREEN, GREY, RED = "#1f6fb4", "#e8871e", "#2a9d5c", "#777777", "#c8372d"
MAX_LABELS, MAX_PIXELS = 40, 1500

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # Ids are text, even with a dollar in them.
        "font.size": 9,
        "axes.titley": 1.0,  # Or all labels would be laid out once more, to find room for it.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
)


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return stream.getvalue()


def write_page(
    file: Path, template: str, figures: Mapping[str, Figure | None], values: Mapping[str, Any]
) -> None:
    """One file that holds its pictures."""
    pictures = {k: base64.b64encode(png(own)).decode() for k, own in figures.items() if own}
    page = Environment(loader=PackageLoader(__package__), autoescape=True).get_template(template)
    write_whole(file, page.render(values, pictures=pictures))


def peaks(times: Array, values: Array) -> tuple[Array, Array]:
    """No more points than a picture has pixels, and each the largest of those it stands for."""
    firsts = np.arange(0, len(values), len(values) // MAX_PIXELS + 1)
    return times[firsts], np.maximum.reduceat(values, firsts) if len(values) else values


def wide_scale(axes: Axes, linear: float) -> None:
    """Where the values need it, logarithmic beyond `linear`. So nothing is cut off."""
    if np.abs(axes.get_ylim()).max() > 10 * linear:
        axes.set_yscale("symlog", linthresh=linear)
        axes.yaxis.set_major_formatter("{x:g}")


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
