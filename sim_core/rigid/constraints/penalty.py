"""Penalty contact: explicit forces from the overlap, k d^a with damping, and a tangential spring that slips."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Table
from sim_core.maths.spatial import force_at, power
from sim_core.maths.vectors import ZERO, Mat3, Vec3, dot, into, norm
from sim_core.rigid.constraints.surfaces import Side, in_axes
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import GROUND, Contact, Solid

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
def _give(solids: Table[Solid], shape: int, contact: Contact, at_centre: bool) -> float:
    """The velocity [m/s] that a unit impulse along the normal gives a shape, at the contact or at its centre."""
    if shape == GROUND:
        return 0.0
    solid = solids[shape]
    offset = ZERO if at_centre else into(solid.rotation, contact.point - solid.position)
    push = force_at(into(solid.rotation, contact.normal), offset)
    return power(solid.shape.mobility.matrix @ push, push)


@kernel
def penalty_force(
    model: Model, contact: Contact, first: Side, second: Side, axes: Mat3, friction: float, solids: Table[Solid]
) -> tuple[Vec3, float]:
    """The force along the contact's axes, and the longest timestep at which it is stable."""
    if contact.distance >= 0.0:
        contact.spring, contact.sliding = ZERO, False
        return ZERO, math.inf
    timestep, inverse_mass, velocity = (
        model.timestep,
        first.inverse_mass + second.inverse_mass,
        first.velocity - second.velocity,
    )
    elastic, stiffness = _spring(model, -contact.distance, inverse_mass)
    shared = inverse_mass * contact.siblings
    ratio = _damping_ratio(model, max(first.material.restitution, second.material.restitution))
    # Several points together push a body straight. Damping is kept below what would reverse a motion in one step.
    flat = contact.siblings > 1
    bounce = (
        _give(solids, contact.first, contact, flat) + _give(solids, contact.second, contact, flat)
    ) * contact.siblings
    rock = (
        _give(solids, contact.first, contact, False) + _give(solids, contact.second, contact, False)
    ) * contact.siblings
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
