"""Slip compliance: a surface that creeps at the speed s F under the force F, until friction gives way.

Along each of two axes, a contact's stiff spring k is in series with a damper 1 / s, so that dF/dt = -k v - k s F. Each
axis has a limit of its own, which makes friction a pyramid, as in ODE and DART. The compliances of two surfaces add.

The belts of Gazebo's tracked vehicles have the same rows, whose first axis bends round the centre of a turn (Pecka,
Zimmermann and Svoboda, "Fast simulation of vehicles with non-deformable tracks", IROS 2017).
"""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage_of
from sim_core.jit.structs import Table
from sim_core.maths.vectors import ZERO, Mat3, Vec3, cross, dot, into, norm, reject, square, unit
from sim_core.rigid.constraints.rows import End, add_constraint, add_jacobian
from sim_core.rigid.dynamics.kinematics import mount_pose
from sim_core.rigid.model.model import NONE, PENALTY, Model
from sim_core.rigid.model.shapes import GROUND, Contact
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Workspace

STIFFNESS = 1e8  # N/m, of the spring
AT_LIMIT = 0.999
STRAIGHT = 1e-3  # rad/s; in a slower turn a belt does not bend


@inline
def _compliances(model: Model, state: State, index: int) -> Vec3:
    """One side's, in m/s/N: along its direction in x, and across it in y."""
    material = model.ground.material if index == GROUND else model.shapes[index].material
    own = Vec3(material.slip_along, material.slip_across, 0.0)
    if material.slip_follows_spin:
        dof = model.bodies[model.shapes[index].body].last_dof
        return own * (0.0 if dof == NONE else abs(state.velocities[dof]))
    return own


@inline
def _share_of_pair(contacts: Table[Contact], index: int) -> float:
    """Of its load. The points share one damper by that, so their number does not matter."""
    contact, start, load = contacts[index], index, 0.0
    while start > 0 and contacts[start - 1].first == contact.first and contacts[start - 1].second == contact.second:
        start -= 1
    for number in range(start, start + contact.siblings):
        load += contacts[number].normal_impulse
    return contact.normal_impulse / load if contact.normal_impulse > 0.0 else 1.0


@inline
def _bent(model: Model, state: State, work: Workspace, shape: int, contact: Contact, end: End) -> End:
    """If its belt bends, that runs at its own speed along a circle, and grips at its corners as Gazebo's does."""
    belt = end.belt
    if square(belt) > 0.0 and model.shapes[shape].material.turning_link != NONE:
        own, contact.shift = model.shapes[shape].material, ZERO
        left = own.left_radius * state.velocities[own.left_sprocket]
        right = own.right_radius * state.velocities[own.right_sprocket]
        origin, axes = mount_pose(model.mounts[own.turning_link], work.kinematics)
        turn, offset = (right - left) / own.separation, contact.point - origin - axes @ own.turning_centre
        tangent = cross(contact.normal, axes.y * (0.5 * (left + right)) - reject(offset, axes.z) * turn)
        if abs(turn) > STRAIGHT and square(tangent) > 0.0:
            belt = unit(tangent) * math.copysign(norm(belt), dot(tangent, belt))
    return End(end.dof, end.offset, belt, ZERO)


@inline
def _at_friction(end: End, contact: Contact) -> End:
    return End(end.dof, end.offset + contact.shift, end.belt, ZERO)


@stage_of("slip")
def add_slip(
    model: Model, state: State, work: Workspace, index: int, first: End, second: End, ellipse: Mat3, friction: float
) -> None:
    """Move a contact's friction from its own constraint to a new one, whose axial row is along the direction."""
    contact, timestep = work.contacts.items[index], model.timestep
    normal = work.problem.constraints[contact.row]
    normal.slip_row, pressed = work.problem.constraint_count, normal.impulse.x
    normal.tangent_limit, normal.tangent_ratio, normal.stuck = 0.0, 0.0, False
    normal.impulse = Vec3(pressed, 0.0, 0.0)

    ahead = cross(ellipse.z, contact.normal) if square(ellipse.z) > square(ellipse.y) else ellipse.y
    first, second = (
        _bent(model, state, work, contact.first, contact, first),
        _bent(model, state, work, contact.second, contact, second),
    )
    if square(first.belt) + square(second.belt) > 0.0:
        ahead = first.belt if square(first.belt) > 0.0 else second.belt
    ahead = unit(ahead) if square(ahead) > 0.0 else ZERO
    axes = work.axes[normal.slip_row] = Mat3(ahead, cross(contact.normal, ahead), ZERO)
    along, across = friction * norm(ellipse.y), friction * norm(ellipse.z)
    slip = _compliances(model, state, contact.first) + _compliances(model, state, contact.second)
    spring = timestep * timestep * STIFFNESS
    slip *= spring / (timestep * _share_of_pair(work.contacts.items, index))
    kept = Vec3(1.0 / (1.0 + slip.x), 1.0 / (1.0 + slip.y), 0.0)  # of the spring's gain, and of its load
    row = add_constraint(work.problem, 0.0, spring * kept.x, -along * pressed, along * pressed)
    row.impulse = held = into(axes, contact.friction_impulse)
    row.bias, row.target = Vec3(held.x * kept.x, held.y * kept.y, 0.0), ZERO
    row.tangent_gain, row.tangent_limit, row.yields = spring * kept.y, across * pressed, True
    row.stuck = abs(held.y) < AT_LIMIT * row.tangent_limit
    if model.contact_model != PENALTY:
        row.normal_row, row.axial_ratio, row.tangent_ratio = contact.row, along, across
    add_jacobian(model, _at_friction(first, contact), _at_friction(second, contact), axes, False, row, work)


@inline
def read_slip(contact: Contact, number: int, work: Workspace) -> None:
    row = work.problem.constraints[number]
    contact.friction_impulse = work.axes[number] @ row.impulse
    contact.sliding = abs(row.impulse.x) > AT_LIMIT * row.upper or abs(row.impulse.y) > AT_LIMIT * row.tangent_limit
