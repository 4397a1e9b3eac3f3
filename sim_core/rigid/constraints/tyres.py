"""A tyre's contact with anything rigid: a soft spring along the normal, and the creep of a brush as it rolls.

At rest, friction is the stiff spring k of any contact, so a parked robot stays put. Rolling at the speed V carries
strained rubber out of the patch, so that dF/dt = -k v - (k V / C) F for the slip v. In the steady state F = -C v / V,
and C is the slip stiffness.
"""

import math

from sim_core.jit.kernel import inline
from sim_core.maths.vectors import Mat3, Vec3, cross, dot, norm, square
from sim_core.rigid.constraints.rows import RECOVERY_SPEED, RELAXATION
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import GROUND, Contact, Contacts, Tyre
from sim_core.rigid.model.workspace import Kinematics

RIM_STIFFENING = 100.0  # of the spring, once the tyre is flat
LEAST_DEFLECTION = 0.1  # of that at rest; the spring is no softer than it is there
TINY = 1e-30


@inline
def has_tyre(model: Model, shape: int) -> bool:
    return shape != GROUND and model.shapes[shape].has_tyre


@inline
def _stiffness(tyre: Tyre, deflection: float) -> float:
    """Load over deflection [N/m]. Its eighth root is the `POWER` of a described tyre, less one."""
    deflection = max(deflection, LEAST_DEFLECTION * tyre.deflection)
    flat = 1.0 - tyre.section_height / deflection if deflection > tyre.section_height else 0.0
    return tyre.modulus * math.sqrt(math.sqrt(math.sqrt(deflection))) * (1.0 + RIM_STIFFENING * flat)


@inline
def tyre_spring(tyre: Tyre, contacts: Contacts, index: int, parting: float, timestep: float) -> tuple[float, float]:
    """One contact's stiffness [N/m] and deflection [m], given the speed at which its surfaces part.

    The points of a pair that face one way share one spring, by their depths. So a tyre is no stiffer where the seams of
    the ground give it more points.
    """
    contact, start = contacts.items[index], index
    while start > 0 and contacts.items[start - 1].first == contact.first:
        if contacts.items[start - 1].second != contact.second:
            break
        start -= 1
    deepest = summed = impulse = 0.0
    for number in range(start, start + contact.siblings):
        other = contacts.items[number]
        alike = max(dot(other.normal, contact.normal), 0.0) ** 8
        depth = max(-other.distance, 0.0) * alike
        deepest, summed, impulse = max(deepest, depth), summed + depth, impulse + other.normal_impulse * alike
    stiffness = _stiffness(tyre, deepest)
    if summed == 0.0:
        return stiffness / contact.siblings, -contact.distance
    # An overlap that the last step's load does not explain was not pressed in, and must not throw the wheel out.
    share, explained = 1.0, tyre.deflection + RECOVERY_SPEED * RELAXATION
    if deepest > explained:
        pressed = impulse / (timestep * stiffness) + RELAXATION * parting + RECOVERY_SPEED * timestep
        share = min(max(pressed, explained) / deepest, 1.0)
    return stiffness * deepest / summed, -contact.distance * share


@inline
def rolling_of(model: Model, kinematics: Kinematics, contact: Contact, wheel: int) -> tuple[Vec3, float]:
    """A wheel's heading, or zero if it lies flat, and the speed [m/s] of its tread through the patch."""
    shape, other = model.shapes[wheel], contact.second if wheel == contact.first else contact.first
    body = kinematics.bodies[shape.body]
    spin, heading = body.velocity.angular, cross(body.rotation.z, contact.normal)
    if other != GROUND:
        spin -= kinematics.bodies[model.shapes[other].body].velocity.angular
    upright = norm(heading)
    rolling = abs(dot(spin, body.rotation.z)) * shape.tyre.radius * upright
    return heading * (1.0 / upright if upright > 1e-9 else 0.0), rolling


@inline
def _creep(tyre: Tyre, axis: Vec3, heading: Vec3) -> float:
    """An axis's length squared, over the slip stiffness along it."""
    ahead, both = dot(axis, heading) ** 2, 1.0 / (tyre.slip_stiffness * tyre.cornering_stiffness)
    return (ahead * tyre.cornering_stiffness + (square(axis) - ahead) * tyre.slip_stiffness) * both


@inline
def brush(
    tyre: Tyre, axes: Mat3, heading: Vec3, rolling: float, slip: Vec3, friction: float, gain: float, load: float
) -> tuple[float, float, float]:
    """The shares of the tangential spring's gain, and of its load along each axis, that a step of rolling leaves.

    `load` is the normal impulse. With parabolic pressure, a brush gives the share 1 - (1 - u)^3 of its friction at
    u = C slip / (3 friction load), so C is scaled to the secant of that curve.
    """
    along, across = _creep(tyre, axes.y, heading) + TINY, _creep(tyre, axes.z, heading) + TINY
    demand = math.sqrt((dot(axes.y, slip) * across) ** 2 + (dot(axes.z, slip) * along) ** 2)
    used = min(demand / ((3.0 * friction * rolling + TINY) * along * across), 1.0)
    softest, secant = max(along, across), (load + TINY) * (1.0 - used + used * used * (1.0 / 3.0))
    per_whole = 1.0 / (secant + gain * rolling * softest)
    shed = gain * rolling * per_whole
    sliding = used**4  # friction then opposes the slip, whatever the stiffnesses
    along, across = along + (softest - along) * sliding, across + (softest - across) * sliding
    return secant * per_whole, 1.0 - shed * along, 1.0 - shed * across
