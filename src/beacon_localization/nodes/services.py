"""Services that take no arguments and answer in words."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ..errors import InputError
from ..files.calibration_file import calibration_text
from ..files.documents import write_keeping
from ..files.outputs import CALIBRATION, check_outputs
from ..record import Calibration


def offer(node: Node, name: str, action: Callable[[], str]) -> None:
    def serve(_: Any, response: Any) -> Any:
        try:
            response.message, response.success = action(), True
        except InputError as error:
            response.message, response.success = str(error), False
        node.get_logger().info(response.message)
        return response

    node.create_service(Trigger, name, serve)


def save_calibration(name: str, calibration: Calibration) -> str:
    """Write the file that a node's parameter names. Returns the service's answer."""
    path = Path(name).expanduser()
    check_outputs({path: CALIBRATION})
    return write_keeping(path, calibration_text(calibration))
