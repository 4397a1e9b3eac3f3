"""Samples a solid over the soil cells under it."""

import math
from typing import NamedTuple

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import UNIT_Z, ZERO, Vec3, clamp, dot, unit
from sim_core.model.ground import CLIFF_SLOPE, Ground, Ruts, Touches
from sim_core.model.model import NONE
from sim_core.model.shapes import CYLINDER, SPHERE, Solid
from sim_core.model.workspace import OK, TILES_FULL, TOUCHES_FULL, Narrow
from sim_core.terrain.columns import FLOOR_COSINE, column_at, gather_planes, lie_of
from sim_core.terrain.footprint import footprint
from sim_core.terrain.relief import envelope, surface_at, upward
from sim_core.terrain.ruts import claim_cell, rut_left_by

COLUMNS_ACROSS = 8.0
MOST_COLUMNS = 256.0  # under one solid, unless it covers more whole cells than that
STEEPEST_COSINE = 0.2  # a steeper surface counts as this steep, which bounds its area


class Patch(NamedTuple):
    status: int
    up: Vec3  # the undisturbed surface's mean normal
    middle: Vec3  # m, from the solid's centre; over or under the centre of the volume that it displaces


@inline
def breadth(solid: Solid) -> float:
    """A round solid's diameter, or the middle one of another's three sizes [m]."""
    x, y, z = solid.shape.half_size
    return 2.0 * (x if solid.shape.kind <= CYLINDER else x + y + z - min(x, y, z) - max(x, y, z))


@inline
def _span(low: float, high: float, side: float, count: int) -> tuple[int, int]:
    """Which of a row of columns overlap an interval."""
    return int(clamp(low / side, 0.0, float(count))), int(clamp(high / side + 1.0, 0.0, float(count)))


@kernel
def sample_patch(ground: Ground, ruts: Ruts, solid: Solid, narrow: Narrow, touches: Touches) -> Patch:
    """Add a touch for each cell that the solid presses on."""
    relief, cell, centre = ground.relief, ground.cell, solid.position
    under = envelope(relief, solid)
    low, high = footprint(solid, under)
    if low.x > high.x:
        return Patch(OK, UNIT_Z, ZERO)
    if solid.shape.kind > CYLINDER:
        gather_planes(solid, under, narrow)
    # A cell is split into columns, so that a small solid still spans several.
    finest = math.sqrt((high.x - low.x) * (high.y - low.y) / MOST_COLUMNS)
    lie, parts = lie_of(solid), math.ceil(clamp(cell / max(breadth(solid) / COLUMNS_ACROSS, finest) - 1e-9, 1.0, 1e4))
    side = cell / parts
    west, east = _span(low.x - relief.west, high.x - relief.west, side, ground.cell_columns * parts)
    south, north = _span(low.y - relief.south, high.y - relief.south, side, ground.cell_rows * parts)
    slope_x, slope_y, total_volume, middle = 0.0, 0.0, 0.0, ZERO
    for row in range(south // parts, (north + parts - 1) // parts):
        for column in range(west // parts, (east + parts - 1) // parts):
            depth, volume, point, normal = 0.0, 0.0, ZERO, ZERO  # sums, each column weighted by its volume
            for part_row in range(max(row * parts, south), min((row + 1) * parts, north)):
                y = relief.south + (part_row + 0.5) * side
                for part_column in range(max(column * parts, west), min((column + 1) * parts, east)):
                    x = relief.west + (part_column + 0.5) * side
                    surface = surface_at(relief, x, y)
                    if relief.has_cliffs and surface.slope_x**2 + surface.slope_y**2 >= CLIFF_SLOPE**2:
                        continue
                    level = surface.height - centre.z
                    above = column_at(solid, lie, narrow, x - centre.x, y - centre.y, side, level)
                    shift_x, shift_y = centre.x + above.point.x - x, centre.y + above.point.y - y
                    sinkage = level + surface.slope_x * shift_x + surface.slope_y * shift_y - above.point.z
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
            index = claim_cell(ground, ruts, column, row)
            if index == NONE:
                return Patch(TILES_FULL, UNIT_Z, ZERO)
            if depth <= rut_left_by(ruts.cells[index].sinkage):
                continue
            if touches.count == len(touches.items):
                return Patch(TOUCHES_FULL, UNIT_Z, ZERO)
            touch = touches.items[touches.count]
            touches.count += 1
            touch.cell, touch.sinkage, touch.point = index, depth, point * (1.0 / volume)
            touch.normal = unit(Vec3(normal.x, normal.y, max(normal.z, STEEPEST_COSINE * volume)))
            touch.area = volume / depth * side * side
    scale = 1.0 / total_volume if total_volume > 0.0 else 0.0
    if solid.shape.kind < CYLINDER or (solid.shape.kind == CYLINDER and lie.rise < FLOOR_COSINE):
        # Taken on the axis, where the cells' rounding cannot make a spin look like sinking.
        along = clamp(dot(middle, solid.rotation.z) * scale, -solid.shape.half_length, solid.shape.half_length)
        middle = solid.rotation.z * (along * total_volume)
    return Patch(OK, upward(slope_x * scale, slope_y * scale), middle * scale)


@kernel
def plate_width(solid: Solid, touches: Touches, first: int, cell: float) -> float:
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
