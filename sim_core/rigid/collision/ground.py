"""Contacts with rigid ground.

Each triangle answers for the part of a solid that lies straight above or below it, and pushes along its own normal,
so the seams between triangles cannot be felt. Only a true ridge or peak pushes in another direction.
"""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import UNIT_Z, Vec3, cross, dot, norm, unit
from sim_core.rigid.collision.distance import separation
from sim_core.rigid.collision.footprint import footprint
from sim_core.rigid.collision.manifold import MAX_POINTS, add_candidate, clip, emit_contacts, thin_candidates
from sim_core.rigid.collision.relief import HalfSpace, column_of, covers, envelope, grid_point, row_of, surface_at
from sim_core.rigid.collision.solids import facing_feature
from sim_core.rigid.model.ground import Relief
from sim_core.rigid.model.shapes import GROUND, Solid
from sim_core.rigid.model.workspace import Narrow, Workspace


@inline
def _is_over(triangle: Table[Vec3], point: Vec3) -> bool:
    a, b, c = triangle[0], triangle[1], triangle[2]
    return min(cross(b - a, point - a).z, cross(c - b, point - b).z, cross(a - c, point - c).z) >= 0.0


@kernel
def _add_plane_candidates(solid: Solid, plane: HalfSpace, bounded: bool, narrow: Narrow) -> None:
    """The solid's points near a plane; if `bounded`, only those over the scratch triangle."""
    triangle, corners, points, count = narrow.triangle.shape.corners, solid.shape.corners, narrow.incident, 0
    if bounded or len(corners) == 0:
        count, _ = facing_feature(solid, -plane.normal, points)
    if bounded:
        for side in range(3):
            outward = unit(cross(triangle[(side + 1) % 3] - triangle[side], UNIT_Z))
            count = clip(points, count, triangle[side], outward, narrow.clipped)
    for index in range(count + len(corners)):
        point = points[index] if index < count else solid.position + solid.rotation @ corners[index - count]
        distance = dot(plane.normal, point) - plane.offset
        if distance <= solid.margin and (index < count or not bounded or _is_over(triangle, point)):
            add_candidate(narrow, point, plane.normal, distance)


@kernel
def _stands_out(relief: Relief, point: Vec3, normal: Vec3) -> bool:
    """Whether the ground around a point of it stays behind the plane with this normal."""
    radius = 1e-2 / max(relief.columns_per_metre, relief.rows_per_metre)
    height = surface_at(relief, point.x, point.y).height
    for index in range(8):
        x, y = radius * math.cos(index * math.pi / 4), radius * math.sin(index * math.pi / 4)
        if covers(relief, point.x + x, point.y + y):
            offset = Vec3(x, y, surface_at(relief, point.x + x, point.y + y).height - height)
            if dot(normal, offset) > 1e-3 * norm(offset):
                return False
    return normal.z > 0.0


@kernel
def _add_triangle_candidates(relief: Relief, solid: Solid, least_slope: float, narrow: Narrow) -> None:
    a, b, c = narrow.triangle.shape.corners[0], narrow.triangle.shape.corners[1], narrow.triangle.shape.corners[2]
    normal = unit(cross(b - a, c - a))
    if normal.x**2 + normal.y**2 < (least_slope * normal.z) ** 2:
        return
    low, high = footprint(solid, HalfSpace(normal, dot(normal, a) + solid.margin))
    reach = solid.margin
    if high.x < a.x - reach or high.y < a.y - reach or low.x > max(b.x, c.x) + reach or low.y > c.y + reach:
        return
    before = narrow.candidate_count
    _add_plane_candidates(solid, HalfSpace(normal, dot(normal, a)), True, narrow)
    if narrow.candidate_count == before:
        nearest = separation(solid, narrow.triangle, solid.margin, narrow)
        on_ground = nearest.point - nearest.normal * nearest.distance
        if nearest.distance <= solid.margin and _stands_out(relief, on_ground, nearest.normal):
            add_candidate(narrow, nearest.point, nearest.normal, nearest.distance)


@stage
def find_ground_candidates(relief: Relief, solid: Solid, least_slope: float, narrow: Narrow) -> None:
    narrow.candidate_count = 0
    ground = envelope(relief, solid)
    if relief.planar and covers(relief, solid.low.x, solid.low.y) and covers(relief, solid.high.x, solid.high.y):
        _add_plane_candidates(solid, ground, False, narrow)
        return
    low, high = footprint(solid, HalfSpace(ground.normal, ground.offset + solid.margin))
    if low.x > high.x:
        return
    corners, reach = narrow.triangle.shape.corners, solid.margin
    for row in range(row_of(relief, low.y - reach), row_of(relief, high.y + reach) + 1):
        for column in range(column_of(relief, low.x - reach), column_of(relief, high.x + reach) + 1):
            for upper in range(2):
                corners[0] = grid_point(relief, column, row)
                corners[1] = grid_point(relief, column + 1, row + upper)
                corners[2] = grid_point(relief, column + 1 - upper, row + 1)
                _add_triangle_candidates(relief, solid, least_slope, narrow)
                if narrow.candidate_count > 4 * MAX_POINTS:
                    thin_candidates(narrow, norm(solid.shape.half_size))


@inline
def collide_ground(relief: Relief, shape: int, least_slope: float, work: Workspace) -> int:
    """Add a shape's contacts with the triangles that are at least so steep."""
    solid = work.solids[shape]
    find_ground_candidates(relief, solid, least_slope, work.narrow)
    return emit_contacts(work.narrow, shape, GROUND, norm(solid.shape.half_size), work.contacts)
