"""Opens a board's socket, serial device or pseudo-terminal."""

import errno
import fcntl
import os
import socket
import termios
import tty
from contextlib import ExitStack, suppress
from pathlib import Path

from sim_core.description.data import Pty, Serial, Udp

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
