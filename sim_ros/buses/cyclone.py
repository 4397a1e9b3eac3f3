"""The embedded bus: Cyclone DDS, speaking as ROS 2's middleware does, on a machine with no ROS installed.

Names and metadata follow rmw_cyclonedds and rmw_dds_common as of Jazzy. Humble ignores what has been added since.
"""

import ctypes
import logging
import os
import threading
from contextlib import nullcontext
from functools import cache
from itertools import product
from typing import Any

from rosbags.interfaces import Nodetype

from sim_ros.buses import discovery
from sim_ros.buses.bus import NODE_NAME, Bus, Publish, Receive, Shield, Topic, shielded
from sim_ros.install_cyclone import HOME
from sim_ros.messages import TYPES
from sim_ros.settings import RosError

if HOME.is_dir():  # the binding was compiled against this copy, and would otherwise load a sourced ROS's first
    os.environ["CYCLONEDDS_HOME"] = str(HOME)

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication
from cyclonedds.core import DDSException, DDSStatus, GuardCondition, InstanceState, Policy, Qos, WaitSet
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.internal import c_call
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader, InvalidSample
from cyclonedds.topic import Topic as DdsTopic
from cyclonedds.util import duration

from sim_ros.buses.graph import GRAPH, Announcer

logger = logging.getLogger("grouser")


@cache
def _dds_type(ros_type: str) -> Any:
    """The message as a DDS type. Cyclone announces it and checks samples against it, but they stay CDR bytes."""
    package, _, name = ros_type.split("/")
    _, fields = TYPES.fielddefs[ros_type]
    members = {field: _member_type(*definition) for field, definition in fields}
    struct: Any = make_idl_struct(name, f"{package}.msg.dds_.{name}_", members)
    struct.serialize = lambda self, **_: self.cdr
    struct.deserialize = classmethod(_sample)
    return struct


def _member_type(kind: Nodetype, detail: Any) -> Any:
    if kind is Nodetype.NAME:
        return _dds_type(detail)
    inner, size = detail  # a size of 0 is unbounded
    if kind is Nodetype.ARRAY:
        return types.array[_member_type(*inner), size]
    if kind is Nodetype.SEQUENCE:
        return types.sequence[(_member_type(*inner), size) if size else _member_type(*inner)]
    if inner == "string":
        return types.bounded_str[size] if size else str
    return {"bool": bool, "char": types.uint8}.get(inner) or getattr(types, inner, types.uint8)  # 0.10 has no byte


def _sample(dds_type: Any, cdr: bytes, **_: object) -> Any:
    sample = object.__new__(dds_type)
    sample.cdr = cdr
    return sample


def _qos(topic: Topic) -> Qos:
    return Qos(
        Policy.Reliability.Reliable(duration(milliseconds=100)) if topic.reliable else Policy.Reliability.BestEffort,
        Policy.Durability.TransientLocal if topic.latched else Policy.Durability.Volatile,
        Policy.History.KeepLast(topic.depth),
        Policy.DataRepresentation(use_cdrv0_representation=True),
        Policy.Userdata(f"typehash={TYPES.hash_rihs01(topic.type)};".encode()),
    )


class _Writer(DataWriter):
    _deleted = False

    def send(self, sample: Any) -> None:
        try:
            self.write(sample)
        except DDSException as error:
            # Neither a stalled subscriber nor a topic that was withdrawn meanwhile may end the run.
            if error.code != DDSException.DDS_RETCODE_TIMEOUT and not self._deleted:
                raise

    def delete(self) -> None:
        self._deleted = True
        self.__del__()

    def count_readers(self) -> int:
        return max(self._matched(self._ref, None, 0), 0)

    @c_call("dds_get_matched_subscriptions")  # the binding has it from version 11 only
    def _matched(  # type: ignore[empty-body]
        self, writer: ctypes.c_int32, handles: ctypes.c_void_p, room: ctypes.c_size_t
    ) -> ctypes.c_int32:
        """With no room for the readers' handles, it gives their number."""


class CycloneBus(Bus):
    def __init__(self, open_network: bool = False, name: str = NODE_NAME) -> None:
        domain_id = discovery.read_domain_id()
        try:
            with nullcontext() if open_network else discovery.confined_to_this_host():
                self._domain = Domain(domain_id, discovery.configuration(domain_id, open_network))
            # ROS counts a participant as one of its own only if it names a security enclave.
            self._participant = DomainParticipant(domain_id, Qos(Policy.Userdata(b"enclave=/;")))
        except DDSException as error:
            raise RosError(f"Cyclone DDS did not start on domain {domain_id}; --bus none runs without it") from error
        self._lock = threading.RLock()  # over the endpoints, but never held while writing to a topic of the user's
        self._writers: dict[Topic, _Writer] = {}
        self._readers: dict[Topic, tuple[DataReader, list[Receive]]] = {}
        graph = _Writer(self._participant, self._dds_topic(GRAPH), _qos(GRAPH))
        self._announcer = Announcer(
            self._participant, name, graph, lambda data: graph.send(_sample(_dds_type(GRAPH.type), data)), self._lock
        )
        self._publications = BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication)
        self._strangers: dict[Any, tuple[str, str]] = {}  # the topic and type of each writer of another participant
        self._closing = GuardCondition(self._participant)
        self._waitset = WaitSet(self._participant)
        self._waitset.attach(self._closing)
        self._thread = threading.Thread(target=self._receive, name="cyclone", daemon=True)
        reach = "open to the network" if open_network else "this host only"
        self.summary = f"embedded Cyclone DDS, domain {domain_id}, {reach}"

    def _dds_topic(self, topic: Topic) -> DdsTopic:
        name = topic.name if topic is GRAPH else "rt" + self.resolve(topic)
        return DdsTopic(self._participant, name, _dds_type(topic.type))

    def advertise(self, topic: Topic) -> Publish:
        with self._lock:
            if topic not in self._writers:
                self._writers[topic] = _Writer(self._participant, self._dds_topic(topic), _qos(topic))
                self._announce_node()
            writer, dds_type = self._writers[topic], _dds_type(topic.type)
        return lambda data, time_ns: writer.send(_sample(dds_type, data))

    def listeners(self, topic: Topic) -> int:
        writer = self._writers.get(topic)
        return 0 if writer is None else writer.count_readers()

    def published_types(self, topic: Topic) -> set[str]:
        with self._lock:
            while found := self._publications.take(100):
                for writer in found:
                    if writer.sample_info.instance_state != InstanceState.Alive:
                        self._strangers.pop(writer.key, None)
                    elif writer.participant_key != self._participant.guid:
                        ros_type = writer.type_name.replace("::dds_", "").replace("::", "/").removesuffix("_")
                        self._strangers[writer.key] = writer.topic_name, ros_type
                        self._warn_if_unheard(writer)
            name = "rt" + self.resolve(topic)
            return {ros_type for dds_name, ros_type in self._strangers.values() if dds_name == name}

    def _warn_if_unheard(self, writer: Any) -> None:
        if writer.qos[Policy.Reliability] == Policy.Reliability.BestEffort:
            for topic in self._readers:
                if topic.reliable and writer.topic_name == "rt" + self.resolve(topic):
                    logger.warning("%s has a best-effort publisher, which is not heard. Make it reliable.", topic.name)

    def subscribe(self, topic: Topic, receive: Receive) -> None:
        receive = shielded(topic, receive)
        with self._lock:
            if topic in self._readers:
                self._readers[topic][1].append(receive)
                return
            reader: DataReader = DataReader(self._participant, self._dds_topic(topic), _qos(topic))
            reader.set_status_mask(DDSStatus.DataAvailable)
            self._readers[topic] = reader, [receive]
            self._waitset.attach(reader)
            self._announce_node()

    def withdraw(self, topic: Topic) -> None:
        with self._lock:
            if topic in self._writers:
                self._writers.pop(topic).delete()
            if topic in self._readers:
                reader, _ = self._readers.pop(topic)
                self._waitset.detach(reader)
                reader.__del__()
            self._announce_node()

    def start(self) -> None:
        self._thread.start()
        self._announcer.start()

    def _announce_node(self) -> None:
        readers = [reader.guid.bytes for reader, _ in self._readers.values()]
        self._announcer.update(readers, [writer.guid.bytes for writer in self._writers.values()])

    def _receive(self) -> None:
        shield = Shield("Receiving")
        while not self._closing.read():
            self._waitset.wait(duration(infinite=True))
            with shield:
                self._deliver()

    def _deliver(self) -> None:
        with self._lock:
            taken = [(reader.take(100), list(receivers)) for reader, receivers in self._readers.values()]
        for samples, receivers in taken:
            for sample, receive in product(samples, receivers):
                if not isinstance(sample, InvalidSample):  # which only says that a publisher has gone
                    receive(sample.cdr)

    def close(self) -> None:
        self._announcer.close()
        self._closing.set(True)
        if self._thread.is_alive():
            self._thread.join()
        # The binding has no other way to delete an entity. Peers then drop the node at once, not when its lease ends.
        self._participant.__del__()
        self._domain.__del__()
