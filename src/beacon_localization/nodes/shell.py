"""What every node shares: parameters, subscriptions, diagnostics, and a clean start and stop."""

import gc
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any, Generic, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..files.parameter_file import EVERY_NAME, belongs_to_ros
from ..interrupts import SIGNALS, on_interrupt
from ..messages.fields import Message
from ..settings import Settings
from .inbox import DEPTH, Inbox

SettingsT = TypeVar("SettingsT", bound=Settings)

# Best effort matches every publisher.
SENSOR = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
COMMAND = QoSProfile(depth=1)
SILENT_SECONDS = 3.0
"""s. The slowest sensor sends more often."""
TICK_SECONDS = 1.0
"""The period of `every_second`, and so the most that a stall adds to `awake`."""
MAX_COMPLAINTS = 100
"""Different ones. Bounds the memory and the log in a flood."""
STARVED = "this computer is too busy to keep up, so old messages are skipped"


class Shell(Node, Generic[SettingsT]):
    """`adjustable` names the parameters that may change while the node runs.

    `inbox` is that of another node in this process.
    """

    def __init__(
        self,
        kind: type[SettingsT],
        adjustable: Sequence[str] = (),
        inbox: Inbox | None = None,
        **options: Any,
    ) -> None:
        self.inbox = inbox or Inbox(lambda: self.complain(STARVED))
        super().__init__(kind.node, **options)
        self.settings = self._declare(kind, adjustable, self.inherit(options))
        self.simulated = self.get_parameter("use_sim_time").value
        self._heard: dict[str, float] = {}
        self._ticked, self._awake = time.monotonic(), 0.0
        self._complaints: dict[str, float] = {}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.repeat(TICK_SECONDS, self._tick)

    def repeat(self, seconds: float, action: Callable[[], None]) -> None:
        """In steady time, so that a simulator's silent clock is reported too."""
        self.create_timer(seconds, action, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def inherit(self, options: dict[str, Any]) -> dict[str, Any]:
        """Values for the parameters that are not given. `options` are those of the node."""
        return {}

    def now(self) -> float:
        """In a handler, when its message came."""
        if self.simulated:
            return self.get_clock().now().nanoseconds * 1e-9
        return self.inbox.came or time.time()

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Executors ask for these."""
        return filter(self.inbox.is_watched, super().subscriptions)

    def awake(self) -> float:
        """Seconds that the node has run. Its own stalls are left out: it could not hear in them."""
        return self._awake + min(time.monotonic() - self._ticked, TICK_SECONDS)

    def listen(
        self,
        kind: Any,
        topic: str,
        handle: Callable[[Message], object],
        qos: QoSProfile = SENSOR,
        read: Callable[[bytes], Message] | None = None,
    ) -> Any:
        """Subscribe. `read` makes each message from its bytes, in place of rclpy."""

        def receive(message: Message) -> None:
            self.hear(topic, handle, read(message) if read else message)

        raw = read is not None
        if qos is not SENSOR:
            return self.create_subscription(
                kind, topic, lambda message: self.inbox.deliver_now(receive, message), qos, raw=raw
            )
        subscription: Any = self.create_subscription(
            kind, topic, lambda message: self.inbox.deliver(subscription, message), qos, raw=raw
        )
        self.inbox.handlers[subscription] = receive
        return subscription

    def hear(self, topic: str, handle: Callable[[Message], object], message: Message) -> None:
        """A message that cannot be used is complained of, and the node goes on."""
        self._heard[topic] = self.awake()
        try:
            handle(message)
        except InputError as error:
            self.complain(f"{topic}: {error}")

    def destroy_subscription(self, subscription: Any) -> bool:
        self.inbox.handlers.pop(subscription, None)
        return super().destroy_subscription(subscription)

    def complain(self, text: str) -> None:
        """Log a fault once, and show it in the diagnostics while it keeps happening."""
        if text in self._complaints or len(self._complaints) < MAX_COMPLAINTS:
            if text not in self._complaints:
                self.get_logger().warning(text)
            self._complaints[text] = self.awake()

    def has_heard(self, topic: str) -> bool:
        return topic in self._heard

    def silence(self, *topics: str) -> list[str]:
        """A sentence where none of these alternatives has been heard of late."""
        last = max(self._heard.get(topic, 0.0) for topic in topics)
        if self.awake() - last < SILENT_SECONDS:
            return []
        return [f"no messages on {' or '.join(self.resolve_topic_name(topic) for topic in topics)}"]

    def every_second(self) -> None:
        """Housekeeping, which ends in a call of `report`."""

    def report(
        self, summary: str, faults: list[str], values: dict[str, object], failed: bool = False
    ) -> None:
        if not self._diagnostics.get_subscription_count():
            return
        now = self.awake()
        faults = faults + [
            text for text, at in self._complaints.items() if now - at < SILENT_SECONDS
        ]
        level = (
            DiagnosticStatus.ERROR
            if failed
            else DiagnosticStatus.WARN
            if faults
            else DiagnosticStatus.OK
        )
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name().lstrip("/"),
            hardware_id=self.get_namespace(),
            message="; ".join(filter(None, [summary, *faults])) or "ok",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _tick(self) -> None:
        self._awake, self._ticked = self.awake(), time.monotonic()
        self.simulated = self.get_parameter("use_sim_time").value
        self.every_second()

    def _declare(
        self, kind: type[SettingsT], adjustable: Sequence[str], inherited: dict[str, Any]
    ) -> SettingsT:
        own = {item.name: item for item in fields(kind)}
        # rclpy has no public list of what was given. Under /**, a name may be another node's.
        given = {
            name: list(parameter.value) if hasattr(parameter.value, "typecode") else parameter.value
            for name, parameter in self._parameter_overrides.items()
            if parameter.value is not None
            and not belongs_to_ros(name)
            and (name in own or name not in EVERY_NAME)
        }
        settings = kind.from_values(inherited | given)
        for name, item in own.items():
            value = getattr(settings, name)
            descriptor = ParameterDescriptor(
                description=item.metadata["description"],
                dynamic_typing=True,
                read_only=name not in adjustable,
            )
            self.declare_parameter(
                name, list(value) if isinstance(value, tuple) else value, descriptor, True
            )
        return settings


def new_executor() -> Executor:
    """The events executor costs a fifth as much for each message. Early Jazzy lacks it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor()
    return EventsExecutor()


def spin(*factories: Callable[[], Node]) -> None:
    spin_all(factory() for factory in factories)


def spin_all(making: Iterator[Node]) -> None:
    """Make nodes and run them until SIGINT or SIGTERM. A wrong file or parameter ends in one
    message."""
    stop: list[int] = []
    # Only noted, since ros2 launch and the terminal may each send one, at any moment.
    on_interrupt(stop.append)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        nodes = list(making)
    except (InputError, RuntimeError) as error:  # The latter is rcl refusing a parameter file.
        sys.exit(f"error: {error}")
    gc.freeze()  # Or each full collection would walk through every imported module.
    executor = new_executor()
    for node in nodes:
        executor.add_node(node)
    try:
        while not stop:
            executor.spin_once(timeout_sec=0.5)
    finally:
        for number in SIGNALS:  # Python drops its handlers as it exits, and keeps this.
            signal.signal(number, signal.SIG_IGN)
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()
