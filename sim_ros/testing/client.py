"""An rclpy node for tests. It spins only while one of its methods waits, so a test needs no threads or locks."""

import importlib
import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sim_ros.buses.bus import NODE_NAME

Result = TypeVar("Result")

PATIENCE = 600.0  # s of wall time; a machine's first run compiles
SPIN_SECONDS = 0.05
REPEAT_SECONDS = 0.05  # well inside cmd_vel's time-out


def wait_until(
    done: Callable[[], Result],
    meanwhile: Callable[[], object] = lambda: time.sleep(0.02),
    what: str | Callable[[], object] = "a condition",
    timeout: float = PATIENCE,
) -> Result:
    """The first true value of `done`. `what` is for the TimeoutError; a function is called only then."""
    deadline = time.monotonic() + timeout
    while not (result := done()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        meanwhile()
    return result


class SimulatorError(Exception):
    """A service refused. `code` is simulation_interfaces' result."""

    def __init__(self, service: str, code: int, message: str) -> None:
        super().__init__(f"{service} gave result {code}: {message}")
        self.code, self._given = code, (service, code, message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given


def _interface(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class Client:
    """Names are relative to `namespace`, the simulator's. Each wait raises TimeoutError after `timeout` seconds."""

    def __init__(
        self, namespace: str = "", timeout: float = PATIENCE, name: str = "tester", ros_arguments: Sequence[str] = ()
    ) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.timeout = timeout
        self._context = rclpy.Context()
        rclpy.init(
            args=list(ros_arguments), context=self._context, signal_handler_options=rclpy.SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node(
            f"{name}_{os.getpid()}",
            namespace=namespace,
            context=self._context,
            automatically_declare_parameters_from_overrides=True,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}
        self._services: dict[str, Any] = {}

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def spin_until(self, done: Callable[[], Result], what: str | Callable[[], object] = "a condition") -> Result:
        return wait_until(done, lambda: self._executor.spin_once(timeout_sec=SPIN_SECONDS), what, self.timeout)

    def spin_forever(self) -> None:
        self._executor.spin()

    def listen(self, kind: Any, topic: str, qos: Any = 10) -> list[Any]:
        """A list that grows by each message."""
        heard: list[Any] = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publish(self, topic: str, message: Any) -> None:
        """Send it once, when the topic has a subscriber, and return when that has it."""
        from rclpy.duration import Duration

        publisher = self._publisher(topic, message)
        self.spin_until(publisher.get_subscription_count, f"a subscriber to {topic}")
        publisher.publish(message)
        if not publisher.wait_for_all_acked(Duration(seconds=self.timeout)):
            raise TimeoutError(f"waited {self.timeout:g} s for the subscribers of {topic} to take a message")

    def publish_until(self, topic: str, message: Any, done: Callable[[], object]) -> None:
        publisher = self._publisher(topic, message)
        timer = self.node.create_timer(REPEAT_SECONDS, lambda: publisher.publish(message))
        try:
            self.spin_until(done, f"the effect of {topic}")
        finally:
            self.node.destroy_timer(timer)

    def _publisher(self, topic: str, message: Any) -> Any:
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, 10)
        return self._publishers[topic]

    def call(self, kind: Any, service: str, request: Any = None) -> Any:
        """Any service's response, whatever it says."""
        if service not in self._services:
            self._services[service] = self.node.create_client(kind, service)
        self.spin_until(self._services[service].service_is_ready, f"the service {service}")
        future = self._services[service].call_async(kind.Request() if request is None else request)
        self.spin_until(future.done, f"an answer from {service}")
        return future.result()

    def diagnostics(self) -> dict[str, dict[str, str]]:
        """The simulator's next report: values by the name of each status, without the node's."""
        reports: list[dict[str, dict[str, str]]] = []

        def keep(message: Any) -> None:
            own = [status for status in message.status if status.hardware_id == NODE_NAME]
            if own:
                reports.append({s.name.partition(": ")[2]: {pair.key: pair.value for pair in s.values} for s in own})

        kind = _interface("diagnostic_msgs.msg", "DiagnosticArray")
        subscription = self.node.create_subscription(kind, "/diagnostics", keep, 10)
        try:
            return self.spin_until(lambda: reports, "the simulator's /diagnostics")[-1]
        finally:
            self.node.destroy_subscription(subscription)

    def wait_until_ready(self) -> None:
        """Until everything is compiled and the clock runs, or stands paused."""
        self.diagnostics()

    def control(self, service: str, **fields: Any) -> Any:
        """Call a service of simulation_interfaces, such as "get_entities". Raises SimulatorError if it refuses."""
        from rosidl_runtime_py import set_message_fields

        kind = _interface("simulation_interfaces.srv", service.rpartition("/")[2].title().replace("_", ""))
        request = kind.Request()
        set_message_fields(request, fields)
        response = self.call(kind, service, request)
        if (result := getattr(response, "result", None)) is not None and result.result != result.RESULT_OK:
            raise SimulatorError(service, result.result, result.error_message)
        return response

    def _set_state(self, name: str) -> None:
        state = getattr(_interface("simulation_interfaces.msg", "SimulationState"), name)
        if self.control("get_simulation_state").state.state != state:
            self.control("set_simulation_state", state={"state": state})

    def play(self) -> None:
        self._set_state("STATE_PLAYING")

    def pause(self) -> None:
        self._set_state("STATE_PAUSED")

    def step(self, count: int = 1) -> None:
        """Pause, and take that many steps of the world's timestep."""
        self.pause()
        self.control("step_simulation", steps=count)

    def reset(self) -> None:
        """Go back to the world as it was launched."""
        self.control("reset_simulation")

    def ground_truth(self, name: str) -> Any:
        """The EntityState of a robot or object: `pose` and `twist` in the world frame, and the time in `header`."""
        return self.control("get_entity_state", entity=name).state

    def spawn(self, name: str, uri: str, position: tuple[float, float, float], yaw: float = 0.0) -> None:
        orientation = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        pose = {"pose": {"position": dict(zip("xyz", position, strict=True)), "orientation": orientation}}
        self.spawn_resource({"uri": uri}, name=name, initial_pose=pose)

    def spawn_resource(self, resource: dict[str, str], service: str = "spawn_entity", **fields: Any) -> str:
        """From a `uri` or a `resource_string`, and the request's other fields. Returns the entity's name."""
        since_2 = hasattr(_interface("simulation_interfaces.srv", "SpawnEntity").Request, "entity_resource")
        return self.control(service, **fields, **({"entity_resource": resource} if since_2 else resource)).entity_name

    def delete(self, name: str) -> None:
        self.control("delete_entity", entity=name)
