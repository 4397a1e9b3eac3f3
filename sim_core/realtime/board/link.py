"""All that the paced loop knows of one board."""

from typing import Final

from sim_core.jit.structs import Byte, Short, Struct, Table
from sim_core.rigid.model.state import Command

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
