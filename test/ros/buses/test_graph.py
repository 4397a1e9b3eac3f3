"""The embedded bus's announcements, read with rosbags' definitions of Humble's and Jazzy's messages."""

import struct
from contextlib import closing

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from sim_ros.buses import cyclone
from sim_ros.buses.bus import Topic
from sim_ros.testing import wait_until

# isort: split
from cyclonedds.core import Policy, Qos
from cyclonedds.sub import DataReader

from sim_ros.buses import graph

STORES = {"humble": Stores.ROS2_HUMBLE, "jazzy": Stores.ROS2_JAZZY}


@pytest.fixture
def bus():
    with closing(cyclone.CycloneBus()) as bus:
        bus.advertise(Topic("notes", "std_msgs/msg/String"))
        bus.subscribe(Topic("orders", "std_msgs/msg/String"), print)
        bus.start()
        yield bus


class Listener:
    """Reads the graph as a node of that release does, which ignores the bytes past a message's end."""

    def __init__(self, bus, release):
        policies = [Policy.Reliability.Reliable(0), Policy.Durability.TransientLocal, Policy.History.KeepAll]
        policies += [Policy.Userdata(b"typehash=RIHS01_0;")] * (release != "humble")
        self.reader = DataReader(bus._participant, bus._dds_topic(graph.GRAPH), Qos(*policies))
        self._store, self._participants = get_typestore(STORES[release]), {}
        self._guid = bus._participant.guid.bytes

    def nodes(self):
        definition = self._store.get_msgdef(graph.GRAPH.type)
        for sample in self.reader.take(100):
            message, _ = definition.deserialize_cdr_le(sample.cdr[4:], 0, definition.cls, self._store)
            self._participants[message.gid.data.tobytes().rstrip(b"\0")] = message.node_entities_info_seq
        assert not any(nodes for gid, nodes in self._participants.items() if gid != self._guid)
        return self._participants.get(self._guid)


@pytest.mark.parametrize("release", STORES)
def test_the_graph_names_the_node_and_its_endpoints(bus, release):
    (node,) = wait_until(Listener(bus, release).nodes, timeout=60)
    assert (node.node_namespace, node.node_name) == ("/", "grouser")
    ((reader, _),), (writer,) = bus._readers.values(), bus._writers.values()
    assert node.reader_gid_seq[-1].data.tobytes().rstrip(b"\0") == reader.guid.bytes
    assert [gid.data.tobytes().rstrip(b"\0") for gid in node.writer_gid_seq] == [writer.guid.bytes]


def test_a_humble_node_that_joins_a_jazzy_node_gets_only_what_it_can_read(bus):
    jazzy = Listener(bus, "jazzy")
    wait_until(lambda: jazzy.nodes() and b"" in jazzy._participants, timeout=60)
    humble = Listener(bus, "humble")
    assert wait_until(humble.nodes, timeout=60)[0].node_name == "grouser"
    assert not jazzy.nodes()
    del humble
    assert wait_until(jazzy.nodes, timeout=60)[0].node_name == "grouser"


@pytest.mark.parametrize("readers", [0, 1, 7, 14, 15, 16, 44, 300])
def test_humbles_misreading_of_the_short_layout_asks_for_two_megabytes_at_most(readers):
    guids = [np.random.default_rng(seed).bytes(16) for seed in range(readers + 1)]
    body = graph.announcement(graph.SHORT, guids[0], "grouser", guids[1:], guids)[4:]
    at = 24 + 4  # a Gid, and the count of nodes
    for _ in "namespace", "name":
        at += 4 + -(-struct.unpack_from("<I", body, at)[0] // 4) * 4
    assert len(body) < 24 * struct.unpack_from("<I", body, at)[0] < 2e6
