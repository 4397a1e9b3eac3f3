"""What is constant about the ground: its relief, its material and its soils."""

import math
from typing import Final

from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.shapes import Material

NO_GROUND: Final = 0
RIGID: Final = 1
CONTINUUM: Final = 2
BEKKER: Final = 3  # this kind and the next are heightfield soil
RFT: Final = 4

CLIFF_SLOPE: Final = math.tan(math.radians(55.0))  # no soil stands steeper, so steeper ground is rock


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
    density: float  # kg/m^3
    unit_weight: float  # N/m^3
    passive: float  # Rankine's coefficient of passive pressure
    repose: float  # tangent of the angle of repose
    granular: float  # from 1 for loose grains to 0 for soil that holds together
    tread_friction: float  # the most that a rolling tread gets from it
    compressibility: float  # the share of a rut's volume that is packed below it
    resistance: float  # N/m^3, the scale of resistive force theory
    crust: int  # the soil of its top layer
    thickness: float  # m, of that layer, or zero


class Fitted(Struct):
    """As in `terrain.constants`."""

    grouser_reach: float
    grouser_offset: float
    rim_friction: float
    tread_friction: float
    confinement: float
    thrust: float
    band_length: float
    band_depth: float
    softening: float
    ploughing: float
    undercut: float
    wedging: float
    shaking: float
    rim_layer: float
    grouser_layer: float
    deepest_trench: float
    bow: float
    bow_lift: float


class SoilMap(Struct):
    indices: Table[Short]  # (rows, columns), into the soils; empty where there is one soil
    rows: int
    columns: int
    columns_per_metre: float
    rows_per_metre: float


class Ground(Struct):
    kind: int
    relief: Relief
    depth: float  # m, measured upright, from the relief down to rigid ground; infinite under bottomless soil
    material: Material  # of rigid ground
    soils: Table[Soil]  # those of the map, then their crusts
    has_crust: bool
    soil_map: SoilMap
    fitted: Fitted
    cell: float  # m, side of a soil cell; cell (0, 0) has its least corner at (west, south)
    cells_per_metre: float
    cell_columns: int
    cell_rows: int
    tile_columns: int
    has_pit: bool
    pit_low: Vec3  # m; between these two corners, seen from above, a bed of particles takes the ground's place
    pit_high: Vec3
    has_continuum: bool
    # What the surface of continuum soil may show, as indices into `terrain.view.surface_soils`
    first_continuum_soil: int
    bare_floor: int  # which follows the last
    laid_soil: int  # over all the bed until it is disturbed; zero for those of the soil map
