"""beaconloc markers: sheets to print, at exact size."""

import io
import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from ..errors import InputError
from ..estimation.gaussian import Array
from ..files.documents import write_whole
from ..files.outputs import Kind, check_outputs
from ..files.site_file import read_site
from ..perception.markers import pattern
from ..settings import MarkerSettings
from ..site import id_value
from . import common

PAPERS = {"A4": (210, 297), "A3": (297, 420), "A2": (420, 594), "A1": (594, 841), "A0": (841, 1189)}
MM_PER_INCH = 25.4
POINTS_PER_INCH = 72


def markers(
    out: Annotated[Path, typer.Option(help="The PDF file to write.")],
    ids: Annotated[list[int] | None, typer.Argument(help="Which markers; or give --site.")] = None,
    site: common.SitePath = None,
    size: Annotated[
        float,
        typer.Option(
            min=0.01, help="The black square's side in metres, where the site gives none."
        ),
    ] = MarkerSettings.marker_size,
    dictionary: Annotated[
        str, typer.Option(help="The markers' family.")
    ] = MarkerSettings.dictionary,
) -> None:
    typed = read_site(site).markers if site else {}
    sizes = {id_value(name) or 0: mark.size or size for name, mark in typed.items()}
    sizes = {number: sizes.get(number, size) for number in ids or sizes}
    if not sizes:
        raise InputError("name the markers' ids, or give a site that has markers")
    if out.suffix.lower() != ".pdf":
        raise InputError(f"{out}: the sheets are a PDF, so the name must end in .pdf")
    check_outputs({out: Kind("an earlier set of marker sheets", _holds_sheets)}, [site])
    stream = io.BytesIO()
    with PdfPages(stream) as pages:
        for number, metres in sizes.items():
            pages.savefig(
                sheet(pattern(dictionary, number), 1000 * metres, f"{dictionary}, marker {number}")
            )
    write_whole(out, stream.getvalue())
    print(f"wrote {len(sizes)} sheets to {out}; print at 100%, and measure a black square")


def _holds_sheets(path: Path) -> bool:
    """A PDF from Matplotlib, on our papers."""
    content, millimetres = path.read_bytes(), MM_PER_INCH / POINTS_PER_INCH
    pages = {
        (round(float(width) * millimetres), round(float(height) * millimetres))
        for width, height in re.findall(rb"/MediaBox \[ 0 0 (\d+\.\d+) (\d+\.\d+) \]", content)
    }
    return b"/Creator (Matplotlib" in content and bool(pages) and pages <= {*PAPERS.values()}


def sheet(cells: Array, side: float, title: str) -> Figure:
    """`side` is in millimetres. The paper leaves a white border of at least half a cell."""
    cell = side / len(cells)
    paper = next((name for name, (width, _) in PAPERS.items() if width >= side + cell), None)
    if paper is None:
        raise InputError(f"a marker of {side:g} mm does not fit on A0 paper")
    width, height = PAPERS[paper]
    figure = Figure((width / MM_PER_INCH, height / MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    square, corner = (
        np.array([(0, 0), (1, 0), (1, 1), (0, 1)]),
        (np.array([width, height]) - side) / 2,
    )
    # One outline for all black cells: separate ones would print with hairlines between them.
    polygons = corner + cell * (np.argwhere(~cells)[:, None, ::-1] + square)
    axes.add_patch(PathPatch(Outline.make_compound_path_from_polys(polygons), color="black", lw=0))
    caption = (
        f"{title}. This edge is the bottom. Print on {paper} at 100%: the square is {side:g} mm."
    )
    axes.text(width / 2, height - 12, caption, ha="center", fontsize=9, color="grey")
    return figure
