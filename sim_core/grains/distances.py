"""How far a point is from an obstacle, and in which direction."""

import math

from sim_core.grains.data import Obstacle
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import UNIT_Z, ZERO, Vec3, absolute, clamp, cross, dot, into, maximum, norm, square, unit
from sim_core.rigid.model.shapes import BOX, CAPSULE, CYLINDER, MESH, Face, Triangle


@inline
def _along(offset: Vec3) -> tuple[float, Vec3]:
    distance = norm(offset)
    return distance, offset * (1.0 / distance) if distance > 0.0 else UNIT_Z


@inline
def _from_box(half: Vec3, point: Vec3) -> tuple[float, Vec3]:
    beyond = absolute(point) - half
    distance = max(beyond.x, beyond.y, beyond.z)
    if distance > 0.0:
        distance, normal = _along(maximum(beyond, ZERO))
    elif distance == beyond.x:
        normal = Vec3(1.0, 0.0, 0.0)
    else:
        normal = Vec3(0.0, 1.0, 0.0) if distance == beyond.y else UNIT_Z
    x, y, z = math.copysign(normal.x, point.x), math.copysign(normal.y, point.y), math.copysign(normal.z, point.z)
    return distance, Vec3(x, y, z)


@inline
def _from_segment(start: Vec3, end: Vec3, point: Vec3) -> Vec3:
    return point - start - (end - start) * clamp(dot(point - start, end - start) / square(end - start), 0.0, 1.0)


@kernel
def _from_hull(faces: Table[Face], point: Vec3, limit: float) -> tuple[float, Vec3]:
    height, facing = -math.inf, UNIT_Z
    for index in range(len(faces)):
        above = dot(faces[index].normal, point) - faces[index].offset
        if above > height:
            height, facing = above, faces[index].normal
    if height <= 0.0 or height > limit:
        return height, facing
    nearest = Vec3(math.inf, 0.0, 0.0)
    for index in range(len(faces)):
        face, over = faces[index], True
        above, start = dot(face.normal, point) - face.offset, face.outline[len(face.outline) - 1]
        if above <= 0.0:
            continue
        for corner in range(len(face.outline)):
            end = face.outline[corner]
            if dot(cross(end - start, point - start), face.normal) < 0.0:
                offset, over = _from_segment(start, end, point), False
                nearest = offset if square(offset) < square(nearest) else nearest
            start = end
        if over:
            return above, face.normal
    return _along(nearest)


@kernel
def _from_triangle(triangle: Triangle, point: Vec3, listing: bool) -> tuple[float, Vec3]:
    """From either side. An edge does not answer where the next triangle is nearer."""
    a, b, c = triangle.corners
    normal, nearest, onwards = unit(cross(b - a, c - a)), Vec3(math.inf, 0.0, 0.0), ZERO
    for start, end, beyond in ((a, b, triangle.beyond.x), (b, c, triangle.beyond.y), (c, a, triangle.beyond.z)):
        if dot(cross(end - start, point - start), normal) < 0.0:
            offset = _from_segment(start, end, point)
            if square(offset) < square(nearest):
                nearest, onwards = offset, beyond
    if nearest.x == math.inf:
        return _along(normal * dot(point - a, normal))
    return (math.inf, UNIT_Z) if dot(nearest, onwards) > 0.0 and not listing else _along(nearest)


@inline
def distance_from_wall(wall: Obstacle, point: Vec3, spills: bool) -> tuple[float, Vec3]:
    """A side that spills is the edge of the ground round the bed."""
    normal = wall.rotation.z
    inside = dot(point - wall.position, normal)
    if not spills or normal.z > 0.0 or point.z <= min(inside, 0.0):
        return inside, normal
    return (point.z, UNIT_Z) if inside <= 0.0 else _along(normal * inside + UNIT_Z * point.z)


@stage
def distance_from(obstacle: Obstacle, triangle: int, point: Vec3, limit: float, listing: bool) -> tuple[float, Vec3]:
    """Negative inside, with the outward normal. A distance beyond the limit may be short, but is still beyond it."""
    local, half = into(obstacle.rotation, point - obstacle.position), obstacle.half_size
    if obstacle.kind <= CAPSULE:
        distance, normal = _along(Vec3(local.x, local.y, local.z - clamp(local.z, half.x - half.z, half.z - half.x)))
        distance -= half.x
    elif obstacle.kind == CYLINDER:
        from_axis = math.sqrt(local.x * local.x + local.y * local.y) + 1e-300
        distance, normal = _from_box(Vec3(half.x, math.inf, half.z), Vec3(from_axis, 0.0, local.z))
        normal = Vec3(normal.x * local.x / from_axis, normal.x * local.y / from_axis, normal.z)
    elif obstacle.kind == BOX:
        distance, normal = _from_box(half, local)
    elif obstacle.kind == MESH:  # its triangles are in the world frame, about its shape's position
        distance, normal = _from_triangle(obstacle.shape.triangles[triangle], local + obstacle.shape.position, listing)
    else:
        distance, normal = _from_hull(obstacle.shape.faces, local, limit)
    return distance, obstacle.rotation @ normal
