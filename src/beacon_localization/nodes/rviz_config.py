"""rviz's configuration, with the view on the site, and with Nav2's displays where it runs."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from ..site import Site

PIXELS = (1100, 800)
"""Of the view, in a window of the size that the configuration asks for."""
LEAST_SIZE, LETTERS = 6.0, 32
"""m. The smallest view, and the lines of text that would fill its height."""


class View(NamedTuple):
    """The middle of a site, and its size."""

    x: float
    y: float
    width: float
    height: float

    @staticmethod
    def of(site: Site) -> View:
        points = site.points()
        if site.map and (occupied := site.map.occupied).any():
            rows, columns = (np.flatnonzero(occupied.any(axis=k))[[0, -1]] for k in (1, 0))
            corners = site.map.place(columns + 1j * rows[:, None]).ravel()
            points = np.vstack([points, np.column_stack([corners.real, corners.imag])])
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
        return View(*((low + high) / 2).tolist(), *(high - low).tolist())

    @property
    def letter(self) -> float:
        """The height of text that can be read when the whole site is in view."""
        return max(self.height, self.width * PIXELS[1] / PIXELS[0], LEAST_SIZE) / LETTERS


def write_config(path: Path, folder: Path, site: Site, frame: str, scan: str, nav2: bool) -> str:
    """`folder` has localization.rviz, and navigation.rviz with what Nav2 adds to it."""
    config = yaml.safe_load((folder / "localization.rviz").read_text())
    manager, view = config["Visualization Manager"], View.of(site)
    if nav2:
        more = yaml.safe_load((folder / "navigation.rviz").read_text())
        config["Panels"] += more["Panels"]
        for name, entries in more["Visualization Manager"].items():
            manager[name] += entries
    manager["Global Options"]["Fixed Frame"] = frame
    next(own for own in manager["Displays"] if own["Name"] == "Scan")["Topic"]["Value"] = scan
    scale = PIXELS[1] / (view.letter * (LETTERS + 9))
    manager["Views"]["Current"] |= {"X": view.x, "Y": view.y + 3 * view.letter, "Scale": scale}
    path.write_text(yaml.safe_dump(config))
    return str(path)
