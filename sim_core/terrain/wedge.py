"""The failure wedge ahead of a face that pushes soil: Reece's earthmoving equation, with McKyes' factors.

A rigid wedge slides on a plane that rises from the face's tip at the angle b. For the rake a, and the friction angles f
of the soil and e on the face, the balance of forces across the soil's reaction gives the face's thrust P:

    P sin(a + e + b + f) = weight sin(b + f) + (cohesion + inertia) cos f - adhesion cos(a + b + f)

Each term is a force, for a metre of width. McKyes and Ali add a crescent at each side, which reaches s beyond a face of
width w. They multiply the weight by 1 + 2 s / 3 w, and the cohesion by 1 + s / w. The soil fails on the plane of
least thrust. Planes are tried against the ground as it lies (Culmann's method), so heaps and slopes count.

Once a + e passes 90 degrees the thrust points down, and the true surface of failure is curved. The wedge then stands on
an imagined face at a = 90 - e, and Prandtl's fan turns the stress from there to the real one.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import Vec3, clamp
from sim_core.rigid.model.ground import Ground, Soil
from sim_core.terrain.data import Ruts
from sim_core.terrain.ruts import soil_rise

FIRST_RUN = 0.7  # depths ahead of the tip, where the steepest plane that is tried meets the surface
RUN_RATIO = 1.35  # from one plane to the next; the least thrust is then found to about 1%
PLANES = 9
RECOUNTED = 0.5  # the share of a heap that is taken to lie on its wedge
FLOWING_CLAY = 9.0  # cohesions, on a pile so deep that clay flows round it (Broms); in sand, Kp^2 overburdens (Barton)


class Angle(NamedTuple):
    cos: float
    sin: float


@inline
def angle_of(run: float, rise: float) -> Angle:
    scale = 1.0 / math.sqrt(run * run + rise * rise)
    return Angle(run * scale, rise * scale)


@inline
def _sum(one: Angle, other: Angle) -> Angle:
    return Angle(one.cos * other.cos - one.sin * other.sin, one.sin * other.cos + one.cos * other.sin)


class Wedge(NamedTuple):
    """One that is tried. The forces are in N for a metre of the face's width."""

    plane: Angle
    weight: float
    cohesion: float  # over the plane
    inertia: float  # of the soil that joins the wedge
    adhesion: float  # over the face
    crescents: float  # s / w
    intact: float = 1.0  # the share of its depth that is no heap, and so has soil beside it to weigh in the crescents


@inline
def crescent_reach(run: float, back: float) -> float:
    """For a wedge whose top runs so far ahead of the tip, and so far back from it to the face [m]."""
    return math.sqrt(max(run * (run + 2.0 * back), 0.0))


@inline
def thrust_on(wedge: Wedge, rake: Angle, face: Angle, friction: Angle) -> float:
    """P [N/m], which leans from the face's normal by its angle of friction. Infinite if the wedge is locked."""
    reaction = _sum(wedge.plane, friction)
    turned = _sum(rake, reaction)
    lever = _sum(turned, face).sin
    if lever <= 0.0:
        return math.inf
    weight = wedge.weight * (1.0 + wedge.crescents * wedge.intact * (2.0 / 3.0))
    along_plane = wedge.cohesion * (1.0 + wedge.crescents) + wedge.inertia
    return (weight * reaction.sin + along_plane * friction.cos - wedge.adhesion * turned.cos) / lever


class Cutting(NamedTuple):
    """A face in the soil."""

    tip: Vec3  # m, in the world
    ahead: Vec3  # level
    rake: Angle
    friction: float  # the shear with which the soil lifts the face, over the pressure
    width: float  # m
    speed: float  # m/s, along its normal
    depth: float  # m, of the tip below the soil at the face, heap and all
    level: float  # m, of the undisturbed surface above the tip
    slope: float  # of that surface, ahead
    clear: float  # m, from the tip to where the soil can first be read
    rise: float  # m, of the soil there above the undisturbed surface
    heaps: bool  # whether they count


@stage
def failing_force(ground: Ground, ruts: Ruts, soil: Soil, cut: Cutting) -> float:
    """The force along a face's normal [N/m] at which the soil fails."""
    rake, depth, per_sine, per_depth = cut.rake, cut.depth, 1.0 / cut.rake.sin, 1.0 / cut.depth
    friction, face = angle_of(1.0, soil.friction), angle_of(1.0, cut.friction)
    back, imagined, thrust = depth * rake.cos * per_sine, Angle(face.sin, face.cos), _sum(rake, face)
    fan = math.atan2(-thrust.cos, thrust.sin) % math.tau if thrust.cos < 0.0 else 0.0
    growth = math.expm1(2.0 * fan * soil.friction) if fan > 0.0 else 0.0
    intact = clamp(cut.level + min(cut.rise, 0.0), 0.0, depth)  # a heap has no cohesion
    fanned = soil.cohesion * intact * per_sine * max(growth * soil.cotangent, 2.0 * fan)
    flowing = 0.5 * soil.unit_weight * depth * depth * soil.passive**2 + FLOWING_CLAY * soil.cohesion * intact
    least = (flowing + soil.density * cut.speed**2 * depth) * per_sine * (1.0 + growth) + fanned
    # Cells hold all of a heap ahead of the tip, so the part that would lie on a raked face is in part counted twice.
    area = -0.5 * RECOUNTED * max(back, 0.0) * (depth - intact * intact * per_depth)
    last_run, last_height, run, last, per_width = -back, depth, FIRST_RUN * depth, math.inf, 1.0 / cut.width
    for _ in range(PLANES):
        rise = cut.rise
        if run > cut.clear:
            rise = soil_rise(ground, ruts, cut.tip.x + cut.ahead.x * run, cut.tip.y + cut.ahead.y * run)
            rise = rise if cut.heaps else min(rise, 0.0)
        height = max(cut.level + cut.slope * run + rise, 1e-6 * depth)
        area += 0.5 * (run * last_height - last_run * height)
        plane, reach = angle_of(run, height), min(height * per_depth, 1.0) * per_width
        cohesion = soil.cohesion * (run * plane.cos + height * plane.sin)
        if rise > 0.0 and cohesion > 0.0:
            cohesion *= max(1.0 - rise / height, 0.0)
        force, flow = math.inf, soil.density * height * cut.speed**2 * per_sine
        if run > -back:
            inertia, crescents = max(flow / _sum(rake, plane).sin, 0.0), crescent_reach(run, back) * reach
            wedge = Wedge(
                plane, soil.unit_weight * max(area, 0.0), cohesion, inertia, 0.0, crescents, intact * per_depth
            )
            force = thrust_on(wedge, rake, face, friction) * face.cos
        if fan > 0.0 and run > -depth * cut.friction:
            weight = soil.unit_weight * max(area + 0.5 * depth * (depth * cut.friction - back), 0.0)
            crescents = crescent_reach(run, depth * cut.friction) * reach
            wedge = Wedge(plane, weight, cohesion, flow, 0.0, crescents, intact * per_depth)
            stress = thrust_on(wedge, imagined, face, friction) * face.cos * imagined.sin
            force = min(force, stress * (1.0 + growth) * per_sine + fanned)
        if force > last:
            break
        least, last, last_run, last_height, run = min(least, force), force, run, height, run * RUN_RATIO
    return least
