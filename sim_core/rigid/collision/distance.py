"""The distance between two convex solids, or the depth of their overlap."""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import UNIT_Z, ZERO, Mat3, Vec3, clamp, cross, dot, norm, perpendicular, square, unit
from sim_core.rigid.collision.solids import core_support, rounding, support
from sim_core.rigid.model.shapes import Solid
from sim_core.rigid.model.workspace import Facet, Narrow, Vertex

# The depth of an overlap between two convex solids (van den Bergen's expanding polytope).
#
# A polytope inside their difference is pushed outwards where it is nearest the origin, until it meets the boundary.

MAX_VERTICES = 128
MAX_FACETS = 4 * MAX_VERTICES


@kernel
def _set_vertex(first: Solid, second: Solid, direction: Vec3, narrow: Narrow, index: int) -> Vec3:
    vertex = narrow.vertices[index]
    vertex.on_first = support(first, direction)
    vertex.difference = vertex.on_first - support(second, -direction)
    return vertex.difference


@kernel
def _set_facet(narrow: Narrow, index: int, a: int, b: int, c: int) -> None:
    facet, corner = narrow.facets[index], narrow.vertices[a].difference
    normal = cross(narrow.vertices[b].difference - corner, narrow.vertices[c].difference - corner)
    length = norm(normal)
    facet.a, facet.b, facet.c = a, b, c
    facet.normal = normal * (1.0 / (length + 1e-300))
    facet.offset = dot(facet.normal, corner) if length > 1e-22 else math.inf


@inline
def _start_tetrahedron(first: Solid, second: Solid, narrow: Narrow) -> None:
    direction = Vec3(0.36, 0.48, 0.8)  # along no edge or face of an upright shape
    origin = _set_vertex(first, second, direction, narrow, 0)
    edge = _set_vertex(first, second, -direction, narrow, 1) - origin
    direction = perpendicular(unit(edge))
    for index in range(2, 4):
        backwards = -dot(_set_vertex(first, second, -direction, narrow, index) - origin, direction)
        if dot(_set_vertex(first, second, direction, narrow, index) - origin, direction) < backwards:
            _set_vertex(first, second, -direction, narrow, index)
        direction = unit(cross(edge, narrow.vertices[2].difference - origin))
    b, c = (2, 1) if dot(narrow.vertices[3].difference - origin, direction) > 0.0 else (1, 2)
    for index, corners in enumerate(((0, b, c), (0, c, 3), (0, 3, b), (b, 3, c))):
        _set_facet(narrow, index, corners[0], corners[1], corners[2])


@kernel
def _toggle_edge(narrow: Narrow, count: int, start: int, end: int) -> int:
    """An edge between two removed facets cancels; what remains is the rim of the hole."""
    for index in range(count):
        if narrow.horizon[index].item == end and narrow.horizon[index].next == start:
            narrow.horizon[index] = narrow.horizon[count - 1]
            return count - 1
    narrow.horizon[count].item, narrow.horizon[count].next = start, end
    return count + 1


@inline
def _expand(narrow: Narrow, facet_count: int, vertex: int) -> int:
    """Replace the facets that a new vertex sees with a fan. Returns the facet count, or 0 if there is no room."""
    apex, edges = narrow.vertices[vertex].difference, 0
    for index in range(facet_count - 1, -1, -1):
        facet = narrow.facets[index]
        if dot(facet.normal, apex) > facet.offset + 1e-12:
            for start, end in ((facet.a, facet.b), (facet.b, facet.c), (facet.c, facet.a)):
                edges = _toggle_edge(narrow, edges, start, end)
            facet_count -= 1
            narrow.facets[index] = narrow.facets[facet_count]
    if facet_count + edges > MAX_FACETS:
        return 0
    for index in range(edges):
        _set_facet(narrow, facet_count + index, narrow.horizon[index].item, narrow.horizon[index].next, vertex)
    return facet_count + edges


@inline
def _point_on_first(narrow: Narrow, facet: Facet) -> Vec3:
    a, b, c = narrow.vertices[facet.a], narrow.vertices[facet.b], narrow.vertices[facet.c]
    weights = Vec3(
        dot(facet.normal, cross(b.difference, c.difference)),
        dot(facet.normal, cross(c.difference, a.difference)),
        dot(facet.normal, cross(a.difference, b.difference)),
    )
    return Mat3(a.on_first, b.on_first, c.on_first) @ (weights * (1.0 / (weights.x + weights.y + weights.z)))


@inline
def _nearest_facet(narrow: Narrow, facet_count: int) -> Facet:
    """Of several in one plane, the one that the origin projects into."""
    nearest, least = narrow.facets[0], math.inf
    for index in range(facet_count):
        facet = narrow.facets[index]
        if facet.offset < least + 1e-12:
            a, b = narrow.vertices[facet.a].difference, narrow.vertices[facet.b].difference
            c, normal = narrow.vertices[facet.c].difference, facet.normal
            inside = min(dot(normal, cross(a, b)), dot(normal, cross(b, c)), dot(normal, cross(c, a))) >= 0.0
            if inside or facet.offset < least - 1e-12:
                nearest, least = facet, facet.offset
    return nearest


@kernel
def penetration(first: Solid, second: Solid, narrow: Narrow) -> tuple[float, Vec3, Vec3]:
    """The depth, the direction from the first solid into the second, and the first's deepest point."""
    _start_tetrahedron(first, second, narrow)
    facet_count = 4
    depth, direction, point = math.inf, narrow.facets[0].normal, first.position
    for vertex in range(4, MAX_VERTICES):
        facet = _nearest_facet(narrow, facet_count)
        reach = dot(_set_vertex(first, second, facet.normal, narrow, vertex), facet.normal)
        if reach < depth + 1e-10:
            depth, direction, point = reach, facet.normal, _point_on_first(narrow, facet)
        if not reach - facet.offset > 1e-9:
            break
        facet_count = _expand(narrow, facet_count, vertex)
        if facet_count == 0:
            break
    return depth, direction, point


# The distance between two convex solids (Gilbert, Johnson and Keerthi).
#
# It is the distance from the origin to their difference, the set of all a - b. A simplex of that set's corners is
# walked towards the origin.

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
