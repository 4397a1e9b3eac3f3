"""A joint's constraints: motor, friction, stops and mimic."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.spatial import power
from sim_core.maths.vectors import UNIT_X, Vec3
from sim_core.rigid.constraints.rows import RELAXATION, add_constraint, add_term, approach_velocity, spring_gain
from sim_core.rigid.dynamics.inertia import passive_of
from sim_core.rigid.dynamics.motors import faulty_law, motor_law, next_integral
from sim_core.rigid.model.model import NONE, Joint, Model, Tree
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Workspace

CONSTRAINTS_PER_JOINT = 5
TERMS_PER_JOINT = 6
STOP_MARGIN = 0.05  # rad or m; a stop is watched from this far, and further at speed


@inline
def _add_row(joint: Joint, work: Workspace, bias: float, gain: float, lower: float, upper: float, last: float) -> None:
    constraint = add_constraint(work.problem, bias, gain, lower, upper)
    add_term(work.problem, constraint, work.islands.unknowns[joint.dof], UNIT_X)
    constraint.impulse = UNIT_X * (last * (1.0 + 1e-9))  # so that one that was at its limit is not inside by rounding


@inline
def _stop_reach(joint: Joint, state: State, timestep: float) -> float:
    return STOP_MARGIN + 2.0 * timestep * abs(state.velocities[joint.dof])


@kernel
def outruns_stops(model: Model, tree: Tree, state: State, work: Workspace) -> bool:
    """Whether the solved problem carries a joint past a stop that was thought too far away to need a row."""
    for dof in range(tree.first_dof, tree.end_dof):
        if model.dofs[dof].joint != NONE:
            joint = model.joints[model.dofs[dof].joint]
            travel = model.timestep * (state.velocities[dof] + work.problem.change[work.islands.unknowns[dof]])
            within = joint.lower <= state.positions[joint.coordinate] + travel <= joint.upper
            if not within and abs(travel) >= _stop_reach(joint, state, model.timestep):
                return True
    return False


@inline
def _add_stops(joint: Joint, state: State, work: Workspace, timestep: float) -> None:
    position, gain = state.positions[joint.coordinate], spring_gain(joint.stiffness, timestep)
    reach = math.inf if work.all_stops else _stop_reach(joint, state, timestep)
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


@stage
def add_joints(model: Model, tree: Tree, state: State, work: Workspace) -> None:
    timestep = model.timestep
    for dof in range(tree.first_dof, tree.end_dof):
        index = model.dofs[dof].joint
        if index == NONE:
            continue
        joint, memory, motion = model.joints[index], state.joints[index], work.kinematics.motions[dof]
        inertia = power(motion, work.loads[model.dofs[dof].body].inertia @ motion) + passive_of(model, dof).armature
        law = motor_law(joint, work.commands[index], memory, state, inertia, timestep)
        if work.has_faults:
            law = faulty_law(law, work.actuator_faults[index], joint, work.commands[index], memory, timestep)
        work.joint_rows[index], last = work.problem.constraint_count, timestep * memory.effort
        _add_row(
            joint, work, timestep * law.bias, timestep * law.gain, timestep * law.lower, timestep * law.upper, last
        )
        if joint.friction > 0.0:
            # A spring that slips at the limit, starting from last step's effort, so that a held joint does not creep.
            limit, last = timestep * joint.friction, timestep * memory.friction
            _add_row(joint, work, last, timestep * timestep * joint.stiffness, -limit, limit, last)
        _add_stops(joint, state, work, timestep)
        if joint.leader != NONE:
            _add_mimic(joint, model.joints[joint.leader], state, work, timestep)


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
        joint, new, motor = model.joints[index], work.joints[index], work.joint_rows[index]
        if not joint.lower <= state.positions[joint.coordinate] + timestep * state.velocities[dof] <= joint.upper:
            work.islands.pressed[model.bodies[tree.first_body].tree] = True
        new.effort = problem.constraints[motor].impulse.x / timestep
        new.friction = problem.constraints[motor + 1].impulse.x / timestep if joint.friction > 0.0 else 0.0
        new.integral = next_integral(joint, work.commands[index], state.joints[index], new.effort, velocity, timestep)
