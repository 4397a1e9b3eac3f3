"""Calls to other nodes' services. They have a node and a thread of their own, so they cost the topics nothing."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

from sim_ros.buses.bus import Shield


class Clients:
    """Names are relative to the namespace of `node`. Any thread may call."""

    def __init__(self, node: Any, name: str) -> None:
        self._node = rclpy.create_node(
            f"_{node.get_name()}_{name}",  # hidden
            context=node.context,
            namespace=node.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="clients", daemon=True)
        self._thread.start()

    def is_ready(self, name: str, kind: Any) -> bool:
        return bool(self._client(name, kind).service_is_ready())

    def call(self, name: str, kind: Any, /, **fields: Any) -> "Future[Any]":
        """A request that is sent before the service `is_ready` is lost."""
        answer: Future[Any] = Future()
        asked = self._client(name, kind).call_async(kind.Request(**fields))
        asked.add_done_callback(lambda done: answer.set_result(done.result()))
        return answer

    def listen(self, name: str, kind: Any, notice: Callable[[], None]) -> None:
        """To a latched topic."""
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._node.create_subscription(kind, name, lambda _data: notice(), qos, raw=True)

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown(timeout_sec=0.0)
        self._node.destroy_node()

    def _client(self, name: str, kind: Any) -> Any:
        with self._lock:
            if name not in self._clients:
                self._clients[name] = self._node.create_client(kind, name)
            return self._clients[name]

    def _spin(self) -> None:
        shield = Shield("Taking a service's answer")
        while not self._closing:
            with shield:
                self._executor.spin_once(timeout_sec=0.5)
