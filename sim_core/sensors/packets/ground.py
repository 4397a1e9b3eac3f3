"""Where a packet's rays meet the ground. Its beam goes down a quadtree of the relief, nearest block first."""

import math

import numpy as np

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.gathers import bits_of, lane_at, lowest_bit
from sim_core.maths.lanes import WIDTH, numbers_of, quad, quads, singles, transposed, where
from sim_core.maths.vectors import UNIT_X, UNIT_Y, UNIT_Z, ZERO, Vec3, maximum, square
from sim_core.rigid.collision.relief import THICKNESS
from sim_core.sensors.packets.columns import (
    MARGIN,
    STACK,
    Block,
    Column,
    Lines,
    Plane,
    Survey,
    Triangle,
    column_of,
    entering,
    first_blocks,
    is_wider,
    lifted,
    push_blocks,
    spans_under,
    stack_of_blocks,
    to_flat,
)
from sim_core.sensors.packets.data import ALL_GROUPS, GROUPS, PACKET, Aim, Rays, farthest, record, take_hit
from sim_core.sensors.packets.ruts import to_soil
from sim_core.sensors.rays.beams import FARTHEST, ROUNDING, Beam, swept
from sim_core.sensors.rays.data import GROUND, NOTHING, RUN, Scene
from sim_core.sensors.rays.ground import has_open_pit
from sim_core.sensors.rays.ground import to_ground as run_to_ground
from sim_core.sensors.rays.intrinsics import on_stack
from sim_core.sensors.rays.pyramid import is_rutted, roof_at
from sim_core.sensors.rays.tracing import run_of_casts
from sim_core.sensors.rays.walk import Span, crossed, reciprocal

LINING = 1e-6  # m, by which a pit's sides stand back, so that a kerb that lines them is seen
SPARSE = 0.3  # of the side of a square; rays that are farther apart than this share too little to go as a packet
EDGE = 1e-14  # the share by which the ground is widened, for a ray down its very edge

_one_survey, _few_ints = on_stack(Survey, 1), on_stack(int, PACKET)


@inline
def _find_slants(scene: Scene, packet: Table[Rays]) -> None:
    across, up = singles((scene.ground.relief.columns_per_metre, scene.ground.relief.rows_per_metre))
    for group in range(GROUPS):
        rays = packet[group]
        rays.across = rays.origin.x * across - rays.origin.y * up
        rays.slant = reciprocal(rays.direction.x * across - rays.direction.y * up)


@inline
def _to_square(
    scene: Scene, cache: Table[float], survey: Survey, packet: Table[Rays], block: Block, span: Span
) -> bool:
    """It is two triangles, split from its least corner to its greatest. Says whether any ray may have met it."""
    relief, lines, column, row = scene.ground.relief, survey.relief, block.column, block.row
    if column > lines.last_column or row > lines.last_row:
        return False
    if not survey.has_slants:
        _find_slants(scene, packet)
        survey.has_slants = True
    square, across, up = column_of(lines, column, row, 0), relief.columns_per_metre, relief.rows_per_metre
    edge = EDGE * (abs(square.east) + abs(square.north) + relief.east - relief.west)
    west, east = square.west - edge * (column == 0), square.east + edge * (column == lines.last_column)
    wider = Column(west, east, square.south - edge * (row == 0), square.north + edge * (row == lines.last_row))
    index, diagonal = row * relief.columns + column, square.west * across - square.south * up
    least, most = relief.heights[index], relief.heights[index + relief.columns + 1]
    (low, high), has_hits = swept(survey.beam, span[0], span[1]), False
    is_west = low.x * across - high.y * up < diagonal + MARGIN
    is_east = high.x * across - low.y * up > diagonal - MARGIN
    for side in range(1 - is_west, 1 + is_east):
        middle = relief.heights[index + (1 if side else relief.columns)]
        east, north = (middle - least, most - middle) if side else (most - middle, middle - least)
        east, north = east * across, north * up
        plane = Plane(least - survey.base - east * square.west - north * square.south, east, north)
        survey.triangle = Triangle(wider, diagonal, diagonal + (2.0 if side else -2.0), plane)
        if is_rutted(scene, column, row):
            has_hits |= to_soil(scene, cache, survey, packet, block.groups, span)
        else:
            has_hits |= to_flat(survey, packet, block.groups, wider)
    return has_hits


@inline
def _roofs_from(scene: Scene, survey: Survey, level: int, column: int, row: int) -> Plane:
    """In quads, of the two by two blocks from one on."""
    pyramid, order = scene.pyramid, survey.order
    one, other, first, second = column + (order & 1), column + (~order & 1), row + (order >> 1), row + (~order >> 1 & 1)
    height, east, north, steepest = transposed(
        roof_at(pyramid, level, one, first).plane,
        roof_at(pyramid, level, other, first).plane,
        roof_at(pyramid, level, one, second).plane,
        roof_at(pyramid, level, other, second).plane,
    )
    lift = where(steepest < 0.0, quads(survey.headroom), where(steepest < survey.gentle, quads(-1e30), 0.0))
    return Plane(height + (MARGIN + 2e-7 * abs(survey.base) - survey.base) + lift, east, north)


@inline
def _to_relief(scene: Scene, cache: Table[float], survey: Survey, packet: Table[Rays]) -> bool:
    beam = survey.beam
    lines = survey.relief
    far = min(farthest(packet), survey.reach)
    stack = stack_of_blocks(STACK)
    has_hits = False
    summit = (scene.ground.relief.highest + survey.headroom + MARGIN - survey.base - beam.low.z) / beam.least.z
    span = (max(summit, 0.0), far) if beam.least.z < 0.0 else (0.0, min(summit, far))
    level, column, row = first_blocks(beam, lines, span, 1)
    groups, top, roof = (ALL_GROUPS) * (span[0] < span[1]), int(np.int64(0)), Plane(0.0, 0.0, 0.0)
    while True:
        if groups:
            first = column_of(lines, column, row, level)
            roofs = _roofs_from(scene, survey, level, column, row) if level else lifted(survey, first, roof, quads(0.0))
            top = push_blocks(
                stack, top, survey.order, spans_under(survey, first, roofs, span), level, column, row, groups
            )
        if top == 0:
            return has_hits
        top, groups = top - 1, 0
        block = stack[top]
        level, column, row, span = block.level, block.column, block.row, (block.near, min(block.far, far))
        if block.near >= far:
            continue
        if level == 0:
            bounds = column_of(lines, column, row, level)
            if is_wider(beam, block.far, bounds):
                block.groups = entering(packet, block.groups, bounds, roof)  # its parent's
            if block.groups and _to_square(scene, cache, survey, packet, block, span):
                far, has_hits = min(far, farthest(packet)), True
            continue
        bounds, groups = column_of(lines, column, row, level), block.groups
        height, east, north, steepest = numbers_of(roof_at(scene.pyramid, level, column, row).plane)
        height += MARGIN + survey.headroom * (steepest < 0.0) - survey.base
        roof = Plane(height - east * bounds.west - north * bounds.south, east, north)
        if has_hits or (groups & groups - 1 and is_wider(beam, block.far, bounds)):
            groups = entering(packet, groups, bounds, roof)
        level, column, row = level - 1, 2 * column, 2 * row


@inline
def _spans_between(rays: Rays, low: Vec3, high: Vec3) -> tuple[Span, Span]:
    """Along x, and along y, for two corners."""
    whole = singles(-math.inf), singles(math.inf)
    across = crossed(rays.origin.x, rays.slowness.x, low.x, high.x, whole)
    return across, crossed(rays.origin.y, rays.slowness.y, low.y, high.y, whole)


@inline
def _bound(scene: Scene, rays: Rays, anchor: Vec3, low: Vec3, high: Vec3, reach: float, part: int) -> None:
    """To the part of the way between the ground's corners that is before any pit, or after it."""
    across, along = _spans_between(rays, low, high)
    start, side = max(max(across[0], along[0]), 0.0), where(across[0] > along[0], singles(UNIT_X), UNIT_Y)
    floor, stop = crossed(rays.origin.z, rays.slowness.z, low.z, high.z, (start, singles(reach)))
    start, side = floor, where(floor > start, singles(UNIT_Z), side)
    if has_open_pit(scene.ground):
        across, along = _spans_between(rays, scene.ground.pit_low - anchor, scene.ground.pit_high - anchor)
        enters, leaves = max(across[0], along[0]), min(across[1], along[1]) + LINING
        passes = (enters < leaves) & (leaves > LINING)
        if part == 0:
            stop = where(passes, min(stop, enters), stop)
        else:
            side = where(leaves > start, where(across[1] < along[1], singles(UNIT_X), UNIT_Y), side)
            start = where(passes, max(start, leaves), math.inf)
    rays.start, rays.stop, rays.normal = start, stop, where(rays.item == float(GROUND), rays.normal, side)


@inline
def _finish(rays: Rays, is_shadow: bool) -> None:
    """A ray that is underground as it comes within the ground's bounds has met their side."""
    lands = (rays.rise < math.inf) & (rays.item == float(NOTHING))
    is_side = rays.distance < rays.start * (1.0 + ROUNDING)
    normal = where(is_side, rays.normal, Vec3(rays.slope_x, rays.slope_y, singles(-1.0)))
    record(rays, lands, rays.distance, GROUND, 0, normal, is_shadow)
    rays.rise = where(lands & is_side, singles(-THICKNESS), rays.rise)


@stage
def _go_singly(scene: Scene, packet: Table[Rays], aim: Aim, reach: float) -> None:
    """On from a distance, with the rays that have met no ground before it and still may."""
    relief, places, count = scene.ground.relief, _few_ints(PACKET), 0
    summit = relief.highest + scene.heaps - aim.anchor.z + MARGIN * (1.0 + reach + abs(relief.highest - aim.anchor.z))
    for group in range(GROUPS):
        rays = packet[group]
        is_low = min(rays.origin.z + rays.direction.z * reach - summit, rays.direction.z) < 0.0
        lanes = bits_of(is_low & (rays.item == float(NOTHING)) & (rays.distance > reach))
        while lanes:
            places[count], count, lanes = group * WIDTH + lowest_bit(lanes), count + 1, lanes & lanes - 1
    for first in range(0, count, RUN):
        run = run_of_casts(min(RUN, count - first))
        for ray in range(len(run)):
            cast, lane, rays = run[ray], places[first + ray], packet[places[first + ray] // WIDTH]
            cast.origin, cast.direction = aim.anchor + lane_at(rays.origin, lane), lane_at(rays.direction, lane)
            cast.distance, cast.clear, cast.item, cast.face = FARTHEST, reach * (1.0 - MARGIN), NOTHING, 0
        run_to_ground(scene, run)
        for ray in range(len(run)):
            if run[ray].item != NOTHING:
                take_hit(scene, packet[places[first + ray] // WIDTH], places[first + ray], run[ray])


@stage
def to_ground(scene: Scene, cache: Table[float], packet: Table[Rays], beam: Beam, aim: Aim) -> None:
    """Of a pit of grains, a ray meets only the sides."""
    ground, relief, survey, cell = scene.ground, scene.ground.relief, _one_survey(1)[0], scene.ground.cell
    edge = EDGE * (relief.east - relief.west + relief.north - relief.south)
    low = Vec3(relief.west - edge, relief.south - edge, relief.lowest - THICKNESS) - aim.anchor
    high = Vec3(relief.east + edge, relief.north + edge, 1e15) - aim.anchor
    has_pit = has_open_pit(ground)
    is_inside = not has_pit and min(min(beam.low - low), min(high - beam.high)) > 0.0
    x, y = 1.0 * (beam.least.x + beam.most.x > 0.0), 1.0 * (beam.least.y + beam.most.y > 0.0)
    survey.across = quad(x, 1.0 - x, x, 1.0 - x)
    survey.up = quad(y, y, 1.0 - y, 1.0 - y)
    survey.order = int(x + 2.0 * y)
    west = relief.west - aim.anchor.x
    south = relief.south - aim.anchor.y
    width = 1.0 / relief.columns_per_metre
    length = 1.0 / relief.rows_per_metre
    survey.relief = Lines(west, south, width, length, relief.columns - 2.0, relief.rows - 2.0)
    survey.soil = Lines(
        west - 0.5 * cell, south - 0.5 * cell, cell, cell, float(ground.cell_columns), float(ground.cell_rows)
    )
    survey.beam, survey.base, survey.headroom, survey.has_slants = beam, aim.anchor.z, scene.heaps + MARGIN, False
    survey.is_clear, survey.gentle = aim.is_shadow and is_inside, -math.inf
    if survey.is_clear:
        level = math.sqrt(max(beam.least.x**2, beam.most.x**2) + max(beam.least.y**2, beam.most.y**2))
        survey.gentle = beam.least.z / level - MARGIN
    survey.reach = reach = FARTHEST if has_pit else SPARSE * min(width, length) / aim.pitch
    if aim.is_shadow:
        nearest = maximum(maximum(beam.low, -beam.high), ZERO)
        survey.reach = 0.0 if square(nearest) > reach * reach and scene.pyramid.steepest >= survey.gentle else FARTHEST
    for group in range(GROUPS):
        packet[group].start, packet[group].stop = singles(0.0), singles(survey.reach)
    for part in range(1 + has_pit):
        for group in range(0 if is_inside else GROUPS):
            _bound(scene, packet[group], aim.anchor, low, high, survey.reach, part)
        if _to_relief(scene, cache, survey, packet):
            for group in range(GROUPS):
                _finish(packet[group], aim.is_shadow)
    if survey.reach < farthest(packet):
        _go_singly(scene, packet, aim, survey.reach)
