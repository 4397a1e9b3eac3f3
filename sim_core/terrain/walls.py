"""The soil's force on steep faces that push it: a wheel's sides, a blade, a post.

A face is cut into upright strips. Each pushes a failure wedge, and feels the friction of the soil that slides along it.
Under resistive force theory it meets that theory's stress instead, and only a heap's share comes from the wedge.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.spatial import at_point, force_at, impedance_along, impedance_of, point_inertia
from sim_core.maths.vectors import Vec3, absolute, clamp, dot, into, norm, reject, square, unit
from sim_core.rigid.collision.relief import covers, in_pit, surface_at
from sim_core.rigid.collision.solids import support
from sim_core.rigid.model.ground import CLIFF_SLOPE, RFT, Ground, Soil
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import CAPSULE, CYLINDER, Face, Shape, Solid
from sim_core.rigid.model.workspace import Workspace
from sim_core.terrain.bekker import SHEAR_RELAXATION, TINY
from sim_core.terrain.columns import FLOOR_COSINE, count_bits, lie_of, wall_share
from sim_core.terrain.crust import soil_in_cut
from sim_core.terrain.data import Patch, Ruts, SoilData
from sim_core.terrain.rft import resistive_stress
from sim_core.terrain.ruts import soil_at, soil_rise
from sim_core.terrain.segments import stretch_in
from sim_core.terrain.wedge import Angle, Cutting, failing_force

POST_FACES = 12  # of the prism that stands in for an upright cylinder or capsule
DISC_STRIPS = 3
SHALLOW_DISC = 0.2  # of its radius, the depth down to which one strip will do
SEGMENT = 0.6  # of the chord, the width of that strip; 8/15 would be exact for the soil's weight, 2/3 for its cohesion
MOST_STRIPS = 8
FINER_STRIPS = 3  # times as many on a part of a compound, whose neighbours may hide some of a face
PROBES = 60  # up a strip of such a part, to find what they hide
SKIN = 1e-5  # m; faces as near as this are one
SEAM = 0.25  # cells; the soil does not feel a narrower gap between two shapes
FAILING_PUSH = 0.05  # of a face's depth
LEAST_PUSH = 5e-4  # m
SLACK = 0.02  # of the failing push, which meets no resistance; a wheel that runs straight then costs nothing here
LOOK_AHEAD = 1.6  # cells, to be clear of those that the shape has cut
LEAST_REACH = 0.25  # cells; the soil's surface has no crest to find within a shorter overhang
FLATTEST = 0.995  # the cosine of the least rake at which a face lifts a wedge
UNDERFLOW = 0.4  # the share of its friction that soil escaping under an overhang exerts, as in the continuum
LEAST_WALL, LEAST_FLOOR = 0.01, 1e-4  # shares of such a face
STEEPEST_CLIMB = 0.5  # the least sine of the angle between a face and its wedge's motion
SLOW_SLIP = 1e-3  # m/s, below which a face's friction fades
CREEP = 1e-4  # m/s, likewise under resistive force theory


@inline
def _level_tangent(outward: Vec3) -> Vec3:
    return unit(Vec3(-outward.y, outward.x, 0.0))


class Push(NamedTuple):
    """Where a wall's push is heading, as shares of that at which the soil fails."""

    left: float
    right: float
    rate: float  # s/m, its rise with the wall's speed
    width: float  # m, of all that pushes beside it, which shares one pair of crescents
    share: float  # of its face that acts as a wall, and not as a floor


@kernel
def _compound_width(medium: SoilData, solids: Table[Solid], patch: Patch, along: Vec3) -> float:
    """Of those of its shapes that reach as low as the ground, less any gaps between them [m]."""
    members, first, last, total = medium.parts[patch.shape].members, math.inf, -math.inf, 0.0
    surface = solids[patch.shape].low.z + solids[patch.shape].margin + patch.depth
    for index in range(len(members)):
        solid = solids[members[index]]
        if solid.low.z < surface or members[index] == patch.shape:
            start, end = dot(support(solid, -along), along), dot(support(solid, along), along)
            first, last, total = min(first, start), max(last, end), total + end - start
    return min(last - first, total)


@stage
def _advance_wall(
    model: Model,
    medium: SoilData,
    solids: Table[Solid],
    patch: Patch,
    number: int,
    outward: Vec3,
    left: Vec3,
    right: Vec3,
) -> Push:
    """Add the last step's push to a wall, given by its two lower ends from the shape's centre."""
    wall, timestep = medium.step.walls[medium.step.wall_count], model.timestep
    index = model.shapes[patch.shape].first_wall + number
    medium.step.wall_count += 1
    earlier, elastic = medium.walls[index], 1.0 / max(FAILING_PUSH * patch.greatest_depth, LEAST_PUSH)
    at_left, at_right = at_point(patch.velocity, patch.centre + left), at_point(patch.velocity, patch.centre + right)
    # As a face travels along itself, it leaves the soil that it has pushed.
    along, width = _level_tangent(outward), norm(right - left) + TINY
    travel = abs(dot(at_point(patch.velocity, patch.centre), along)) * timestep
    kept = 1.0 - min(travel / (width + LEAST_PUSH), 1.0) if earlier.step >= medium.step.number else 0.0
    rate_left, rate_right = dot(outward, at_left) * elastic, dot(outward, at_right) * elastic
    wall.index, wall.step, lead = index, medium.step.number + 1, timestep + SHEAR_RELAXATION
    wall.left = clamp(kept * earlier.left + rate_left * timestep, -1.0, 1.0)
    wall.right = clamp(kept * earlier.right + rate_right * timestep, -1.0, 1.0)
    push_left, push_right = wall.left + rate_left * lead, wall.right + rate_right * lead
    if max(push_left, push_right) > SLACK and (patch.is_part or model.shapes[patch.shape].kind > CYLINDER):
        width = _compound_width(medium, solids, patch, along)
    one, other, relief = patch.position + left, patch.position + right, model.ground.relief
    if not (covers(relief, one.x, one.y) or covers(relief, other.x, other.y)):
        width = math.inf  # it spans the ground
    return Push(push_left, push_right, lead * elastic, width, 1.0)


@kernel
def _probes_in(shape: Shape, start: Vec3, run: Vec3) -> int:
    """A bit for each of the PROBES along a segment that lies in a shape. All in its frame."""
    first, last = stretch_in(shape, start, run, 0.0)
    return (1 << int(last * PROBES + 0.5)) - (1 << int(first * PROBES + 0.5)) if first < last else 0


@inline
def _exposed_probes(
    medium: SoilData, solids: Table[Solid], patch: Patch, outward: Vec3, foot: Vec3, top: Vec3, gap: float
) -> int:
    """Up a strip. A neighbour hides what is in it or just behind it. Of two faces that are one, the first counts."""
    neighbours, exposed = medium.parts[patch.shape].neighbours, (1 << PROBES) - 1
    for index in range(len(neighbours)):
        other = solids[neighbours[index]]
        start, run = into(other.rotation, patch.position + foot - other.position), into(other.rotation, top - foot)
        if exposed == 0 or max(absolute(start + run * 0.5) - absolute(run) * 0.5 - other.shape.half_size) > gap:
            continue
        way = into(other.rotation, outward)
        exposed &= ~(_probes_in(other.shape, start + way * SKIN, run) | _probes_in(other.shape, start + way * gap, run))
        if neighbours[index] < patch.shape:
            exposed &= ~_probes_in(other.shape, start - way * SKIN, run)
    return exposed


@inline
def _soil_slip(soil: Soil, outward: Vec3, rake: Angle, rising: Vec3, velocity: Vec3) -> Vec3:
    """The velocity of the wedge along a face. It is taken to climb at Rankine's angle, whatever the friction."""
    approach, run = max(dot(velocity, outward), 0.0), math.sqrt(soil.passive)
    across = max(rake.sin * run + rake.cos, STEEPEST_CLIMB * math.sqrt(1.0 + soil.passive))
    return rising * (approach * (rake.sin - rake.cos * run) / across) - reject(velocity, outward)


@inline
def _clearance(ground: Ground, ruts: Ruts, patch: Patch, foot: Vec3, way: Vec3, lean: float, height: float) -> float:
    """From a strip's foot to the soil ahead of it [m]. Under one that leans forward, that is its heap's crest."""
    clear, reach = LOOK_AHEAD * ground.cell, lean * clamp(patch.depth + patch.top, 0.0, height)
    if reach <= LEAST_REACH * ground.cell:
        return clear
    crest, highest, count = clear, -math.inf, min(math.ceil(reach * ground.cells_per_metre), MOST_STRIPS)
    for probe in range(count + 1):
        run = clear + reach / count * probe
        rise = soil_rise(ground, ruts, foot.x + way.x * run, foot.y + way.y * run)
        crest, highest = (run, rise) if rise > highest else (crest, highest)
    return crest


@stage
def _push_strip(
    model: Model,
    medium: SoilData,
    solids: Table[Solid],
    patch: Patch,
    outward: Vec3,
    foot: Vec3,
    head: Vec3,
    width: float,
    wall: Push,
    place: float,
) -> None:
    """Add the force on a strip that rises from a foot to a head, at a place from 0 to 1 along its wall."""
    push, ground = wall.left + (wall.right - wall.left) * place, model.ground
    if push <= SLACK or head.z <= foot.z:
        return
    rake = Angle(outward.z, math.sqrt(1.0 - outward.z * outward.z))
    way, start = Vec3(outward.x, outward.y, 0.0) * (1.0 / rake.sin), patch.position + foot
    lean = -rake.cos * (1.0 / rake.sin)
    clear = _clearance(ground, medium.ruts, patch, start, way, lean, head.z - foot.z)
    ahead = start + way * clear
    if not covers(ground.relief, ahead.x, ahead.y) or in_pit(ground, ahead.x, ahead.y):
        return
    undisturbed = surface_at(ground.relief, ahead.x, ahead.y)
    if undisturbed.slope_x**2 + undisturbed.slope_y**2 >= CLIFF_SLOPE**2:
        return
    slope = undisturbed.slope_x * way.x + undisturbed.slope_y * way.y
    level, rise = undisturbed.height - slope * clear - start.z, soil_rise(ground, medium.ruts, ahead.x, ahead.y)
    deep = level + rise
    if deep <= 0.0:
        return
    shallow, exposed = max(deep - (head.z - foot.z), 0.0), wall.share
    if patch.is_part:  # only the stretch that no other shape hides meets the soil
        top = foot + (head - foot) * ((deep - shallow) / (head.z - foot.z))
        probes = _exposed_probes(medium, solids, patch, outward, foot, top, SEAM * ground.cell)
        if probes == 0:
            return
        below, above = count_bits((probes & -probes) - 1), PROBES
        while probes >> above - 1 == 0:
            above -= 1
        exposed, rise_each = exposed * count_bits(probes) / (above - below), (deep - shallow) / PROBES
        deep, shallow = deep - below * rise_each, deep - above * rise_each
    # The wedge starts as deep as the whole compound reaches, and the strip bears its share of it.
    lower = max(patch.greatest_depth - level, 0.0)
    soil = soil_in_cut(ground, medium.step, soil_at(ground, ahead.x, ahead.y), -rise, level + lower)
    whole, heap, gradient = level + lower + rise, max(rise, 0.0), soil.passive * soil.unit_weight
    cohesion, firm = 2.0 * soil.cohesion * math.sqrt(soil.passive), clamp(heap, shallow, deep)
    weight, cohesive = 0.5 * gradient * (deep * deep - shallow * shallow), cohesion * (deep - firm)
    rankine = 0.5 * gradient * whole * whole + cohesion * max(whole - heap, 0.0) + TINY
    depth = (gradient * (deep**3 - shallow**3) * (1.0 / 3.0) + 0.5 * cohesive * (deep + firm)) / (
        weight + cohesive + TINY
    )
    offset = patch.centre + foot + (head - foot) * ((level + rise - depth) / (head.z - foot.z))
    velocity, rising = at_point(patch.velocity, offset), Vec3(-rake.cos * way.x, -rake.cos * way.y, rake.sin)
    slip = _soil_slip(soil, outward, rake, rising, velocity)
    # The soil shears just in front of a face that is rougher than itself.
    inner = soil.friction + soil.cohesion * whole / rankine
    friction = min(patch.friction, inner)
    viscosity, approach = friction / math.sqrt(square(slip) + SLOW_SLIP * SLOW_SLIP), max(dot(velocity, outward), 0.0)
    # Soil sticks under a face that overhangs its motion, so the force leans from that motion by the soil's friction.
    overhang = max(min(dot(velocity, rising) / (approach + SLOW_SLIP), lean), 0.0) if lean > 0.0 else 0.0
    sticking = (inner - overhang) / (1.0 + inner * overhang)
    lifting = min(viscosity * dot(slip, rising), sticking) if sticking >= 0.0 else max(UNDERFLOW * sticking, -friction)
    tip, shear = Vec3(start.x, start.y, start.z - lower), reject(slip, rising) * viscosity + rising * lifting
    cut = Cutting(tip, way, rake, lifting, wall.width, approach, whole, level + lower, slope, clear, rise, True)
    resistance, share = failing_force(ground, medium.ruts, soil, cut), (min(push, 1.0) - SLACK) * (1.0 / (1.0 - SLACK))
    if ground.kind == RFT and whole > heap:  # its stresses stand for the wedge in the ground itself
        bare = Cutting(
            tip, way, rake, lifting, wall.width, approach, whole - heap, level + lower, slope, clear, rise - heap, False
        )
        resistance = max(resistance - failing_force(ground, medium.ruts, soil, bare), 0.0)
    resistance *= exposed * width * (weight + cohesive) / rankine * (1.0 - patch.trench) ** 2  # that much is dug away
    force, drag = (shear - outward) * resistance, model.timestep * share * viscosity * resistance
    patch.impedance += impedance_of(point_inertia(drag, offset)) + impedance_along(force_at(outward, offset), -drag)
    if ground.kind == RFT and deep > heap:
        velocity += outward * (CREEP - min(dot(velocity, outward), 0.0))
        speed, friction = norm(velocity), min(soil.friction, model.shapes[patch.shape].material.friction)
        resistive = resistive_stress(-outward, velocity * (1.0 / speed), patch.up, friction)
        resistive *= soil.resistance * 0.5 * ((deep - heap) ** 2 - (firm - heap) ** 2) * exposed * width
        patch.impedance += impedance_of(point_inertia(model.timestep * share * norm(resistive) / speed, offset))
        force, resistance = force + resistive, resistance - dot(resistive, outward)
    patch.force += force_at(force * share, offset)
    patch.pushing += way * (resistance * rake.sin * share)
    patch.impedance += impedance_along(
        force_at(outward, offset), model.timestep * resistance * wall.rate * (1.0 / push if push > 1.0 else 1.0)
    )


@inline
def _strip_count(model: Model, patch: Patch, width: float) -> int:
    return math.ceil(clamp(width / model.ground.cell, 1.0, float(MOST_STRIPS))) * (FINER_STRIPS if patch.is_part else 1)


@kernel
def _push_disc(model: Model, medium: SoilData, solids: Table[Solid], patch: Patch, solid: Solid, side: int) -> None:
    """One end of a lying cylinder."""
    outward, radius = solid.rotation.z * (2.0 * side - 1.0), solid.shape.radius
    centre, along = outward * solid.shape.half_length, _level_tangent(outward)
    rising, wetted = unit(reject(Vec3(0.0, 0.0, 1.0), outward)), min(patch.depth + patch.top, radius)
    half = math.sqrt(wetted * (2.0 * radius - wetted))
    bottom = centre - reject(patch.up, outward) * (radius - 0.5 * wetted)
    wall = _advance_wall(model, medium, solids, patch, side, outward, bottom - along * half, bottom + along * half)
    if max(wall.left, wall.right) > SLACK:
        count, width = DISC_STRIPS, 2.0 * half / DISC_STRIPS
        if max(patch.depth, patch.top) < SHALLOW_DISC * radius:
            count, width = 1, 2.0 * SEGMENT * math.sqrt(2.0 * radius * max(patch.depth, 0.5 * wetted))
        for strip in range(count):
            share = (strip + 0.5) / count
            across = dot(bottom - centre, along) + half * (2.0 * share - 1.0)
            middle, rise = centre + along * across, rising * math.sqrt(max(radius * radius - across * across, 0.0))
            _push_strip(model, medium, solids, patch, outward, middle - rise, middle + rise, width, wall, share)


@kernel
def _push_post(model: Model, medium: SoilData, solids: Table[Solid], patch: Patch, solid: Solid) -> None:
    """The curved side of an upright cylinder or capsule."""
    shape, axes = solid.shape, solid.rotation
    rise = axes.z * math.copysign(shape.half_length, axes.z.z)
    width = 2.0 * shape.radius * math.sin(math.pi / POST_FACES)
    for face in range(POST_FACES):
        angle = 2.0 * math.pi * face / POST_FACES
        outward = axes.x * math.cos(angle) + axes.y * math.sin(angle)
        middle, half = outward * shape.radius, _level_tangent(outward) * (0.5 * width)
        foot = middle - rise
        wall = _advance_wall(model, medium, solids, patch, face, outward, foot - half, foot + half)
        wall = Push(wall.left, wall.right, wall.rate, max(wall.width, 2.0 * shape.radius), 1.0)
        _push_strip(model, medium, solids, patch, outward, foot, middle + rise, width, wall, 0.5)


@inline
def _cut(face: Face, along: Vec3, up: Vec3, place: float) -> tuple[Vec3, Vec3]:
    """The lowest and highest points of a face at a place along it. All in the shape's frame."""
    previous = foot = head = face.outline[len(face.outline) - 1]
    lowest, highest = math.inf, -math.inf
    for index in range(len(face.outline)):
        corner = face.outline[index]
        start, end = dot(previous, along) - place, dot(corner, along) - place
        if (start < 0.0) != (end < 0.0):
            point = previous + (corner - previous) * (start / (start - end))
            if dot(point, up) < lowest:
                foot, lowest = point, dot(point, up)
            if dot(point, up) > highest:
                head, highest = point, dot(point, up)
        previous = corner
    return foot, head


@kernel
def _push_face(
    model: Model, medium: SoilData, solids: Table[Solid], patch: Patch, solid: Solid, number: int, share: float
) -> None:
    face, axes = solid.shape.faces[number], solid.rotation
    outward, up = axes @ face.normal, into(axes, Vec3(0.0, 0.0, 1.0))
    along, start, end = into(axes, _level_tangent(outward)), math.inf, -math.inf
    for index in range(len(face.outline)):
        start, end = min(start, dot(face.outline[index], along)), max(end, dot(face.outline[index], along))
    foot, half = axes @ _cut(face, along, up, 0.5 * (start + end))[0], axes @ along * (0.5 * (end - start))
    wall = _advance_wall(model, medium, solids, patch, number, outward, foot - half, foot + half)
    wall = Push(wall.left, wall.right, wall.rate, wall.width, share)
    count = _strip_count(model, patch, end - start) if max(wall.left, wall.right) > SLACK else 0
    for strip in range(count):
        place = (strip + 0.5) / count
        foot, head = _cut(face, along, up, start + (end - start) * place)
        _push_strip(model, medium, solids, patch, outward, axes @ foot, axes @ head, (end - start) / count, wall, place)


@inline
def _push_ramps(model: Model, medium: SoilData, work: Workspace, patch: Patch, solid: Solid) -> None:
    """Their touches lose area faster than their walls gain it, since the heap that a wall keeps would count twice."""
    narrow, has_ramps = work.narrow, False
    for index in range(narrow.floor_count):
        share = wall_share(narrow.planes[index].normal, patch.bow)
        if share > LEAST_WALL:
            has_ramps = True
            _push_face(model, medium, work.solids, patch, solid, narrow.planes[index].face, share)
    for index in range(patch.first, patch.end if has_ramps else 0):
        touch = medium.step.touches.items[index]
        lost = touch.area * (1.0 - max((1.0 - wall_share(-touch.normal, patch.bow)) ** 3, LEAST_FLOOR))
        touch.area, patch.area = touch.area - lost, patch.area - lost


@stage
def push_walls(model: Model, medium: SoilData, work: Workspace, patch: Patch, solid: Solid) -> None:
    """Add the force and impedance of a sampled solid's walls to its patch."""
    kind, lie, narrow = solid.shape.kind, lie_of(solid), work.narrow
    if kind == CYLINDER and lie.rise < FLOOR_COSINE:
        for side in range(2):
            _push_disc(model, medium, work.solids, patch, solid, side)
    elif CAPSULE <= kind <= CYLINDER and lie.level < FLOOR_COSINE:
        _push_post(model, medium, work.solids, patch, solid)
    elif kind > CYLINDER:
        _push_ramps(model, medium, work, patch, solid)
        for index in range(narrow.floor_count, narrow.plane_count):
            if -0.9 < narrow.planes[index].normal.z < FLATTEST:
                _push_face(model, medium, work.solids, patch, solid, narrow.planes[index].face, 1.0)
