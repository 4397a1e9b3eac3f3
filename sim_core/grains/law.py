"""Hertz-Mindlin contact, for one contact or for several in lanes."""

import math
from typing import NamedTuple

from sim_core.description import data
from sim_core.grains.data import Law
from sim_core.jit.kernel import inline
from sim_core.maths.vectors import Vec3, dot, norm, reject

TINY = 1e-30
# The most of a pair's relative velocity that damping may take in a substep. A grain's contacts add up, and with more
# they would overshoot together and chatter. Sliding also spins the grains, so it takes less.
MOST_NORMAL_DAMPING = 0.4
MOST_TANGENTIAL_DAMPING = 0.07


class ContactPoint(NamedTuple):
    """Of a first body with a second."""

    overlap: float  # m, not negative
    normal: Vec3  # towards the first
    velocity: Vec3  # m/s, of the first's surface past the second's
    circle: float  # m, the contact's radius
    growth: float  # of that since the last substep; zero if the contact is new
    root: float  # of that times the reduced mass


class Response(NamedTuple):
    """The tangential forces are those of a contact that sticks. If it slips, their share is under one."""

    pressing: float  # N, elastic and viscous; not negative
    shear: Vec3  # N, on the first
    spring: Vec3  # N, its elastic part
    share: float
    circle: float  # m


def damping_ratio(restitution: float) -> float:
    """Of a contact that cannot pull.

    Damping as the fourth root of the overlap makes a Hertzian impact a linear one in another clock (Antypov and Elliott
    2011). That ends when its force does, with the restitution exp(-2 z arccos(z) / sqrt(1 - z^2)) at the ratio z.
    """
    low, high = 0.0, 100.0
    for _ in range(60):
        ratio = 0.5 * (low + high)
        angle = math.acos(ratio) if ratio < 1.0 else math.acosh(ratio)
        found = math.exp(-2.0 * ratio * angle / math.sqrt(abs(1.0 - ratio * ratio)))
        low, high = (ratio, high) if found > restitution else (low, ratio)
    return low


def build_law(grains: data.Grains, timestep: float, *, rigid_partner: bool) -> Law:
    bodies, poisson = 1.0 if rigid_partner else 2.0, grains.poisson
    normal = 4.0 / 3.0 * grains.youngs_modulus / (bodies * (1.0 - poisson**2))
    tangential = 8.0 * grains.youngs_modulus / (bodies * 2.0 * (1.0 + poisson) * (2.0 - poisson))
    damping = math.sqrt(5.0) * damping_ratio(grains.restitution)
    return Law(
        normal=normal,
        tangential=tangential,
        tangential_step=tangential * timestep,
        normal_damping=damping * math.sqrt(normal),
        tangential_damping=damping * math.sqrt(2.0 / 3.0 * tangential),
        most_normal_damping=MOST_NORMAL_DAMPING / timestep,
        most_tangential_damping=MOST_TANGENTIAL_DAMPING / timestep,
        rolling_friction=grains.rolling_friction,
        adhesion=0.0 if rigid_partner else 2.0 * math.pi * grains.cohesion,  # Derjaguin, Muller and Toporov
    )


@inline
def circle_of(radius: float, overlap: float) -> float:
    """Given the reduced radius."""
    return math.sqrt(radius * overlap)


@inline
def point_of(overlap: float, normal: Vec3, velocity: Vec3, circle: float, earlier: float, mass: float) -> ContactPoint:
    growth = circle * earlier / (earlier * earlier + TINY)
    return ContactPoint(overlap, normal, velocity, circle, growth, math.sqrt(mass * circle))


@inline
def respond(law: Law, point: ContactPoint, spring: Vec3, mass: float, friction: float) -> Response:
    """The tangential spring is Mindlin's present stiffness times the whole displacement, as in Chung and Ooi 2011."""
    overlap, normal, velocity, circle, growth, root = point
    parting = dot(velocity, normal)
    sliding, damping = velocity - normal * parting, min(law.normal_damping * root, mass * law.most_normal_damping)
    pressing = max(law.normal * circle * overlap - damping * parting, 0.0)
    spring = reject(spring, normal) * growth - sliding * (circle * law.tangential_step)
    shear = spring - sliding * min(law.tangential_damping * root, mass * law.most_tangential_damping)
    return Response(pressing, shear, spring, friction * pressing / (norm(shear) + TINY), circle)


@inline
def resist_rolling(law: Law, roll: Vec3, turning: Vec3, radius: float, response: Response) -> tuple[Vec3, float]:
    """The torque [N m] of a spring against the first's angular velocity over the second's, and its share as above."""
    roll -= turning * (response.circle * radius * radius * law.tangential_step)
    return roll, law.rolling_friction * radius * response.pressing / (norm(roll) + TINY)


@inline
def limited(force: Vec3, share: float) -> Vec3:
    return force * min(share, 1.0)
