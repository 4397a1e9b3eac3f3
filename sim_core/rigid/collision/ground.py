"""Contacts with rigid ground.

Each triangle answers for the part of a solid that lies straight above or below it, and pushes along its own normal,
so the seams between triangles cannot be felt. Only a true ridge or peak pushes in another direction.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Table
from sim_core.maths.vectors import UNIT_Z, Vec3, absolute, cross, dot, into, maximum, minimum, norm, reject, unit
from sim_core.rigid.collision.distance import separation
from sim_core.rigid.collision.manifold import MAX_POINTS, add_candidate, clip, emit_contacts, thin_candidates
from sim_core.rigid.collision.relief import (
    HalfSpace,
    column_of,
    covers,
    envelope,
    grid_point,
    in_pit,
    may_touch,
    row_of,
    surface_at,
)
from sim_core.rigid.collision.solids import facing_feature, support
from sim_core.rigid.collision.whirling import drop_unreachable
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.model.ground import BEKKER, CLIFF_SLOPE, NO_GROUND, Ground, Relief
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import CAPSULE, CYLINDER, GROUND, HULL, Contacts, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import CONTACTS_FULL, OK, Narrow, Workspace

# Bounds on the part of a solid that lies inside a half-space, so that only the ground under it is looked at.


class Bounds(NamedTuple):
    low: Vec3  # m
    high: Vec3  # m; below `low` if there is nothing


NOTHING = Bounds(Vec3(math.inf, math.inf, math.inf), Vec3(-math.inf, -math.inf, -math.inf))


@inline
def _including(bounds: Bounds, point: Vec3) -> Bounds:
    return Bounds(minimum(bounds.low, point), maximum(bounds.high, point))


@inline
def _round_footprint(solid: Solid, normal: Vec3, depth: float) -> Bounds:
    """Around the circular segment or spherical cap at the deeper end, drawn out along the whole axis."""
    shape, axis, radius = solid.shape, solid.rotation.z, solid.shape.radius
    down = reject(-normal, axis) if shape.kind == CYLINDER else -normal
    steepness = norm(down)
    if depth >= radius * steepness:
        return Bounds(solid.low, solid.high)
    down, sagitta = down * (1.0 / steepness), depth / steepness
    chord = math.sqrt(sagitta * (2.0 * radius - sagitta))
    across = Vec3(chord, chord, chord) if shape.kind <= CAPSULE else absolute(cross(down, axis)) * chord
    reach = across + absolute(axis) * shape.half_length + absolute(down) * (0.5 * sagitta)
    middle = solid.position + down * (radius - 0.5 * sagitta)
    return Bounds(middle - reach, middle + reach)


@stage
def footprint(solid: Solid, ground: HalfSpace) -> Bounds:
    depth = ground.offset - dot(ground.normal, support(solid, -ground.normal))
    if not depth > 0.0:
        return NOTHING
    if solid.shape.kind <= CYLINDER:
        return _round_footprint(solid, ground.normal, depth)
    if solid.shape.kind > HULL:
        return Bounds(solid.low, solid.high)
    bounds = NOTHING
    normal, offset = into(solid.rotation, ground.normal), ground.offset - dot(ground.normal, solid.position)
    for face in range(len(solid.shape.faces)):
        outline = solid.shape.faces[face].outline
        previous = outline[len(outline) - 1]
        for index in range(len(outline)):
            corner = outline[index]
            height = dot(normal, corner) - offset
            if height <= 0.0:
                bounds = _including(bounds, solid.position + solid.rotation @ corner)
                if dot(normal, previous) > offset:
                    crossing = corner + (previous - corner) * (height / dot(normal, corner - previous))
                    bounds = _including(bounds, solid.position + solid.rotation @ crossing)
            previous = corner
    return bounds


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
    """Against the triangles that are at least so steep."""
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


# Which shapes meet the ground by contacts: all on rigid ground or on the floor under soil, those on cliffs in
# heightfield soil, and none over a pit.

KERB_EDGE = 1e-4  # m


@stage_of("bed")
def drop_contacts_at_pit(model: Model, contacts: Contacts) -> None:
    """Inside a pit the particles answer, and not the ground. Outside it the ground does, and not its floor or kerbs."""
    low, high, count = model.ground.pit_low, model.ground.pit_high, 0
    for index in range(contacts.count):
        contact, kept = contacts.items[index], True
        x, y, reach = contact.point.x, contact.point.y, abs(contact.distance) + KERB_EDGE
        if contact.second == GROUND:
            kept = not in_pit(model.ground, x, y)
        elif model.shapes[contact.first].lines_pit or model.shapes[contact.second].lines_pit:
            kept = low.x - reach < x < high.x + reach and low.y - reach < y < high.y + reach
        if kept:
            contacts.items[count] = contact
            count += 1
    contacts.count = count


@inline
def is_near_ground(model: Model, state: State, solid: Solid, above: float) -> bool:
    """Whether a shape is awake, and may come within a distance above the ground outside its pit."""
    ground, tree = model.ground, solid.shape.tree
    if (
        tree == NONE
        or solid.shape.misses_ground
        or is_asleep(state, tree)
        or not may_touch(ground.relief, solid, above)
    ):
        return False
    return not (
        ground.has_pit and in_pit(ground, solid.low.x, solid.low.y) and in_pit(ground, solid.high.x, solid.high.y)
    )


@inline
def _find_floor_candidates(ground: Ground, solid: Solid, narrow: Narrow) -> None:
    """The floor under soil is the relief, lowered. Raising the solid instead needs no second copy of the heights."""
    raised, lift = narrow.ahead, UNIT_Z * ground.depth
    raised.shape, raised.rotation, raised.margin = solid.shape, solid.rotation, solid.margin
    raised.position, raised.low, raised.high = solid.position + lift, solid.low + lift, solid.high + lift
    find_ground_candidates(ground.relief, raised, 0.0, narrow)
    for index in range(narrow.candidate_count):
        narrow.candidates[index].point -= lift


@stage
def collide_terrain(model: Model, state: State, work: Workspace) -> int:
    ground, narrow = model.ground, work.narrow
    has_floor = ground.kind != NO_GROUND and ground.depth < math.inf
    has_cliffs = ground.kind >= BEKKER and ground.relief.has_cliffs
    for shape in range(len(model.shapes) if has_floor or has_cliffs else 0):
        solid = work.solids[shape]
        if has_cliffs and is_near_ground(model, state, solid, 0.0):
            find_ground_candidates(ground.relief, solid, CLIFF_SLOPE, narrow)
            if emit_contacts(narrow, shape, GROUND, norm(solid.shape.half_size), work.contacts) != OK:
                return CONTACTS_FULL
        if has_floor and is_near_ground(model, state, solid, -ground.depth):
            if ground.depth > 0.0:
                _find_floor_candidates(ground, solid, narrow)
            else:
                find_ground_candidates(ground.relief, solid, 0.0, narrow)
            drop_unreachable(model, work, solid, 1.0, 0.0)
            if emit_contacts(narrow, shape, GROUND, norm(solid.shape.half_size), work.contacts) != OK:
                return CONTACTS_FULL
    return OK
