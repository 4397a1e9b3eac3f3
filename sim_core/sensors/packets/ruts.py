"""Where a packet's rays meet the soil over one triangle of the relief. Its beam goes down a quadtree of the soil."""

import math

import numpy as np

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.gathers import greatest, lowest_bit
from sim_core.maths.lanes import any_lane, quad, quads, singles, where
from sim_core.sensors.packets.columns import (
    MARGIN,
    STACK,
    Column,
    Plane,
    Survey,
    clearance_of,
    column_of,
    entering,
    first_blocks,
    is_empty,
    is_wider,
    land,
    least_climb,
    lifted,
    push_blocks,
    shared_by,
    span_over,
    spans_under,
    stack_of_blocks,
    to_flat,
    within,
)
from sim_core.sensors.packets.data import Rays
from sim_core.sensors.packets.patches import FLAT, PATCH_SHIFT, STEEPEST, corners_of, patch_at, peaks_of
from sim_core.sensors.rays.data import Scene
from sim_core.sensors.rays.ground import is_touched
from sim_core.sensors.rays.shapes import onto_square
from sim_core.sensors.rays.walk import Span
from sim_core.terrain.data import TILE_SHIFT


@inline
def _narrow(survey: Survey, packet: Table[Rays], groups: int) -> tuple[int, Span]:
    """Note each ray's span over the triangle. Gives the groups that have any, and the span of them all."""
    triangle, found = singles(survey.triangle), 0
    first, last = singles(math.inf), singles(0.0)
    while groups:
        rays = packet[lowest_bit(groups)]
        near, far = span_over(rays, triangle)
        rays.near, rays.far = near, where(near < far, far, 0.0)
        first, last = min(first, where(near < far, near, math.inf)), max(last, rays.far)
        found |= (groups & -groups) * any_lane(near < far)
        groups &= groups - 1
    return found, (-greatest(-first) * (1.0 - MARGIN), greatest(last) * (1.0 + MARGIN))


@inline
def _farthest(packet: Table[Rays], groups: int) -> float:
    """That any ray has yet to go over the triangle."""
    last = singles(0.0)
    while groups:
        rays, groups = packet[lowest_bit(groups)], groups & groups - 1
        last = max(last, min(rays.far, rays.distance))
    return float(greatest(last))


@stage
def _to_square(
    survey: Survey, packet: Table[Rays], groups: int, column: Column, rises: tuple[float, float, float, float]
) -> bool:
    """With rises at its corners. Says whether any ray has met it."""
    (least, east, north, most), plane, per_metre = rises, survey.triangle.plane, 1.0 / survey.soil.width
    if survey.is_clear:
        x, y = plane.east + (east - least) * per_metre, plane.north + (north - least) * per_metre
        far_x, far_y = plane.east + (most - north) * per_metre, plane.north + (most - east) * per_metre
        south = min(least_climb(survey.beam, x, y), least_climb(survey.beam, x, far_y))
        if min(south, least_climb(survey.beam, far_x, y), least_climb(survey.beam, far_x, far_y)) > MARGIN:
            return False
    has_hits = False
    square, below, corners, peak = singles((column, plane, rises, max(least, east, north, most) + MARGIN))
    scale, most_climb = singles(per_metre), singles(0.0 if survey.is_clear else math.inf)
    while groups:
        rays, groups = packet[lowest_bit(groups)], groups & groups - 1
        near, far = within(rays, square, (rays.near, min(rays.far, rays.distance)))
        (height, climb), length, (dx, dy, _) = clearance_of(rays, below), far - near, rays.direction
        height += climb * near
        if not any_lane((near < far) & (height + min(climb * length, 0.0) <= peak)):
            continue
        x, y = (rays.origin.x + dx * near - square.west) * scale, (rays.origin.y + dy * near - square.south) * scale
        s, along_x, along_y = onto_square(corners, x, y, dx * scale, dy * scale, height, climb)
        slope_x, slope_y = along_x * scale + below.east, along_y * scale + below.north
        is_entering = rays.direction.z - slope_x * dx - slope_y * dy < most_climb
        land(rays, (s >= 0.0) & (s < length) & is_entering, near + s, slope_x, slope_y, height + climb * s)
        has_hits = True
    return has_hits


@stage
def to_soil(
    scene: Scene, cache: Table[float], survey: Survey, packet: Table[Rays], groups: int, span: tuple[float, float]
) -> bool:
    """In a span of the beam. Says whether any ray may have met it."""
    present, own = _narrow(survey, packet, groups)
    near, far = max(span[0], own[0]), min(span[1], own[1])
    if not near < far:
        return False
    plane, lines, stack, patch, has_hits = survey.triangle.plane, survey.soil, stack_of_blocks(STACK), 0, False
    level, column, row = first_blocks(survey.beam, lines, (near, far), PATCH_SHIFT)
    lifts, groups, span, top = quads(survey.headroom), present, (near, far), int(np.int64(0))
    while True:
        if groups:
            first = column_of(lines, column, row, level)
            spans = spans_under(survey, first, lifted(survey, first, plane, lifts), span)
            top = push_blocks(stack, top, survey.order, spans, level, column, row, groups)
        if top == 0:
            return has_hits
        top, groups = top - 1, 0
        block = stack[top]
        level, column, row, span = block.level, block.column, block.row, (block.near, min(block.far, far))
        bounds, is_flat = column_of(lines, column, row, level), False
        if block.near >= far or is_empty(shared_by(bounds, survey.triangle.square)):
            continue
        if level == PATCH_SHIFT:
            patch = patch_at(scene, cache, column, row)
            is_flat = cache[patch + STEEPEST] == FLAT
            if not is_flat and cache[patch + STEEPEST] + abs(plane.east) + abs(plane.north) < survey.gentle:
                continue
        elif level == TILE_SHIFT:
            is_flat = not is_touched(scene, column, row)
        if is_flat or level == 0:
            if is_flat:
                is_met = to_flat(survey, packet, block.groups, bounds)
            else:
                is_met = _to_square(survey, packet, block.groups, bounds, corners_of(cache, patch, column, row))
            if is_met:
                far, has_hits = min(far, _farthest(packet, present)), True
            continue
        lifts, peak, groups = quads(survey.headroom), survey.headroom, block.groups
        if level <= PATCH_SHIFT:
            a, b, c, d = peaks_of(cache, patch, level, column, row, survey.order)
            lifts, peak = quad(a, b, c, d), max(a, b, c, d) + MARGIN
        if (has_hits and level >= PATCH_SHIFT) or (groups & groups - 1 and is_wider(survey.beam, block.near, bounds)):
            groups = entering(packet, groups, bounds, Plane(plane.height + peak, plane.east, plane.north))
        level, column, row = level - 1, 2 * column, 2 * row
