"""The nearest thing that a ray meets in a scene."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import ZERO, Vec3, cross, dot, into, unit
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import MESH
from sim_core.sensors.rays.bvh import FARTHEST, STACK, leaf_range, probe_of, push_children
from sim_core.sensors.rays.data import GRAIN, GROUND, MISS, NOTHING, Hit, Ray, Scene
from sim_core.sensors.rays.grains import to_bed
from sim_core.sensors.rays.ground import to_ground
from sim_core.sensors.rays.intrinsics import floats_on_stack
from sim_core.sensors.rays.solids import normal_at, to_mesh, to_primitive

TOUCHING = 1e-9  # m; a ray that starts on a surface does not meet it


@inline
def _to_items(scene: Scene, ray: Ray, limit: float) -> tuple[float, int, int]:
    nearest, found, face = limit, NOTHING, 0
    probe, stack, top = probe_of(ray.origin, ray.direction), floats_on_stack(STACK), 2 * min(len(scene.bvh.nodes), 1)
    stack[0] = stack[1] = 0.0
    while top > 0:
        top -= 2
        child = int(stack[top + 1])
        if stack[top] >= nearest:
            continue
        if child >= 0:
            top = push_children(scene.bvh, child, probe, nearest, stack, top)
            continue
        first, end = leaf_range(child)
        for place in range(first, end):
            index = scene.bvh.order[place]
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
    nearest, index, face = _to_items(scene, ray, min(landing.distance, limit))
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
        return Hit(nearest, GRAIN, face, _facing(point - grains.origin - grains.axes @ grains.centres[face], direction))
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
