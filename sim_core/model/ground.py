"""The terrain's data: its constant relief and soil, and the marks left in it."""

import math
from typing import Final

from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.model.shapes import Material

NO_GROUND: Final = 0
RIGID: Final = 1
BEKKER: Final = 2

CLIFF_SLOPE: Final = math.tan(math.radians(55.0))  # no soil stands steeper, so steeper ground is rock

TILE_SHIFT: Final = 5
TILE_SIDE: Final = 1 << TILE_SHIFT  # cells
TILE_CELLS: Final = TILE_SIDE * TILE_SIDE


class Relief(Struct):
    """The undisturbed surface. Each grid square is two triangles, split from its least corner to its greatest."""

    heights: Table[float]  # m, (rows, columns); rows advance along y
    rows: int
    columns: int
    west: float  # m, least x
    south: float  # m, least y
    east: float  # m
    north: float  # m
    columns_per_metre: float
    rows_per_metre: float
    lowest: float  # m
    highest: float  # m
    planar: bool
    has_cliffs: bool


class Soil(Struct):
    n: float  # Bekker's sinkage exponent
    kc: float  # N/m^(n+1)
    kphi: float  # N/m^(n+2)
    cohesion: float  # Pa
    friction: float  # tangent of the angle of internal friction
    shear_modulus: float  # m, Janosi and Hanamoto's K


class Ground(Struct):
    kind: int
    relief: Relief
    material: Material  # of rigid ground
    soil: Soil
    cell: float  # m, side of a soil cell; cell (0, 0) has its least corner at (west, south)
    cell_columns: int
    cell_rows: int
    tile_columns: int


class Tile(Struct):
    column: int
    row: int
    changed: int  # the last step at which a rut deepened here


class Cell(Struct):
    sinkage: float  # m, vertical; the deepest that anything has been here
    touch: int  # the cell's place among the last step's touches, if that touch names this cell
    change: int  # the serial number of its newest change, or zero


class Change(Struct):
    """What a cell was before it first deepened after a scan, so that the scan's rays can be cast later."""

    serial: int
    step: int
    sinkage: float  # m
    earlier: int  # the serial number of the same cell's change before, or zero


class Touch(Struct):
    """One shape pressing on one soil cell. All in the world frame."""

    cell: int  # index into the cells
    tree: int  # of the shape
    sinkage: float  # m, vertical
    shear: Vec3  # shear stress on the soil as a share of its strength
    mobilised: float  # the greatest share that the shear so far can call up, 1 - exp(-j / K)
    point: Vec3  # m, on the shape, from its centre
    normal: Vec3  # from the soil into the shape
    area: float  # m^2, seen from above


class Touches(Struct):
    items: Table[Touch]
    count: int


class Ruts(Struct):
    """The soil's history, in square tiles that exist only where something has touched."""

    directory: Table[int]  # (tile rows, tile columns); a tile's index plus one, or 0 where untouched
    tiles: Table[Tile]
    tile_count: int
    cells: Table[Cell]  # (tiles, TILE_SIDE rows, TILE_SIDE columns)
    touches: Touches  # of the last step
    changes: Table[Change]  # a ring; empty if there is no lidar
    change_count: int
    watched_step: int  # of the latest scan
