"""Tells ROS's graph which node owns the embedded bus's endpoints, for `ros2 node list` and `ros2 topic info`.

The message is rmw_dds_common's ParticipantEntitiesInfo, whose Gid has 24 bytes up to Humble and 16 since Iron, under
one type name. It is latched, and every node reads it.

The long layout harms nobody: a newer node takes the zeros that pad the first Gid for a count of no nodes. The short one
harms Humble, which takes the namespace for a count of nodes. On Cyclone it keeps them, with empty names, and can never
list nodes again. On Fast DDS it goes on to take part of a Gid for a count of readers, and allocates up to 100 GB. So
the short layout is sent only while every listener is newer, and a blank message replaces it as soon as they have it.
"""

import struct
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsSubscription
from cyclonedds.core import DDSException, DDSStatus, GuardCondition, InstanceState, Policy, WaitSet
from cyclonedds.util import duration

from sim_ros.buses.bus import Shield, Topic

GRAPH = Topic("ros_discovery_info", "rmw_dds_common/msg/ParticipantEntitiesInfo", latched=True)
SHORT, LONG = 16, 24  # bytes in a Gid
LITTLE_ENDIAN_CDR = b"\0\1\0\0"
BLANK = LITTLE_ENDIAN_CDR + bytes(LONG + 4)  # in either layout, no participant has no nodes
# No endpoint has this Gid, so newer nodes skip it. As a count it is small, but more than a message holds.
DECOY = struct.pack("<I", 0x10000) * 4
DELIVERY = 1.0  # s; a listener that was killed never acknowledges


class Announcer:
    """`send` writes bytes to `writer`, the graph's. `lock` is the bus's: the binding decodes QoS in shared buffers."""

    def __init__(
        self, participant: Any, name: str, writer: Any, send: Callable[[bytes], None], lock: AbstractContextManager[Any]
    ) -> None:
        self._guid, self._name, self._writer, self._send, self._lock = participant.guid.bytes, name, writer, send, lock
        self._endpoints: tuple[Sequence[bytes], Sequence[bytes]] = (), ()
        self._is_newer: dict[Any, bool] = {}  # than Humble, for each reader of the graph
        self._subscriptions = BuiltinDataReader(participant, BuiltinTopicDcpsSubscription)
        self._subscriptions.set_status_mask(DDSStatus.DataAvailable)
        writer.set_status_mask(DDSStatus.PublicationMatched)
        self._changed, self._closing = GuardCondition(participant), False
        self._waitset = WaitSet(participant)
        for cause in self._subscriptions, writer, self._changed:
            self._waitset.attach(cause)
        self._thread = threading.Thread(target=self._run, name="graph", daemon=True)

    def update(self, readers: Sequence[bytes], writers: Sequence[bytes]) -> None:
        """With the GUIDs of all the node's endpoints."""
        self._endpoints = readers, writers
        self._changed.set(True)

    def start(self) -> None:
        self._changed.set(True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        if self._thread.is_alive():
            self._changed.set(True)
            self._thread.join()

    def _run(self) -> None:
        shield = Shield("Announcing the node")
        while not self._closing:
            self._waitset.wait(duration(infinite=True))
            with shield:
                # Cyclone lists a reader before it matches it, so none that is matched by now is missed below.
                is_due = self._changed.take() | self._writer.take_status(DDSStatus.PublicationMatched)
                self._follow_listeners()
                if is_due and not self._closing:
                    self._announce()

    def _follow_listeners(self) -> None:
        while True:
            with self._lock:
                if not (found := self._subscriptions.take(10)):
                    return
            for reader in found:
                if reader.sample_info.instance_state != InstanceState.Alive:
                    self._is_newer.pop(reader.key, None)
                elif reader.topic_name == GRAPH.name:  # type hashes came with Iron, as the short Gid did
                    self._is_newer[reader.key] = b"typehash=" in getattr(reader.qos[Policy.Userdata], "data", b"")

    def _announce(self) -> None:
        size = SHORT if self._is_newer and all(self._is_newer.values()) else LONG
        self._send(announcement(size, self._guid, self._name, *self._endpoints))
        if size == SHORT:
            with suppress(DDSException, AttributeError):  # at a time-out, the binding raises the second by mistake
                self._writer.wait_for_acks(duration(seconds=DELIVERY))
            self._send(BLANK)


def announcement(size: int, participant: bytes, name: str, readers: Sequence[bytes], writers: Sequence[bytes]) -> bytes:
    """One node in the root namespace. The participant and the endpoints are given by their GUIDs."""
    if size == SHORT:
        # A Humble node may join just now. It takes the number of readers for a string's length, and must find a decoy
        # that many bytes on, where it expects its count of readers.
        readers = [*[DECOY] * (len(readers) // 15 + 2), *readers]
    parts = [LITTLE_ENDIAN_CDR, participant.ljust(size, b"\0"), _count(1), _string("/"), _string(name)]
    for guids in readers, writers:
        parts += [_count(len(guids)), *(guid.ljust(size, b"\0") for guid in guids)]
    return b"".join(parts)


def _count(number: int) -> bytes:
    return struct.pack("<I", number)


def _string(text: str) -> bytes:
    ended = text.encode() + b"\0"
    return _count(len(ended)) + ended + bytes(-len(ended) % 4)
