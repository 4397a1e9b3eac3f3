"""A packet against the ground's columns: blocks of a grid's squares, each under a sloping roof.

All places are measured from the packet's anchor. Each distance along a ray lies in the column of just one triangle or
square of soil, and a ray that is underground as it enters a column ends there. So none slips through, and a hit does
not depend on which other columns were tried. Those do depend on how much soil has moved since the scene's step.
"""

import math
from typing import Final, NamedTuple

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.gathers import lowest_bit
from sim_core.maths.lanes import Quad, any_lane, numbers_of, quads, singles, where
from sim_core.maths.vectors import bounded
from sim_core.sensors.packets.data import Rays
from sim_core.sensors.rays.beams import Beam, overlapping, swept
from sim_core.sensors.rays.intrinsics import on_stack
from sim_core.sensors.rays.walk import Span, crossed

MARGIN = 1e-5  # m over every bound, and as much again for each metre along a ray, against rounding


class Lines(NamedTuple):
    """Of a grid of squares."""

    west: float  # m
    south: float
    width: float  # m, of a square
    length: float
    last_column: float
    last_row: float


class Plane(NamedTuple):
    height: float  # m
    east: float  # its slope along x
    north: float


class Column(NamedTuple):
    west: float  # m
    east: float
    south: float
    north: float


class Triangle(NamedTuple):
    """Of the relief: a square, and a band on one side of its diagonal, in the terms of `Rays.across`."""

    square: Column
    low: float
    high: float
    plane: Plane


class Survey(Struct):
    """The ground, as one packet goes over it."""

    across: Quad  # the column of each lane's child in a block, which are in the order farthest first
    up: Quad  # and its row
    order: int  # exclusive-or with this turns a lane's number into its child's, counted row by row
    beam: Beam
    relief: Lines
    soil: Lines
    reach: float  # m, beyond which the rays are left to go singly
    base: float  # m, the anchor's height
    headroom: float  # m, over relief whose soil may have moved
    has_slants: bool  # whether the rays' have been worked out
    # The rays start above the ground and only cast a shadow, so they meet no ground that is less steep than `gentle`.
    is_clear: bool
    gentle: float
    triangle: Triangle  # the present one


class Block(Struct):
    """One that has yet to be opened. It covers 2^level squares along a side."""

    near: float  # m; the beam is under its roof between these distances
    far: float
    level: int
    column: int
    row: int
    groups: int  # that may enter it


STACK: Final = 128
stack_of_blocks = on_stack(Block, STACK)


@inline
def column_of(lines: Lines, column: int, row: int, level: int) -> Column:
    west, east = lines.west + (column << level) * lines.width, lines.west + (column + 1 << level) * lines.width
    south, north = lines.south + (row << level) * lines.length, lines.south + (row + 1 << level) * lines.length
    return Column(west, east, south, north)


@inline
def within(rays: Rays, column: Column, span: Span) -> Span:
    span = crossed(rays.origin.x, rays.slowness.x, column.west, column.east, span)
    return crossed(rays.origin.y, rays.slowness.y, column.south, column.north, span)


@inline
def span_over(rays: Rays, triangle: Triangle) -> Span:
    span = within(rays, triangle.square, (rays.start, min(rays.stop, rays.distance)))
    return crossed(rays.across, rays.slant, triangle.low, triangle.high, span)


@inline
def clearance_of(rays: Rays, plane: Plane) -> tuple[float, float]:
    """The rays clear a plane by height + climb * distance."""
    origin, direction = rays.origin, rays.direction
    height = origin.z - plane.height - plane.east * origin.x - plane.north * origin.y
    return height, direction.z - plane.east * direction.x - plane.north * direction.y


@inline
def least_climb(beam: Beam, east: float, north: float) -> float:
    """Of any ray over a plane with these slopes."""
    return beam.least.z - max(east * beam.least.x, east * beam.most.x) - max(north * beam.least.y, north * beam.most.y)


@inline
def is_wider(beam: Beam, distance: float, column: Column) -> bool:
    """Whether some of its groups may well miss a column."""
    return beam.width + beam.spread * distance > column.east - column.west


@stage
def entering(packet: Table[Rays], groups: int, column: Column, roof: Plane) -> int:
    """Those of some groups that have a ray under a roof."""
    found = 0
    margin = MARGIN * (abs(column.west) + abs(column.south) + column.east - column.west)
    wider = singles(Column(column.west - margin, column.east + margin, column.south - margin, column.north + margin))
    plane = singles(Plane(roof.height + margin * (1.0 + abs(roof.east) + abs(roof.north)), roof.east, roof.north))
    while groups:
        rays = packet[lowest_bit(groups)]
        near, far = within(rays, wider, (rays.start, min(rays.stop, rays.distance)))
        height, climb = clearance_of(rays, plane)
        found |= (groups & -groups) * any_lane((near < far) & (height + min(climb * near, climb * far) <= 0.0))
        groups &= groups - 1
    return found


@inline
def first_blocks(beam: Beam, lines: Lines, span: Span, lowest: int) -> tuple[int, int, int]:
    """The level, column and row of the first of two by two blocks that cover a part of a beam."""
    (low, high), across, up = swept(beam, span[0], span[1]), 1.0 / lines.width, 1.0 / lines.length
    west = int(bounded((low.x - lines.west) * across, lines.last_column))
    east = int(bounded((high.x - lines.west) * across, lines.last_column))
    south = int(bounded((low.y - lines.south) * up, lines.last_row))
    north, level = int(bounded((high.y - lines.south) * up, lines.last_row)), lowest
    while (east >> level) - (west >> level) > 1 or (north >> level) - (south >> level) > 1:
        level += 1
    return level, west >> level, south >> level


@inline
def lifted(survey: Survey, first: Column, plane: Plane, lifts: float) -> Plane:
    """Roofs for the two by two blocks from one on, in quads, each so much above a plane."""
    height = plane.height + plane.east * first.west + plane.north * first.south
    east, north = plane.east * (first.east - first.west), plane.north * (first.north - first.south)
    heights = survey.across * east + survey.up * north + lifts + (height + MARGIN * (1.0 + abs(height)))
    return Plane(heights, quads(plane.east), quads(plane.north))


@inline
def spans_under(survey: Survey, first: Column, roofs: Plane, span: Span) -> Span:
    """In quads, for the two by two blocks from one on. A roof's height is that at its block's least corner."""
    beam, width, length = survey.beam, quads(first.east - first.west), quads(first.north - first.south)
    low, high, least, most = beam.lows, beam.highs, beam.slowest, beam.fastest
    x, y, margin = survey.across * width + first.west, survey.up * length + first.south, width * MARGIN
    east, west, north, south = x - high.x, x - low.x, y - high.y, y - low.y
    inside = overlapping(quads(span), east - margin, beam.rises.x, west + width + margin, beam.falls.x)
    near, far = overlapping(inside, north - margin, beam.rises.y, south + length + margin, beam.falls.y)
    lift = min(roofs.east * east, roofs.east * west) + min(roofs.north * north, roofs.north * south)
    fall = max(roofs.east * least.x, roofs.east * most.x) + max(roofs.north * least.y, roofs.north * most.y)
    climb = least.z - fall - MARGIN
    crossing = (roofs.height - lift - low.z) / climb
    near, far = max(near, where(climb < 0.0, crossing, 0.0)), min(far, where(climb < 0.0, far, crossing))
    return near * (1.0 - MARGIN), far * (1.0 + MARGIN)


@inline
def push_blocks(
    stack: Table[Block], top: int, order: int, spans: Span, level: int, column: int, row: int, groups: int
) -> int:
    """Those of the two by two from one on that the beam enters."""
    nears, fars = numbers_of(spans[0]), numbers_of(spans[1])
    for lane in range(4):
        block, child = stack[top], lane ^ order
        block.near, block.far, block.level, block.groups = nears[lane], fars[lane], level, groups
        block.column, block.row = column + (child & 1), row + (child >> 1)
        top += nears[lane] < fars[lane]
    return top


@inline
def land(rays: Rays, meets: bool, distance: float, slope_x: float, slope_y: float, rise: float) -> None:
    rays.distance, rays.rise = where(meets, distance, rays.distance), where(meets, rise, rays.rise)
    rays.slope_x, rays.slope_y = where(meets, slope_x, rays.slope_x), where(meets, slope_y, rays.slope_y)


@inline
def shared_by(a: Column, b: Column) -> Column:
    return Column(max(a.west, b.west), min(a.east, b.east), max(a.south, b.south), min(a.north, b.north))


@inline
def is_empty(column: Column) -> bool:
    return not (column.west < column.east and column.south < column.north)


@stage
def to_flat(survey: Survey, packet: Table[Rays], groups: int, column: Column) -> bool:
    """To the present triangle's part in a column, where no soil has moved. Says whether any ray has met it."""
    (square, low, high, plane) = survey.triangle
    shared = shared_by(square, column)
    if is_empty(shared) or (survey.is_clear and least_climb(survey.beam, plane.east, plane.north) > MARGIN):
        return False
    part = singles(Triangle(shared, low, high, plane))
    most_climb = singles(0.0 if survey.is_clear else math.inf)
    has_hits = most_climb < -1.0
    while groups:
        rays, groups = packet[lowest_bit(groups)], groups & groups - 1
        (near, far), (height, climb) = span_over(rays, part), clearance_of(rays, part.plane)
        crossing = where(climb < 0.0, max(-height / climb, near), where(height + climb * near <= 0.0, near, math.inf))
        meets = (crossing < far) & (climb < most_climb)
        land(rays, meets, crossing, part.plane.east, part.plane.north, singles(0.0))
        has_hits = has_hits | meets
    return bool(any_lane(has_hits))
