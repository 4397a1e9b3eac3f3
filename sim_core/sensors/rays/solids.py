"""Where a ray meets one item, in the item's own frame."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import Vec3, clamp, cross, dot, scaled, square
from sim_core.rigid.model.shapes import BOX, CAPSULE, CONE, CYLINDER, ELLIPSOID, SPHERE
from sim_core.sensors.rays.bvh import STACK, leaf_range, probe_of, push_children
from sim_core.sensors.rays.data import Facet, Item, Mesh
from sim_core.sensors.rays.intrinsics import floats_on_stack
from sim_core.sensors.rays.walk import between, track_of

SLACK = 1e-9  # of a triangle's sides, so that no ray slips between two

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
