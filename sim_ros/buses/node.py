"""The bus of a sourced ROS 2 install: an rclpy node, with parameters, remapping and any middleware."""

import importlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from queue import SimpleQueue
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from sim_ros.buses.bus import NODE_NAME, Bus, Configured, Publish, Receive, Shield, Topic, shielded
from sim_ros.buses.clients import Clients
from sim_ros.buses.services import Services
from sim_ros.control_settings import CONTROL_HELP
from sim_ros.settings import HELP, RosError
from sim_ros.twin_settings import TWIN_HELP

try:
    from rclpy.event_handler import PublisherEventCallbacks
except ModuleNotFoundError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks

logger = logging.getLogger("grouser")

LAST_ANSWERS = 0.2  # s for the requests in hand at the end, such as the one to quit


def _qos(topic: Topic) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    reliability = ReliabilityPolicy.RELIABLE if topic.reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=topic.depth, reliability=reliability, durability=durability)


def _message_class(topic: Topic) -> Any:
    """None when its package is absent, as tf2_msgs is from PyPI's wheels."""
    package, _, name = topic.type.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ModuleNotFoundError:
        logger.warning("%s is left out: this ROS 2 has no %s. --bus dds carries it.", topic.name, package)
        return None


class NodeBus(Bus):
    def __init__(self, ros_arguments: Sequence[str] = (), name: str = NODE_NAME) -> None:
        self._context = rclpy.Context()
        try:
            rclpy.init(args=list(ros_arguments), context=self._context, signal_handler_options=SignalHandlerOptions.NO)
            self._node = rclpy.create_node(name, context=self._context)
        except RuntimeError as error:
            raise RosError(f"ROS 2 did not start: {error}") from error
        self._executor = SingleThreadedExecutor(context=self._context)
        self.services = self._services = Services(self._node, self._executor)
        self._publishers: dict[Topic, Any] = {}
        self._subscriptions: dict[Topic, list[Any]] = {}
        self._withdrawn: SimpleQueue[Callable[[], object]] = SimpleQueue()  # each destroys one endpoint
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="rclpy", daemon=True)
        self.summary = f"rclpy ({rclpy.get_rmw_implementation_identifier()}), domain {self._context.get_domain_id()}"

    def configure(self, settings: Configured) -> Configured:
        values = {}
        for name, default in asdict(settings).items():
            # Dynamic typing lets `clock_rate:=50` through, which ROS reads as an integer. Settings checks the value.
            descriptor = ParameterDescriptor(
                description=(HELP | CONTROL_HELP | TWIN_HELP)[name], read_only=True, dynamic_typing=True
            )
            values[name] = self._node.declare_parameter(name, default, descriptor).value
        return type(settings)(**values)

    def resolve(self, topic: Topic) -> str:
        return self._node.resolve_topic_name(self._name(topic))

    def _name(self, topic: Topic) -> str:
        """As in image_transport, a compressed topic follows the remapping of its image."""
        if not topic.image:
            return topic.name
        return self._node.resolve_topic_name(topic.image) + topic.name.removeprefix(topic.image)

    def advertise(self, topic: Topic) -> Publish:
        if (message_class := _message_class(topic)) is None:
            return super().advertise(topic)
        if topic not in self._publishers:
            # The executor goes through every publisher's events each time that it wakes, with the interpreter locked.
            # A subscriber whose QoS does not match is still told so by its own node.
            silent = PublisherEventCallbacks(use_default_callbacks=False)
            self._publishers[topic] = self._node.create_publisher(
                message_class, self._name(topic), _qos(topic), event_callbacks=silent
            )
        publisher = self._publishers[topic]

        def publish(data: bytes, time_ns: int) -> None:
            try:
                publisher.publish(data)
            except InvalidHandle:  # it was withdrawn
                return

        return publish

    def listeners(self, topic: Topic) -> int:
        try:
            return self._publishers[topic].get_subscription_count()
        except (KeyError, InvalidHandle):
            return 0

    def published_types(self, topic: Topic) -> set[str]:
        own = self._node.get_name(), self._node.get_namespace()
        publishers = self._node.get_publishers_info_by_topic(topic.name)  # it applies the remappings itself
        return {info.topic_type for info in publishers if (info.node_name, info.node_namespace) != own}

    def subscribe(self, topic: Topic, receive: Receive) -> None:
        if (message_class := _message_class(topic)) is not None:
            receive = shielded(topic, receive)
            subscription = self._node.create_subscription(message_class, topic.name, receive, _qos(topic), raw=True)
            self._subscriptions.setdefault(topic, []).append(subscription)

    def withdraw(self, topic: Topic) -> None:
        """The executor's thread does the destroying, since it fails on what is destroyed while it waits."""
        if topic in self._publishers:
            self._withdrawn.put(partial(self._node.destroy_publisher, self._publishers.pop(topic)))
        for subscription in self._subscriptions.pop(topic, ()):
            subscription.callback = lambda data: None
            self._withdrawn.put(partial(self._node.destroy_subscription, subscription))
        self._executor.wake()

    def clients(self, name: str) -> Clients:
        return Clients(self._node, name)

    def start(self) -> None:
        self._executor.add_node(self._node)
        self._thread.start()

    def _spin(self) -> None:
        shield = Shield("The rclpy executor")  # it raises when a client has gone before its answer, for one
        while not self._closing:
            with shield:
                self._executor.spin_once(timeout_sec=0.1)
            while not self._withdrawn.empty():
                with shield:
                    self._withdrawn.get()()
        deadline = time.monotonic() + LAST_ANSWERS
        while self._services.unanswered and time.monotonic() < deadline:
            with shield:
                self._executor.spin_once(timeout_sec=0.01)

    def close(self) -> None:
        self._closing = True
        if self._thread.is_alive():
            self._thread.join()
        self._executor.shutdown(timeout_sec=0.0)
        self._services.close()
        self._node.destroy_node()
        self._context.shutdown()
