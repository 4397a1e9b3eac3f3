"""Where a ray meets a solid."""

import math

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import Vec3, dot, into, square
from sim_core.model.shapes import CAPSULE, CYLINDER, SPHERE, Solid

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


@kernel
def ray_to_solid(solid: Solid, origin: Vec3, direction: Vec3) -> float:
    """The distance to where a unit ray enters, or infinity. A ray that starts inside, as in a housing, passes."""
    shape, offset = solid.shape, origin - solid.position
    span = _within_radius(offset, direction, math.sqrt(square(shape.half_size)))
    if span[1] < 0.0:
        return math.inf
    start, along = into(solid.rotation, offset), into(solid.rotation, direction)
    if shape.kind == SPHERE:
        span = _within_radius(start, along, shape.radius)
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
