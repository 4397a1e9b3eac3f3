"""Bounds on the part of a solid that lies inside a half-space, so that only the ground under it is looked at."""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import Vec3, absolute, cross, dot, into, maximum, minimum, norm, reject
from sim_core.rigid.collision.relief import HalfSpace
from sim_core.rigid.collision.solids import support
from sim_core.rigid.model.shapes import CAPSULE, CYLINDER, HULL, Solid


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
