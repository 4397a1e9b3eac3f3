"""The terrain's data: its constant relief and soil, and the marks left in it."""

import math
from typing import Final

from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.spatial import Impedance, Spatial
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.shapes import Material

NO_GROUND: Final = 0
RIGID: Final = 1
BEKKER: Final = 2
RFT: Final = 3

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
    """Under a patch of width b, it yields at the pressure (kc / b + kphi) b^width_exponent z^n."""

    n: float
    kc: float
    kphi: float
    width_exponent: float  # zero in Bekker's law, and 1 - n in Reece's
    cohesion: float  # Pa
    friction: float  # tangent of the angle of internal friction
    cotangent: float  # of that angle, and finite
    shear_modulus: float  # m, Janosi and Hanamoto's K
    shear_rate: float  # 1/m, its inverse
    unit_weight: float  # N/m^3
    passive: float  # Rankine's coefficient of passive pressure
    repose: float  # tangent of the angle of repose
    compressibility: float  # the share of a rut's volume that is packed below it
    resistance: float  # N/m^3, the scale of resistive force theory


class SoilMap(Struct):
    indices: Table[Short]  # (rows, columns), into the soils; empty where there is one soil
    rows: int
    columns: int
    columns_per_metre: float
    rows_per_metre: float


class Ground(Struct):
    kind: int
    relief: Relief
    material: Material  # of rigid ground
    soils: Table[Soil]
    soil_map: SoilMap
    cell: float  # m, side of a soil cell; cell (0, 0) has its least corner at (west, south)
    cell_columns: int
    cell_rows: int
    tile_columns: int
    pit_low: Vec3  # m; between these two corners, seen from above, a bed of grains takes the ground's place
    pit_high: Vec3


class Tile(Struct):
    column: int
    row: int
    changed: int  # the last step at which its surface moved
    highest: float  # m, a bound on its cells' heights


class Cell(Struct):
    height: float  # m, of the unloaded surface above the undisturbed one
    deepest: float  # m, vertical; the greatest sinkage that its present soil has been pressed to
    change: int  # the serial number of its newest change, or zero
    held: int  # the last step at which a shape stood over it, so that no soil could come or go
    grip: Short  # its place among the grips, if that grip names this cell
    next: Short  # in the queue of cells that may slump: the next one's index plus one, -1 for the last, 0 if not in it


class Change(Struct):
    """What a cell was before it first moved after a scan, so that the scan's rays can be cast later."""

    serial: int
    step: int
    height: float  # m
    earlier: int  # the serial number of the same cell's change before, or zero


class Grip(Struct):
    """What a cell remembers for as long as it is touched."""

    cell: int  # index into the cells
    tree: int  # of the shape
    shear: Vec3  # stress on the soil as a share of its strength, in the world frame
    mobilised: float  # the greatest share that the shear so far can call up, 1 - exp(-j / K)
    softened: float  # the share of its sinkage that sliding has made useless for bearing
    area: float  # m^2, as the touch's


class Touch(Struct):
    """One shape pressing on one soil cell. All in the world frame."""

    cell: int
    shear: Vec3  # these three as a grip's
    mobilised: float
    softened: float
    soil: int
    point: Vec3  # m, on the shape or on the soil that its grousers carry, from its centre
    normal: Vec3  # from the soil into the shape
    area: float  # m^2, seen from above
    sinkage: float  # m, vertical; below where the cell's surface would be had it never been pressed
    deepest: float  # m, as the cell's
    removed: float  # m, dug or swept off the cell in this step
    entry: float  # m, how far the shape reaches into a cell that the last step left untouched; otherwise zero


class Touches(Struct):
    items: Table[Touch]
    count: int


class Patch(Struct):
    """One shape in the soil during one step, in the world frame. Spatial values are about its body's reference."""

    shape: int
    first: int  # of its touches
    end: int
    centre: Vec3  # m, of the shape, from the reference point
    position: Vec3  # m, of the shape
    velocity: Spatial  # rad/s, m/s
    up: Vec3  # the undisturbed surface's mean normal
    middle: Vec3  # m, from the shape's centre; over or under the centre of the volume that it displaces
    top: float  # m, the greatest height of any heap near it
    depth: float  # m, of the shape's lowest point below the undisturbed surface
    area: float  # m^2, of its touches
    width: float  # m, Bekker's b
    tread: float  # m, the thickness of the soil that its grousers carry
    friction: float  # of its bare surface on soil
    shear_area: float  # over the area that it presses
    digging: float  # the depth that it digs from a cell for each metre of slip
    leaves_marks: bool
    force: Spatial  # N m, N
    impedance: Impedance
    carried: float  # N, of pressure, seen from above
    yield_stiffness: float  # N/m
    hurry: float  # the damper's force over that of the pressure
    belt_speed: float  # rad/s, of its sprocket
    belt_force: float  # N m, on its sprocket
    belt_impedance: float  # kg m^2
    belt_coupling: Spatial
    pushing: Vec3  # N, of its walls on the soil


class Spoil(Struct):
    """Soil that a shape has displaced, on its way to a heap."""

    pressed: float  # m^3, which goes beside the shape
    pushed: float  # m^3, which goes ahead of its walls
    thrown: float  # m^3, which goes where its surface slips
    position: Vec3  # m, where the shape was when it last dropped its spoil
    step: int  # likewise


class Wall(Struct):
    """How far a steep face has pushed into the soil at its two ends, from -1 to 1, where the soil fails."""

    index: int  # among the walls of all shapes
    step: int  # at which this was so
    left: float
    right: float


class Ruts(Struct):
    """The soil's history, in square tiles that exist only where something has touched."""

    directory: Table[int]  # (tile rows, tile columns); a tile's index plus one, or 0 where untouched
    tiles: Table[Tile]
    tile_count: int
    cells: Table[Cell]  # (tiles, TILE_SIDE rows, TILE_SIDE columns)
    highest: float  # m, that any cell has ever been
    grips: Table[Grip]  # of the last step, as many as there is room for touches
    grip_count: int
    spoils: Table[Spoil]  # for each shape
    hurries: Table[float]  # for each shape, as its last patch's
    walls: Table[Wall]
    queue_first: int  # cell
    queue_last: int
    queue_length: int
    changes: Table[Change]  # a ring whose length is a power of two; empty if there is no lidar
    change_count: int
    watched_step: int  # of the latest scan
