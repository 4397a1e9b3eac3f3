"""The log of what steered each step: a row for every command, push, fault or wind that differs from the step before's.

The loop writes it just before it steps, once the boards have their motors, so it holds whatever came by any way.
"""

import math
from typing import Final

import numpy as np

from sim_core.description.data import Floats
from sim_core.jit.atomics import load_acquire, swap
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.dynamics.kinematics import put_vector
from sim_core.rigid.model.state import Control

# In a row. A recording holds these, so a change to them is a change to its format.
STEP: Final = 0
SLOT: Final = 1  # 0 for the wind and the counts; then one for each command, each push and each fault
VALUES: Final = 2
ROW: Final = 13

RING_ROWS = 1 << 15  # beyond those of one step


class InputLog(Struct):
    rows: Table[float]  # a ring, (capacity, ROW)
    capacity: int  # zero if nothing is logged
    written: int  # rows, ever
    taken: int
    latest: Table[float]  # (slots, ROW); NaN for one that has yet to be logged


def count_slots(control: Control) -> int:
    return 1 + len(control.commands) + len(control.pushes) + len(control.faults)


def allocate_log(control: Control) -> InputLog:
    slots = count_slots(control)
    log = InputLog(capacity=RING_ROWS + slots, latest=Table.of(float, np.full(slots * ROW, math.nan)))
    log.rows = Table.of(float, np.zeros(log.capacity * ROW))  # written once, so that the loop meets no new page
    return log


@inline
def _draft(log: InputLog) -> int:
    """Where the values of the next row go, cleared."""
    start = (log.written % log.capacity) * ROW + VALUES
    for place in range(ROW - VALUES):
        log.rows[start + place] = 0.0
    return start


@inline
def _keep_if_new(log: InputLog, step: int, slot: int) -> None:
    start, same = (log.written % log.capacity) * ROW, True
    for place in range(VALUES, ROW):
        new, old = log.rows[start + place], log.latest[slot * ROW + place]
        same = same and new == old and math.copysign(1.0, new) == math.copysign(1.0, old)
        log.latest[slot * ROW + place] = new
    if not same:
        log.rows[start + STEP], log.rows[start + SLOT] = step, slot
        swap(log, "written", log.written + 1)


@stage
def log_inputs(log: InputLog, control: Control, step: int) -> bool:
    """False, with nothing written, if the ring might not hold them."""
    if log.written - load_acquire(log, "taken") + len(log.latest) // ROW > log.capacity:
        return False
    rows, at = log.rows, _draft(log)
    put_vector(rows, at, control.wind)
    rows[at + 3], rows[at + 4] = control.push_count, control.fault_count
    _keep_if_new(log, step, 0)
    for index in range(len(control.commands)):
        command, at = control.commands[index], _draft(log)
        rows[at] = 1.0 * command.holds_position
        rows[at + 1], rows[at + 2] = 1.0 * command.holds_velocity, 1.0 * command.holds_voltage
        rows[at + 3], rows[at + 4], rows[at + 5] = command.position, command.velocity, command.effort
        rows[at + 6], rows[at + 7], rows[at + 8] = command.acceleration, command.voltage, command.expires
        _keep_if_new(log, step, 1 + index)
    for index in range(control.push_count):
        push, at = control.pushes[index], _draft(log)
        rows[at], rows[at + 1] = push.link, push.expires
        put_vector(rows, at + 2, push.position)
        put_vector(rows, at + 5, push.force)
        put_vector(rows, at + 8, push.torque)
        _keep_if_new(log, step, 1 + len(control.commands) + index)
    for index in range(control.fault_count):
        fault, at = control.faults[index], _draft(log)
        rows[at], rows[at + 1], rows[at + 2], rows[at + 3] = fault.kind, fault.target, fault.start, fault.end
        put_vector(rows, at + 4, fault.value)
        put_vector(rows, at + 7, fault.second_value)
        _keep_if_new(log, step, 1 + len(control.commands) + len(control.pushes) + index)
    return True


@stage
def _copy_rows(log: InputLog, out: Table[float]) -> int:
    count = min(load_acquire(log, "written") - log.taken, len(out) // ROW)
    for place in range(count * ROW):
        out[place] = log.rows[(log.taken * ROW + place) % len(log.rows)]
    swap(log, "taken", log.taken + count)
    return count


def take_inputs(log: InputLog) -> Floats:
    """The waiting rows, oldest first. For one thread at a time."""
    out = Table(float, int(log.written - log.taken) * ROW)
    return out.array.reshape(-1, ROW)[: _copy_rows(log, out)]


@inline
def _vector(rows: Table[float], at: int) -> Vec3:
    return Vec3(rows[at], rows[at + 1], rows[at + 2])


@stage
def apply_inputs(rows: Table[float], first: int, end: int, control: Control) -> None:
    """Do what the rows from `first` up to `end` logged."""
    for row in range(first, end):
        index, at = int(rows[row * ROW + SLOT]) - 1, row * ROW + VALUES
        if index < 0:
            control.wind = _vector(rows, at)
            control.push_count, control.fault_count = int(rows[at + 3]), int(rows[at + 4])
        elif index < len(control.commands):
            command = control.commands[index]
            command.holds_position = rows[at] != 0.0
            command.holds_velocity, command.holds_voltage = rows[at + 1] != 0.0, rows[at + 2] != 0.0
            command.position, command.velocity, command.effort = rows[at + 3], rows[at + 4], rows[at + 5]
            command.acceleration, command.voltage, command.expires = rows[at + 6], rows[at + 7], int(rows[at + 8])
        elif index < len(control.commands) + len(control.pushes):
            push = control.pushes[index - len(control.commands)]
            push.link, push.expires, push.position = int(rows[at]), int(rows[at + 1]), _vector(rows, at + 2)
            push.force, push.torque = _vector(rows, at + 5), _vector(rows, at + 8)
        elif index < len(control.commands) + len(control.pushes) + len(control.faults):
            fault = control.faults[index - len(control.commands) - len(control.pushes)]
            fault.kind, fault.target = int(rows[at]), int(rows[at + 1])
            fault.start, fault.end = int(rows[at + 2]), int(rows[at + 3])
            fault.value, fault.second_value = _vector(rows, at + 4), _vector(rows, at + 7)
