"""The frames of docs/guides/hil.md and examples/board/grouser_board.h: writes sensors, and checks commands."""

from typing import Final

from sim_core.errors import LARGEST_VALUE
from sim_core.jit.kernel import inline, kernel
from sim_core.realtime.board.link import ACCEPTED, CORRUPT, HELLOS, TRUNCATED, WRONG_SIZE, WRONG_VERSION, Link
from sim_core.realtime.board.octets import byte_at, crc32, double_at, integer_at, put_double, put_integer, put_single
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.sampling.imu import IMU_VALUES, delivered_imu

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
