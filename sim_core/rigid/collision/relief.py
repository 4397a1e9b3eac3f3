"""The undisturbed surface."""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import UNIT_Z, Vec3, clamp, dot, unit
from sim_core.rigid.model.ground import Ground, Relief
from sim_core.rigid.model.shapes import Solid

THICKNESS = 5.0  # m below its lowest point at which the ground ends, so that what falls off the edge is let go


class Surface(NamedTuple):
    height: float  # m
    slope_x: float
    slope_y: float


class HalfSpace(NamedTuple):
    """The points with normal . x <= offset."""

    normal: Vec3
    offset: float  # m


@inline
def covers(relief: Relief, x: float, y: float) -> bool:
    return relief.west <= x <= relief.east and relief.south <= y <= relief.north


@inline
def in_pit(ground: Ground, x: float, y: float) -> bool:
    return ground.pit_low.x < x < ground.pit_high.x and ground.pit_low.y < y < ground.pit_high.y


@inline
def may_touch(relief: Relief, solid: Solid, above: float) -> bool:
    """Whether a solid may come within a distance above the ground, or as far below it if that is negative."""
    low, high = solid.low, solid.high
    beside = high.x < relief.west or low.x > relief.east or high.y < relief.south or low.y > relief.north
    return low.z <= relief.highest + above and high.z > relief.lowest + min(above, 0.0) - THICKNESS and not beside


@inline
def column_of(relief: Relief, x: float) -> int:
    """The nearest grid square's column."""
    return int(clamp((x - relief.west) * relief.columns_per_metre, 0.0, relief.columns - 2.0))


@inline
def row_of(relief: Relief, y: float) -> int:
    return int(clamp((y - relief.south) * relief.rows_per_metre, 0.0, relief.rows - 2.0))


@inline
def grid_point(relief: Relief, column: int, row: int) -> Vec3:
    x, y = relief.west + column / relief.columns_per_metre, relief.south + row / relief.rows_per_metre
    return Vec3(x, y, relief.heights[row * relief.columns + column])


@inline
def surface_at(relief: Relief, x: float, y: float) -> Surface:
    column, row = column_of(relief, x), row_of(relief, y)
    u = (x - relief.west) * relief.columns_per_metre - column
    v = (y - relief.south) * relief.rows_per_metre - row
    least = row * relief.columns + column
    near, far = relief.heights[least], relief.heights[least + relief.columns + 1]
    if u >= v:
        along_x, along_y = relief.heights[least + 1] - near, far - relief.heights[least + 1]
    else:
        along_x, along_y = far - relief.heights[least + relief.columns], relief.heights[least + relief.columns] - near
    return Surface(
        near + u * along_x + v * along_y, along_x * relief.columns_per_metre, along_y * relief.rows_per_metre
    )


@inline
def upward(slope_x: float, slope_y: float) -> Vec3:
    return UNIT_Z if slope_x == 0.0 and slope_y == 0.0 else unit(Vec3(-slope_x, -slope_y, 1.0))


@kernel
def envelope(relief: Relief, solid: Solid) -> HalfSpace:
    """A half-space that holds all the ground under a solid, and as little else as is cheap."""
    x, y, _ = solid.position
    surface = surface_at(relief, x, y)
    normal = upward(surface.slope_x, surface.slope_y)
    if relief.planar:
        return HalfSpace(normal, dot(normal, Vec3(x, y, surface.height)))
    offset, width = -math.inf, 1.0 / relief.columns_per_metre
    first, last = column_of(relief, solid.low.x), column_of(relief, solid.high.x) + 1
    for row in range(row_of(relief, solid.low.y), row_of(relief, solid.high.y) + 2):
        across = normal.x * relief.west + normal.y * (relief.south + row / relief.rows_per_metre)
        for column in range(first, last + 1):
            height = relief.heights[row * relief.columns + column]
            offset = max(offset, across + normal.x * width * column + normal.z * height)
    return HalfSpace(normal, offset)
