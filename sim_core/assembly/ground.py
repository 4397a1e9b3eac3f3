"""The ground and its empty history, from a described terrain."""

import math

import numpy as np

from sim_core.assembly.materials import build_material
from sim_core.description import data
from sim_core.maths.structs import Table
from sim_core.model.ground import (
    BEKKER,
    CLIFF_SLOPE,
    NO_GROUND,
    RIGID,
    TILE_CELLS,
    TILE_SIDE,
    Cell,
    Change,
    Ground,
    Relief,
    Ruts,
    Soil,
    Tile,
    Touch,
    Touches,
)

RESERVED_TILES = 8192  # 192 MB of addresses; the system lends memory only for the tiles that are used
REMEMBERED_CHANGES = 1 << 18  # a scan sees the ruts of its own time for this long: some hundred metres of driving
FIRST_TOUCHES = 4096


def _relief(terrain: data.Terrain) -> Relief:
    heights, (width, length) = terrain.heights, terrain.size
    rows, columns = heights.shape
    plane = (
        np.linspace(heights[0, 0], heights[0, -1], columns)
        + np.linspace(0.0, heights[-1, 0] - heights[0, 0], rows)[:, None]
    )
    along_x, along_y = np.diff(heights, axis=1) * (columns - 1) / width, np.diff(heights, axis=0) * (rows - 1) / length
    steepest = max(np.hypot(along_x[:-1], along_y[:, 1:]).max(), np.hypot(along_x[1:], along_y[:, :-1]).max())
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
        has_cliffs=steepest >= CLIFF_SLOPE,
    )


def build_ground(terrain: data.Terrain | None, *, scanned: bool) -> tuple[Ground, Ruts]:
    ground, tiles = Ground(kind=NO_GROUND, relief=Relief(), soil=Soil()), 0
    if terrain is not None:
        ground.kind, ground.relief, ground.material = RIGID, _relief(terrain), build_material(terrain.material)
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
        changes=Table(Change, REMEMBERED_CHANGES if scanned and tiles else 0),
        touches=Touches(items=Table(Touch, FIRST_TOUCHES)),
    )
