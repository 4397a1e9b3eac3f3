"""A contact's constraints, under each contact model.

Convex: a stiff one-sided spring, and a tangential spring that slips at the friction coefficient times the last step's
normal impulse. The lag keeps the cost convex without lifting a sliding body off the surface.
Complementarity: the same rows, which the solver then makes rigid and gives this step's own limits.
Penalty: forces that are known before the solve.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Table
from sim_core.maths.spatial import force_at, power
from sim_core.maths.vectors import ZERO, Mat3, Vec3, cross, dot, into, norm, perpendicular, reject, square, unit
from sim_core.rigid.collision.manifold import MAX_POINTS
from sim_core.rigid.constraints.kinematic import glides
from sim_core.rigid.constraints.rows import (
    RELAXATION,
    End,
    add_constraint,
    add_jacobian,
    approach_velocity,
    spring_gain,
)
from sim_core.rigid.constraints.slip import add_slip, read_slip
from sim_core.rigid.constraints.tyres import brush, has_tyre, rolling_of, tyre_spring
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.forces.loads import record_pull
from sim_core.rigid.model.model import COMPLEMENTARITY, FREE, NONE, PENALTY, Model
from sim_core.rigid.model.problem import Constraint
from sim_core.rigid.model.shapes import GROUND, Contact, Contacts, Material, Shape, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, TERMS_FULL, TOO_STIFF, Kinematics, Workspace
from sim_core.rigid.solver.coulomb import multiplier

# What two touching surfaces make together: their friction, and how they move past each other.


class Side(NamedTuple):
    material: Material
    end: End
    velocity: Vec3  # m/s, of its surface at the contact
    inverse_mass: float  # 1/kg


@inline
def belt_motion(shape: Shape, kinematics: Kinematics, inward: Vec3) -> Vec3:
    """The velocity of a belt's surface at unit speed of its sprocket, where it is pressed along `inward`."""
    return cross(inward, kinematics.motions[shape.belt].angular) * shape.belt_radius


@inline
def side_of(model: Model, state: State, kinematics: Kinematics, index: int, contact: Contact, inward: Vec3) -> Side:
    if index == GROUND or (model.shapes[index].tree == NONE and model.shapes[index].belt == NONE):
        material = model.ground.material if index == GROUND else model.shapes[index].material
        return Side(material, End(NONE, ZERO, ZERO, ZERO), ZERO, 0.0)
    shape = model.shapes[index]
    body = kinematics.bodies[shape.body]
    velocity = point_velocity(body, contact.point) + reject(cross(body.velocity.angular, contact.shift), inward)
    end = End(model.bodies[shape.body].last_dof, contact.point - body.reference, ZERO, contact.shift)
    if shape.belt != NONE and square(belt_motion(shape, kinematics, inward)) > 0.0:
        end = End(shape.belt, end.offset, belt_motion(shape, kinematics, inward), end.shift)
        velocity += end.belt * state.velocities[shape.belt]
    return Side(shape.material, end, velocity, shape.inverse_mass)


@inline
def friction_axes(normal: Vec3, first: Material, second: Material, kinematics: Kinematics) -> tuple[Mat3, float]:
    """A contact's axes, and the greater of its friction coefficients.

    Shortening the weaker axis turns the solver's round limit into an ellipse.
    """
    friction = min(first.friction, second.friction)
    grained, other = (second, first) if first.direction_body == NONE else (first, second)
    if grained.direction_body != NONE:
        along = reject(kinematics.bodies[grained.direction_body].rotation @ grained.direction, normal)
        if square(along) > 1e-12:
            across = min(grained.cross_friction, other.friction)
            greater = max(friction, across, 1e-300)
            along = unit(along)
            return Mat3(normal, along * (friction / greater), cross(normal, along) * (across / greater)), greater
    along = perpendicular(normal)
    return Mat3(normal, along, cross(normal, along)), friction


@inline
def _per_square(axis: Vec3) -> float:
    """Most axes are of unit length, and need no division."""
    squared = square(axis)
    return 2.0 - squared if squared > 1.0 - 1e-8 else 1.0 / (squared + 1e-300)


@inline
def in_axes(axes: Mat3, impulse: Vec3) -> Vec3:
    """The tangential components that give an impulse, along axes of any length."""
    return Vec3(0.0, dot(axes.y, impulse) * _per_square(axes.y), dot(axes.z, impulse) * _per_square(axes.z))


@inline
def _same_pair(contacts: Contacts, index: int, other: Contact) -> bool:
    if index >= contacts.count:
        return False
    return contacts.items[index].first == other.first and contacts.items[index].second == other.second


@inline
def _pair_end(contacts: Contacts, start: int) -> int:
    end = start + 1
    while _same_pair(contacts, end, contacts.items[start]):
        end += 1
    return end


CREEP = 1e-4  # m/s; a patch that rolls more slowly counts as standing


@inline
def _spread_friction(model: Model, start: int, end: int, work: Workspace) -> None:
    """Move a pair's friction in from the corners of its patch, towards its centre of pressure.

    A line that is pressed evenly resists a twist with half the lever of its ends, and a disc with two thirds of its
    rim's. A wheel renews its patch as it rolls, so its lever falls with the ratio of the twist's slip to the rolling
    speed, as in a tyre's brush model.
    """
    contacts, pair = work.contacts.items, work.contacts.items[start]
    load, centre, normal = 0.0, ZERO, ZERO
    for index in range(start, end):
        pressed = contacts[index].normal_impulse
        load, normal = load + pressed, normal + contacts[index].normal * pressed
        centre += (contacts[index].point - pair.point) * pressed
    if not square(normal) > (0.995 * load) ** 2:  # it is not one flat patch
        return
    centre = centre * (1.0 / load) + pair.point
    lever = 0.5 + (end - start - 2) ** 2 * (1.0 / 6.0 / (MAX_POINTS - 2) ** 2)
    normal, spin, radius = normal * (1.0 / load), ZERO, math.inf
    for shape, sign in ((pair.first, 1.0), (pair.second, -1.0)):
        if shape != GROUND:
            body = model.shapes[shape].body
            spin += work.kinematics.bodies[body].velocity.angular * sign
            if model.bodies[body].joint_kind > FREE:
                radius = min(radius, abs(dot(work.solids[shape].position - centre, normal)))
    if radius < math.inf:
        spread = 0.0
        for index in range(start, end):
            spread += square(contacts[index].point - centre) * contacts[index].normal_impulse
        slip = CREEP + abs(dot(spin, normal)) * lever * math.sqrt(spread * (1.0 / load))
        lever *= slip / (slip + norm(reject(spin, normal)) * radius)
    for index in range(start, end):
        contacts[index].shift = reject(centre - contacts[index].point, contacts[index].normal) * (1.0 - lever)


@stage
def inherit_impulses(model: Model, earlier: Contacts, work: Workspace) -> None:
    """Hand each of the last step's impulses to the nearest new contact of the same pair, so that none is lost."""
    contacts = work.contacts
    for shape in range(len(work.earlier_contact)):
        work.earlier_contact[shape] = NONE
    start = 0
    while start < earlier.count:
        work.next_pair[start] = work.earlier_contact[earlier.items[start].first]
        work.earlier_contact[earlier.items[start].first] = start
        start = _pair_end(earlier, start)
    start = 0
    while start < contacts.count:
        end, pair = _pair_end(contacts, start), contacts.items[start]
        for index in range(start, end):
            fresh = contacts.items[index]
            fresh.normal_impulse, fresh.friction_impulse, fresh.torque_impulse, fresh.spring = 0.0, ZERO, ZERO, ZERO
            fresh.sliding, fresh.siblings, fresh.shift = False, end - start, ZERO
        index = work.earlier_contact[pair.first]
        while index != NONE and earlier.items[index].second != pair.second:
            index = work.next_pair[index]
        while index != NONE and _same_pair(earlier, index, pair):
            old, heir = earlier.items[index], pair
            for candidate in range(start + 1, end):
                if square(contacts.items[candidate].point - old.point) < square(heir.point - old.point):
                    heir = contacts.items[candidate]
            if not old.bounced:  # a bounce has had its friction already
                heir.normal_impulse += old.normal_impulse
                heir.friction_impulse += old.friction_impulse
                heir.torque_impulse += old.torque_impulse - cross(old.shift, old.friction_impulse)
                heir.spring += old.spring
                heir.sliding = old.sliding
            index += 1
        if end - start > 1:
            _spread_friction(model, start, end, work)
        start = end


# Penalty contact: explicit forces from the overlap, k d^a with damping, and a tangential spring that slips.

SIZED_STIFFNESS = 0.25  # stiffness * inverse mass * timestep^2 at each point, where the world gives no stiffness
STABLE_STIFFNESS = 4.0  # the same, summed over a pair's points, beyond which explicit steps gain energy
TANGENT_SHARE = 2.0 / 7.0  # of the normal stiffness; a solid sphere's two springs then have one period


@inline
def _damping_ratio(model: Model, restitution: float) -> float:
    """The ratio z that gives this restitution e to a linear spring and damper that cannot pull.

    For those, -ln e = 2 z acos(z) / sqrt(1 - z^2), which is within 2% of pi z / (1 + (pi / 2 - 1) z).
    """
    if model.penalty_damping >= 0.0:
        return model.penalty_damping
    decay = -math.log(max(restitution, 0.01))
    return decay / (math.pi - (0.5 * math.pi - 1.0) * decay)


@inline
def _spring(model: Model, overlap: float, inverse_mass: float) -> tuple[float, float]:
    """The elastic force [N] and its rise with overlap [N/m]."""
    if model.contact_stiffness == 0.0:
        stiffness = SIZED_STIFFNESS / (inverse_mass * model.timestep**2)
        return stiffness * overlap, stiffness
    force = model.contact_stiffness * overlap**model.penalty_exponent
    return force, model.penalty_exponent * force / overlap


@kernel
def _pair_give(solids: Table[Solid], contact: Contact, at_centres: bool) -> float:
    """The velocity [m/s] that a unit impulse at each of a pair's points gives it, at the contact or at the centres."""
    give = 0.0
    for shape in (contact.first, contact.second):
        if shape != GROUND:
            solid = solids[shape]
            offset = ZERO if at_centres else into(solid.rotation, contact.point - solid.position)
            push = force_at(into(solid.rotation, contact.normal), offset)
            give += power(solid.shape.mobility.matrix @ push, push)
    return give * contact.siblings


@kernel
def penalty_force(
    model: Model, contact: Contact, first: Side, second: Side, axes: Mat3, friction: float, solids: Table[Solid]
) -> tuple[Vec3, float]:
    """The force along the contact's axes, and the longest timestep at which it is stable."""
    if contact.distance >= 0.0:
        contact.spring, contact.sliding = ZERO, False
        return ZERO, math.inf
    timestep, velocity = model.timestep, first.velocity - second.velocity
    inverse_mass = first.inverse_mass + second.inverse_mass
    elastic, stiffness = _spring(model, -contact.distance, inverse_mass)
    shared = inverse_mass * contact.siblings
    ratio = _damping_ratio(model, max(first.material.restitution, second.material.restitution))
    # Several points together push a body straight. Damping is kept below what would reverse a motion in one step.
    flat = contact.siblings > 1
    bounce, rock = _pair_give(solids, contact, flat), _pair_give(solids, contact, False)
    damping = min(2.0 * ratio * math.sqrt(stiffness / (bounce + 1e-300)), 0.5 / (rock * timestep + 1e-300))
    pressed = max(elastic - damping * dot(velocity, contact.normal), 0.0)

    _, along, across = into(axes, velocity)
    slip = Vec3(0.0, along, across) * TANGENT_SHARE
    spring = in_axes(axes, contact.spring) - slip * (stiffness * timestep)
    force = spring - slip * min(damping, 0.5 / (shared * timestep))
    kinetic = min(first.material.kinetic_friction, second.material.kinetic_friction)
    kinetic *= friction / (min(first.material.friction, second.material.friction) + 1e-300)
    contact.sliding = norm(force) > pressed * (kinetic if contact.sliding else friction)
    if contact.sliding:
        spring = force = force * (kinetic * pressed / norm(force))
    contact.spring = axes @ spring
    return Vec3(pressed, force.y, force.z), math.sqrt(STABLE_STIFFNESS / (stiffness * shared))


CONSTRAINTS_PER_CONTACT = 3  # its own, one for torque and one for slip
HARDENING_LOAD = 1e4  # N at one point; beyond it the spring stiffens with its load, up to the world's weight
LEAST_BOUNCE = 0.005  # s; times gravity, the slowest impact that bounces, so that a resting body stays at rest
BOUNCE_STIFFENING = 1e4  # a bounce takes one step, however heavy the body
ROLLING_LEVER = 10.0  # times the rolling or spinning friction: the lever of the spring that resists a turn
TURNING_STIFFNESS = 1e8  # N/m, of that spring
TREAD_STIFFNESS = 1e8  # N/m, of a tyre's friction at rest, where the world's stiffness is that of a penalty


@inline
def _set_springs(
    model: Model, contact: Contact, first: Side, second: Side, axes: Mat3, friction: float, row: Constraint
) -> None:
    timestep, rigid = model.timestep, model.contact_model == COMPLEMENTARITY
    stiffness = model.contact_stiffness
    if contact.normal_impulse > HARDENING_LOAD * timestep:
        stiffness *= max(1.0, min(contact.normal_impulse / timestep, model.weight) / HARDENING_LOAD)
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
            row.rebound = row.gain * target
        elif fast:  # it will not arrive within this step; slowing it now would spoil the next step's bounce
            target -= closing
    held = in_axes(axes, contact.friction_impulse)
    row.impulse = Vec3(contact.normal_impulse, held.y, held.z)
    row.target = Vec3(row.gain * target, 0.0, 0.0)
    row.bias = row.target + (multiplier(row, row.impulse) if rigid else held)
    row.normal_row, row.stuck = contact.row, row.tangent_limit > 0.0 and not contact.sliding


@stage_of("tyres")
def _set_tyre_springs(model: Model, work: Workspace, index: int, velocity: Vec3, friction: float) -> None:
    """In place of those that `_set_springs` has given a contact, whose surfaces have this relative velocity."""
    contact, timestep = work.contacts.items[index], model.timestep
    row, wheel = (
        work.problem.constraints[contact.row],
        contact.first if has_tyre(model, contact.first) else contact.second,
    )
    tyre, axes = model.shapes[wheel].tyre, work.axes[contact.row]
    stiffness, deflection = tyre_spring(tyre, work.contacts, index, dot(velocity, contact.normal), timestep)
    heading, rolling = rolling_of(model, work.kinematics, contact, wheel)
    if square(axes.y) + square(axes.z) > 1.999999 and square(heading) > 0.5:  # friction has no direction of its own
        axes = work.axes[contact.row] = Mat3(axes.x, heading, cross(axes.x, heading))
    gain = timestep * timestep * (TREAD_STIFFNESS if model.contact_model == PENALTY else model.contact_stiffness)
    held, contact.bounced, row.rebound = in_axes(axes, contact.friction_impulse), False, 0.0
    firm, along, across = brush(tyre, axes, heading, rolling, velocity, friction, gain, contact.normal_impulse)
    row.gain, row.tangent_gain, row.yields = spring_gain(stiffness, timestep), gain * firm, True
    row.target = Vec3(row.gain * deflection / (timestep + (RELAXATION if deflection > 0.0 else 0.0)), 0.0, 0.0)
    row.bias = row.target + Vec3(0.0, held.y * along, held.z * across)
    row.impulse = Vec3(contact.normal_impulse, held.y, held.z)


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
        index, link = work.islands.edges[link].item, work.islands.edges[link].next
        contact = work.contacts.items[index]
        first = side_of(model, state, work.kinematics, contact.first, contact, contact.normal)
        second = side_of(model, state, work.kinematics, contact.second, contact, -contact.normal)
        axes, friction = friction_axes(contact.normal, first.material, second.material, work.kinematics)
        friction = 0.0 if glides(model, contact) else friction
        contact.row, contact.bounced = problem.constraint_count, False
        work.axes[contact.row], row = axes, add_constraint(problem, 0.0, 0.0, 0.0, math.inf)
        on_tyre = has_tyre(model, contact.first) or has_tyre(model, contact.second)
        if model.contact_model == PENALTY and not on_tyre:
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
            if on_tyre and (model.contact_model == PENALTY or not contact.bounced):
                _set_tyre_springs(model, work, index, first.velocity - second.velocity, friction)
            work.bouncing |= contact.bounced
        add_jacobian(model, first.end, second.end, work.axes[contact.row], False, row, work)
        contact.rolls = first.material.resists_turning or second.material.resists_turning
        if contact.rolls:
            _add_torque(model, contact, first, second, row.impulse.x, work)
        row.slip_row = NONE
        if first.material.slips or second.material.slips:
            add_slip(model, state, work, index, first.end, second.end, axes, friction)
    return OK


@kernel
def read_contacts(model: Model, tree: int, work: Workspace) -> None:
    link = work.islands.contacts[tree]
    while link != NONE:
        contact = work.contacts.items[work.islands.edges[link].item]
        link = work.islands.edges[link].next
        row = work.problem.constraints[contact.row]
        impulse, limit = row.impulse, row.tangent_limit
        if model.contact_model != PENALTY or row.yields:
            contact.sliding = limit > 0.0 and impulse.y**2 + impulse.z**2 > 0.999 * limit**2
        contact.normal_impulse = impulse.x
        contact.friction_impulse = work.axes[contact.row] @ Vec3(0.0, impulse.y, impulse.z)
        if row.slip_row != NONE:
            read_slip(contact, row.slip_row, work)
        contact.torque_impulse = cross(contact.shift, contact.friction_impulse)
        if contact.rolls:
            contact.torque_impulse += _turning_axes(contact.normal) @ work.problem.constraints[contact.row + 1].impulse


@stage
def record_belts(model: Model, work: Workspace) -> None:
    """Friction on a belt turns its sprocket. On the second shape, both that and the belt's motion change sign."""
    for index in range(work.contacts.count):
        contact = work.contacts.items[index]
        for side in (contact.first, contact.second):
            if side != GROUND and model.shapes[side].belt != NONE:
                shape = model.shapes[side]
                pull = dot(belt_motion(shape, work.kinematics, contact.normal), contact.friction_impulse)
                record_pull(model, work, shape.mount, shape.belt, pull / model.timestep)
