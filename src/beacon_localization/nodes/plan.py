"""Which nodes a robot and its site need. Every file is checked here, before any node starts."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..errors import InputError
from ..files.calibration_file import stored_calibration
from ..files.documents import naming
from ..files.map_file import image_of
from ..files.parameter_file import read_parameters, read_sections
from ..files.site_file import read_place
from ..grid import NO_MAP
from ..pipeline.inputs import inputs_for
from ..settings import LocalizationSettings, Settings


class Plan(NamedTuple):
    executables: list[str]
    parameters: dict[str, dict[str, Any]]
    """By node."""

    def write(self, path: Path) -> str:
        """A file keeps each value's type, whatever its text looks like."""
        sections = {f"/**/{k}": {"ros__parameters": own} for k, own in self.parameters.items()}
        path.write_text(yaml.safe_dump(sections), encoding="utf-8")
        return str(path)


def plan(
    params: Path,
    namespace: str,
    given: Mapping[str, str],
    *,
    nav2: Path | None = None,
    one_process: bool = True,
    camera_node: bool = True,
    use_sim_time: bool = False,
) -> Plan:
    """`given` overrides the files. Its empty values are unset."""
    parameters = read_parameters(params, namespace, nav2)
    given = {name: value for name, value in given.items() if value}
    settings = LocalizationSettings.from_values(vars(parameters.localization) | given)
    # The node reads the map, which can be large; whether there is one is all that counts here.
    site = read_place(settings.site, "")
    paths = {"site": settings.site, "map": settings.map}
    paths["calibration"] = settings.calibration or parameters.ranges.calibration
    files = {name: str(Path(own).expanduser().resolve()) for name, own in paths.items() if own}
    if settings.map:
        if not (image := image_of(files["map"])).is_file():
            raise InputError(f"{files['map']}: its image {image} does not exist")
        site = replace(site, map=NO_MAP)
    stored_calibration(paths["calibration"])

    stated: dict[str, Settings] = {own.node: own for own in vars(parameters).values()}
    nodes = {settings.node: settings.as_values() | files}
    executables = ["all_in_one" if one_process else settings.node]
    for front in filter(None, (row.front_end for row in inputs_for(site, settings))):
        nodes[front.node] = stated[front.node].as_values() | {front.file: files.get(front.file, "")}
        if camera_node if front.heavy else not one_process:
            executables.append(front.node)
    nodes = {name: own | {"use_sim_time": use_sim_time} for name, own in nodes.items()}
    for path in filter(None, (nav2, params)):  # So that the node says what it makes of that.
        with naming(path):
            nodes |= {k: own for k, own in read_sections(path, namespace) if k == "amcl" and own}
    return Plan(executables, nodes)
