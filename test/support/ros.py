"""Real nodes on one executor, talking over DDS, and a probe that plays the robot."""

import contextlib
import subprocess
import sys
import time
from collections import defaultdict

import pytest

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

LONGEST_TURN = 0.01
"""Seconds. A turn of the executor that takes longer has been paused."""


@contextlib.contextmanager
def running(node, *parameters, before=()):
    """One of our nodes in a process of its own. `before` is a command to run it through."""
    command = [*before, sys.executable, "-m", f"beacon_localization.nodes.{node}", "--ros-args"]
    with subprocess.Popen([*command, *(word for p in parameters for word in ("-p", p))]) as process:
        try:
            yield process
        finally:
            process.kill()


class Graph:
    def __enter__(self):
        self.context = Context()
        rclpy.init(args=[], context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.probe = rclpy.create_node("probe", context=self.context)
        self.executor.add_node(self.probe)
        self.heard, self._publishers = defaultdict(list), {}
        self.listen(DiagnosticArray, "/diagnostics")
        return self

    def __exit__(self, *_):
        for node in self.executor.get_nodes():
            node.destroy_node()
        self.executor.shutdown()
        rclpy.shutdown(context=self.context)

    def start(self, kind, namespace="", arguments=(), **parameters):
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        node = kind(
            context=self.context,
            namespace=namespace,
            parameter_overrides=overrides,
            cli_args=["--ros-args", *arguments],
        )
        self.executor.add_node(node)
        return node

    def stop(self, node):
        self.executor.remove_node(node)
        node.destroy_node()

    def listen(self, kind, topic, qos=1000):
        if topic not in self.heard:
            self.probe.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def connect(self, kind, topic, qos=100):
        """Our publisher on a topic, once it has a subscriber."""
        if topic not in self._publishers:
            publisher = self._publishers[topic] = self.probe.create_publisher(kind, topic, qos)
            self.until(publisher.get_subscription_count)
            self.spin(0.1)
        return self._publishers[topic]

    def publish(self, topic, message, qos=100):
        self.connect(type(message), topic, qos).publish(message)

    def call(self, service, kind=Trigger):
        client = self.probe.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request())
        self.until(future.done)
        return future.result()

    def spin(self, seconds, done=lambda: False):
        """Time in which this process stood still does not count. Returns whether it is done."""
        while seconds > 0 and not done():
            start = time.monotonic()
            self.executor.spin_once(timeout_sec=0.002)
            seconds -= min(time.monotonic() - start, LONGEST_TURN)
        return bool(done())

    def drain(self):
        """Run until nothing has been ready for a moment."""
        with contextlib.suppress(TimeoutException):
            while True:
                handler, _, _ = self.executor.wait_for_ready_callbacks(timeout_sec=0.001)
                handler()
                handler.result()

    def until(self, condition, seconds=30.0):
        """A pause counts for a second at most."""
        last = time.monotonic()
        while not condition():
            assert seconds > 0, "the graph never came to the expected state"
            self.executor.spin_once(timeout_sec=0.002)
            last, before = time.monotonic(), last
            seconds -= min(last - before, 1.0)

    def latest(self, node):
        """The values in this node's newest diagnostics."""
        statuses = [status for array in self.heard["/diagnostics"] for status in array.status]
        own = [status for status in statuses if status.name == node]
        return {pair.key: pair.value for pair in own[-1].values} if own else {}

    def said(self, words):
        statuses = [status for array in self.heard["/diagnostics"] for status in array.status]
        texts = [text for s in statuses for text in (s.message, *(pair.value for pair in s.values))]
        return any(words in text for text in texts)
