"""Penalty contact: explicit forces from the overlap, k d^a with damping, and a tangential spring that slips."""

import math

from sim_core.constraints.surfaces import Side, in_axes
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import ZERO, Vec3, dot, into, norm
from sim_core.model.model import Model
from sim_core.model.shapes import Contact

SIZED_STIFFNESS = 0.25  # stiffness * lightness * timestep^2 at each point, where the world gives no stiffness
STABLE_STIFFNESS = 4.0  # the same, summed over a pair's points, beyond which explicit steps gain energy
TANGENT_SHARE = 2.0 / 7.0  # of the normal stiffness; a solid sphere's two springs then have one period


@inline
def _damping_ratio(model: Model, restitution: float) -> float:
    """For a linear spring, the ratio that gives this restitution."""
    if model.penalty_damping >= 0.0:
        return model.penalty_damping
    decay = -math.log(max(restitution, 1e-300))
    return decay / math.sqrt(math.pi**2 + decay * decay)


@inline
def _spring(model: Model, overlap: float, lightness: float) -> tuple[float, float]:
    """The elastic force [N] and its rise with overlap [N/m]."""
    if model.contact_stiffness == 0.0:
        stiffness = SIZED_STIFFNESS / (lightness * model.timestep**2)
        return stiffness * overlap, stiffness
    force = model.contact_stiffness * overlap**model.penalty_exponent
    return force, model.penalty_exponent * force / overlap


@kernel
def penalty_force(model: Model, contact: Contact, first: Side, second: Side, friction: float) -> tuple[Vec3, float]:
    """The force along the contact's axes, and the longest timestep at which it is stable."""
    if contact.distance >= 0.0:
        contact.spring, contact.sliding = ZERO, False
        return ZERO, math.inf
    timestep, lightness, velocity = model.timestep, first.lightness + second.lightness, first.velocity - second.velocity
    elastic, stiffness = _spring(model, -contact.distance, lightness)
    shared = lightness * contact.siblings
    ratio = _damping_ratio(model, max(first.material.restitution, second.material.restitution))
    damping = min(2.0 * ratio * math.sqrt(stiffness / shared), 1.0 / (shared * timestep))
    pressed = max(elastic - damping * dot(velocity, contact.normal), 0.0)

    _, along, across = into(contact.axes, velocity)
    slip = Vec3(0.0, along, across) * TANGENT_SHARE
    spring = in_axes(contact.axes, contact.spring) - slip * (stiffness * timestep)
    force = spring - slip * damping
    kinetic = min(first.material.kinetic_friction, second.material.kinetic_friction)
    kinetic *= friction / (min(first.material.friction, second.material.friction) + 1e-300)
    contact.sliding = norm(force) > pressed * (kinetic if contact.sliding else friction)
    if contact.sliding:
        spring = force = force * (kinetic * pressed / norm(force))
    contact.spring = contact.axes @ spring
    return Vec3(pressed, force.y, force.z), math.sqrt(STABLE_STIFFNESS / (stiffness * shared))
