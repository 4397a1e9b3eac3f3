"""The link's stages, called one step at a time as the loop calls them, so that nothing depends on a clock."""

import math
import os
import random
import select
import struct
import termios
import time
from pathlib import Path

import pytest
from builders import arm, cart
from controllers import (
    DUTY,
    EFFORT,
    HELLO,
    PATIENCE,
    PENDULUM,
    POSITION,
    UNUSED,
    VELOCITY,
    VOLTAGE,
    commands,
    parse_sensors,
    sealed,
    stuffed,
    unstuffed,
)

from sim_core.api.simulation import engine_of
from sim_core.description.robot.board import serial_bytes
from sim_core.realtime.board.boards import Boards
from sim_core.realtime.board.ports import BoardError
from sim_core.realtime.board.serving import MOST_DATAGRAMS, lend_motors, receive_commands, return_motors, send_sensors

FREE = (UNUSED, 0.0)
REFUSALS = ("corrupt", "truncated", "wrong_version", "wrong_size", "invalid", "late", "repeated", "foreign")
IMU = {"type": "imu", "rate": 100, "gyroscope_noise": 0.1}
CART = {"name": "cart", "urdf": cart(), "position": [0, 0, 1], "fixed_base": True}


class Bench:
    def __init__(self, sim):
        self.sim, self.boards = sim, Boards(engine_of(sim))
        (self.board,) = self.boards.values()
        self.robot = sim.robots[next(iter(self.boards))]
        self.boards.open()
        self.step(0)

    def step(self, count=1):
        parts = engine_of(self.sim).assembly
        for _ in range(count):
            lend_motors(self.boards.links, parts.control)
            self.sim.step()
            return_motors(self.boards.links, parts.control)
            send_sensors(self.boards.links, parts.model, parts.state, parts.control)
        send_sensors(self.boards.links, parts.model, parts.state, parts.control)

    def listen(self):
        return receive_commands(self.boards.links, engine_of(self.sim).assembly.control)

    def listen_until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            assert time.monotonic() < deadline
            self.listen()
            time.sleep(0)

    def give(self, frame, controller=None):
        """Returns the counter that the frame went to."""
        before = self.board.counters
        (controller or self.controller).send(frame)
        self.listen_until(lambda: self.board.counters != before)
        (name,) = (name for name, count in self.board.counters.items() if count != before[name] and name != "sent")
        return name

    @property
    def sequence(self):
        return int(self.boards.links[0].sequence)

    def drive(self, steps, *pairs, thrusters=0):
        for _ in range(steps // 10):
            assert self.give(commands(self.sequence, *pairs, thrusters=thrusters)) == "accepted"
            self.step(10)


@pytest.fixture
def bench(simulate, cleanup, connect):
    def build(robot=PENDULUM, others=(), greet=True, **board):
        bench = Bench(simulate(robots=[*others, robot | {"board": board}]))
        cleanup.callback(bench.boards.close)
        if greet:
            bench.controller = connect(bench.board)
            assert bench.give(HELLO) == "hellos"
        return bench

    return build


def test_a_sensor_frame_holds_the_time_the_joints_and_the_imus_of_its_own_robot(bench, port):
    link = bench(PENDULUM | {"sensors": [IMU | {"link": "pole_link"}]}, [CART | {"sensors": [IMU]}], **port)
    link.robot.command_effort({"cart_joint": 2.0})
    link.step(13)
    frames = [link.controller.receive() for _ in range(14)]
    assert [(frame.sequence, frame.time_ns) for frame in frames] == [(n + 1, n * 10**6) for n in range(14)]
    positions, velocities, efforts = zip(*frames[-1].joints, strict=True)
    assert list(positions) == list(link.robot.joint_positions)
    assert velocities == pytest.approx(link.robot.joint_velocities, rel=1e-6)
    assert efforts == pytest.approx([2.0, 0.0])
    imu = link.robot.sensors["imu"].read()
    expected = (3000, *imu.orientation, *imu.angular_velocity, *imu.linear_acceleration)
    assert frames[-1].imus == [pytest.approx(expected, rel=1e-6)]


def test_a_wheel_that_has_turned_for_a_month_is_still_read_to_a_microradian(bench):
    link = bench(CART, udp=0)
    link.robot.set_joint_state(positions={"fl": 3e7 + 1e-6})
    link.step()
    link.controller.receive()
    assert link.controller.receive().joints[0][0] - 3e7 == pytest.approx(1e-6, rel=0.01)


def test_each_mode_reaches_its_own_joint_and_an_unused_joint_follows_python(bench, port):
    link = bench(CART, [PENDULUM], **port)
    link.robot.command_velocity({"fl": -1.0, "rr": 3.0})
    link.drive(600, (POSITION, 0.5), (VELOCITY, 2.0), (EFFORT, 0.01), FREE)
    assert link.robot.joint_positions[0] == pytest.approx(0.5, abs=1e-3)
    assert link.robot.joint_velocities[1:] == pytest.approx([2.0, 0.6 * 0.01 / 0.011, 3.0], rel=1e-3)
    link.drive(300, FREE, FREE, FREE, FREE)
    assert link.robot.joint_velocities[0] == pytest.approx(-1.0, rel=1e-3)


@pytest.mark.parametrize("command", [(VOLTAGE, 6.0), (DUTY, 0.5)])
def test_a_dc_motor_runs_up_to_the_speed_of_its_voltage_and_a_thruster_pushes(bench, command):
    motor = {"voltage": 12, "resistance": 1, "torque_constant": 2}
    robot = {"urdf": arm(length=0, kind="continuous"), "joints": {"hinge": {"motor": motor}}}
    thruster = {"link": "arm", "max_thrust": 10, "position": [0.1, 0, 0], "axis": [0, 0, -1]}
    link = bench(robot | {"thrusters": [thruster]}, udp=0)
    link.drive(50, command, (EFFORT, 4.0), thrusters=1)
    assert link.robot.joint_velocities == pytest.approx([6 / 2 + 0.4 / 2**2], rel=1e-3)
    assert link.give(commands(link.sequence, command, (VELOCITY, 1.0), thrusters=1)) == "invalid"


def flipped(frame, place):
    return frame[:place] + bytes([frame[place] ^ 1]) + frame[place + 1 :]


PUSH = commands(200, (EFFORT, 9.0), FREE)
BAD_FRAMES = [
    ("corrupt", flipped(PUSH, 15)),
    ("corrupt", flipped(PUSH, 0)),
    ("corrupt", PUSH + b"\1"),
    ("corrupt", PUSH + 2000 * b"\1"),
    ("corrupt", sealed(1, 200)),
    ("truncated", PUSH[:-1]),
    ("truncated", PUSH[:5]),
    ("wrong_version", commands(200, (EFFORT, 9.0), FREE, version=2)),
    ("wrong_size", commands(200, (EFFORT, 9.0))),
    ("wrong_size", commands(200, (EFFORT, 9.0), FREE, thrusters=1)),
    ("repeated", commands(190, (EFFORT, 9.0), FREE)),
    ("late", commands(189, (EFFORT, 9.0), FREE)),
    ("late", commands(201, (EFFORT, 9.0), FREE)),
    ("invalid", commands(191, (EFFORT, 9.0), (EFFORT, math.nan))),
    ("invalid", commands(192, (EFFORT, math.inf), FREE)),
    ("invalid", commands(193, (EFFORT, 1e300), FREE)),
    ("invalid", commands(194, (6, 9.0), FREE)),
    ("invalid", commands(195, (VOLTAGE, 9.0), FREE)),
]


def test_a_bad_frame_is_counted_by_its_fault_and_changes_nothing(bench, port, caplog):
    link = bench(**port)
    link.step(199)
    assert link.give(commands(99, (EFFORT, 9.0), FREE)) == "late"  # older than the watchdog
    assert link.give(commands(190, (EFFORT, 1.0), FREE)) == "accepted"
    assert [link.give(frame) for _, frame in BAD_FRAMES] == [name for name, _ in BAD_FRAMES]
    link.step()
    assert link.robot.joint_efforts == pytest.approx([1.0, 0.0])
    assert link.give(PUSH) == "accepted"
    link.boards.report()
    link.boards.report()
    assert len(caplog.messages) == 3
    assert "late 3" in link.board.summary


def test_sequence_numbers_go_on_past_32_bits(bench):
    link = bench(udp=0)
    link.boards.links[0].sequence = 2**32 - 15
    link.drive(40, (EFFORT, 1.0), FREE)
    assert link.give(commands(2**32 - 1, (EFFORT, 1.0), FREE)) == "late"


def damaged(frame, draw):
    place = draw.randrange(1, len(frame) - 2)
    changed = frame[:place] + bytes([frame[place] ^ draw.randrange(1, 256)]) + frame[place + 1 :]
    return draw.choice([changed, frame[:place], frame[place + 1 :], draw.randbytes(draw.randrange(1, 600))])


@pytest.mark.parametrize("seed", range(3))
def test_among_noise_every_whole_frame_is_obeyed_and_no_other(bench, port, seed):
    link, draw = bench(**port), random.Random(seed)
    controller = link.controller
    for round_number in range(150):
        effort = draw.uniform(-1, 1)
        good, bad = (commands(link.sequence, (EFFORT, value), FREE) for value in (effort, 30.0))
        if controller.is_serial:
            # Damage to a code byte can be harmless to the content, so those frames answer nothing that was asked.
            noise = [damaged(stuffed(commands(10**6, (EFFORT, 30.0), FREE)), draw) for _ in range(draw.randrange(4))]
            stream = b"".join([*noise, stuffed(damaged(bad, draw)), *noise[:1], stuffed(good)])
            cut = draw.randrange(1, len(stream))
            pieces = [stream[:cut], stream[cut:]]
        else:
            pieces = [*(damaged(bad, draw) for _ in range(1 + draw.randrange(4))), good]
        for piece in pieces:
            os.write(controller.descriptor, piece)
            link.listen()
        link.listen_until(lambda done=round_number: link.board.counters["accepted"] > done)
        link.step()
        assert link.robot.joint_efforts[0] == pytest.approx(effort)
    assert link.board.counters["accepted"] == 150
    assert sum(link.board.counters[name] for name in REFUSALS) >= 150


def test_a_step_reads_only_so_much_of_a_flood(bench):
    link = bench(udp=0)
    for _ in range(3 * MOST_DATAGRAMS):
        link.controller.send(b"noise")
    link.listen()
    assert 0 < link.board.counters["corrupt"] <= MOST_DATAGRAMS


def test_a_reader_that_stalls_costs_frames_and_finds_the_framing_again(bench):
    link = bench(pty="board")
    link.step(3000)
    assert link.board.counters["unsent"] > 0
    termios.tcflush(link.controller.descriptor, termios.TCIFLUSH)
    link.step()
    assert link.controller.receive().sequence == 3002


@pytest.mark.parametrize(("safe_state", "speed"), [("brake", 0.0), ("coast", 2.0)])
def test_the_watchdog_trips_on_its_step_and_a_fresh_command_ends_it(bench, caplog, safe_state, speed):
    link = bench(CART, udp=0, watchdog=0.05, safe_state=safe_state)
    link.robot.set_joint_state(velocities={"rr": 5.0})
    link.step(100)
    assert not link.board.tripped  # there has been nothing to watch
    link.drive(200, (VELOCITY, 2.0), FREE, FREE, FREE)
    link.step(40)
    assert not link.board.tripped
    link.step()
    assert link.board.tripped
    link.step(300)
    assert link.robot.joint_velocities == pytest.approx([speed, 0, 0, 5], abs=0.01)
    link.boards.report()
    while link.controller.receive(0):
        pass
    link.step()
    assert link.controller.receive().flags == 1
    link.drive(200, (VELOCITY, -1.0), FREE, FREE, FREE)
    link.boards.report()
    assert link.robot.joint_velocities[0] == pytest.approx(-1.0, abs=0.01)
    assert link.board.counters["watchdog_trips"] == 1
    assert caplog.messages == [
        f"cart: the watchdog tripped: no command from its board for 0.05 s, so its motors {safe_state}.",
        "cart: its board has the motors again.",
    ]


def test_a_second_sender_gets_the_link_only_once_the_first_is_silent(bench, connect):
    link = bench(udp=0)
    second = connect(link.board)
    link.drive(200, (EFFORT, 1.0), FREE)
    assert link.give(HELLO, second) == link.give(commands(link.sequence, (EFFORT, 9.0), FREE), second) == "foreign"
    assert second.receive(0) is None
    link.step(100)
    assert link.give(HELLO, second) == "hellos"
    assert link.give(commands(second.receive().sequence, (EFFORT, 9.0), FREE), second) == "accepted"
    assert link.give(HELLO) == "foreign"


def test_at_a_lower_rate_commands_hold_between_frames(bench):
    link = bench(udp=0, rate=100, lockstep=True)
    for number in range(3):
        assert not link.listen()
        frame = link.controller.receive()
        assert (frame.sequence, frame.time_ns, frame.flags) == (number + 1, number * 10**7, 2)
        link.give(commands(frame.sequence, (EFFORT, 1.0 + number), FREE))
        link.step(9)
        assert link.listen()
        assert link.robot.joint_efforts[0] == pytest.approx(1.0 + number)
        link.step()


def test_a_serial_device_is_set_raw_at_its_baud_rate_and_locked(bench, cleanup):
    far, near = os.openpty()
    cleanup.callback(os.close, far)
    cleanup.callback(os.close, near)
    robot = CART | {"sensors": [IMU | {"name": f"imu{number}"} for number in range(6)]}
    link = bench(robot, greet=False, serial=os.ttyname(near), baud=115200, rate=20)
    assert termios.tcgetattr(near)[4] == termios.B115200
    os.write(far, stuffed(HELLO))
    link.listen_until(lambda: link.board.counters["sent"])
    line = b""
    while line.count(0) < 2 and select.select([far], [], [], PATIENCE)[0]:
        line += os.read(far, 4096)
    assert len(parse_sensors(unstuffed(line[1:-1])).imus) == 6
    assert len(line) <= serial_bytes(link.robot.description) <= len(line) + 1
    (value,) = struct.unpack("<d", b"\r\n\x03\x11\x13\x7f\xe0\x3f")  # bytes that a terminal would act on
    os.write(far, stuffed(commands(1, (EFFORT, value), FREE, FREE, FREE)))
    link.listen_until(lambda: link.board.counters["accepted"])
    with pytest.raises(BoardError, match="Another program has the device"):
        bench(greet=False, serial=os.ttyname(near))


def test_udp_listens_on_loopback_and_a_port_that_is_taken_is_named(bench):
    first = bench(udp=0).board.port
    assert first.host == "127.0.0.1"
    with pytest.raises(BoardError, match=rf"robot 'pendulum': cannot open udp 127.0.0.1:{first.port}: .*board.udp"):
        bench(udp=first.port)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"serial": "absent"}, "No such file"),
        ({"serial": "notes.txt"}, "takes a serial device"),
        ({"serial": "absent", "baud": 900000}, "the nearest is 921600"),
        ({"pty": "notes.txt"}, "Remove it, or choose another path"),
    ],
)
def test_a_port_that_cannot_be_opened_says_why_and_harms_no_file(bench, tmp_path, keys, message):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BoardError, match=message):
        bench(**keys)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_pseudo_terminals_name_is_taken_from_a_dead_run_but_not_a_live_one_and_is_removed(bench, tmp_path):
    name = tmp_path / "board"
    name.symlink_to(Path("/dev/pts/999999"))
    link = bench(pty="board")
    with pytest.raises(BoardError, match="File exists"):
        bench(pty="board")
    link.boards.close()
    assert not name.is_symlink()
