"""Where a ray meets a solid."""

import math

from sim_core.collision.hierarchy import item_at, past
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import Vec3, cross, dot, into, scaled, square
from sim_core.model.shapes import CAPSULE, CONE, CYLINDER, ELLIPSOID, MESH, SPHERE, Shape, Solid, Triangle

Span = tuple[float, float]  # the distances along a ray at which it enters and leaves; empty if the first is greater


@inline
def within_plane(span: Span, height: float, rate: float) -> Span:
    """The part of a span in which height + rate * distance is not positive."""
    if rate == 0.0:
        return span if height <= 0.0 else (math.inf, -math.inf)
    crossing = -height / rate
    return (max(span[0], crossing), span[1]) if rate < 0.0 else (span[0], min(span[1], crossing))


@inline
def within_slab(span: Span, start: float, rate: float, low: float, high: float) -> Span:
    return within_plane(within_plane(span, start - high, rate), low - start, -rate)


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
def _within_cone(shape: Shape, start: Vec3, along: Vec3) -> Span:
    """Between the base and the tip, the double cone's quadratic is negative on one interval."""
    span = within_slab((-math.inf, math.inf), start.z, along.z, -shape.half_length, shape.half_length)
    taper, depth = (0.5 * shape.radius / shape.half_length) ** 2, start.z - shape.half_length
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
def _ray_to_triangle(triangle: Triangle, origin: Vec3, direction: Vec3) -> float:
    a, b, c = triangle.corners.x - origin, triangle.corners.y - origin, triangle.corners.z - origin
    sides = dot(direction, cross(a, b)), dot(direction, cross(b, c)), dot(direction, cross(c, a))
    total = sides[0] + sides[1] + sides[2]
    slack = 1e-9 * abs(total)  # so that no ray slips between two triangles
    if total == 0.0 or (min(sides) < -slack and max(sides) > slack):
        return math.inf
    distance = dot(a, cross(b, c)) / total
    return distance if distance > 1e-9 else math.inf


@kernel
def _ray_to_mesh(shape: Shape, origin: Vec3, direction: Vec3) -> float:
    hierarchy, index, nearest = shape.hierarchy, 0, math.inf
    while index < len(hierarchy.nodes):
        node = hierarchy.nodes[index]
        span = within_slab((0.0, nearest), origin.x, direction.x, node.low.x, node.high.x)
        span = within_slab(span, origin.y, direction.y, node.low.y, node.high.y)
        span = within_slab(span, origin.z, direction.z, node.low.z, node.high.z)
        if span[0] > span[1] + 1e-9:
            index = past(hierarchy, index)
            continue
        if node.size == 1:
            nearest = min(nearest, _ray_to_triangle(shape.triangles[item_at(hierarchy, index)], origin, direction))
        index += 1
    return nearest


@kernel
def ray_to_solid(solid: Solid, origin: Vec3, direction: Vec3) -> float:
    """The distance to where a unit ray enters, or infinity. A ray that starts inside, as in a housing, passes."""
    shape, offset = solid.shape, origin - solid.position
    span = _within_radius(offset, direction, math.sqrt(square(shape.half_size)))
    if span[1] < 0.0:
        return math.inf
    if shape.kind == MESH:
        return _ray_to_mesh(shape, origin, direction)
    start, along = into(solid.rotation, offset), into(solid.rotation, direction)
    if shape.kind == SPHERE:
        span = _within_radius(start, along, shape.radius)
    elif shape.kind == ELLIPSOID:
        shrink = Vec3(1.0 / shape.half_size.x, 1.0 / shape.half_size.y, 1.0 / shape.half_size.z)
        span = _within_radius(scaled(start, shrink), scaled(along, shrink), 1.0)
    elif shape.kind == CONE:
        span = _within_cone(shape, start, along)
    elif shape.kind <= CYLINDER:
        span = _within_radius(Vec3(start.x, start.y, 0.0), Vec3(along.x, along.y, 0.0), shape.radius)
        span = within_slab(span, start.z, along.z, -shape.half_length, shape.half_length)
        if shape.kind == CAPSULE:
            span = span if span[0] <= span[1] else (math.inf, -math.inf)
            for end in (-shape.half_length, shape.half_length):
                ball = _within_radius(start - Vec3(0.0, 0.0, end), along, shape.radius)
                span = min(span[0], ball[0]), max(span[1], ball[1])
    else:
        span = -math.inf, math.inf
        for index in range(len(shape.faces)):
            face = shape.faces[index]
            span = within_plane(span, dot(face.normal, start) - face.offset, dot(face.normal, along))
    return span[0] if 1e-9 < span[0] <= span[1] else math.inf
