"""A contact's constraints, under each contact model.

Convex: a stiff one-sided spring, and a tangential spring that slips at the friction coefficient times the last step's
normal impulse. The lag keeps the cost convex without lifting a sliding body off the surface.
Complementarity: the same rows, which the solver then makes rigid and gives this step's own limits.
Penalty: forces that are known before the solve.
"""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.vectors import ZERO, Mat3, Vec3, cross, dot, into, norm, perpendicular
from sim_core.rigid.collision.manifold import MAX_POINTS
from sim_core.rigid.constraints.penalty import penalty_force
from sim_core.rigid.constraints.rows import add_constraint, add_jacobian, approach_velocity, spring_gain
from sim_core.rigid.constraints.surfaces import Side, friction_axes, in_axes, side_of
from sim_core.rigid.model.model import COMPLEMENTARITY, NONE, PENALTY, Model
from sim_core.rigid.model.problem import Constraint
from sim_core.rigid.model.shapes import Contact
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, TERMS_FULL, TOO_STIFF, Workspace
from sim_core.rigid.solver.coulomb import multiplier

CONSTRAINTS_PER_CONTACT = 2
HARDENING_LOAD = 1e4  # N at one point; beyond it the spring stiffens with its load, up to the world's weight
LEAST_BOUNCE = 0.005  # s; times gravity, the slowest impact that bounces, so that a resting body stays at rest
BOUNCE_STIFFENING = 1e4  # a bounce takes one step, however heavy the body
ROLLING_LEVER = 10.0  # times the rolling or spinning friction: the lever of the spring that resists a turn
TURNING_STIFFNESS = 1e8  # N/m, of that spring


@inline
def _set_springs(
    model: Model, contact: Contact, first: Side, second: Side, axes: Mat3, friction: float, row: Constraint
) -> None:
    timestep, rigid = model.timestep, model.contact_model == COMPLEMENTARITY
    stiffness = model.contact_stiffness * max(
        1.0, min(contact.normal_impulse / timestep, model.weight) / HARDENING_LOAD
    )
    row.gain = spring_gain(stiffness, timestep)
    row.tangent_gain = row.gain if rigid else timestep * timestep * stiffness
    row.tangent_ratio, row.tangent_limit = friction, friction * contact.normal_impulse
    target = approach_velocity(contact.distance, timestep)
    restitution = max(first.material.restitution, second.material.restitution)
    if restitution > 0.0:
        closing = dot(second.velocity - first.velocity, contact.normal)
        fast = closing > max(LEAST_BOUNCE, 3.0 * timestep) * norm(model.gravity) + 1e-6
        contact.bounced = fast and closing * timestep >= contact.distance
        if contact.bounced:
            target, row.gain = restitution * closing, row.gain * BOUNCE_STIFFENING
        elif fast:  # it will not arrive within this step; slowing it now would spoil the next step's bounce
            target -= closing
    given, held = into(axes, first.given - second.given), in_axes(axes, contact.friction_impulse)
    row.impulse = Vec3(contact.normal_impulse, held.y, held.z)
    row.target = Vec3(row.gain * (target - given.x), -row.tangent_gain * given.y, -row.tangent_gain * given.z)
    row.bias = row.target + (multiplier(row, row.impulse) if rigid else held)
    row.normal_row, row.stuck = contact.row, row.tangent_limit > 0.0 and not contact.sliding


@inline
def _turning_axes(normal: Vec3) -> Mat3:
    along = perpendicular(normal)
    return Mat3(normal, along, cross(normal, along))


@kernel
def _add_torque(model: Model, contact: Contact, first: Side, second: Side, pressed: float, work: Workspace) -> None:
    """Spinning friction about the normal and rolling friction across it, as springs that slip."""
    rolling = max(first.material.rolling_friction, second.material.rolling_friction)
    spinning = max(first.material.spinning_friction, second.material.spinning_friction)
    gain = TURNING_STIFFNESS * (model.timestep * ROLLING_LEVER * max(rolling, spinning)) ** 2
    row = add_constraint(work.problem, 0.0, gain, -spinning * pressed, spinning * pressed)
    axes = _turning_axes(contact.normal)
    row.bias = row.impulse = into(axes, contact.torque_impulse)
    row.tangent_gain, row.tangent_limit, row.target = gain, rolling * pressed, ZERO
    if model.contact_model != PENALTY:
        row.normal_row, row.axial_ratio, row.tangent_ratio = contact.row, spinning, rolling
    add_jacobian(model, first.end, second.end, axes, True, row, work)


@stage
def add_contacts(model: Model, tree: int, state: State, work: Workspace) -> int:
    problem, link = work.problem, work.islands.contacts[tree]
    while link != NONE:
        if problem.term_count + CONSTRAINTS_PER_CONTACT * problem.size > len(problem.terms):
            return TERMS_FULL
        contact = work.contacts.items[work.islands.edges[link].item]
        link = work.islands.edges[link].next
        first = side_of(model, state, work.kinematics, contact.first, contact.point, contact.normal)
        second = side_of(model, state, work.kinematics, contact.second, contact.point, -contact.normal)
        axes, friction = friction_axes(contact.normal, first.material, second.material, work.kinematics)
        contact.row, contact.bounced = problem.constraint_count, False
        work.axes[contact.row], row = axes, add_constraint(problem, 0.0, 0.0, 0.0, math.inf)
        if model.contact_model == PENALTY:
            force, work.safe_timestep = penalty_force(model, contact, first, second, axes, friction, work.solids)
            if work.safe_timestep < model.timestep:
                work.safe_timestep *= math.sqrt(contact.siblings / MAX_POINTS)  # also once it lies flat
                lighter = contact.first if first.inverse_mass >= second.inverse_mass else contact.second
                work.failed_body = model.shapes[lighter].body
                return TOO_STIFF
            row.bias = row.impulse = force * model.timestep
            row.tangent_limit = math.inf
        else:
            _set_springs(model, contact, first, second, axes, friction, row)
            work.bouncing |= contact.bounced
        add_jacobian(model, first.end, second.end, axes, False, row, work)
        contact.rolls = first.material.resists_turning or second.material.resists_turning
        if contact.rolls:
            _add_torque(model, contact, first, second, row.impulse.x, work)
    return OK


@kernel
def read_contacts(model: Model, tree: int, work: Workspace) -> None:
    link = work.islands.contacts[tree]
    while link != NONE:
        contact = work.contacts.items[work.islands.edges[link].item]
        link = work.islands.edges[link].next
        impulse, limit = (
            work.problem.constraints[contact.row].impulse,
            work.problem.constraints[contact.row].tangent_limit,
        )
        if model.contact_model != PENALTY:
            contact.sliding = limit > 0.0 and impulse.y**2 + impulse.z**2 > 0.999 * limit**2
        contact.normal_impulse, contact.friction_impulse = (
            impulse.x,
            work.axes[contact.row] @ Vec3(0.0, impulse.y, impulse.z),
        )
        if contact.rolls:
            contact.torque_impulse = _turning_axes(contact.normal) @ work.problem.constraints[contact.row + 1].impulse
