"""A joint's constraints: motor, friction, stops and mimic."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.spatial import power
from sim_core.maths.vectors import UNIT_X, Vec3
from sim_core.rigid.constraints.rows import RELAXATION, add_constraint, add_term, approach_velocity, spring_gain
from sim_core.rigid.dynamics.inertia import passive_of
from sim_core.rigid.dynamics.motors import (
    Line,
    effort_at,
    faulty_law,
    is_idle,
    motor_law,
    next_integrals,
    position_error,
    servo,
    velocity_range,
)
from sim_core.rigid.model.model import NONE, Joint, Model, Tree
from sim_core.rigid.model.state import Command, JointMemory, State
from sim_core.rigid.model.workspace import Islands, JointRows, Workspace

CONSTRAINTS_PER_JOINT = 7
TERMS_PER_JOINT = 8
STOP_GIVE = 1e-5  # rad or m under the motor's full effort
STOP_MARGIN = 0.05  # rad or m; a stop is watched from this far, and further at speed
SPEED_MARGIN = 0.8  # of a velocity limit, from which it is watched
EFFORT_MARGIN = 0.9  # of an effort limit, likewise
SPEED_GIVE = 1e-5  # of a velocity limit, over which the motor goes from its full effort to full braking


@inline
def _add_row(joint: Joint, work: Workspace, bias: float, gain: float, lower: float, upper: float, last: float) -> None:
    constraint = add_constraint(work.problem, bias, gain, lower, upper)
    add_term(work.problem, constraint, work.islands.unknowns[joint.dof], UNIT_X)
    constraint.impulse = UNIT_X * (last * (1.0 + 1e-9))  # so that one that was at its limit is not inside by rounding


@inline
def _stop_reach(joint: Joint, state: State, timestep: float) -> float:
    return STOP_MARGIN + 2.0 * timestep * abs(state.velocities[joint.dof])


@inline
def _velocity_range(model: Model, index: int, state: State, work: Workspace) -> tuple[float, float]:
    if work.has_faults and work.actuator_faults[index].stuck:
        return -math.inf, math.inf
    return velocity_range(model.joints[index], work.commands[index], state.joints[index])


@kernel
def outruns_stops(model: Model, tree: Tree, state: State, work: Workspace) -> bool:
    """Whether the solved problem carries a joint past a stop or a limit that seemed too far for a row."""
    for dof in range(tree.first_dof, tree.end_dof):
        if model.dofs[dof].joint != NONE:
            joint = model.joints[model.dofs[dof].joint]
            before = state.velocities[dof]
            after = before + work.problem.change[work.islands.unknowns[dof]]
            rows = work.joint_rows[model.dofs[dof].joint]
            if abs(rows.bias - rows.gain * after) > joint.effort_limit:
                return True
            if abs(after) > joint.velocity_limit or state.joints[model.dofs[dof].joint].breakaway != 0.0:
                least, most = _velocity_range(model, model.dofs[dof].joint, state, work)
                if (after > most and before <= SPEED_MARGIN * most) or (
                    after < least and before >= SPEED_MARGIN * least
                ):
                    return True
            travel = model.timestep * after
            within = joint.lower <= state.positions[joint.coordinate] + travel <= joint.upper
            if not within and abs(travel) >= _stop_reach(joint, state, model.timestep):
                return True
    return False


@stage
def _add_stops(joint: Joint, state: State, work: Workspace, timestep: float, reach: float) -> None:
    # A stop adds only to the matrix's diagonal, so it may be stiff against the motor however light the joint is.
    stiffness = max(joint.stiffness, joint.effort_limit / STOP_GIVE)
    position, gain = state.positions[joint.coordinate], spring_gain(stiffness, timestep)
    if position - joint.lower < reach:
        _add_row(joint, work, gain * approach_velocity(position - joint.lower, timestep), gain, 0.0, math.inf, 0.0)
    if joint.upper - position < reach:
        _add_row(joint, work, -gain * approach_velocity(joint.upper - position, timestep), gain, -math.inf, 0.0, 0.0)


@inline
def _add_mimic(joint: Joint, leader: Joint, state: State, work: Workspace, timestep: float) -> None:
    error = state.positions[joint.coordinate] - joint.multiplier * state.positions[leader.coordinate] - joint.offset
    gain = spring_gain(joint.stiffness, timestep)
    constraint = add_constraint(work.problem, -gain * error / (timestep + RELAXATION), gain, -math.inf, math.inf)
    own, other = work.islands.unknowns[joint.dof], work.islands.unknowns[leader.dof]
    geared = Vec3(-joint.multiplier, 0.0, 0.0)
    add_term(work.problem, constraint, min(own, other), UNIT_X if own < other else geared)
    add_term(work.problem, constraint, max(own, other), geared if own < other else UNIT_X)


@inline
def _add_governor(joint: Joint, work: Workspace, limit: float, room: float, last: float) -> None:
    """Past a velocity limit, change the motor's impulse by up to `room`."""
    gain = abs(room) / (SPEED_GIVE * abs(limit) + 1e-9)
    _add_row(joint, work, gain * limit, gain, min(room, 0.0), max(room, 0.0), last)


@inline
def _line(
    model: Model, dof: int, joint: Joint, command: Command, memory: JointMemory, state: State, work: Workspace
) -> Line:
    error = inertia = 0.0
    if command.holds_position:
        motion, passive = work.kinematics.motions[dof], passive_of(model, dof)
        if joint.planned:
            inertia = power(motion, work.loads[model.dofs[dof].body].inertia @ motion) + passive.armature
        error = position_error(model, joint, command, state, work.commands)
    return servo(joint, command, memory, error, inertia, model.timestep)


@stage
def _add_motor(model: Model, index: int, state: State, work: Workspace) -> None:
    """The law's own row is level beyond a velocity limit, and a second row goes on from there to full braking.

    Their sum thus falls with the velocity, which keeps the problem convex, and stays within the effort limit.
    """
    joint, command, memory, timestep = model.joints[index], work.commands[index], state.joints[index], model.timestep
    law = motor_law(joint, command, memory, _line(model, joint.dof, joint, command, memory, state, work), state)
    if work.has_faults:
        law = faulty_law(law, work.actuator_faults[index], joint, command, memory, timestep)
    last = memory.effort
    (least, most), velocity = _velocity_range(model, index, state, work), state.velocities[joint.dof]
    capped = most < math.inf and (work.all_stops or velocity > SPEED_MARGIN * most)
    floored = least > -math.inf and (work.all_stops or velocity < SPEED_MARGIN * least)
    lower, upper = effort_at(law, most) if capped else law.lower, effort_at(law, least) if floored else law.upper
    _add_row(joint, work, timestep * law.bias, timestep * law.gain, timestep * lower, timestep * upper, timestep * last)
    if capped:
        guess = last - lower if velocity >= most else 0.0
        _add_governor(joint, work, most, timestep * (law.lower - lower), timestep * guess)
    if floored:
        guess = last - upper if velocity <= least else 0.0
        _add_governor(joint, work, least, timestep * (law.upper - upper), timestep * guess)


@inline
def _add_line(
    joint: Joint, rows: JointRows, line: Line, velocity: float, last: float, timestep: float, work: Workspace
) -> None:
    """While it stays within its limit a motor is linear, and costs the solver nothing as part of the matrix."""
    (bias, gain), limit, problem = line, joint.effort_limit, work.problem
    if max(abs(bias - gain * velocity), abs(last)) < EFFORT_MARGIN * limit and not work.all_motors:
        unknown, rows.bias, rows.gain = work.islands.unknowns[joint.dof], bias, gain
        problem.gains[unknown] = timestep * gain
        problem.impulse[unknown] += timestep * (bias - gain * velocity)
    else:
        _add_row(joint, work, timestep * bias, timestep * gain, -timestep * limit, timestep * limit, timestep * last)


@stage
def add_joints(model: Model, tree: Tree, state: State, work: Workspace) -> None:
    timestep, all_stops, has_faults = model.timestep, work.all_stops, work.has_faults
    for dof in range(tree.first_dof, tree.end_dof):
        index = model.dofs[dof].joint
        if index == NONE:
            continue
        joint, memory, command = model.joints[index], state.joints[index], work.commands[index]
        rows = work.joint_rows[index]
        rows.motor, rows.bias, rows.gain = work.problem.constraint_count, 0.0, 0.0
        fault = work.actuator_faults[index]
        if (has_faults and (fault.stuck or fault.strength != 1.0)) or joint.voltage > 0.0:
            _add_motor(model, index, state, work)
        elif not is_idle(command):
            if all_stops or abs(state.velocities[dof]) > SPEED_MARGIN * joint.velocity_limit or memory.breakaway != 0.0:
                _add_motor(model, index, state, work)
            else:  # most steps need no more of it than this
                line = _line(model, dof, joint, command, memory, state, work)
                _add_line(joint, rows, line, state.velocities[dof], memory.effort, timestep, work)
        rows.friction = work.problem.constraint_count
        if joint.friction > 0.0:
            # A spring that slips at the limit, starting from last step's effort, so that a held joint does not creep.
            limit, last = timestep * joint.friction, timestep * memory.friction
            _add_row(joint, work, last, timestep * timestep * joint.stiffness, -limit, limit, last)
        position, reach = (
            state.positions[joint.coordinate],
            math.inf if all_stops else _stop_reach(joint, state, timestep),
        )
        if min(position - joint.lower, joint.upper - position) < reach:
            _add_stops(joint, state, work, timestep, reach)
        if joint.leader != NONE:
            _add_mimic(joint, model.joints[joint.leader], state, work, timestep)


@inline
def _press_island(islands: Islands) -> None:
    """Trees that are geared together must move by the same integrator."""
    for member in range(islands.member_count):
        islands.pressed[islands.members[member]] = True


@kernel
def read_joints(model: Model, tree: Tree, state: State, work: Workspace) -> None:
    """Take a tree's new velocities and efforts from the solved problem."""
    problem, timestep = work.problem, model.timestep
    for dof in range(tree.first_dof, tree.end_dof):
        velocity = state.velocities[dof] + problem.change[work.islands.unknowns[dof]]
        work.velocities[dof] = velocity
        index = model.dofs[dof].joint
        if index == NONE:
            continue
        joint, new, rows = model.joints[index], work.joints[index], work.joint_rows[index]
        position, before = state.positions[joint.coordinate], state.velocities[dof]
        least, most = position + timestep * min(before, velocity), position + timestep * max(before, velocity)
        if least < joint.lower or most > joint.upper:
            _press_island(work.islands)
        new.effort, old = rows.bias - rows.gain * velocity, state.joints[index]
        for row in range(rows.motor, rows.friction):
            new.effort += problem.constraints[row].impulse.x / timestep
            if row > rows.motor and problem.constraints[row].impulse.x != 0.0:  # a velocity limit holds it
                _press_island(work.islands)
        new.friction = problem.constraints[rows.friction].impulse.x / timestep if joint.friction > 0.0 else 0.0
        if work.has_faults and work.actuator_faults[index].stuck:
            new.integral, new.breakaway = old.integral, old.breakaway
        else:
            command = work.commands[index]
            new.integral, new.breakaway = next_integrals(joint, command, state, old, new.effort, velocity, timestep)
