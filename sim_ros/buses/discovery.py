"""Which nodes the embedded bus can meet: its domain, Cyclone's configuration, and keeping it to this host."""

import fcntl
import logging
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from ipaddress import IPv4Address

from sim_ros.settings import RosError

logger = logging.getLogger("grouser")

HIGHEST_DOMAIN = 232  # above it, the standard's port numbers pass 65535
SIOCGIFFLAGS, SIOCGIFADDR, IFF_UP = 0x8913, 0x8915, 0x1  # netdevice(7)

# A node with ROS's default discovery range announces itself only by multicast on the network, where a closed bus does
# not listen. It does listen on a port that follows from its index, so the bus calls those ports, and often.
CONFIGURATION = """<CycloneDDS><Domain>
<General>{general}</General>
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>{indices}</MaxAutoParticipantIndex>
  <Peers><Peer address="127.0.0.1"/></Peers>
  <SPDPInterval>1s</SPDPInterval>
</Discovery>
<Internal><WriterLingerDuration>200ms</WriterLingerDuration></Internal>
</Domain></CycloneDDS>"""
# Cyclone 11 would stop calling after 30 s, and would discard announcements that it knows came over the loopback device.
SINCE_CYCLONE_11 = """<CycloneDDS><Domain>
<Discovery><InitialLocatorPruneDelay>inf</InitialLocatorPruneDelay></Discovery>
<Internal><ExtendedPacketInfo>false</ExtendedPacketInfo></Internal>
</Domain></CycloneDDS>"""


def read_domain_id() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > HIGHEST_DOMAIN:
        raise RosError(f"ROS_DOMAIN_ID is {text!r}; it must be a whole number from 0 to {HIGHEST_DOMAIN}")
    return int(text)


def configuration(domain_id: int, open_network: bool) -> str:
    indices = 119 if domain_id < HIGHEST_DOMAIN else 62  # all that fit in the domain's ports
    parts = [CONFIGURATION.format(general="" if open_network else _closed_settings(), indices=indices)]
    if not version("cyclonedds").startswith("0."):
        parts.append(SINCE_CYCLONE_11)
    if open_network:
        parts.append(os.environ.get("CYCLONEDDS_URI", ""))
    return ",".join(parts)


def _closed_settings() -> str:
    address = _network_address()
    general = f'<Interfaces><NetworkInterface address="{address or "127.0.0.1"}"/></Interfaces>'
    if address:
        # Local nodes then give only their network address, and Cyclone on the loopback interface would ignore them.
        # So it takes the network's interface, but gives a loopback address as its own. That differs between
        # processes, because Cyclone goes through the interface to a peer that gives the same.
        general += f"<ExternalNetworkAddress>{IPv4Address('127.1.0.0') + os.getpid()}</ExternalNetworkAddress>"
    return general + "<AllowMulticast>false</AllowMulticast>"


def _network_address() -> IPv4Address | None:
    """That of the first interface that is up, other than loopback."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            request = struct.pack("40s", os.fsencode(name))
            with suppress(OSError):  # it has no IPv4 address
                (flags,) = struct.unpack_from("H", fcntl.ioctl(probe, SIOCGIFFLAGS, request), 16)
                address = IPv4Address(fcntl.ioctl(probe, SIOCGIFADDR, request)[20:24])
                if flags & IFF_UP and name != "lo":
                    return address
    return None


def _open_sockets() -> set[int]:
    folder = "/proc/self/fd"
    return {int(number) for number in os.listdir(folder) if "socket:" in os.path.realpath(f"{folder}/{number}")}


@contextmanager
def confined_to_this_host() -> Iterator[None]:
    """Tie the UDP sockets opened meanwhile to the loopback device. Cyclone always receives on every address."""
    before = _open_sockets()
    yield
    for number in _open_sockets() - before:
        with socket.socket(fileno=os.dup(number)) as opened:
            if opened.family == socket.AF_INET and opened.type == socket.SOCK_DGRAM:
                try:
                    opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                except OSError as error:  # before Linux 5.7 it needs root
                    logger.warning("UDP port %d can be reached from the network: %s", opened.getsockname()[1], error)
