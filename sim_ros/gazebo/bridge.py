"""Gives topics the names that they would have beside Gazebo: those of the project's bridges, or else Gazebo's own."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from rosbags.serde import SerdeError

from sim_core.description import data
from sim_core.description.errors import some
from sim_core.description.gazebo_names import filled
from sim_ros import messages, names
from sim_ros.buses.bus import Bus, Publish, Receive, Relay, Topic
from sim_ros.gazebo.conversions import CONVERSIONS, converted
from sim_ros.gazebo.routes import ANNOUNCEMENTS, FROM_ROS, ROS_NAME, TO_ROS, Route
from sim_ros.messages import Message

logger = logging.getLogger("grouser")

CLOCK = "/clock"
WORLD_POSES = {"gazebo/poses": "/world/{world}/pose/info", "gazebo/moving_poses": "/world/{world}/dynamic_pose/info"}
TWISTS = {messages.Twist.__msgtype__, messages.TwistStamped.__msgtype__}  # cmd_vel follows its publishers' type
SETTLING = 15.0  # s of wall time with no new robot or route, after which a route that leads nowhere is reported

End = tuple[Topic, str]  # on the bus beneath, and the frame that a bridge puts in its headers


@dataclass
class _Channel:
    """One of the simulator's topics, in one direction."""

    publishes: bool
    receivers: list[Receive] = field(default_factory=list)
    ends: dict[End, Publish | None] = field(default_factory=dict)  # replaced whole, since any thread may publish
    last: tuple[bytes, int] | None = None  # of a latched topic, for an end that comes later


class Bridge(Relay):
    """Robots and routes may come in any order. A topic that Gazebo would not have keeps its name."""

    def __init__(self, live: Bus, world: data.World, routes: Iterable[Route] = ()) -> None:
        super().__init__(live)
        self._lock = threading.RLock()
        self._channels: dict[tuple[Topic, bool], _Channel] = {}
        self._routes = dict.fromkeys(routes, False)  # with whether each has found a topic, or been reported
        self._heard: set[bytes] = set()
        self._world: data.World | None = None
        self._settled = math.inf  # the wall time at which to report
        self.follow(world)

    def follow(self, world: data.World) -> None:
        """Call it before a new robot's topics are advertised."""
        if world is self._world:
            return
        aliases = {own: [name] for own, name in WORLD_POSES.items()} | {CLOCK: [CLOCK, "/world/{world}/clock"]}
        if wrenches := world.wrenches:
            aliases |= {own: [name] for own, name in zip(wrenches.topics, wrenches.gazebo_topics, strict=True)}
        for robot in world.robots:
            for name, own in dict.fromkeys(robot.gazebo_topics):
                aliases.setdefault(names.topic(robot, own), []).append(name.replace("{model}", robot.name))
        world_name = world.sdf_name or world.name
        with self._lock:
            self._world = world
            self._aliases = {own: [filled(name, "", world_name) for name in each] for own, each in aliases.items()}
            self._reconnect()

    def add(self, routes: Iterable[Route]) -> None:
        with self._lock:
            self._routes = dict.fromkeys(routes, False) | self._routes
            self._reconnect()

    def listen(self, bus: Bus) -> None:
        """For the routes of bridges that run, which repeat them."""

        def receive(message: bytes) -> None:
            if message in self._heard:
                return
            self._heard.add(message)
            try:
                string: Message = messages.TYPES.deserialize_cdr(message, messages.String.__msgtype__)
                routes = [Route.of(*map(str, fields)) for fields in json.loads(string.data)]
            except (SerdeError, TypeError, ValueError) as error:
                logger.warning("Dropped a message on %s: %s", ANNOUNCEMENTS, error)
            else:
                self.add(route for route in routes if ROS_NAME.fullmatch(route.ros))

        bus.subscribe(Topic(ANNOUNCEMENTS, messages.String.__msgtype__), receive)

    def report_unused(self) -> None:
        """Call it now and then. Each route is named once."""
        if not (self._world and self._world.robots) or time.monotonic() < self._settled:
            return
        with self._lock:
            unused = [f"{route.gazebo} ({route.type})" for route, used in self._routes.items() if not used]
            self._routes, self._settled = dict.fromkeys(self._routes, True), math.inf
        if unused:
            logger.warning("The bridge asks for what nothing in this world has: %s.", some(unused, 20))

    def _reconnect(self) -> None:
        self._settled = time.monotonic() + SETTLING
        for (topic, _), channel in self._channels.items():
            self._connect(topic, channel)

    def _ends(self, topic: Topic, publishes: bool) -> list[End]:
        own, ending, kind = topic.name, "", topic.type
        if topic.image and own not in self._aliases:  # it goes wherever its image goes
            own, kind = topic.image, "sensor_msgs/msg/Image"
            ending = topic.name.removeprefix(own)
        if own not in self._aliases:
            return [(topic, "")]
        ends = [(topic, "")] if own == CLOCK else []
        for name in self._aliases[own]:
            routes = [
                r for r in self._routes if r.gazebo == name and r.direction != (FROM_ROS if publishes else TO_ROS)
            ]
            fitting = [r for r in routes if r.type == kind or {r.type, kind} <= TWISTS]
            others = [r for r in routes if publishes and (kind, r.type) in CONVERSIONS]
            self._routes |= dict.fromkeys(fitting + others, True)
            ends += [(replace(topic, name=route.ros + ending), route.frame) for route in fitting]
            ends += [(replace(topic, name=route.ros, type=route.type), route.frame) for route in others]
            if not routes and own not in (CLOCK, *WORLD_POSES) and ROS_NAME.fullmatch(name):
                ends.append((replace(topic, name=name + ending), ""))
        return [
            (replace(end, latched=end.latched or end.name.endswith("/tf_static"), source=topic.name), frame)
            for end, frame in ends
        ]

    def _connect(self, topic: Topic, channel: _Channel) -> None:
        wanted = dict.fromkeys(self._ends(topic, channel.publishes))
        gone = channel.ends.keys() - wanted.keys()
        channel.ends = {
            end: channel.ends[end] if end in channel.ends else self._open(topic, channel, end) for end in wanted
        }
        for end, _ in gone:
            self._live.withdraw(end)

    def _open(self, topic: Topic, channel: _Channel, end: End) -> Publish | None:
        outer, frame = end
        if not channel.publishes:
            self._live.subscribe(outer, partial(_pass_on, channel.receivers))
            return None
        publish = self._live.advertise(outer)
        if frame or outer.type != topic.type:
            publish = partial(_convert, publish, partial(converted, own=topic.type, wanted=outer.type, frame=frame))
        if channel.last:
            publish(*channel.last)
        return publish

    def _channel(self, topic: Topic, publishes: bool) -> _Channel:
        with self._lock:
            channel = self._channels.get((topic, publishes)) or _Channel(publishes)
            self._connect(topic, channel)
            self._channels[topic, publishes] = channel
            return channel

    def _outer(self, topic: Topic) -> list[Topic]:
        channels = (self._channels.get((topic, publishes)) for publishes in (True, False))
        return [end for channel in channels if channel for end, _ in channel.ends]

    def advertise(self, topic: Topic) -> Publish:
        channel = self._channel(topic, publishes=True)

        def publish(message: bytes, time_ns: int) -> None:
            if topic.latched:
                channel.last = message, time_ns
            for send in channel.ends.values():
                if send:
                    send(message, time_ns)

        return publish

    def subscribe(self, topic: Topic, receive: Receive) -> None:
        self._channel(topic, publishes=False).receivers.append(receive)

    def withdraw(self, topic: Topic) -> None:
        with self._lock:
            for end in self._outer(topic):
                self._live.withdraw(end)
            for publishes in (True, False):
                if channel := self._channels.pop((topic, publishes), None):
                    channel.ends = {}

    def resolve(self, topic: Topic) -> str:
        return self._live.resolve(next(iter(self._outer(topic)), topic))

    def listeners(self, topic: Topic) -> int:
        return sum(map(self._live.listeners, self._outer(topic)))

    def published_types(self, topic: Topic) -> set[str]:
        return set().union(*map(self._live.published_types, self._outer(topic)))


def _pass_on(receivers: list[Receive], message: bytes) -> None:
    for receive in receivers:
        receive(message)


def _convert(publish: Publish, convert: Callable[[bytes], list[bytes]], message: bytes, time_ns: int) -> None:
    for result in convert(message):
        publish(result, time_ns)
