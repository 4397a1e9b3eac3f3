"""A bus inside the test's own process, and the messages that tests send on it."""

from collections import defaultdict

import numpy as np

from sim_ros import messages
from sim_ros.buses.bus import Bus
from sim_ros.commands.topics import Commands
from sim_ros.messages import Vector3
from sim_ros.publishers.world import WorldPublisher
from sim_ros.settings import Settings

HEADER = messages.Header(messages.stamp(0), "")


class DirectBus(Bus):
    """Hands a message to the simulator's subscriber at once, and keeps what the simulator publishes."""

    def __init__(self, sim, wheels_held=False, **settings):
        self.sim, self.receivers, self.advertised = sim, {}, set()
        self.heard = defaultdict(list)  # by topic
        self.strangers = defaultdict(set)  # the types that other nodes are to seem to publish, by topic
        self.outputs = WorldPublisher(sim.world, self, Settings(**settings))
        self.commands = Commands(sim, self, Settings(**settings), wheels_held, self.outputs.claims)

    def advertise(self, topic):
        self.advertised.add(topic.name)
        return lambda data, time_ns: self.heard[topic.name].append(messages.TYPES.deserialize_cdr(data, topic.type))

    def published_types(self, topic):
        return self.strangers[topic.name]

    def subscribe(self, topic, receive):
        self.receivers[topic.name] = receive

    def withdraw(self, topic):
        self.receivers.pop(topic.name, None)
        self.advertised.discard(topic.name)

    def send(self, topic, message):
        self.receivers[topic](message if isinstance(message, bytes) else messages.serialize(message))

    def run(self, seconds=0.0):
        """Pass on the present frame, or step and pass on one for each 10 ms."""
        for count in [10] * round(seconds * 100) or [0]:
            self.sim.step(count)
            self.commands.follow(self.sim.frame())
            self.outputs.publish(self.sim.frame())

    def transforms(self, *topics):
        """The last of each, by child frame."""
        sent = (message for topic in topics or ("/tf", "/tf_static") for message in self.heard[topic])
        return {transform.child_frame_id: transform for message in sent for transform in message.transforms}


def twist(forward, sideways=0.0, turn=0.0):
    return messages.Twist(Vector3(forward, sideways, 0), Vector3(0, 0, turn))


def joints(names, position=(), velocity=(), effort=()):
    return messages.JointState(HEADER, names, *(np.array(values, float) for values in (position, velocity, effort)))


def numbers(*values):
    layout = messages.message_class("std_msgs/msg/MultiArrayLayout")([], 0)
    return messages.Float64MultiArray(layout, np.array(values, float))


def by_joint(robot, quantity):
    return dict(zip(robot.joint_names, getattr(robot, f"joint_{quantity}").tolist(), strict=True))
