"""The embedded bus: Cyclone DDS, speaking as ROS 2's middleware does, on a machine with no ROS installed.

Names and metadata follow rmw_cyclonedds and rmw_dds_common as of Jazzy.
"""

import logging
import os
import socket
import threading
from functools import cache
from ipaddress import IPv4Address
from typing import Any

import numpy as np

from sim_ros.bus import NODE_NAME, Bus, Publish, Receive, Topic
from sim_ros.install_cyclone import HOME
from sim_ros.messages import TYPES, message_class, serialize
from sim_ros.settings import RosError

if HOME.is_dir():  # the binding was compiled against this copy, and would otherwise load a sourced ROS's first
    os.environ["CYCLONEDDS_HOME"] = str(HOME)

from cyclonedds.core import DDSException, DDSStatus, GuardCondition, Policy, Qos, WaitSet
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader, InvalidSample
from cyclonedds.topic import Topic as DdsTopic
from cyclonedds.util import duration

logger = logging.getLogger("grouser")

HIGHEST_DOMAIN = 232  # above it, the standard's port numbers pass 65535
GRAPH = Topic("ros_discovery_info", "rmw_dds_common/msg/ParticipantEntitiesInfo", latched=True)

# A node with ROS's default discovery range announces itself only by multicast on the network, where this bus does
# not listen. It does listen on a port that follows from its index, so the bus calls those ports, and often.
LOCAL_DISCOVERY = """
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>{indices}</MaxAutoParticipantIndex>
  <Peers><Peer address="127.0.0.1"/></Peers>
  <SPDPInterval>1s</SPDPInterval>
</Discovery>
<Internal><WriterLingerDuration>200ms</WriterLingerDuration></Internal>
"""
# Local nodes give their network address as the place to reach them, and a Cyclone that is configured for the loopback
# interface ignores such a node. So Cyclone keeps its usual interface, but gives a loopback address as its own.
THIS_HOST_ONLY = """
<General>
  <ExternalNetworkAddress>{address}</ExternalNetworkAddress>
  <AllowMulticast>false</AllowMulticast>
</General>
"""


def _domain_id() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > HIGHEST_DOMAIN:
        raise RosError(f"ROS_DOMAIN_ID is {text!r}; it must be a whole number from 0 to {HIGHEST_DOMAIN}")
    return int(text)


def _configuration(domain_id: int, open_network: bool) -> str:
    indices = 119 if domain_id < HIGHEST_DOMAIN else 62  # all that fit in the domain's ports
    # Cyclone reaches a peer that gives the same address as its own through its interface, so each process has another.
    address = IPv4Address("127.1.0.0") + os.getpid()
    reach = "" if open_network else THIS_HOST_ONLY.format(address=address)
    users_own = os.environ.get("CYCLONEDDS_URI", "") if open_network else ""
    return f"<CycloneDDS><Domain>{LOCAL_DISCOVERY.format(indices=indices)}{reach}</Domain></CycloneDDS>,{users_own}"


def _open_sockets() -> set[str]:
    paths = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
    return {path for path in paths if "socket:" in os.path.realpath(path)}


def _open_on_loopback(domain_id: int, configuration: str) -> Domain:
    """Cyclone always receives on every address. Tied to the loopback device, its sockets pass nothing in or out."""
    before = _open_sockets()
    domain = Domain(domain_id, configuration)
    for path in _open_sockets() - before:
        with socket.socket(fileno=os.dup(int(os.path.basename(path)))) as opened:
            if opened.family == socket.AF_INET and opened.type == socket.SOCK_DGRAM:
                try:
                    opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                except OSError as error:  # before Linux 5.7 it needs root
                    logger.warning("UDP port %d can be reached from the network: %s", opened.getsockname()[1], error)
    return domain


@cache
def _carrier(ros_type: str) -> Any:
    """A DDS type of the name that ROS gives this message, whose samples are CDR bytes, passed through unread."""
    package, _, name = ros_type.split("/")
    carrier: Any = make_idl_struct(name, f"{package}.msg.dds_.{name}_", {"data": bytes})
    carrier.serialize = lambda self, **_: self.data
    carrier.deserialize = classmethod(lambda cls, data, **_: cls(data))
    # An XTypes description of this placeholder would hide the topic from readers of the true type.
    carrier.__idl__.fill_type_data = lambda: None
    return carrier


def _qos(topic: Topic) -> Qos:
    return Qos(
        Policy.Reliability.Reliable(duration(milliseconds=100)),
        Policy.Durability.TransientLocal if topic.latched else Policy.Durability.Volatile,
        Policy.History.KeepLast(topic.depth),
        Policy.DataRepresentation(use_cdrv0_representation=True),
        Policy.Userdata(f"typehash={TYPES.hash_rihs01(topic.type)};".encode()),
    )


class CycloneBus(Bus):
    def __init__(self, open_network: bool = False) -> None:
        domain_id = _domain_id()
        open_domain = Domain if open_network else _open_on_loopback
        try:
            self._domain = open_domain(domain_id, _configuration(domain_id, open_network))
            # ROS counts a participant as one of its own only if it names a security enclave.
            self._participant = DomainParticipant(domain_id, Qos(Policy.Userdata(b"enclave=/;")))
        except DDSException as error:
            raise RosError(f"Cyclone DDS did not start on domain {domain_id}; --bus none runs without it") from error
        self._writers: list[DataWriter] = []
        self._readers: list[tuple[DataReader, Receive]] = []
        self._closing = GuardCondition(self._participant)
        self._waitset = WaitSet(self._participant)
        self._waitset.attach(self._closing)
        self._thread = threading.Thread(target=self._receive, name="cyclone", daemon=True)
        reach = "open to the network" if open_network else "this host only"
        self.summary = f"embedded Cyclone DDS, domain {domain_id}, {reach}"

    def _dds_topic(self, topic: Topic) -> DdsTopic:
        name = topic.name if topic is GRAPH else "rt" + self.resolve(topic)
        return DdsTopic(self._participant, name, _carrier(topic.type))

    def advertise(self, topic: Topic) -> Publish:
        writer: DataWriter = DataWriter(self._participant, self._dds_topic(topic), _qos(topic))
        self._writers.append(writer)
        carrier = _carrier(topic.type)

        def publish(data: bytes, time_ns: int) -> None:
            try:
                writer.write(carrier(data))
            except DDSException as error:
                if error.code != DDSException.DDS_RETCODE_TIMEOUT:  # a stalled subscriber must not end the run
                    raise

        return publish

    def subscribe(self, topic: Topic, receive: Receive) -> None:
        reader: DataReader = DataReader(self._participant, self._dds_topic(topic), _qos(topic))
        reader.set_status_mask(DDSStatus.DataAvailable)
        self._waitset.attach(reader)
        self._readers.append((reader, receive))

    def start(self) -> None:
        self._announce_node()
        self._thread.start()

    def _announce_node(self) -> None:
        """Tell ROS's graph which node owns these endpoints, for `ros2 node list` and `ros2 topic info`."""

        def gid(entity: Any) -> Any:
            return message_class("rmw_dds_common/msg/Gid")(np.frombuffer(entity.guid.bytes, np.uint8))

        node = message_class("rmw_dds_common/msg/NodeEntitiesInfo")(
            node_namespace="/",
            node_name=NODE_NAME,
            reader_gid_seq=[gid(reader) for reader, _ in self._readers],
            writer_gid_seq=[gid(writer) for writer in self._writers],
        )
        self.advertise(GRAPH)(serialize(message_class(GRAPH.type)(gid(self._participant), [node])), 0)

    def _receive(self) -> None:
        while not self._closing.read():
            self._waitset.wait(duration(infinite=True))
            for reader, receive in self._readers:
                for sample in reader.take(100):
                    if not isinstance(sample, InvalidSample):  # which only says that a publisher has gone
                        receive(sample.data)

    def close(self) -> None:
        self._closing.set(True)
        if self._thread.is_alive():
            self._thread.join()
        # The binding has no other way to delete an entity. Peers then drop the node at once, not when its lease ends.
        self._participant.__del__()
        self._domain.__del__()
