"""The C library's input and output, for kernels. Every descriptor is non-blocking, and a failure returns -1."""

import select
import struct
from typing import Any

from numba import types
from numba.extending import intrinsic

from sim_core.jit.kernel import inline
from sim_core.jit.structs import Byte, Short, Table

ADDRESS_BYTES = 28  # of a sockaddr_in6, the longer of the two kinds

_INT, _SIZE, _POINTER = types.int32, types.intp, types.voidptr
_read = types.ExternalFunction("read", _SIZE(_INT, _POINTER, _SIZE))
_write = types.ExternalFunction("write", _SIZE(_INT, _POINTER, _SIZE))
_recvfrom = types.ExternalFunction("recvfrom", _SIZE(_INT, _POINTER, _SIZE, _INT, _POINTER, _POINTER))
_sendto = types.ExternalFunction("sendto", _SIZE(_INT, _POINTER, _SIZE, _INT, _POINTER, _INT))
_poll = types.ExternalFunction("poll", _INT(_POINTER, _SIZE, _INT))


@intrinsic
def _start(_typing: Any, table: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_value(arguments[0], 0)

    return _POINTER(table), generate


@inline
def read(descriptor: int, octets: Table[Byte]) -> int:
    return _read(descriptor, _start(octets), len(octets))


@inline
def write(descriptor: int, octets: Table[Byte], length: int) -> int:
    return _write(descriptor, _start(octets), length)


@inline
def receive_from(descriptor: int, octets: Table[Byte], sender: Table[Byte], sender_length: Table[Short]) -> int:
    """One datagram, cut to the table's length."""
    sender_length[0] = len(sender)
    return _recvfrom(descriptor, _start(octets), len(octets), 0, _start(sender), _start(sender_length))


@inline
def send_to(descriptor: int, octets: Table[Byte], address: Table[Byte]) -> int:
    return _sendto(descriptor, _start(octets), len(octets), 0, _start(address), len(address))


def poll_request(descriptor: int) -> Table[Byte]:
    """A `struct pollfd` that asks for input."""
    packed = struct.pack("ihh", descriptor, select.POLLIN, 0)
    request = Table(Byte, len(packed))
    request.array[:] = list(packed)
    return request


@inline
def await_input(request: Table[Byte], milliseconds: int) -> bool:
    """The one call that blocks. True if there is input, and also if the device has gone."""
    return _poll(_start(request), 1, milliseconds) > 0
