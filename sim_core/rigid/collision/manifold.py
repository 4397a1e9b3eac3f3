"""From one touching point to the few points that hold two surfaces steady against each other."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3, cross, dot, square, unit
from sim_core.rigid.collision.distance import Separation
from sim_core.rigid.collision.solids import facing_feature
from sim_core.rigid.model.shapes import Contacts, Solid
from sim_core.rigid.model.workspace import CONTACTS_FULL, OK, Narrow

MAX_POINTS = 8  # for one pair
MERGE_DISTANCE = 1e-4  # m; nearer points with one normal are one contact
CROWDING = 0.2  # beyond the first four, a point must be this share of the region's span from the others
EDGE_ON = 0.01  # the cosine below which a face shows only an edge, and gaps to it mean nothing
CLIP_SLACK = 1e-7  # m; keeps a corner that lies just on a boundary


@inline
def add_candidate(narrow: Narrow, point: Vec3, normal: Vec3, distance: float) -> None:
    candidate = narrow.candidates[narrow.candidate_count]
    candidate.point, candidate.normal, candidate.distance = point, normal, distance
    narrow.candidate_count += 1


@kernel
def clip(polygon: Table[Vec3], count: int, on_plane: Vec3, outward: Vec3, scratch: Table[Vec3]) -> int:
    """Cut a point, segment or convex polygon down to one side of a plane (Sutherland and Hodgman)."""
    kept = 0
    for index in range(count):
        corner, following = polygon[index], polygon[index + 1 if index + 1 < count else 0]
        height = dot(corner - on_plane, outward) - CLIP_SLACK
        next_height = dot(following - on_plane, outward) - CLIP_SLACK
        if height <= 0.0:
            scratch[kept] = corner
            kept += 1
        if (height <= 0.0) != (next_height <= 0.0) and (count > 2 or index == 0):
            scratch[kept] = corner + (following - corner) * (height / (height - next_height))
            kept += 1
    for index in range(kept):
        polygon[index] = scratch[index]
    return kept


@kernel
def _overlap(reference: Table[Vec3], corners: int, incident: Table[Vec3], count: int, up: Vec3, narrow: Narrow) -> int:
    """Cut the incident feature down to the part that lies over the reference, seen along `up`."""
    if corners == 2:
        along = unit(reference[1] - reference[0])
        if square(cross(along, unit(incident[1] - incident[0]))) > 0.05**2:
            return 0
        count = clip(incident, count, reference[0], -along, narrow.clipped)
        return clip(incident, count, reference[1], along, narrow.clipped)
    for index in range(corners):
        edge = reference[index + 1 if index + 1 < corners else 0] - reference[index]
        count = clip(incident, count, reference[index], unit(cross(edge, up)), narrow.clipped)
    return count


@stage
def add_manifold(first: Solid, second: Solid, normal: Vec3, margin: float, narrow: Narrow) -> float:
    """Add the corners of the region in which two solids face each other along a normal. Returns the least gap."""
    first_count, first_normal = facing_feature(first, -normal, narrow.incident)
    second_count, second_normal = facing_feature(second, normal, narrow.reference)
    deepest = math.inf
    if min(first_count, second_count) > 1:
        reference, corners, face, up = narrow.reference, second_count, second_normal, normal
        incident, count = narrow.incident, first_count
        swapped = first_count > 2 and (second_count == 2 or -dot(first_normal, normal) > dot(second_normal, normal))
        if swapped:
            reference, corners, face, up = narrow.incident, first_count, first_normal, -normal
            incident, count = narrow.reference, second_count
        if corners > 2 and dot(face, up) > 1.0 - 1e-6:  # the face's own normal is the more exact
            up, normal = face, -face if swapped else face
        if dot(face, up) < EDGE_ON:
            return deepest
        for index in range(_overlap(reference, corners, incident, count, up, narrow)):
            distance = dot(incident[index] - reference[0], face) / dot(up, face)
            if distance <= margin:
                add_candidate(narrow, incident[index] - up * distance if swapped else incident[index], normal, distance)
                deepest = min(deepest, distance)
    return deepest


@inline
def add_contact_region(first: Solid, second: Solid, nearest: Separation, margin: float, narrow: Narrow) -> None:
    if add_manifold(first, second, nearest.normal, margin, narrow) > nearest.distance + 1e-5:
        add_candidate(narrow, nearest.point, nearest.normal, nearest.distance)


@stage
def thin_candidates(narrow: Narrow, size: float) -> None:
    """Keep the deepest candidate, then each time the one farthest from those kept.

    Normals one radian apart count as `size` metres apart.
    """
    candidates, spacing, count = narrow.candidates, narrow.spacing, narrow.candidate_count
    chosen = 0
    for index in range(count):
        spacing[index] = math.inf
        if candidates[index].distance < candidates[chosen].distance:
            chosen = index
    kept, span = 0, 0.0
    while kept < min(count, MAX_POINTS) and spacing[chosen] > max(MERGE_DISTANCE**2, span if kept >= 4 else 0.0):
        span = CROWDING**2 * spacing[chosen] if kept == 1 else span
        best, displaced = candidates[chosen], candidates[kept]
        point, normal, distance = best.point, best.normal, best.distance
        best.triangle, displaced.triangle = displaced.triangle, best.triangle
        best.point, best.normal, best.distance = displaced.point, displaced.normal, displaced.distance
        displaced.point, displaced.normal, displaced.distance = point, normal, distance
        spacing[chosen] = spacing[kept]
        kept += 1
        chosen = kept
        for index in range(kept, count):
            apart = square(candidates[index].point - point) + square(candidates[index].normal - normal) * size * size
            spacing[index] = min(spacing[index], apart)
            if spacing[index] > spacing[chosen]:
                chosen = index
    narrow.candidate_count = kept


@stage
def emit_contacts(narrow: Narrow, first: int, second: int, size: float, contacts: Contacts) -> int:
    if narrow.candidate_count > 1:
        thin_candidates(narrow, size)
    if contacts.count + narrow.candidate_count > len(contacts.items):
        return CONTACTS_FULL
    for index in range(narrow.candidate_count):
        contacts.items[contacts.count] = narrow.candidates[index]
        contact = contacts.items[contacts.count]
        contact.first, contact.second, contact.siblings = first, second, narrow.candidate_count
        contacts.count += 1
    return OK
