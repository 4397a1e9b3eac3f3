"""Samples a solid over the soil cells under it."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.vectors import ZERO, Vec3, clamp, dot, unit
from sim_core.rigid.collision.footprint import footprint
from sim_core.rigid.collision.relief import HalfSpace, in_pit, surface_at, upward
from sim_core.rigid.model.ground import CLIFF_SLOPE, Ground
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import CYLINDER, SPHERE, Shape, Solid
from sim_core.rigid.model.workspace import OK, Narrow
from sim_core.terrain.columns import FLOOR_COSINE, column_at, gather_planes, lie_of
from sim_core.terrain.data import TILES_FULL, TOUCHES_FULL, Patch, Ruts, Touch, Touches
from sim_core.terrain.ruts import claim_cell, rut_left_by, soil_at, span

COLUMNS_ACROSS = 8.0
MOST_COLUMNS = 256.0  # under one solid, unless it covers more whole cells than that
STEEPEST_COSINE = 0.2  # a steeper surface counts as this steep, which bounds its area


@inline
def breadth(shape: Shape) -> float:
    """A round solid's diameter, or the middle one of another's three sizes [m]."""
    x, y, z = shape.half_size
    return 2.0 * (x if shape.kind <= CYLINDER else x + y + z - min(x, y, z) - max(x, y, z))


@inline
def start_touch(ruts: Ruts, touch: Touch, index: int, overlap: float, leaves_marks: bool) -> None:
    """Fill in a touch's history, given how far the shape reaches below the cell's surface."""
    cell = ruts.cells[index]
    deepest, height, place = cell.deepest, cell.height, cell.grip
    shear, mobilised, softened, entry, swept = ZERO, 0.0, 0.0, 0.0, 0.0
    if place < ruts.grip_count and ruts.grips[place].cell == index:
        shear, mobilised, softened = ruts.grips[place].shear, ruts.grips[place].mobilised, ruts.grips[place].softened
    else:  # a heap that is entered from the side is swept off, not pressed
        entry, swept = overlap, clamp(height, 0.0, (1.0 - 1e-6) * overlap) if leaves_marks else 0.0
    touch.cell, touch.deepest, touch.sinkage = index, deepest, overlap - swept + rut_left_by(deepest)
    touch.shear, touch.mobilised, touch.softened, touch.entry, touch.removed = shear, mobilised, softened, entry, swept


@kernel
def _plate_width(solid: Solid, touches: Touches, first: int, cell: float) -> float:
    """Bekker's b for the touches from `first` on: a rectangle's smaller side, or a round patch's radius."""
    area = mean_x = mean_y = xx = xy = yy = 0.0
    for index in range(first, touches.count):
        touch = touches.items[index]
        x, y, weight = touch.point.x, touch.point.y, touch.area
        area, mean_x, mean_y = area + weight, mean_x + weight * x, mean_y + weight * y
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    mean_x, mean_y = mean_x / area, mean_y / area
    xx, xy, yy = xx / area - mean_x**2, xy / area - mean_x * mean_y, yy / area - mean_y**2
    least_variance = 0.5 * (xx + yy) - math.sqrt(0.25 * (xx - yy) ** 2 + xy * xy)
    width = math.sqrt(12.0 * max(least_variance, 0.0) + cell * cell)
    shape, axes = solid.shape, solid.rotation
    if shape.kind == SPHERE or (shape.kind <= CYLINDER and lie_of(solid).level < FLOOR_COSINE):
        return min(width / math.sqrt(3.0), shape.radius)
    # The cells blur a patch's edges, but it is never wider than the solid.
    for axis, half in ((axes.x, shape.half_size.x), (axes.y, shape.half_size.y), (axes.z, shape.half_size.z)):
        if abs(axis.z) < FLOOR_COSINE:
            width = min(width, 2.0 * half)
    return width


@stage
def sample_patch(
    ground: Ground,
    ruts: Ruts,
    solid: Solid,
    under: HalfSpace,
    step: int,
    narrow: Narrow,
    touches: Touches,
    patch: Patch,
) -> int:
    """Add a touch for each cell that the solid presses on."""
    relief, cell, centre = ground.relief, ground.cell, solid.position
    low, high = footprint(solid, under)
    narrow.plane_count = narrow.floor_count = 0
    if low.x > high.x:
        return OK
    if solid.shape.kind > CYLINDER:
        gather_planes(solid, under, narrow)
    # A cell is split into columns, so that a small solid still spans several.
    finest = math.sqrt((high.x - low.x) * (high.y - low.y) / MOST_COLUMNS)
    lie, parts = (
        lie_of(solid),
        math.ceil(clamp(cell / max(breadth(solid.shape) / COLUMNS_ACROSS, finest) - 1e-9, 1.0, 1e4)),
    )
    side = cell / parts
    west, east = span(low.x - relief.west, high.x - relief.west, side, ground.cell_columns * parts)
    south, north = span(low.y - relief.south, high.y - relief.south, side, ground.cell_rows * parts)
    headroom = patch.top  # under which soil must not slump, for it would then be inside the solid
    slope_x, slope_y, total_volume, middle = 0.0, 0.0, 0.0, ZERO
    for row in range(south // parts, (north + parts - 1) // parts):
        for column in range(west // parts, (east + parts - 1) // parts):
            if in_pit(ground, relief.west + (column + 0.5) * cell, relief.south + (row + 0.5) * cell):
                continue
            index = claim_cell(ground, ruts, column, row)
            if index == NONE:
                return TILES_FULL
            rut = rut_left_by(ruts.cells[index].deepest)
            unpressed = ruts.cells[index].height + rut
            if max(unpressed, 0.0) + patch.depth <= 0.0:  # the shape is only near a heap
                continue
            depth, volume, point, normal = 0.0, 0.0, ZERO, ZERO  # sums, each column weighted by its volume
            for part_row in range(max(row * parts, south), min((row + 1) * parts, north)):
                y = relief.south + (part_row + 0.5) * side
                for part_column in range(max(column * parts, west), min((column + 1) * parts, east)):
                    x = relief.west + (part_column + 0.5) * side
                    surface = surface_at(relief, x, y)
                    if relief.has_cliffs and surface.slope_x**2 + surface.slope_y**2 >= CLIFF_SLOPE**2:
                        continue
                    level = surface.height + max(unpressed, 0.0) - centre.z
                    above = column_at(solid, lie, narrow, x - centre.x, y - centre.y, side, level, level + headroom)
                    shift_x, shift_y = centre.x + above.point.x - x, centre.y + above.point.y - y
                    sinkage = level + surface.slope_x * shift_x + surface.slope_y * shift_y - above.point.z
                    if sinkage > -headroom and above.coverage > 1e-9 and patch.leaves_marks:
                        ruts.cells[index].held = step
                    sinkage += min(unpressed, 0.0)
                    if sinkage > 0.0 and above.coverage > 1e-9:
                        weight = sinkage * above.coverage
                        depth, volume = depth + sinkage * weight, volume + weight
                        point += above.point * weight
                        normal += above.normal * weight
                        slope_x += surface.slope_x * weight
                        slope_y += surface.slope_y * weight
            if volume == 0.0:
                continue
            depth, total_volume, middle = depth / volume, total_volume + volume, middle + point
            if depth <= rut:
                continue
            if touches.count == len(touches.items):
                return TOUCHES_FULL
            touch = touches.items[touches.count]
            touches.count += 1
            start_touch(ruts, touch, index, depth - rut, patch.leaves_marks)
            touch.point, touch.area = point * (1.0 / volume), volume / depth * side * side
            touch.normal = unit(Vec3(normal.x, normal.y, max(normal.z, STEEPEST_COSINE * volume)))
            touch.soil = soil_at(ground, centre.x + touch.point.x, centre.y + touch.point.y)
            touch.point -= touch.normal * patch.tread
            patch.area += touch.area
    if touches.count == patch.first:
        return OK
    scale = 1.0 / total_volume
    if solid.shape.kind < CYLINDER or (solid.shape.kind == CYLINDER and lie.rise < FLOOR_COSINE):
        # Taken on the axis, where the cells' rounding cannot make a spin look like sinking.
        along = clamp(dot(middle, solid.rotation.z) * scale, -solid.shape.half_length, solid.shape.half_length)
        middle = solid.rotation.z * (along * total_volume)
    patch.up, patch.middle = upward(slope_x * scale, slope_y * scale), middle * scale
    patch.width = _plate_width(solid, touches, patch.first, cell)
    return OK
