"""Finds the contacts between shapes: two convex solids, or one and a static mesh of triangles from either side."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.maths.vectors import (
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Mat3,
    Vec3,
    absolute,
    cross,
    dot,
    into,
    norm,
    reject,
    square,
    unit,
)
from sim_core.rigid.collision.broad import item_at, next_overlap, overlap, update_pairs
from sim_core.rigid.collision.distance import Separation, separation
from sim_core.rigid.collision.manifold import (
    MAX_POINTS,
    add_candidate,
    add_contact_region,
    add_manifold,
    emit_contacts,
    thin_candidates,
)
from sim_core.rigid.collision.seams import drop_ghost_candidates
from sim_core.rigid.collision.solids import centroid, support
from sim_core.rigid.collision.whirling import drop_unreachable
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.model.model import NONE, WORLD, Model
from sim_core.rigid.model.shapes import BOX, MESH, Shape, Solid, Triangle
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import CONTACTS_FULL, OK, Narrow, Workspace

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


@stage_of("meshes")
def find_mesh_candidates(solid: Solid, mesh: Solid, margin: float, narrow: Narrow) -> None:
    hierarchy = mesh.shape.hierarchy
    leaf = next_overlap(hierarchy, 0, solid.low, solid.high)
    while leaf < len(hierarchy.nodes):
        triangle, before = item_at(hierarchy, leaf), narrow.candidate_count
        _touch_triangle(solid, mesh.shape.triangles[triangle], margin, narrow)
        for index in range(before, narrow.candidate_count):
            narrow.candidates[index].triangle = triangle
        if narrow.candidate_count > 4 * MAX_POINTS:
            drop_ghost_candidates(mesh, narrow)
            thin_candidates(narrow, norm(solid.shape.half_size))
        leaf = next_overlap(hierarchy, leaf + 1, solid.low, solid.high)
    drop_ghost_candidates(mesh, narrow)


EDGE_HANDICAP = 1e-5  # m; a face's normal is the steadier choice, so two edges must do better by this much


@inline
def _gap(axis: Vec3, offset: Vec3, half: Vec3, other: Mat3, other_half: Vec3) -> float:
    return abs(dot(axis, offset)) - dot(absolute(axis), half) - dot(absolute(into(other, axis)), other_half)


@kernel
def separating_axis(first: Solid, second: Solid, margin: float) -> tuple[float, Vec3]:
    """The widest gap along any axis, which is no more than the distance, and that axis from the second box."""
    frame, half, other_half = first.rotation, first.shape.half_size, second.shape.half_size
    offset = into(frame, first.position - second.position)
    other = Mat3(into(frame, second.rotation.x), into(frame, second.rotation.y), into(frame, second.rotation.z))
    widest, best = -math.inf, UNIT_Z
    for axis in (UNIT_X, UNIT_Y, UNIT_Z, other.x, other.y, other.z):
        gap = _gap(axis, offset, half, other, other_half)
        if gap > widest:
            widest, best = gap, axis
    if widest <= margin:
        for edge in (UNIT_X, UNIT_Y, UNIT_Z):
            for other_edge in (other.x, other.y, other.z):
                axis = cross(edge, other_edge)
                if square(axis) > 1e-8:
                    axis *= 1.0 / math.sqrt(square(axis))
                    gap = _gap(axis, offset, half, other, other_half)
                    if gap > widest + EDGE_HANDICAP:
                        widest, best = gap, axis
    return widest, frame @ (best * math.copysign(1.0, dot(best, offset)))


@inline
def _is_still(state: State, shape: Shape) -> bool:
    return shape.body == WORLD or is_asleep(state, shape.tree)


@inline
def _find_candidates(a: Solid, b: Solid, narrow: Narrow) -> None:
    margin, narrow.candidate_count = a.margin + b.margin, 0
    if b.shape.kind == MESH:
        find_mesh_candidates(a, b, margin, narrow)
        return
    if a.shape.kind == BOX and b.shape.kind == BOX:
        gap, normal = separating_axis(a, b, margin)
        if gap > margin or add_manifold(a, b, normal, margin, narrow) < math.inf:
            return
    nearest = separation(a, b, margin, narrow)
    if nearest.distance <= margin:
        add_contact_region(a, b, nearest, margin, narrow)


@kernel
def _guard_core(solid: Solid, side: float, narrow: Narrow) -> None:
    """Also stop the middle of a body that outruns its own size in a step, or it could swing round its contact point."""
    x, y, z = solid.shape.half_size
    if solid.margin > min(x, y, z) and solid.shape.tree != NONE:
        nearest = narrow.candidates[0]
        for index in range(1, narrow.candidate_count):
            nearest = narrow.candidates[index] if narrow.candidates[index].distance < nearest.distance else nearest
        surface = nearest.point if side > 0.0 else nearest.point - nearest.normal * nearest.distance
        depth = side * dot(nearest.normal, centroid(solid) - surface) - 0.25 * min(x, y, z)
        if depth > 0.0:
            point = centroid(solid) - nearest.normal * (0.25 * side * min(x, y, z))
            add_candidate(narrow, point, nearest.normal, nearest.distance + depth)
            narrow.candidates[narrow.candidate_count - 1].triangle = nearest.triangle


@stage
def collide_shapes(model: Model, state: State, work: Workspace) -> int:
    """A contact's first shape is always one that its force can move."""
    if not model.has_pairs:
        return OK
    solids, broad, narrow = work.solids, work.broad, work.narrow
    status = update_pairs(model, solids, broad)
    if status != OK:
        return status
    for index in range(broad.pair_count):
        first, second = broad.pairs[index].first, broad.pairs[index].second
        if solids[first].shape.tree == NONE:
            first, second = second, first
        a, b = solids[first], solids[second]
        if not overlap(a.low, a.high, b.low, b.high) or (_is_still(state, a.shape) and _is_still(state, b.shape)):
            continue
        _find_candidates(a, b, narrow)
        drop_unreachable(model, work, a, 1.0, b.margin)
        drop_unreachable(model, work, b, -1.0, a.margin)
        if narrow.candidate_count == 0:
            continue
        _guard_core(a, 1.0, narrow)
        _guard_core(b, -1.0, narrow)
        if emit_contacts(narrow, first, second, norm(a.shape.half_size), work.contacts) != OK:
            return CONTACTS_FULL
    return OK
