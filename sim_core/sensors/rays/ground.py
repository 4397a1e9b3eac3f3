"""Where a ray meets the ground. It passes over the roofs of a pyramid, then the relief, then the soil."""

import math
from typing import NamedTuple

import numpy as np

from sim_core.jit.atomics import fence
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.gathers import lane_at, like, pairs_at, quads_at
from sim_core.maths.lanes import WIDTH, any_lane, doubles_of, where
from sim_core.maths.vectors import Vec3
from sim_core.rigid.collision.relief import THICKNESS
from sim_core.rigid.model.ground import Ground, Relief
from sim_core.sensors.rays.data import GROUND, NOTHING, RUN, Cast, Hit, Scene
from sim_core.sensors.rays.intrinsics import acquire_height, on_stack
from sim_core.sensors.rays.pyramid import STEEPEST, is_rutted, roof_at
from sim_core.sensors.rays.shapes import onto_square
from sim_core.sensors.rays.strides import stride
from sim_core.sensors.rays.walk import (
    Span,
    Track,
    between,
    crossed,
    entry_of,
    exit_of,
    next_square,
    reciprocal,
    square_at,
    track_of,
    within_block,
)
from sim_core.terrain.data import TILE_CELLS, TILE_SHIFT, TILE_SIDE
from sim_core.terrain.ruts import cell_under, shows_continuum, soil_at, soil_marked

# Between the centres of four cells, the soil's rise is bilinear.


class Stretch(NamedTuple):
    """A ray over one triangle of the undisturbed surface, which it clears by height + climb * distance."""

    near: float  # m
    far: float
    height: float  # m
    climb: float
    crossing: float  # m, where it meets that surface, or infinity


class Landing(NamedTuple):
    distance: float  # m
    slope_x: float  # of the surface there
    slope_y: float


@inline
def _tile_at(scene: Scene, column: int, row: int) -> int:
    """Its index plus one, or zero."""
    ground = scene.ground
    if not (0 <= column < ground.tile_columns and 0 <= row << TILE_SHIFT < ground.cell_rows):
        return 0
    tile = scene.directory[row * ground.tile_columns + column]
    return tile if tile * TILE_CELLS <= len(scene.cells) else 0


@inline
def rise_of(scene: Scene, column: int, row: int) -> float:
    """Of a cell as it was at the scene's step. The step's own thread may be moving it meanwhile."""
    tile = _tile_at(scene, column >> TILE_SHIFT, row >> TILE_SHIFT)
    if tile == 0:
        return 0.0
    cell = scene.cells[(tile - 1) * TILE_CELLS + (row & TILE_SIDE - 1) * TILE_SIDE + (column & TILE_SIDE - 1)]
    height = acquire_height(cell)
    serial = cell.change
    while serial > scene.serial and len(scene.changes) > 0:
        fence()
        change = scene.changes[serial & len(scene.changes) - 1]
        if change.serial != serial or change.earlier >= serial:
            break
        height, serial = change.height, change.earlier
    return height


@kernel
def soil_hit(scene: Scene, hit: Hit, point: Vec3) -> int:
    """Which of the surface's soils a ray has met, if it has met the ground."""
    ground = scene.ground
    if not ground.has_continuum:
        return soil_at(ground, point.x, point.y)
    if hit.face > 0:
        return hit.face - 1
    column, row = cell_under(ground, point.x, point.y)
    height = rise_of(scene, column, row) if shows_continuum(ground, column, row) else 0.0
    return soil_marked(ground, height, point.x, point.y)


@inline
def is_touched(scene: Scene, column: int, row: int) -> bool:
    """Whether any cell may have moved that is a corner of a tile-sized block of squares, by its number."""
    beside = _tile_at(scene, column - 1, row) | _tile_at(scene, column, row - 1)
    return _tile_at(scene, column, row) | beside | _tile_at(scene, column - 1, row - 1) != 0


@stage
def through_soil(scene: Scene, origin: Vec3, direction: Vec3, stretch: Stretch, start: float) -> Landing:
    """Nothing is hit before `start`. The slopes are those of the rise alone.

    Square (i, j) lies between the centres of cells (i - 1, j - 1) and (i, j).
    """
    ground, per_metre = scene.ground, 1.0 / scene.ground.cell
    u = track_of((origin.x - ground.relief.west) * per_metre + 0.5, direction.x * per_metre)
    v = track_of((origin.y - ground.relief.south) * per_metre + 0.5, direction.y * per_metre)
    column, row = square_at(u, start, 0, ground.cell_columns), square_at(v, start, 0, ground.cell_rows)
    while True:
        shift = 0 if is_touched(scene, column >> TILE_SHIFT, row >> TILE_SHIFT) else TILE_SHIFT
        near = max(entry_of(u, column), entry_of(v, row), stretch.near)
        far = min(exit_of(u, column, shift), exit_of(v, row, shift), stretch.far)
        least = east = north = most = 0.0
        if shift == 0:
            least, east = rise_of(scene, column - 1, row - 1), rise_of(scene, column, row - 1)
            north, most = rise_of(scene, column - 1, row), rise_of(scene, column, row)
        if least == 0.0 and east == 0.0 and north == 0.0 and most == 0.0:
            has_risen = stretch.climb > 0.0 and stretch.height + stretch.climb * near > 0.0  # out of a rut
            if stretch.crossing <= far and not has_risen:
                return Landing(max(stretch.crossing, near), 0.0, 0.0)
        else:
            x, y = u.start + u.rate * near - column, v.start + v.rate * near - row
            height = stretch.height + stretch.climb * near
            s, along_x, along_y = onto_square((least, east, north, most), x, y, u.rate, v.rate, height, stretch.climb)
            if s >= 0.0 and near + s <= far:
                return Landing(near + s, along_x * per_metre, along_y * per_metre)
        if not far < stretch.far:
            return Landing(math.inf, 0.0, 0.0)
        column, row = next_square(u, v, column, row, shift)


MARGIN = 1e-6  # m over every bound, against rounding
FIRST_LEVEL = 4
NO_LANDING = Landing(math.inf, 0.0, 0.0)
UPRIGHT = 1e12  # a slope

_few_ints = on_stack(int, RUN)


@inline
def _tracks(relief: Relief, origin: Vec3, direction: Vec3) -> tuple[Track, Track]:
    u = track_of((origin.x - relief.west) * relief.columns_per_metre, direction.x * relief.columns_per_metre)
    return u, track_of((origin.y - relief.south) * relief.rows_per_metre, direction.y * relief.rows_per_metre)


@inline
def _over_triangle(
    relief: Relief,
    corners: Vec3,
    is_east: bool,
    height: float,
    climb: float,
    u: Track,
    v: Track,
    column: float,
    row: float,
) -> tuple[float, float, float, float]:
    """A ray clears it by height + climb * distance. Gives those, and its slopes. The rays may be in lanes.

    `corners` are the heights of the square's least corner, the triangle's own and the greatest.
    """
    least, middle, most = corners
    along_x, along_y = where(is_east, middle - least, most - middle), where(is_east, most - middle, middle - least)
    height = height - least - along_x * (u.start - column) - along_y * (v.start - row)
    climb = climb - along_x * u.rate - along_y * v.rate
    return height, climb, along_x * relief.columns_per_metre, along_y * relief.rows_per_metre


@inline
def _straight_down(scene: Scene, run: Table[Cast], first: int) -> None:
    """Lands those of a group that meet the triangle that they are over, well inside it, and makes their `clear` NaN.

    Most do, from under the lowest roof.
    """
    relief, pyramid, casts = scene.ground.relief, scene.pyramid, doubles_of(run, first)
    origin = casts.origin
    direction = casts.direction
    clear = casts.clear
    across = relief.columns_per_metre
    up = relief.rows_per_metre
    if not any_lane(clear < math.inf):
        return
    u = Track((origin.x - relief.west) * across, direction.x * across, 0.0, 0)
    v = Track((origin.y - relief.south) * up, direction.y * up, 0.0, 0)
    x, y = u.start + u.rate * clear, v.start + v.rate * clear
    column, row = np.floor(min(max(x, 0.0), relief.columns - 2.0)), np.floor(min(max(y, 0.0), relief.rows - 2.0))
    least, east = pairs_at(relief.heights, 0, row, relief.columns, column)
    north, most = pairs_at(relief.heights, relief.columns, row, relief.columns, column)
    is_east = x - column >= y - row
    corners = Vec3(least, where(is_east, east, north), most)
    height, climb, slope_x, slope_y = _over_triangle(relief, corners, is_east, origin.z, direction.z, u, v, column, row)
    distance = -height / climb
    x, y = u.start + u.rate * distance - column, v.start + v.rate * distance - row
    inside = min(min(min(x, y), 1.0 - max(x, y)), where(is_east, x - y, y - x))
    lands = (inside > MARGIN) & (climb < 0.0) & (clear > 0.0) & (distance > clear) & (distance < casts.distance)
    if scene.is_rutted:
        start, x, y = (pyramid.first_row >> 1) * pyramid.pitch, np.floor(column * 0.5), np.floor(row * 0.5)
        lands = lands & (quads_at(pyramid.roofs, start, y, pyramid.pitch, x)[STEEPEST] > 0.0)
    casts.distance, casts.clear = where(lands, distance, casts.distance), where(lands, like(x, math.nan), clear)
    casts.normal = Vec3(slope_x, slope_y, like(x, -1.0))


@inline
def _over_square(
    scene: Scene, origin: Vec3, direction: Vec3, u: Track, v: Track, square: tuple[int, int], span: Span
) -> Landing:
    """A square of the relief is two triangles, split from its least corner to its greatest."""
    relief, (column, row), (near, end) = scene.ground.relief, square, span
    heights, index, has_ruts = relief.heights, row * relief.columns + column, is_rutted(scene, column, row)
    x, y, headroom = u.start - column, v.start - row, scene.heaps + MARGIN if has_ruts else 0.0
    diagonal = (y - x) * (1.0 / (u.rate - v.rate))
    far = diagonal if near < diagonal < end else end
    while True:
        is_east = x - y + (u.rate - v.rate) * 0.5 * (near + far) >= 0.0
        corners = Vec3(
            heights[index], heights[index + (1 if is_east else relief.columns)], heights[index + relief.columns + 1]
        )
        height, climb, slope_x, slope_y = _over_triangle(
            relief, corners, is_east, origin.z, direction.z, u, v, column, row
        )
        first, last = height + climb * near, height + climb * far
        if first <= headroom or last <= headroom:
            crossing = near if first <= 0.0 else (min(max(-height / climb, near), far) if last <= 0.0 else math.inf)
            found = Landing(crossing, 0.0, 0.0)
            if has_ruts:
                start = near if first <= headroom else (headroom - height) / climb
                stop = far if last <= headroom else (headroom - height) / climb
                found = through_soil(scene, origin, direction, Stretch(near, stop, height, climb, crossing), start)
            if found.distance < math.inf:
                return Landing(found.distance, found.slope_x + slope_x, found.slope_y + slope_y)
        if far == end:
            return NO_LANDING
        near, far = far, end


@kernel
def _side_at(ground: Ground, origin: Vec3, direction: Vec3, distance: float) -> Landing:
    """For a ray that is underground as it comes within the ground's bounds, or out of a pit."""
    (x, y, z), relief = origin + direction * distance, ground.relief
    across, along = min(abs(x - relief.west), abs(x - relief.east)), min(abs(y - relief.south), abs(y - relief.north))
    if has_open_pit(ground):
        across = min(across, abs(x - ground.pit_low.x), abs(x - ground.pit_high.x))
        along = min(along, abs(y - ground.pit_low.y), abs(y - ground.pit_high.y))
    slope = UPRIGHT if min(across, along) < abs(z - relief.lowest + THICKNESS) else 0.0
    return Landing(distance, slope, 0.0) if across < along else Landing(distance, 0.0, slope)


@inline
def _over_relief(scene: Scene, origin: Vec3, direction: Vec3, clear: float, span: Span) -> Landing:
    relief, pyramid, headroom = scene.ground.relief, scene.pyramid, scene.heaps + MARGIN
    u, v = _tracks(relief, origin, direction)
    up, last_column, last_row = track_of(origin.z, direction.z), relief.columns - 2, relief.rows - 2
    span = between(v, 0.0, last_row + 1.0, between(u, 0.0, last_column + 1.0, span))
    span = between(up, relief.lowest - THICKNESS, 1e100, span)
    distance, end = between(up, -1e100, relief.highest + headroom, span)
    distance = max(distance, clear)
    if not distance < end:
        return NO_LANDING
    column, row = square_at(u, distance, 0, last_column), square_at(v, distance, 0, last_row)
    top = pyramid.top
    level = 0 if clear > 0.0 else min(FIRST_LEVEL, top)
    while 0 <= column <= last_column and 0 <= row <= last_row:
        far = min(exit_of(u, column, level), exit_of(v, row, level), span[1])
        if level == 0:
            near = max(entry_of(u, column), entry_of(v, row), span[0])
            found = (
                _over_square(scene, origin, direction, u, v, (column, row), (near, far)) if near <= far else NO_LANDING
            )
            if found.distance < math.inf:
                return _side_at(scene.ground, origin, direction, span[0]) if 0.0 < span[0] == found.distance else found
        else:
            roof = roof_at(pyramid, level, column >> level, row >> level).plane
            east, north = lane_at(roof, 1), lane_at(roof, 2)
            x = (u.start - (column >> level << level)) * pyramid.width
            y = (v.start - (row >> level << level)) * pyramid.length
            lift = headroom if lane_at(roof, STEEPEST) < 0.0 else MARGIN
            height = origin.z - lane_at(roof, 0) - east * x - north * y - lift
            climb = direction.z - east * direction.x - north * direction.y
            if height + climb * distance <= 0.0:
                level = max(level - 2, 0)
                continue
            if height + climb * far <= 0.0:  # go on to where it comes down to the roof
                distance = -height / climb
                column = min(within_block(u, column, level, distance), last_column)
                row = min(within_block(v, row, level, distance), last_row)
                level = max(level - 2, 0)
                continue
        if far >= end:
            break
        distance, (next_column, next_row) = max(far, distance), next_square(u, v, column, row, level)
        if level < top and ((next_column ^ column) | (next_row ^ row)) >> level > 1:
            level += 1
        column, row = next_column, next_row
    return NO_LANDING


@inline
def has_open_pit(ground: Ground) -> bool:
    """Continuum soil has a surface of its own in the soil's cells, and grains do not."""
    return ground.pit_low.x < ground.pit_high.x and not ground.has_continuum


@inline
def _landing_of(scene: Scene, origin: Vec3, direction: Vec3, clear: float, limit: float) -> Landing:
    """There is none before `clear`. Of a pit of grains, a ray meets only the sides, just behind any kerb."""
    ground, span, leaves = scene.ground, (0.0, limit), limit
    if has_open_pit(ground):
        over_pit = crossed(origin.x, reciprocal(direction.x), ground.pit_low.x, ground.pit_high.x, span)
        over_pit = crossed(origin.y, reciprocal(direction.y), ground.pit_low.y, ground.pit_high.y, over_pit)
        if over_pit[0] < over_pit[1]:
            span, leaves = (0.0, over_pit[0]), over_pit[1]
    while True:
        found = _over_relief(scene, origin, direction, clear, span)
        if found.distance < math.inf or not leaves < limit:
            return found
        span, leaves = (leaves + MARGIN, limit), limit


@stage
def to_ground(scene: Scene, run: Table[Cast]) -> None:
    """Each ray is given as clear of it for some way, and as meeting nothing. A normal is of any length, either way."""
    whole = len(run) - len(run) % WIDTH
    if whole > 0:
        stride(scene, run)
    for first in range(0, 0 if has_open_pit(scene.ground) else whole, WIDTH):
        _straight_down(scene, run, first)
    waiting, count = _few_ints(RUN), 0
    for ray in range(len(run)):
        run[ray].item, waiting[count] = GROUND if math.isnan(run[ray].clear) else NOTHING, ray
        count += (run[ray].clear < math.inf) & (run[ray].distance > 0.0)
    for place in range(count):
        cast = run[waiting[place]]
        landing = _landing_of(scene, cast.origin, cast.direction, cast.clear, cast.distance)
        if landing.distance <= cast.distance:
            cast.distance = landing.distance
            cast.item = GROUND
            cast.normal = Vec3(landing.slope_x, landing.slope_y, -1.0)
