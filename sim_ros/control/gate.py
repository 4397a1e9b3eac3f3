"""The bus of a run in lockstep: it holds commands back until their turn, and can say the last state again."""

import threading
from collections import deque
from dataclasses import dataclass

from sim_ros import messages
from sim_ros.buses.bus import Bus, Publish, Receive, Relay, Topic

MOST_WAITING = 10_000  # commands; beyond it the oldest go
STAMPED = (messages.JointState.__msgtype__, messages.TwistStamped.__msgtype__)  # a trajectory's stamp is its start


@dataclass(frozen=True)
class Arrival:
    topic: Topic
    data: bytes
    receive: Receive
    time_ns: int  # of the last frame that was out when it came


class Gate(Relay):
    """It lies beneath a recording, which so has neither the repeated states nor the answers to them."""

    def __init__(self, live: Bus) -> None:
        super().__init__(live)
        self.arrivals: deque[Arrival] = deque(maxlen=MOST_WAITING)
        self.arrived = threading.Event()
        self._time_ns = -1
        self._state: dict[Topic, tuple[Publish, bytes]] = {}

    def follow_time(self, time_ns: int) -> None:
        if time_ns != self._time_ns:
            self._time_ns, self._state = time_ns, {}

    def advertise(self, topic: Topic) -> Publish:
        publish = self._live.advertise(topic)

        def keep_and_publish(data: bytes, time_ns: int) -> None:
            self._state[topic] = publish, data
            publish(data, time_ns)

        return publish if topic.latched else keep_and_publish

    def subscribe(self, topic: Topic, receive: Receive) -> None:
        def hold_back(data: bytes) -> None:
            self.arrivals.append(Arrival(topic, data, receive, self._time_ns))
            self.arrived.set()

        self._live.subscribe(topic, hold_back)

    def repeat(self) -> None:
        for publish, data in list(self._state.values()):
            publish(data, self._time_ns)

    def count_listeners(self) -> int:
        """Of the joint states, which every control period ends with."""
        return sum(self.listeners(topic) for topic in list(self._state) if topic.type == STAMPED[0])
