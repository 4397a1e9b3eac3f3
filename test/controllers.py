"""The controller's side of a board link, written from docs/guides/hil.md alone."""

import os
import select
import shutil
import socket
import struct
import subprocess
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples" / "board"
PENDULUM = {
    "name": "pendulum",
    "description": "package://grouser/urdf/cart_pole.urdf.xacro",
    "position": [0, 0, 1],
    "joints": {"pole_joint": {"position": 0.15}},
}
UNUSED, EFFORT, VELOCITY, POSITION, VOLTAGE, DUTY = range(6)
PATIENCE = 30  # s


def sealed(kind, sequence, body=b"", joints=0, thrusters=0, imus=0, version=1):
    content = struct.pack("<2s6BI", b"GR", version, kind, joints, thrusters, imus, 0, sequence % 2**32) + body
    return content + struct.pack("<I", zlib.crc32(content))


def commands(sequence, *pairs, thrusters=0, version=1):
    body = b"".join(struct.pack("<Bd", *pair) for pair in pairs)
    return sealed(2, sequence, body, len(pairs) - thrusters, thrusters, version=version)


HELLO = sealed(3, 0)


def parse_sensors(frame):
    assert frame[:4] == b"GR\x01\x01"
    assert frame[-4:] == struct.pack("<I", zlib.crc32(frame[:-4]))
    joints, thrusters, imus, flags, sequence, time_ns = struct.unpack_from("<4BIq", frame, 4)
    assert len(frame) == 24 + 16 * joints + 44 * imus
    return SimpleNamespace(
        thrusters=thrusters,
        flags=flags,
        sequence=sequence,
        time_ns=time_ns,
        joints=list(struct.iter_unpack("<dff", frame[20 : 20 + 16 * joints])),
        imus=list(struct.iter_unpack("<I10f", frame[20 + 16 * joints : -4])),
    )


def stuffed(frame):
    line = b"\0"
    for run in frame.split(b"\0"):
        while len(run) >= 254:
            line, run = line + b"\xff" + run[:254], run[254:]
        line += bytes([len(run) + 1]) + run
    return line + b"\0"


def unstuffed(line):
    frame = b""
    while line:
        code = line[0]
        frame, line = frame + line[1:code], line[code:]
        frame += b"\0" if line and code < 255 else b""
    return frame


class Controller:
    """One end of a board's UDP port or pseudo-terminal."""

    def __init__(self, port):
        self.is_serial, self._pending = not hasattr(port, "host"), b""
        if self.is_serial:
            self.descriptor = os.open(port.name, os.O_RDWR | os.O_NOCTTY)
        else:
            connection = socket.socket(type=socket.SOCK_DGRAM)
            connection.connect((port.host, port.port))
            self.descriptor = connection.detach()

    def close(self):
        os.close(self.descriptor)

    def send(self, frame):
        os.write(self.descriptor, stuffed(frame) if self.is_serial else frame)

    def receive(self, timeout=PATIENCE):
        while b"\0" not in self._pending:
            if not select.select([self.descriptor], [], [], timeout)[0]:
                return None
            received = os.read(self.descriptor, 65536)
            if not received:
                raise EOFError
            if not self.is_serial:
                return parse_sensors(received)
            self._pending = (self._pending + received).lstrip(b"\0")
        line, _, rest = self._pending.partition(b"\0")
        self._pending = rest.lstrip(b"\0")
        return parse_sensors(unstuffed(line))


def compile_c(source, folder, *options):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    program = folder / source.stem
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *strict, *options, f"-I{EXAMPLES}", "-o", program, source], check=True)
    return program
