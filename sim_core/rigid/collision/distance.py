"""The distance between two convex solids (Gilbert, Johnson and Keerthi).

It is the distance from the origin to their difference, the set of all a - b. A simplex of that set's corners is
walked towards the origin.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import UNIT_Z, ZERO, Mat3, Vec3, clamp, cross, dot, square
from sim_core.rigid.collision.penetration import penetration
from sim_core.rigid.collision.solids import core_support, rounding
from sim_core.rigid.model.shapes import Solid
from sim_core.rigid.model.workspace import Narrow, Vertex

TOUCHING = 1e-7  # m; nearer than this, the direction between two points means little


class Separation(NamedTuple):
    distance: float  # m, negative where the solids overlap
    normal: Vec3  # from the second towards the first
    point: Vec3  # m, on the first


@kernel
def _nearest_weights(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Weights of the point of a triangle nearest the origin, given that it is not on the edge opposite a."""
    normal = cross(b - a, c - a)
    weights = Vec3(dot(normal, cross(b, c)), dot(normal, cross(c, a)), dot(normal, cross(a, b)))
    if weights.x > 0.0 and weights.y > 0.0 and weights.z > 0.0 and square(normal) > 1e-32:
        return weights * (1.0 / (weights.x + weights.y + weights.z))
    to_b = clamp(dot(a, a - b) / (square(a - b) + 1e-300), 0.0, 1.0)
    to_c = clamp(dot(a, a - c) / (square(a - c) + 1e-300), 0.0, 1.0)
    if square(a + (b - a) * to_b) <= square(a + (c - a) * to_c):
        return Vec3(1.0 - to_b, to_b, 0.0)
    return Vec3(1.0 - to_c, 0.0, to_c)


@inline
def _encloses_origin(simplex: Table[Vertex]) -> bool:
    a, b, c, d = simplex[0].difference, simplex[1].difference, simplex[2].difference, simplex[3].difference
    volumes = dot(b, cross(c, d)), -dot(a, cross(c, d)), dot(a, cross(b, d)), -dot(a, cross(b, c))
    return min(volumes) > 0.0 or max(volumes) < 0.0


@kernel
def _reduce(simplex: Table[Vertex], count: int) -> tuple[int, Vec3, Vec3]:
    """Keep the part of the simplex nearest the origin, which holds its newest vertex, the last.

    Returns how many vertices are left, the nearest point, and the point of the first solid that it comes from.
    """
    newest, older = count - 1, max(count - 1, 1)
    least, first, second, weights, nearest = math.inf, 0, 0, ZERO, ZERO
    for i in range(3 if count == 4 else 1):
        j = (i + 1) % older
        corners = Mat3(simplex[newest].difference, simplex[i].difference, simplex[j].difference)
        trial = _nearest_weights(corners.x, corners.y, corners.z)
        if square(corners @ trial) < least:
            least, first, second, weights, nearest = square(corners @ trial), i, j, trial, corners @ trial
    point = Mat3(simplex[newest].on_first, simplex[first].on_first, simplex[second].on_first) @ weights
    kept = 0
    for i in range(count):
        if i == newest or (i == first and weights.y > 0.0) or (i == second and weights.z > 0.0):
            simplex[kept] = simplex[i]
            kept += 1
    return kept, nearest, point


@stage
def separation(first: Solid, second: Solid, margin: float, narrow: Narrow) -> Separation:
    """How two solids lie against each other. A distance beyond the margin is only a lower bound."""
    simplex, radii = narrow.vertices, rounding(first.shape) + rounding(second.shape)
    nearest = first.position - second.position
    if square(nearest) < TOUCHING**2:
        nearest = UNIT_Z
    count, point, distance = 0, first.position, math.inf
    for _ in range(100):
        on_first = core_support(first, -nearest)
        difference = on_first - core_support(second, nearest)
        bound = dot(difference, nearest) / math.sqrt(square(nearest))
        if bound - radii > margin:
            return Separation(bound - radii, UNIT_Z, point)
        if distance - bound < 1e-10:
            break
        simplex[count].difference, simplex[count].on_first = difference, on_first
        if count == 3 and _encloses_origin(simplex):
            distance = 0.0
            break
        count, nearer, nearer_point = _reduce(simplex, count + 1)
        if not math.sqrt(square(nearer)) < distance:
            if bound < 0.5 * distance < 1e-4:  # rounding stopped the walk while the direction was still wrong
                distance = 0.0
            break
        nearest, point, distance = nearer, nearer_point, math.sqrt(square(nearer))
        if distance < TOUCHING:
            break
    if distance < TOUCHING:
        depth, outward, point = penetration(first, second, narrow)
        return Separation(-depth, -outward, point)
    normal = nearest * (1.0 / distance)
    return Separation(distance - radii, normal, point - normal * rounding(first.shape))
