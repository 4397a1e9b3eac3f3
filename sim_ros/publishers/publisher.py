"""Published topics that take messages or their bytes, in groups that are withdrawn together."""

import logging

from sim_ros import messages
from sim_ros.buses.bus import Bus, Topic
from sim_ros.messages import Message

logger = logging.getLogger("grouser")


class Outlet:
    """A topic that knows whether its messages are worth making."""

    def __init__(self, bus: Bus, topic: Topic) -> None:
        self.topic, self._bus = topic, bus
        self._publish = bus.advertise(topic)

    @property
    def heard(self) -> bool:
        return self._bus.listeners(self.topic) > 0

    @property
    def shared(self) -> bool:
        """Whether another node publishes it too."""
        return bool(self._bus.published_types(self.topic))

    def send(self, message: Message | bytes, time_ns: int) -> None:
        self._publish(message if isinstance(message, bytes) else messages.serialize(message), time_ns)

    def withdraw(self) -> None:
        self._bus.withdraw(self.topic)


class Outlets:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._outlets: dict[str, Outlet] = {}

    def open(self, name: str, message_class: Message, latched: bool = False) -> Outlet:
        """A name that is open already gives the same outlet or, since a topic has one type, one that leads nowhere."""
        topic = Topic(name, message_class.__msgtype__, latched)
        if name not in self._outlets:
            self._outlets[name] = Outlet(self._bus, topic)
        if (outlet := self._outlets[name]).topic == topic:
            return outlet
        logger.warning("A %s on %s is left out: that topic is a %s. Rename it.", topic.type, name, outlet.topic.type)
        return Outlet(Bus(), topic)

    def withdraw(self) -> None:
        for outlet in self._outlets.values():
            outlet.withdraw()
