"""Sloping roofs over ever larger blocks of the relief, which let rays pass over it in long strides."""

import math
from typing import Final

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.gathers import lane_at, with_lane
from sim_core.maths.lanes import quad
from sim_core.maths.vectors import bounded
from sim_core.rigid.model.ground import NO_GROUND, Ground, Relief
from sim_core.sensors.rays.beams import ROUNDING
from sim_core.sensors.rays.data import Pyramid, Roof, Scene
from sim_core.terrain.data import TILE_SIDE, Ruts

STEEPEST: Final = 3  # in a roof
OVERHANG = 8  # cells beyond a tile that count as touched too, since packets look at the soil in patches of this side


@inline
def _steepest_of(relief: Relief, index: int) -> float:
    """Of the square with its least corner at an index."""
    least, east = relief.heights[index], relief.heights[index + 1]
    north, most = relief.heights[index + relief.columns], relief.heights[index + relief.columns + 1]
    across, up = relief.columns_per_metre, relief.rows_per_metre
    first = ((east - least) * across) ** 2 + ((most - east) * up) ** 2
    return math.sqrt(max(first, ((most - north) * across) ** 2 + ((north - least) * up) ** 2))


@inline
def _lay_roof(relief: Relief, west: int, south: int, side: int, roof: Roof) -> None:
    """It slopes as the block's corners do."""
    heights, columns = relief.heights, relief.columns
    across, up, corner = min(side, columns - 1 - west), min(side, relief.rows - 1 - south), south * columns + west
    least, east = heights[corner], heights[corner + across]
    north, most = heights[corner + up * columns], heights[corner + up * columns + across]
    along_x, along_y = 0.5 * (east - least + most - north) / across, 0.5 * (north - least + most - east) / up
    height = -math.inf
    for row in range(up + 1):
        for column in range(across + 1):
            height = max(height, heights[corner + row * columns + column] - along_x * column - along_y * row)
    height += ROUNDING * (abs(height) + side * (abs(along_x) + abs(along_y)))
    roof.plane = quad(height, along_x * relief.columns_per_metre, along_y * relief.rows_per_metre, 0.0)


@inline
def roof_at(pyramid: Pyramid, level: int, column: int, row: int) -> Roof:
    return pyramid.roofs[((pyramid.first_row >> level) + row) * pyramid.pitch + column]


@inline
def is_rutted(scene: Scene, column: int, row: int) -> bool:
    """Whether soil may have moved on a square of the relief."""
    return scene.is_rutted and lane_at(roof_at(scene.pyramid, 1, column >> 1, row >> 1).plane, STEEPEST) < 0.0


@stage
def _raise_pyramid(relief: Relief, pyramid: Pyramid) -> None:
    for level in range(1, pyramid.top + 1):
        for row in range(0, relief.rows - 1, 1 << level):
            for column in range(0, relief.columns - 1, 1 << level):
                _lay_roof(relief, column, row, 1 << level, roof_at(pyramid, level, column >> level, row >> level))
    for row in range(relief.rows - 1):
        for column in range(relief.columns - 1):
            steepest = _steepest_of(relief, row * relief.columns + column) * (1.0 + ROUNDING) + ROUNDING
            pyramid.steepest = max(pyramid.steepest, steepest)
            for level in range(1, pyramid.top + 1):
                roof = roof_at(pyramid, level, column >> level, row >> level)
                if lane_at(roof.plane, STEEPEST) >= steepest:
                    break
                roof.plane = with_lane(roof.plane, STEEPEST, steepest)


def build_pyramid(ground: Ground) -> Pyramid:
    if ground.kind == NO_GROUND:
        return Pyramid()
    last_column, last_row = int(ground.relief.columns) - 2, int(ground.relief.rows) - 2
    top = max(max(last_column, last_row).bit_length() - 1, 1)
    pitch, first_row = (last_column >> 1) + 2, (last_row >> top) + 2 << top
    pyramid = Pyramid(roofs=Table(Roof, first_row * pitch), pitch=pitch, first_row=first_row, top=top)
    pyramid.width, pyramid.length = 1 / ground.relief.columns_per_metre, 1 / ground.relief.rows_per_metre
    for level in range(1, top + 1):
        heights = pyramid.roofs.array["plane"][:, 0].reshape(-1, pitch)[first_row >> level :]
        heights[: (last_row >> level) + 2, : (last_column >> level) + 2] = -1e30
    _raise_pyramid(ground.relief, pyramid)
    return pyramid


@inline
def _squares_under(tile: int, cell: float, per_metre: float, count: int) -> tuple[int, int]:
    """The first and the last of the relief, along one axis, under a tile."""
    low, high = (tile * TILE_SIDE - 1) * cell, ((tile + 1) * TILE_SIDE + OVERHANG) * cell
    return int(bounded(low * per_metre, count - 2.0)), int(bounded(high * per_metre, count - 2.0))


@inline
def flag_ruts(pyramid: Pyramid, ground: Ground, ruts: Ruts) -> None:
    """Flags are never lowered, so scenes of any time and thread can share them. One too many changes no ray's hit."""
    relief = ground.relief
    for tile in range(ruts.tile_count):
        west, east = _squares_under(ruts.tiles[tile].column, ground.cell, relief.columns_per_metre, relief.columns)
        south, north = _squares_under(ruts.tiles[tile].row, ground.cell, relief.rows_per_metre, relief.rows)
        for level in range(1, pyramid.top + 1):
            for row in range(south >> level, (north >> level) + 1):
                for column in range(west >> level, (east >> level) + 1):
                    roof = roof_at(pyramid, level, column, row)
                    if lane_at(roof.plane, STEEPEST) > 0.0:
                        roof.plane = with_lane(roof.plane, STEEPEST, -abs(lane_at(roof.plane, STEEPEST)))
