"""The frames of docs/guides/hil.md and examples/board/grouser_board.h, and all that the loop knows of one board."""

from typing import Final

import numpy as np

from sim_core.errors import LARGEST_VALUE
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Byte, Short, Struct, Table
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import Command, State
from sim_core.rigid.sampling.imu import IMU_VALUES, delivered_imu

# What becomes of a frame. docs/guides/hil.md says what each means.
COUNTERS: Final = (
    *("sent", "accepted", "missed", "watchdog_trips", "hellos", "unsent", "lost"),
    *("corrupt", "truncated", "wrong_version", "wrong_size", "invalid", "late", "repeated", "foreign"),
)
SENT, ACCEPTED, MISSED, WATCHDOG_TRIPS, HELLOS, UNSENT, LOST = range(7)
CORRUPT, TRUNCATED, WRONG_VERSION, WRONG_SIZE, INVALID, LATE, REPEATED, FOREIGN = range(7, len(COUNTERS))


class Actuator(Struct):
    """A joint's motor, or a thruster."""

    index: int  # into the commands and, for a joint, into the model's joints
    supply: float  # V; zero without a DC motor
    mode: int  # as the board last asked
    value: float


class Port(Struct):
    descriptor: int
    is_stream: bool  # a serial line; otherwise UDP
    poll_request: Table[Byte]
    peer: Table[Byte]  # the controller's socket address
    sender: Table[Byte]  # that of the datagram in hand
    sender_length: Table[Short]  # one number
    line_out: Table[Byte]  # a stuffed frame
    line_in: Table[Byte]  # as much of a stream as one step reads
    gathered: int  # bytes of the stream since its last zero


class Link(Struct):
    port: Port
    present: bool  # false while its robot is deleted
    robot: int  # into the world's robots
    stream: int  # names the draws of its packet loss
    frames_per_step: float
    step_time: float  # ns
    watchdog_steps: int
    brakes: bool
    lockstep: bool
    joint_count: int
    actuators: Table[Actuator]  # the joints, then the thrusters
    displaced: Table[Command]  # during a step, what Python or ROS asked of each
    imus: Table[int]  # into the model's
    outgoing: Table[Byte]  # the newest sensor frame
    incoming: Table[Byte]  # the frame in hand
    counters: Table[int]
    served_step: int  # the last that the link has seen
    sequence: int  # of the newest sensor frame; a frame carries its low 32 bits
    answered: int  # the sequence number of the newest that has had its answer
    owes_answer: bool  # whether the newest is unanswered, and was not taken by a fault
    greeted: bool  # whether a controller has ever said hello
    holds_start: bool  # whether the clock has yet to start, for want of a controller
    quiet_steps: int  # since the controller's last sound frame
    quiet_since: int  # ns on the monotonic clock: that frame or the newest sensor frame, whichever was later
    command_age: int  # steps since a command was accepted
    tripped: bool


# Bytes in kernels: little-endian numbers, the CRC, and the stuffing that marks off frames on a serial line.

LONGEST_RUN = 255  # the stuffing's code for 254 bytes with no zero after them


def _crc_of_byte(remainder: int) -> int:
    for _ in range(8):
        remainder = (remainder >> 1) ^ (0xEDB88320 if remainder & 1 else 0)
    return remainder


_CRC_OF_BYTE = np.array([_crc_of_byte(byte) for byte in range(256)], np.int64)


@inline
def byte_at(buffer: Table[Byte], place: int) -> int:
    """As a signed word: numba turns a mix of signed and unsigned words into a float."""
    return int(np.int64(buffer[place]))


@inline
def integer_at(buffer: Table[Byte], place: int, size: int) -> int:
    value = 0
    for index in range(size):
        value |= byte_at(buffer, place + index) << (8 * index)
    return value


@inline
def double_at(buffer: Table[Byte], place: int) -> float:
    return float(np.int64(integer_at(buffer, place, 8)).view(np.float64))


@inline
def put_integer(buffer: Table[Byte], place: int, size: int, value: int) -> int:
    """Like the two below, it returns the place after the number."""
    for index in range(size):
        buffer[place + index] = (value >> (8 * index)) & 0xFF
    return place + size


@inline
def put_single(buffer: Table[Byte], place: int, value: float) -> int:
    return put_integer(buffer, place, 4, int(np.int64(np.float32(value).view(np.int32))))


@inline
def put_double(buffer: Table[Byte], place: int, value: float) -> int:
    return put_integer(buffer, place, 8, int(np.float64(value).view(np.int64)))


@kernel
def crc32(buffer: Table[Byte], length: int) -> int:
    """That of zlib and Ethernet."""
    remainder = 0xFFFFFFFF
    for place in range(length):
        remainder = (remainder >> 8) ^ _CRC_OF_BYTE[(remainder ^ byte_at(buffer, place)) & 0xFF]
    return remainder ^ 0xFFFFFFFF


def stuffed_length(length: int) -> int:
    """At most, with both zeros."""
    return length + length // (LONGEST_RUN - 1) + 3


@kernel
def stuff(frame: Table[Byte], line: Table[Byte]) -> int:
    """Consistent overhead byte stuffing (Cheshire and Baker 1999), between two zeros. Returns the length.

    The zero in front ends whatever came before, so noise or a frame that was cut short never spoils this one.
    """
    line[0] = 0
    code_place, place = 1, 2
    for index in range(len(frame)):
        if frame[index] != 0:
            line[place] = frame[index]
            place += 1
        if frame[index] == 0 or place - code_place == LONGEST_RUN:
            line[code_place] = place - code_place
            code_place, place = place, place + 1
    line[code_place] = place - code_place
    line[place] = 0
    return place + 1


@kernel
def unstuff(buffer: Table[Byte], length: int) -> int:
    """Undo the stuffing of what came between two zeros, in place. Returns the new length."""
    place, code_place, code = 0, 0, LONGEST_RUN
    for index in range(length):
        if index == code_place:
            follows_zero, code = code != LONGEST_RUN, byte_at(buffer, index)
            code_place += code
            if follows_zero:
                buffer[place] = 0
                place += 1
        else:
            buffer[place] = buffer[index]
            place += 1
    return place


MAGIC: Final = int.from_bytes(b"GR", "little")
VERSION: Final = 1
SENSORS, COMMANDS, HELLO = 1, 2, 3  # kinds of frame
UNUSED, EFFORT, VELOCITY, POSITION, VOLTAGE, DUTY = range(6)  # modes
TRIPPED_FLAG, LOCKSTEP_FLAG = 1, 2

VERSION_AT, KIND_AT, JOINTS_AT, THRUSTERS_AT, IMUS_AT, FLAGS_AT, SEQUENCE_AT = range(2, 9)
HEADER_BYTES, TIME_BYTES, JOINT_BYTES, IMU_BYTES, ACTUATOR_BYTES, CRC_BYTES = 12, 8, 16, 44, 9, 4
LARGEST_WORD: Final = 0xFFFFFFFF


def sensors_length(joints: int, imus: int) -> int:
    return HEADER_BYTES + TIME_BYTES + JOINT_BYTES * joints + IMU_BYTES * imus + CRC_BYTES


@inline
def commands_length(actuators: int) -> int:
    return HEADER_BYTES + ACTUATOR_BYTES * actuators + CRC_BYTES


@kernel
def write_sensors(link: Link, model: Model, state: State) -> None:
    frame = link.outgoing
    put_integer(frame, 0, 2, MAGIC)
    frame[VERSION_AT], frame[KIND_AT] = VERSION, SENSORS
    frame[JOINTS_AT], frame[THRUSTERS_AT] = link.joint_count, len(link.actuators) - link.joint_count
    frame[IMUS_AT], frame[FLAGS_AT] = len(link.imus), TRIPPED_FLAG * link.tripped + LOCKSTEP_FLAG * link.lockstep
    put_integer(frame, SEQUENCE_AT, 4, link.sequence)
    place = put_integer(frame, HEADER_BYTES, TIME_BYTES, round(state.step * link.step_time))
    for number in range(link.joint_count):
        index = link.actuators[number].index
        place = put_double(frame, place, state.positions[model.joints[index].coordinate])
        place = put_single(frame, place, state.velocities[model.joints[index].dof])
        place = put_single(frame, place, state.joints[index].effort)
    for number in range(len(link.imus)):
        stamp, start = delivered_imu(model, state, link.imus[number])
        age = min(round(1e-3 * (state.step - stamp) * link.step_time), LARGEST_WORD)
        place = put_integer(frame, place, 4, LARGEST_WORD if stamp == NONE else age)
        for index in range(start, start + IMU_VALUES):
            place = put_single(frame, place, 0.0 if stamp == NONE else state.sample_values[index])
    put_integer(frame, place, CRC_BYTES, crc32(frame, place))


@kernel
def classify(link: Link, length: int) -> int:
    """The counter for the frame in hand: HELLOS, ACCEPTED for whole commands that fit the robot, or what is wrong."""
    frame = link.incoming
    if length >= VERSION_AT and integer_at(frame, 0, 2) != MAGIC:
        return CORRUPT
    if length > VERSION_AT and frame[VERSION_AT] != VERSION:
        return WRONG_VERSION
    if length < HEADER_BYTES:
        return TRUNCATED
    kind, joints, thrusters = byte_at(frame, KIND_AT), byte_at(frame, JOINTS_AT), byte_at(frame, THRUSTERS_AT)
    if kind != COMMANDS and kind != HELLO:
        return CORRUPT
    if kind == COMMANDS and (joints != link.joint_count or joints + thrusters != len(link.actuators)):
        return WRONG_SIZE
    whole = commands_length(len(link.actuators) if kind == COMMANDS else 0)
    if length < whole:
        return TRUNCATED
    if length > whole or crc32(frame, whole - CRC_BYTES) != integer_at(frame, whole - CRC_BYTES, CRC_BYTES):
        return CORRUPT
    return HELLOS if kind == HELLO else ACCEPTED


@inline
def frames_behind(link: Link) -> int:
    """How many sensor frames are newer than the one that the commands in hand answer."""
    return (link.sequence - integer_at(link.incoming, SEQUENCE_AT, 4)) & LARGEST_WORD


@inline
def command_of(link: Link, number: int) -> tuple[int, float]:
    place = HEADER_BYTES + ACTUATOR_BYTES * number
    return byte_at(link.incoming, place), double_at(link.incoming, place + 1)


@kernel
def can_be_obeyed(link: Link) -> bool:
    for number in range(len(link.actuators)):
        mode, value = command_of(link, number)
        last_mode = EFFORT if number >= link.joint_count else DUTY if link.actuators[number].supply > 0.0 else POSITION
        if mode > last_mode or not abs(value) <= LARGEST_VALUE:
            return False
    return True
