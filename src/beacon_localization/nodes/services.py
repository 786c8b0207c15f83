"""Services that take no arguments and answer in words."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ..errors import InputError


def offer(node: Node, name: str, action: Callable[[], str]) -> None:
    def serve(_: Any, response: Any) -> Any:
        try:
            response.message, response.success = action(), True
        except InputError as error:
            response.message, response.success = str(error), False
        node.get_logger().info(response.message)
        return response

    node.create_service(Trigger, name, serve)
