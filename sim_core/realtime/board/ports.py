"""A board's socket, serial device or pseudo-terminal: Python opens it, and kernels read and write it."""

import errno
import fcntl
import os
import select
import socket
import struct
import termios
import tty
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numba import types
from numba.extending import intrinsic

from sim_core.description.data import Pty, Serial, Udp
from sim_core.jit.kernel import inline
from sim_core.jit.structs import Byte, Short, Table

# The C library's input and output. Every descriptor is non-blocking, and a failure returns -1.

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
def read(descriptor: int, buffer: Table[Byte]) -> int:
    return _read(descriptor, _start(buffer), len(buffer))


@inline
def write(descriptor: int, buffer: Table[Byte], length: int) -> int:
    return _write(descriptor, _start(buffer), length)


@inline
def receive_from(descriptor: int, buffer: Table[Byte], sender: Table[Byte], sender_length: Table[Short]) -> int:
    """One datagram, cut to the table's length."""
    sender_length[0] = len(sender)
    return _recvfrom(descriptor, _start(buffer), len(buffer), 0, _start(sender), _start(sender_length))


@inline
def send_to(descriptor: int, buffer: Table[Byte], address: Table[Byte]) -> int:
    return _sendto(descriptor, _start(buffer), len(buffer), 0, _start(address), len(address))


def poll_request(descriptor: int) -> Table[Byte]:
    """A `struct pollfd` that asks for input."""
    return Table.of(Byte, list(struct.pack("ihh", descriptor, select.POLLIN, 0)))


@inline
def await_input(request: Table[Byte], milliseconds: int) -> bool:
    """The one call that blocks. True if there is input, and also if the device has gone."""
    return _poll(_start(request), 1, milliseconds) > 0


ADVICE = {
    errno.EADDRINUSE: "Stop the program that has the port, or choose another with `board.udp`.",
    errno.EADDRNOTAVAIL: "`board.listen` takes an address of this machine, not the board's.",
    errno.EAGAIN: "Another program has the device.",
    errno.EEXIST: "Remove it, or choose another path with `board.pty`.",
    errno.ENOTTY: "`board.serial` takes a serial device.",
}


class BoardError(OSError):
    """A board's port cannot be opened."""


def open_port(robot: str, port: Udp | Serial | Pty, closing: ExitStack) -> tuple[int, Udp | Serial | Pty]:
    """A non-blocking descriptor, and the port with the number that it got."""
    try:
        if isinstance(port, Udp):
            return _open_udp(port, closing)
        return _open_serial(port, closing) if isinstance(port, Serial) else _open_pty(port.name, closing), port
    except (OSError, termios.error) as error:
        number, reason = error.args[:2]
        advice = ADVICE.get(number, "")
        if number == errno.EACCES and isinstance(port, Serial):
            advice = "Join the device's group, which is usually dialout."
        raise BoardError(f"robot '{robot}': cannot open {port}: {reason}. {advice}".rstrip()) from None


def _open_udp(port: Udp, closing: ExitStack) -> tuple[int, Udp]:
    family = socket.AF_INET6 if ":" in port.host else socket.AF_INET
    listener = closing.enter_context(socket.socket(family, socket.SOCK_DGRAM))
    listener.bind((port.host, port.port))
    listener.setblocking(False)
    return listener.fileno(), Udp(port.host, listener.getsockname()[1])


def _open_serial(port: Serial, closing: ExitStack) -> int:
    if (speed := getattr(termios, f"B{port.baud}", None)) is None:
        rates = sorted(int(name[1:]) for name in dir(termios) if name[0] == "B" and name[1:].isdigit())
        nearest = min(rates, key=lambda rate: abs(rate - port.baud))
        raise OSError(errno.EINVAL, f"the system has no such baud rate; the nearest is {nearest}")
    descriptor = os.open(port.device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    closing.callback(os.close, descriptor)
    characters = termios.tcgetattr(descriptor)[-1]
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    characters[termios.VMIN], characters[termios.VTIME] = 1, 0
    framing = termios.CS8 | termios.CREAD | termios.CLOCAL
    termios.tcsetattr(descriptor, termios.TCSANOW, [0, 0, framing, 0, speed, speed, characters])
    termios.tcflush(descriptor, termios.TCIOFLUSH)
    closing.callback(_discard_output, descriptor)
    return descriptor


def _discard_output(descriptor: int) -> None:
    """Closing a device would wait, for up to 30 s, on bytes that a stalled board has not taken."""
    with suppress(termios.error):  # it was unplugged
        termios.tcflush(descriptor, termios.TCOFLUSH)


def _open_pty(name: Path, closing: ExitStack) -> int:
    # The controller's end stays open here too. Otherwise ours would hang up between one controller and the next.
    ours, theirs = os.openpty()
    closing.callback(os.close, ours)
    closing.callback(os.close, theirs)
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    terminal = os.ttyname(theirs)
    if _is_left_over(name, terminal):
        name.unlink()
    name.symlink_to(terminal)
    closing.callback(name.unlink, missing_ok=True)
    return ours


def _is_left_over(name: Path, terminal: str) -> bool:
    """Whether it is the link of a run that was killed: to a terminal that has gone, or that is newer than the link."""
    if not name.is_symlink() or name.readlink().parent != Path(terminal).parent:
        return False
    return not name.exists() or str(name.readlink()) == terminal or name.stat().st_ctime > name.lstat().st_mtime
