"""What is done for every world in one compiled call."""

import math

from sim_core.jit.atomics import add_to
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.collision.relief import covers, surface_at
from sim_core.rigid.dynamics.kinematics import forward_kinematics
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import OK, Kinematics, Workspace
from sim_core.rigid.sampling.imu import IMU_WIDTH, delivered_imu
from sim_core.sensors.frame import Located, locate_mount
from sim_core.step import advance
from sim_core.terrain.ruts import soil_at


class Member(Struct):
    model: Model
    state: State
    control: Control
    work: Workspace
    stopped: bool  # having diverged
    until: int  # the step that it was last asked to reach
    status: int  # with which it came back


class Shift(Struct):
    """Threads take the members in turns of a few. Which one steps a world changes nothing in it."""

    members: Table[Member]
    steps: int
    turn: int
    taken: int


@stage
def advance_members(shift: Shift) -> None:
    first = add_to(shift, "taken", shift.turn)
    while first < len(shift.members):
        for index in range(first, min(first + shift.turn, len(shift.members))):
            member = shift.members[index]
            member.status, member.until = OK, member.state.step + shift.steps
            if not member.stopped:
                member.status = advance(member.model, member.state, member.control, member.work, member.until)
        first = add_to(shift, "taken", shift.turn)


@stage
def read_steps(members: Table[Member], out: Table[int]) -> None:
    for index in range(len(out)):
        out[index] = members[index].state.step


@stage
def locate_in_members(members: Table[Member], mount: int, scratch: Kinematics, out: Table[Located]) -> None:
    for index in range(len(out)):
        model, state = members[index].model, members[index].state
        forward_kinematics(model, state.positions, state.velocities, scratch)
        locate_mount(model.mounts[mount], scratch, out[index])


@stage
def read_imus(members: Table[Member], imu: int, stamps: Table[int], values: Table[float]) -> None:
    for index in range(len(stamps)):
        state = members[index].state
        stamps[index], place = delivered_imu(members[index].model, state, imu)
        for part in range(IMU_WIDTH):
            values[index * IMU_WIDTH + part] = state.sample_values[place + part]


@stage
def probe_grounds(
    members: Table[Member], xs: Table[float], ys: Table[float], heights: Table[float], soils: Table[int]
) -> None:
    each = len(xs) // len(members)
    for index in range(len(xs)):
        ground, x, y = members[index // each].model.ground, xs[index], ys[index]
        heights[index] = math.nan
        if covers(ground.relief, x, y):
            heights[index], soils[index] = surface_at(ground.relief, x, y).height, soil_at(ground, x, y)
