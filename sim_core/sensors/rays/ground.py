"""Where a ray meets the ground. It passes over the blocks of a pyramid of peaks, then the relief, then the soil."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Single, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.collision.relief import THICKNESS
from sim_core.rigid.model.ground import BEKKER, NO_GROUND, Ground, Relief
from sim_core.sensors.rays.data import Level, Pyramid, Scene
from sim_core.sensors.rays.soil import Landing, Stretch, through_soil
from sim_core.sensors.rays.solids import Span, within_slab
from sim_core.sensors.rays.walk import Track, between, entry_of, exit_of, next_square, square_at, track_of, within_block

MARGIN = 1e-6  # m over every bound, against rounding
FIRST_LEVEL = 4
NO_LANDING = Landing(math.inf, 0.0, 0.0)


@stage
def _raise_pyramid(relief: Relief, pyramid: Pyramid) -> None:
    for row in range(relief.rows - 1):
        for column in range(relief.columns - 1):
            least, heights = row * relief.columns + column, relief.heights
            peak = max(heights[least], heights[least + 1], heights[least + relief.columns])
            peak = max(peak, heights[least + relief.columns + 1])
            peak += abs(peak) * 2e-7  # single precision may round it down
            for number in range(1, len(pyramid.levels)):
                level = pyramid.levels[number]
                place = level.start + (row >> number) * level.columns + (column >> number)
                if pyramid.peaks[place] >= peak:
                    break
                pyramid.peaks[place] = peak


def build_pyramid(ground: Ground) -> Pyramid:
    if ground.kind == NO_GROUND:
        return Pyramid()
    last_column, last_row, levels, count = int(ground.relief.columns) - 2, int(ground.relief.rows) - 2, [Level()], 0
    for number in range(1, max(last_column, last_row).bit_length() + 1):
        levels.append(Level(start=count, columns=(last_column >> number) + 1))
        count += ((last_column >> number) + 1) * ((last_row >> number) + 1)
    pyramid = Pyramid(levels=Table.of(Level, levels), peaks=Table(Single, count))
    pyramid.peaks.array[:] = -math.inf
    _raise_pyramid(ground.relief, pyramid)
    return pyramid


@inline
def _over_square(
    scene: Scene, origin: Vec3, direction: Vec3, u: Track, v: Track, square: tuple[int, int], span: Span
) -> Landing:
    """A square of the relief is two triangles, split from its least corner to its greatest."""
    relief, (column, row), (near, end) = scene.ground.relief, square, span
    heights, index = relief.heights, row * relief.columns + column
    least, east = heights[index], heights[index + 1]
    north, most = heights[index + relief.columns], heights[index + relief.columns + 1]
    if origin.z + min(direction.z * near, direction.z * end) > max(least, east, north, most) + scene.heaps + MARGIN:
        return NO_LANDING
    x, y = u.start - column, v.start - row
    diagonal = (y - x) / (u.rate - v.rate)
    far = diagonal if near < diagonal < end else end
    while True:
        is_east = x - y + (u.rate - v.rate) * 0.5 * (near + far) >= 0.0
        along_x, along_y = (east - least, most - east) if is_east else (most - north, north - least)
        height, climb = origin.z - least - along_x * x - along_y * y, direction.z - along_x * u.rate - along_y * v.rate
        first, last = height + climb * near, height + climb * far
        if min(first, last) <= scene.heaps + MARGIN:
            crossing = near if first <= 0.0 else (-height / climb if last <= 0.0 else math.inf)
            found = Landing(crossing, 0.0, 0.0)
            if scene.ground.kind >= BEKKER:
                start = near if first <= scene.heaps + MARGIN else (scene.heaps + MARGIN - height) / climb
                stop = far if last <= scene.heaps + MARGIN else (scene.heaps + MARGIN - height) / climb
                found = through_soil(scene, origin, direction, Stretch(near, stop, height, climb, crossing), start)
            if found.distance < math.inf:
                slope_x, slope_y = along_x * relief.columns_per_metre, along_y * relief.rows_per_metre
                return Landing(found.distance, found.slope_x + slope_x, found.slope_y + slope_y)
        if far == end:
            return NO_LANDING
        near, far = far, end


@kernel
def _over_relief(scene: Scene, origin: Vec3, direction: Vec3, span: Span) -> Landing:
    relief, pyramid, headroom = scene.ground.relief, scene.pyramid, scene.heaps + MARGIN
    u = track_of((origin.x - relief.west) * relief.columns_per_metre, direction.x * relief.columns_per_metre)
    v = track_of((origin.y - relief.south) * relief.rows_per_metre, direction.y * relief.rows_per_metre)
    up = track_of(origin.z, direction.z)
    span = between(v, 0.0, relief.rows - 1.0, between(u, 0.0, relief.columns - 1.0, span))
    span = between(up, relief.lowest - THICKNESS, 1e100, span)
    distance, end = between(up, -1e100, relief.highest + headroom, span)
    if not distance < end:
        return NO_LANDING
    column, row = square_at(u, distance, 0, relief.columns - 2), square_at(v, distance, 0, relief.rows - 2)
    top = len(pyramid.levels) - 1
    level = min(FIRST_LEVEL, top)
    while 0 <= column < relief.columns - 1 and 0 <= row < relief.rows - 1:
        far = min(exit_of(u, column, level), exit_of(v, row, level), span[1])
        if level == 0:
            near = max(entry_of(u, column), entry_of(v, row), span[0])
            found = _over_square(scene, origin, direction, u, v, (column, row), (near, far))
            if found.distance < math.inf:
                return found
        else:
            storey = pyramid.levels[level]
            room = (
                pyramid.peaks[storey.start + (row >> level) * storey.columns + (column >> level)] + headroom - origin.z
            )
            if min(direction.z * distance, direction.z * far) <= room:
                if direction.z * distance > room:  # go on to where it comes down to the block's peak
                    distance = room * up.slowness
                    column = min(within_block(u, column, level, distance), relief.columns - 2)
                    row = min(within_block(v, row, level, distance), relief.rows - 2)
                level = max(level - 2, 0)
                continue
        if far >= end:
            break
        distance, (next_column, next_row) = far, next_square(u, v, column, row, level)
        if level < top and ((next_column ^ column) | (next_row ^ row)) >> level > 1:
            level += 1
        column, row = next_column, next_row
    return NO_LANDING


@inline
def to_ground(scene: Scene, origin: Vec3, direction: Vec3, limit: float) -> Landing:
    """Of a pit, a ray meets only the sides, and those just behind any kerb that lines them."""
    ground = scene.ground
    if ground.kind == NO_GROUND:
        return NO_LANDING
    enters = leaves = limit
    if ground.pit_low.x < ground.pit_high.x:
        over_pit = within_slab((0.0, limit), origin.x, direction.x, ground.pit_low.x, ground.pit_high.x)
        over_pit = within_slab(over_pit, origin.y, direction.y, ground.pit_low.y, ground.pit_high.y)
        enters, leaves = over_pit if over_pit[0] < over_pit[1] else (limit, limit)
    found = _over_relief(scene, origin, direction, (0.0, enters))
    return (
        _over_relief(scene, origin, direction, (leaves + MARGIN, limit))
        if leaves < limit and found.distance == math.inf
        else found
    )
