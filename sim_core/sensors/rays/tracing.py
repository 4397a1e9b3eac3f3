"""The nearest thing that a ray meets in a scene."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import ZERO, Vec3, clamp, cross, dot, into, scaled, square, unit
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import BOX, CAPSULE, CONE, CYLINDER, ELLIPSOID, MESH, SPHERE
from sim_core.sensors.rays.bvh import FARTHEST, STACK, leaf_range, probe_of, push_children
from sim_core.sensors.rays.data import GRAIN, GROUND, MISS, NOTHING, Bvh, Facet, Hit, Item, Mesh, Ray, Scene
from sim_core.sensors.rays.grains import to_bed
from sim_core.sensors.rays.ground import to_ground
from sim_core.sensors.rays.intrinsics import floats_on_stack
from sim_core.sensors.rays.walk import Span, between, track_of, within_plane, within_slab

# A ray meets one item in the item's own frame.

SLACK = 1e-9  # of a triangle's sides, so that no ray slips between two


@inline
def _within_radius(origin: Vec3, direction: Vec3, radius: float) -> Span:
    rate = square(direction)
    if rate == 0.0:
        return (-math.inf, math.inf) if square(origin) <= radius * radius else (math.inf, -math.inf)
    middle = -dot(origin, direction) / rate
    room = radius * radius - square(origin + direction * middle)
    if room < 0.0:
        return math.inf, -math.inf
    return middle - math.sqrt(room / rate), middle + math.sqrt(room / rate)


@inline
def _within_cone(item: Item, start: Vec3, along: Vec3) -> Span:
    """Between the base and the tip, the double cone's quadratic is negative on one interval."""
    span = within_slab((-math.inf, math.inf), start.z, along.z, -item.half_length, item.half_length)
    taper, depth = (0.5 * item.radius / item.half_length) ** 2, start.z - item.half_length
    a = along.x**2 + along.y**2 - taper * along.z**2
    b = start.x * along.x + start.y * along.y - taper * depth * along.z
    c = start.x**2 + start.y**2 - taper * depth**2
    if abs(a) < 1e-12:
        return within_plane(span, c, 2.0 * b)
    root = math.sqrt(max(b * b - a * c, 0.0))
    first, second = (-b - root) / a, (-b + root) / a
    if a > 0.0:
        return (max(span[0], first), min(span[1], second)) if root > 0.0 else (math.inf, -math.inf)
    return (span[0], min(span[1], second)) if along.z > 0.0 else (max(span[0], first), span[1])


@inline
def _to_facet(facet: Facet, start: Vec3, along: Vec3, is_solid: bool) -> float:
    """Möller and Trumbore (1997)."""
    across, offset = cross(along, facet.second_side), start - facet.corner
    determinant, turned = dot(facet.first_side, across), cross(offset, facet.first_side)
    scale = 1.0 / determinant
    u, v = dot(offset, across) * scale, dot(along, turned) * scale
    if u >= -SLACK and v >= -SLACK and u + v <= 1.0 + SLACK and not (is_solid and determinant < 0.0):
        return dot(facet.second_side, turned) * scale
    return math.inf


@kernel
def to_mesh(mesh: Mesh, start: Vec3, along: Vec3, near: float, far: float) -> tuple[float, int]:
    """The distance, or `far` if there is no hit before it, and the facet."""
    probe, stack, top, found = probe_of(start, along), floats_on_stack(STACK), 2, 0
    stack[0] = stack[1] = 0.0
    while top > 0:
        top -= 2
        child = int(stack[top + 1])
        if stack[top] >= far:
            continue
        if child >= 0:
            top = push_children(mesh.bvh, child, probe, far, stack, top)
            continue
        first, end = leaf_range(child)
        for facet in range(first, end):
            distance = _to_facet(mesh.facets[facet], start, along, mesh.is_solid)
            if near < distance < far:
                far, found = distance, facet
    return far, found


@inline
def _within_box(half: Vec3, start: Vec3, along: Vec3) -> Span:
    span = between(track_of(start.x, along.x), -half.x, half.x, (-math.inf, math.inf))
    span = between(track_of(start.y, along.y), -half.y, half.y, span)
    return between(track_of(start.z, along.z), -half.z, half.z, span)


@inline
def _shrinking(item: Item) -> Vec3:
    return Vec3(1.0 / item.half_size.x, 1.0 / item.half_size.y, 1.0 / item.half_size.z)


@kernel
def to_primitive(item: Item, start: Vec3, along: Vec3) -> float:
    """Where the line of a ray enters, which is behind one that starts inside; or infinity."""
    if item.kind == BOX:
        span = _within_box(item.half_size, start, along)
    elif item.kind == SPHERE:
        span = _within_radius(start, along, item.radius)
    elif item.kind == ELLIPSOID:
        span = _within_radius(scaled(start, _shrinking(item)), scaled(along, _shrinking(item)), 1.0)
    elif item.kind == CONE:
        span = _within_cone(item, start, along)
    else:
        span = _within_radius(Vec3(start.x, start.y, 0.0), Vec3(along.x, along.y, 0.0), item.radius)
        span = within_slab(span, start.z, along.z, -item.half_length, item.half_length)
        if item.kind == CAPSULE:
            span = span if span[0] <= span[1] else (math.inf, -math.inf)
            for end in (-item.half_length, item.half_length):
                ball = _within_radius(start - Vec3(0.0, 0.0, end), along, item.radius)
                span = min(span[0], ball[0]), max(span[1], ball[1])
    return span[0] if span[0] <= span[1] else math.inf


@kernel
def normal_at(item: Item, point: Vec3) -> Vec3:
    """Outwards from a primitive's surface, and of any length."""
    x, y, z = point
    if item.kind == BOX:
        gaps = Vec3(abs(x), abs(y), abs(z)) - item.half_size
        if gaps.x >= max(gaps.y, gaps.z):
            return Vec3(x, 0.0, 0.0)
        return Vec3(0.0, y, 0.0) if gaps.y >= gaps.z else Vec3(0.0, 0.0, z)
    if item.kind == ELLIPSOID:
        return scaled(scaled(point, _shrinking(item)), _shrinking(item))
    radial = math.sqrt(x * x + y * y)
    if item.kind == CYLINDER:
        return Vec3(0.0, 0.0, z) if abs(z) - item.half_length > radial - item.radius else Vec3(x, y, 0.0)
    if item.kind == CONE:
        taper = 0.5 * item.radius / item.half_length
        on_base = -z - item.half_length > radial - taper * (item.half_length - z)
        return Vec3(0.0, 0.0, -1.0) if on_base else Vec3(x, y, taper * radial + 1e-12)
    return Vec3(x, y, z - clamp(z, -item.half_length, item.half_length))


TOUCHING = 1e-9  # m; a ray that starts on a surface does not meet it


@inline
def _to_items(scene: Scene, bvh: Bvh, ray: Ray, nearest: float, found: int, face: int) -> tuple[float, int, int]:
    probe, stack, top = probe_of(ray.origin, ray.direction), floats_on_stack(STACK), 2 * min(len(bvh.nodes), 1)
    stack[0] = stack[1] = 0.0
    while top > 0:
        top -= 2
        child = int(stack[top + 1])
        if stack[top] >= nearest:
            continue
        if child >= 0:
            top = push_children(bvh, child, probe, nearest, stack, top)
            continue
        first, end = leaf_range(child)
        for place in range(first, end):
            index = bvh.order[place]
            item, placed = scene.items[index], scene.placed[index]
            near, facet = max(ray.clip, TOUCHING) if item.owner == ray.owner else TOUCHING, 0
            if near >= nearest:
                continue
            start, along = into(placed.rotation, ray.origin - placed.position), into(placed.rotation, ray.direction)
            if item.kind == MESH:
                distance, facet = to_mesh(item.mesh, start, along, near, nearest)
            else:
                distance = to_primitive(item, start, along)
            if near < distance < nearest:
                nearest, found, face = distance, index, facet
    return nearest, found, face


@inline
def _facing(normal: Vec3, direction: Vec3) -> Vec3:
    return unit(-normal if dot(normal, direction) > 0.0 else normal)


@stage
def trace(scene: Scene, ray: Ray) -> Hit:
    """A ray that starts inside a primitive or a hull passes out of it, and one that starts underground ends there."""
    if not abs(ray.origin.x + ray.origin.y + ray.origin.z + dot(ray.direction, ray.direction)) < math.inf:
        return MISS
    origin, direction, grains, limit = ray.origin, ray.direction, scene.grains, min(ray.limit, FARTHEST)
    landing = to_ground(scene, origin, direction, limit)
    nearest, index, face = min(landing.distance, limit), NOTHING, 0
    for bvh in (scene.fixed, scene.moving.bvh):
        nearest, index, face = _to_items(scene, bvh, ray, nearest, index, face)
    if len(grains.radii) > 0:
        start, along = into(grains.axes, origin - grains.origin), into(grains.axes, direction)
        distance, sphere = to_bed(grains, start, along, nearest)
        if distance < nearest:
            nearest, index, face = distance, GRAIN, sphere
    if index == NOTHING and landing.distance <= limit:
        return Hit(landing.distance, GROUND, 0, _facing(Vec3(-landing.slope_x, -landing.slope_y, 1.0), direction))
    if index == NOTHING:
        return MISS
    point = origin + direction * nearest
    if index == GRAIN:
        normal = _facing(point - grains.origin - grains.axes @ grains.centres[face], direction)
        if len(grains.soils) > 0:
            return Hit(nearest, GROUND, 1 + min(grains.soils[face], scene.ground.bare_floor), normal)
        return Hit(nearest, GRAIN, face, normal)
    item, placed = scene.items[index], scene.placed[index]
    if item.kind == MESH:
        facet = item.mesh.facets[face]
        normal, face = cross(facet.first_side, facet.second_side), item.mesh.bvh.order[face]
    else:
        normal = normal_at(item, into(placed.rotation, point - placed.position))
    return Hit(nearest, index, face, _facing(placed.rotation @ normal, direction))


@kernel
def velocity_at(scene: Scene, hit: Hit, point: Vec3) -> Vec3:
    """Of the surface that was hit. The ground and grains count as still."""
    return ZERO if hit.item < 0 else point_velocity(scene.kinematics.bodies[scene.items[hit.item].body], point)


class Found(Struct):
    distance: float
    owner: int  # a robot or object, or NOTHING, GROUND or GRAIN
    normal: Vec3


@stage
def trace_all(
    scene: Scene, origins: Table[Vec3], directions: Table[Vec3], limit: float, out: Table[Found], first: int, end: int
) -> None:
    """One origin may serve all the rays."""
    for index in range(first, end):
        hit = trace(scene, Ray(origins[index if len(origins) > 1 else 0], unit(directions[index]), limit, NONE, 0.0))
        out[index].distance, out[index].normal = hit.distance, hit.normal
        out[index].owner = hit.item if hit.item < 0 else scene.items[hit.item].owner
