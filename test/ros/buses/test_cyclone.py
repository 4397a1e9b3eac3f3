"""The embedded bus, with Cyclone DDS as its peer. These need no ROS."""

import math
import os
import time
from dataclasses import dataclass

import numpy as np
import pytest

from sim_ros import messages, testing
from sim_ros.buses import cyclone
from sim_ros.buses.bus import Topic
from sim_ros.messages import TYPES

# isort: split
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic as DdsTopic

STREAMS = [
    Topic("/clock", "rosgraph_msgs/msg/Clock"),
    Topic("/tf", "tf2_msgs/msg/TFMessage"),
    Topic("joint_states", "sensor_msgs/msg/JointState"),
    Topic("odom", "nav_msgs/msg/Odometry"),
    Topic("ground_truth", "nav_msgs/msg/Odometry"),
    Topic("imu", "sensor_msgs/msg/Imu"),
    Topic("scan", "sensor_msgs/msg/LaserScan"),
]
LATCHED = [
    Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True),
    Topic("robot_description", "std_msgs/msg/String", latched=True),
]


@dataclass
class Time(IdlStruct, typename="builtin_interfaces.msg.dds_.Time_"):
    sec: types.int32
    nanosec: types.uint32


@dataclass
class Clock(IdlStruct, typename="rosgraph_msgs.msg.dds_.Clock_"):
    clock: Time


@pytest.fixture
def peer():
    bus = cyclone.CycloneBus()
    yield bus
    bus.close()


def listen(bus, topics):
    heard = {}
    for topic in topics:
        bus.subscribe(topic, lambda data, t=topic: heard.update({t.name: TYPES.deserialize_cdr(data, t.type)}))
    return heard


def wait_until(done, meanwhile=lambda: None):
    testing.wait_until(done, lambda: (meanwhile(), time.sleep(0.02)), timeout=120)


def twist(linear):
    return messages.serialize(messages.Twist(messages.Vector3(linear, 0, 0), messages.Vector3(0, 0, 0)))


def test_a_late_reliable_subscriber_receives_every_topic(grouser, peer):
    grouser("room", "--bus", "dds", "--no-viewer").wait_for("ready")
    heard = listen(peer, STREAMS + LATCHED)
    peer.start()
    wait_until(lambda: len(heard) == len(STREAMS + LATCHED))

    assert "<robot" in heard["robot_description"].data
    assert {"imu", "scan"} <= {transform.child_frame_id for transform in heard["/tf_static"].transforms}
    assert len(heard["scan"].ranges) == 720


def test_a_best_effort_subscriber_receives_every_stream(grouser, peer):
    grouser("room", "--bus", "dds", "--no-viewer").wait_for("ready")
    for topic in STREAMS:
        reader = DataReader(peer._participant, peer._dds_topic(topic), Qos(Policy.Reliability.BestEffort))
        wait_until(reader.read)
        assert TYPES.deserialize_cdr(reader.take()[0].cdr, topic.type).__msgtype__ == topic.type


def test_a_reader_with_a_type_description_of_its_own_decodes_the_message(peer):
    publish = peer.advertise(STREAMS[0])
    participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
    reader = DataReader(participant, DdsTopic(participant, "rt/clock", Clock))
    wait_until(reader.read, lambda: publish(messages.serialize(messages.Clock(messages.stamp(7_000_000_042))), 0))
    assert reader.take() == [Clock(Time(7, 42))]


def test_cmd_vel_drives_the_rover_after_bad_commands_and_silence_stops_it(grouser, peer):
    run = grouser("room", "--bus", "dds", "--no-viewer").wait_for("ready")
    heard = listen(peer, STREAMS[4:5])
    cmd_vel = peer.advertise(Topic("cmd_vel", "geometry_msgs/msg/Twist"))
    joint_commands = peer.advertise(Topic("joint_commands", "sensor_msgs/msg/JointState"))
    peer.start()
    header, empty = messages.Header(messages.stamp(0), ""), np.empty(0)
    too_long = messages.JointState(header, ["front_left_wheel_joint"], empty, np.ones(2), empty)

    wait_until(lambda: "linear.x is nan" in run.output, lambda: cmd_vel(twist(math.nan), 0))
    wait_until(lambda: "length of velocity is 2" in run.output, lambda: joint_commands(messages.serialize(too_long), 0))
    wait_until(lambda: heard and heard["ground_truth"].pose.pose.position.x > 0.5, lambda: cmd_vel(twist(0.5), 0))
    wait_until(lambda: abs(heard["ground_truth"].twist.twist.linear.x) < 1e-3)
    assert heard["ground_truth"].pose.pose.position.x < 2.0  # it braked, and did not stop against the crate


@pytest.mark.parametrize("domain", ["233", "-1", "one"])
def test_an_impossible_domain_is_refused(domain, grouser, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", domain)
    run = grouser("room", "--bus", "dds", "--no-viewer")
    assert run.finish() == 1
    assert f"ROS_DOMAIN_ID is '{domain}'" in run.output


def test_a_best_effort_publisher_that_cannot_be_heard_is_named(peer, caplog):
    topic = Topic("cmd_vel", "geometry_msgs/msg/Twist")
    peer.subscribe(topic, lambda data: None)
    participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
    writer = DataWriter(participant, DdsTopic(participant, "rt/cmd_vel", Clock), Qos(Policy.Reliability.BestEffort))
    wait_until(lambda: peer.published_types(topic))
    assert writer and "cmd_vel has a best-effort publisher" in caplog.text
