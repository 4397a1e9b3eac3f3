import random
import struct
import subprocess
from pathlib import Path

import pytest
from controllers import HELLO, commands, compile_c, parse_sensors, sealed, stuffed, unstuffed

CORRUPT, TRUNCATED, WRONG_VERSION, TOO_LARGE = (bytes([status]) for status in range(1, 5))


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    program = compile_c(Path(__file__).with_name("echo.c"), tmp_path_factory.mktemp("echo"))

    def answers(stream):
        output = subprocess.run([program], input=stream, capture_output=True, check=True).stdout
        frames = [unstuffed(line) for line in output.split(b"\0") if line]
        assert output == b"".join(map(stuffed, frames))
        assert frames[0] == HELLO
        return frames[1:]

    return answers


def random_sensors(draw):
    joints, thrusters, imus = draw.randint(0, 32), draw.randint(0, 8), draw.randint(0, 2)
    zeros = draw.choice([0, 0.5])  # without any, the stuffing needs its longest runs

    def numbers(count):
        return [0.0 if draw.random() < zeros else draw.uniform(-1e6, 1e6) for _ in range(count)]

    body = struct.pack("<q", draw.getrandbits(52))
    body += b"".join(struct.pack("<dff", *numbers(3)) for _ in range(joints))
    body += b"".join(struct.pack("<I10f", draw.getrandbits(32), *numbers(10)) for _ in range(imus))
    return sealed(1, draw.getrandbits(32), body, joints, thrusters, imus)


def echo_of(frame):
    sensors = parse_sensors(frame)
    values = [sensors.time_ns, *(value for part in sensors.joints + sensors.imus for value in part)]
    actuators = range(len(sensors.joints) + sensors.thrusters)
    pairs = [(1 + index % 5, values[(sensors.sequence + index) % len(values)]) for index in actuators]
    return commands(sensors.sequence, *pairs, thrusters=sensors.thrusters)


@pytest.mark.parametrize("seed", range(3))
def test_the_header_reads_and_writes_the_same_bytes_as_python_whatever_noise_lies_between(echo, seed):
    draw = random.Random(seed)
    frames = [random_sensors(draw) for _ in range(300)]
    stream = b"".join(
        draw.choice([b"", draw.randbytes(draw.randrange(2000)), stuffed(frame)[: draw.randrange(len(frame))]])
        + stuffed(frame)
        for frame in frames
    )
    assert [answer for answer in echo(stream) if len(answer) > 1] == [echo_of(frame) for frame in frames]


def test_the_header_says_what_is_wrong_with_a_frame(echo):
    good = sealed(1, 7, bytes(24), joints=1)
    bad = {
        good[:20] + b"\1" + good[21:]: CORRUPT,
        good + b"\1": CORRUPT,
        HELLO: CORRUPT,
        good[:-1]: TRUNCATED,
        good[:3]: TRUNCATED,
        sealed(1, 7, bytes(24), joints=1, version=2): WRONG_VERSION,
        sealed(1, 7, bytes(8 + 16 * 200), joints=200): TOO_LARGE,
    }
    assert echo(b"".join(map(stuffed, bad))) == list(bad.values())
