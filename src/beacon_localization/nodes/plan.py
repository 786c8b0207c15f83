"""Which nodes a robot and its site need. Every file is checked here, before any node starts."""

from pathlib import Path

from ..errors import InputError
from ..files.calibration_file import stored_calibration
from ..files.parameter_file import read_parameters
from ..files.site_file import read_site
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
    if not settings.site:
        raise InputError("give the site file, as site:=/path/to/site.yaml")
    site_file = Path(settings.site).expanduser().resolve()
    site, files = read_site(site_file), {"site": str(site_file)}
    if calibration := settings.calibration or parameters.ranges.calibration:
        stored_calibration(calibration)
        files["calibration"] = str(Path(calibration).expanduser().resolve())

    nodes = {"all_in_one" if one_process else "localization": given | files}
    for front in filter(None, (row.front_end for row in inputs_for(site, settings))):
        if camera_node if front.heavy else not one_process:
            nodes[front.node] = {front.file: files.get(front.file, "")}
    return nodes
