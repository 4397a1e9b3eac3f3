"""The depth of an overlap between two convex solids (van den Bergen's expanding polytope).

A polytope inside their difference is pushed outwards where it is nearest the origin, until it meets the boundary.
"""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import Mat3, Vec3, cross, dot, norm, perpendicular, unit
from sim_core.rigid.collision.solids import support
from sim_core.rigid.model.shapes import Solid
from sim_core.rigid.model.workspace import Facet, Narrow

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
