"""Which files a command may replace: its own earlier output, and never an input.

A command lists its outputs and calls `check_outputs` before it starts work. Earlier output is
recognised by its content, so that this also holds for copies and for files from other releases.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..localizer.parts import calibration_sections
from .documents import mapping, naming, parse, read_text

HEAD_BYTES = 65_536
"""Enough to hold any header that we write."""


class Kind(NamedTuple):
    """A kind of output. `recognise` says whether an existing file is of this kind."""

    name: str
    recognise: Callable[[Path], bool]
    updatable: bool = False
    """It may be an input too: the command carries its content over, and keeps a backup."""

    def matches(self, path: Path) -> bool:
        return path.is_file() and self.recognise(path)

    def beside(self, witnesses: Mapping[Path, "Kind"]) -> "Kind":
        """For a format that others write too: it is ours only where one of the witnesses is."""
        vouched = any(kind.matches(path) for path, kind in witnesses.items())
        return self._replace(recognise=lambda path: vouched and self.recognise(path))


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEAD_BYTES)


def starting(name: str, pattern: bytes) -> Kind:
    """Files whose start matches a regular expression."""
    return Kind(name, lambda path: re.match(pattern, _head(path), re.DOTALL) is not None)


def csv_with(name: str, *columns: str) -> Kind:
    """CSV files that have these columns, among any others."""
    wanted = {column.encode() for column in columns}
    return Kind(name, lambda path: wanted <= {*_head(path).splitlines()[0].split(b",")})


def picture(name: str, width: int, height: int, writer: bytes = b"Matplotlib") -> Kind:
    """PNG files of this size in pixels, whose metadata name the writer."""
    size = re.escape(width.to_bytes(4, "big") + height.to_bytes(4, "big"))
    return starting(name, rb"\x89PNG.{8}IHDR" + size + rb".{0,100}" + writer)


def _document(name: str, *sections: str) -> Kind:
    """YAML files, typed or written, that have one of these sections or none as yet."""

    def recognise(path: Path) -> bool:
        with suppress(InputError, UnicodeError):
            keys = {str(key).lower() for key in mapping(parse(read_text(path)))}
            return not keys.isdisjoint(sections) or keys <= {"format_version", "written_by"}
        return False

    return Kind(name, recognise, updatable=True)


SITE = _document("a site file", "beacons", "markers", "walls", "targets")
CALIBRATION = _document("a calibration file", "ranges", "noise", *calibration_sections())
MODEL = _document("a blocked-link model", "inputs", "bias")


def check_outputs(outputs: Mapping[Path, Kind], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse unless every output can be written with no loss."""
    sources = [source for source in inputs if source and source.exists()]
    places: dict[str, Path] = {}
    for path, kind in outputs.items():
        with naming(path):
            if (twin := places.setdefault(place := os.path.realpath(path), path)) != path:
                raise InputError(f"this is the same file as {twin}, which is written too")
            if not (path.is_char_device() or path.is_fifo()):  # /dev/stdout holds nothing to lose.
                _check_folder(Path(place).parent)
                with suppress(FileNotFoundError):
                    _check_existing(Path(place), kind, sources)


def _check_folder(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and a folder is needed there")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"there is no permission to write in {nearest}")


def _check_existing(path: Path, kind: Kind, sources: list[Path]) -> None:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise InputError("this is a folder, and the name of a file is needed")
    if not kind.updatable and any(map(path.samefile, sources)):
        raise InputError("this is also an input, so it is not overwritten; choose another output")
    if not (path.is_file() and (status.st_size == 0 or kind.recognise(path))):
        raise InputError(
            f"this exists and is not {kind.name}, so it is not overwritten; "
            "move it or choose another output"
        )
