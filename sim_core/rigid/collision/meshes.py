"""A convex solid against a static mesh of triangles, from either side."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import ZERO, Vec3, cross, dot, norm, reject, square, unit
from sim_core.rigid.collision.distance import Separation, separation
from sim_core.rigid.collision.hierarchy import item_at, next_overlap
from sim_core.rigid.collision.manifold import MAX_POINTS, add_contact_region, add_manifold, thin_candidates
from sim_core.rigid.collision.solids import centroid, support
from sim_core.rigid.model.shapes import Solid, Triangle
from sim_core.rigid.model.workspace import Narrow

ON_EDGE = 1e-5  # m


@inline
def _rising_beyond(triangle: Triangle, point: Vec3, normal: Vec3) -> Vec3:
    """The way on, if a point is on an edge beyond which the surface rises along the normal; otherwise zero."""
    a, b, c = triangle.corners
    for start, end, beyond in ((a, b, triangle.beyond.x), (b, c, triangle.beyond.y), (c, a, triangle.beyond.z)):
        if dot(normal, beyond) > 1e-3 and square(reject(point - start, unit(end - start))) < ON_EDGE**2:
            return beyond
    return ZERO


@inline
def _touch_triangle(solid: Solid, triangle: Triangle, margin: float, narrow: Narrow) -> None:
    a, b, c = triangle.corners
    normal = unit(cross(b - a, c - a))
    if dot(normal, centroid(solid) - a) < 0.0:
        b, c, normal = c, b, -normal
    deepest = support(solid, -normal)
    nearest = Separation(dot(normal, deepest - a), normal, deepest)
    if nearest.distance > margin:
        return
    shape = narrow.triangle.shape
    shape.corners[0], shape.corners[1], shape.corners[2] = a, b, c
    shape.faces[0].normal, shape.faces[0].offset = normal, dot(normal, a)
    sides = cross(b - a, deepest - a), cross(c - b, deepest - b), cross(a - c, deepest - c)
    if min(dot(sides[0], normal), dot(sides[1], normal), dot(sides[2], normal)) < 0.0:
        nearest = separation(solid, narrow.triangle, margin, narrow)
        if nearest.distance > margin:
            return
        beyond = _rising_beyond(triangle, nearest.point - nearest.normal * nearest.distance, nearest.normal)
        if dot(nearest.normal, normal) < 1.0 - 1e-6 and square(beyond) > 0.0:
            # The edge is only a seam. In a hollow the face still pushes; round a ridge the neighbour does.
            if dot(beyond, normal) > 1e-3:
                add_manifold(solid, narrow.triangle, normal, margin, narrow)
            return
    add_contact_region(solid, narrow.triangle, nearest, margin, narrow)


@stage
def find_mesh_candidates(solid: Solid, mesh: Solid, margin: float, narrow: Narrow) -> None:
    hierarchy = mesh.shape.hierarchy
    leaf = next_overlap(hierarchy, 0, solid.low, solid.high)
    while leaf < len(hierarchy.nodes):
        _touch_triangle(solid, mesh.shape.triangles[item_at(hierarchy, leaf)], margin, narrow)
        if narrow.candidate_count > 4 * MAX_POINTS:
            thin_candidates(narrow, norm(solid.shape.half_size))
        leaf = next_overlap(hierarchy, leaf + 1, solid.low, solid.high)
