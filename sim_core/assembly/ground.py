"""The ground and its empty history, from a described terrain."""

import math

import numpy as np

from sim_core.description import data
from sim_core.maths.structs import Table
from sim_core.model.ground import (
    BEKKER,
    NO_GROUND,
    RIGID,
    TILE_CELLS,
    TILE_SIDE,
    Cell,
    Ground,
    Relief,
    Ruts,
    Soil,
    Tile,
    Touch,
    Touches,
)

RESERVED_TILES = 8192  # 128 MB of addresses; the system lends memory only for the tiles that are used
FIRST_TOUCHES = 4096


def _relief(terrain: data.Terrain) -> Relief:
    heights, (width, length) = terrain.heights, terrain.size
    rows, columns = heights.shape
    plane = (
        np.linspace(heights[0, 0], heights[0, -1], columns)
        + np.linspace(0.0, heights[-1, 0] - heights[0, 0], rows)[:, None]
    )
    return Relief(
        heights=Table.of(float, heights.ravel()),
        rows=rows,
        columns=columns,
        west=-0.5 * width,
        east=0.5 * width,
        south=-0.5 * length,
        north=0.5 * length,
        columns_per_metre=(columns - 1) / width,
        rows_per_metre=(rows - 1) / length,
        lowest=heights.min(),
        highest=heights.max(),
        planar=np.abs(heights - plane).max() < 1e-9,
    )


def build_ground(terrain: data.Terrain | None) -> tuple[Ground, Ruts]:
    ground, tiles = Ground(kind=NO_GROUND, relief=Relief(), soil=Soil()), 0
    if terrain is not None:
        ground.kind, ground.relief, ground.friction = RIGID, _relief(terrain), terrain.material.friction
    if terrain is not None and (soil := terrain.soil) is not None:
        ground.kind, ground.cell = BEKKER, terrain.cell
        ground.soil = Soil(
            n=soil.n,
            kc=soil.kc,
            kphi=soil.kphi,
            cohesion=soil.cohesion,
            friction=math.tan(soil.friction_angle),
            shear_modulus=soil.shear_modulus,
        )
        ground.cell_columns, ground.cell_rows = (math.ceil(side / terrain.cell - 1e-9) for side in terrain.size)
        ground.tile_columns = math.ceil(ground.cell_columns / TILE_SIDE)
        tiles = ground.tile_columns * math.ceil(ground.cell_rows / TILE_SIDE)
    reserved = min(tiles, RESERVED_TILES)
    return ground, Ruts(
        directory=Table(int, tiles),
        tiles=Table(Tile, reserved),
        cells=Table(Cell, reserved * TILE_CELLS),
        touches=Touches(items=Table(Touch, FIRST_TOUCHES)),
    )
