"""Which nodes a robot and its site need. Every file is checked here, before any node starts."""

from dataclasses import replace
from pathlib import Path

from ..files.calibration_file import stored_calibration
from ..files.map_file import image_of
from ..files.parameter_file import read_parameters
from ..files.site_file import read_place
from ..grid import NO_MAP
from ..pipeline.inputs import inputs_for
from ..settings import LocalizationSettings


def plan(
    params: Path,
    namespace: str,
    *,
    one_process: bool = False,
    camera_node: bool = True,
    **given: str,
) -> dict[str, dict[str, str]]:
    """Each executable, with what it is told beyond the parameter file. Empty values are unset."""
    parameters = read_parameters(params, namespace)
    given = {name: value for name, value in given.items() if value}
    settings = LocalizationSettings.from_values(vars(parameters.localization) | given)
    # The node reads the map, which can be large; whether there is one is all that counts here.
    site = read_place(settings.site, "")
    files = {
        name: str(Path(path).expanduser().resolve())
        for name in ("site", "map")
        if (path := getattr(settings, name))
    }
    if settings.map:
        image_of(files["map"])
        site = replace(site, map=NO_MAP)
    if site.map:
        given["scan_topic"] = settings.scan_topic
    if calibration := settings.calibration or parameters.ranges.calibration:
        stored_calibration(calibration)
        files["calibration"] = str(Path(calibration).expanduser().resolve())

    nodes = {"all_in_one" if one_process else "localization": given | files}
    for front in filter(None, (row.front_end for row in inputs_for(site, settings))):
        if camera_node if front.heavy else not one_process:
            nodes[front.node] = {front.file: files.get(front.file, "")}
    return nodes
