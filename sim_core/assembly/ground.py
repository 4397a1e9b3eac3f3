"""The ground, from a described terrain."""

import math
from collections.abc import Iterable, Sequence
from weakref import WeakValueDictionary

import numpy as np

from sim_core.assembly.shapes import build_material
from sim_core.description import data
from sim_core.description.soil.bearing import bearing_factors, bearing_ratio, weight_factor
from sim_core.jit.kernel import kernel
from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.vectors import Vec3, clamp
from sim_core.rigid.model.ground import (
    BEKKER,
    CLIFF_SLOPE,
    CONTINUUM,
    NO_GROUND,
    RFT,
    RIGID,
    Fitted,
    Ground,
    Relief,
    Soil,
    SoilMap,
)
from sim_core.terrain.constants import FITTED
from sim_core.terrain.data import TILE_SIDE
from sim_core.terrain.rft import FLAT_PLATE

EARTH_GRAVITY = 9.81  # m/s^2
SOIL_KINDS = {"mpm": CONTINUUM, "rft": RFT}
MOST_SHOWN_TILES = 4e7  # of the surface of continuum soil; on wider ground its cells are larger than the soil's own
LOOSE, FIRM = 45.0, 60.0  # degrees of repose; dry grains heap no steeper than the first
STRIP_ROWS = 64  # of heights looked at together, so that a large map needs no copies of itself


_reliefs: "WeakValueDictionary[object, Relief]" = WeakValueDictionary()  # each keeps alive the memory that names it


def _shared_relief(terrain: data.Terrain) -> Relief:
    heights = np.ascontiguousarray(terrain.heights, float)
    key = heights.ctypes.data, heights.shape, *terrain.size, *terrain.centre
    return _reliefs.get(key) or _reliefs.setdefault(key, _relief(heights, terrain))


def _relief(heights: data.Floats, terrain: data.Terrain) -> Relief:
    (width, length), (x, y) = terrain.size, terrain.centre
    rows, columns = heights.shape
    steepest = unevenness = 0.0
    for start in range(0, rows - 1, STRIP_ROWS):
        strip = heights[start : start + STRIP_ROWS + 1]
        along_x, along_y = np.diff(strip, axis=1) * (columns - 1) / width, np.diff(strip, axis=0) * (rows - 1) / length
        steepest = max(
            steepest, np.hypot(along_x[:-1], along_y[:, 1:]).max(), np.hypot(along_x[1:], along_y[:, :-1]).max()
        )
        rises = np.arange(start, start + len(strip))[:, None] * (heights[-1, 0] - heights[0, 0]) / (rows - 1)
        unevenness = max(unevenness, np.abs(strip - rises - np.linspace(heights[0, 0], heights[0, -1], columns)).max())
    return Relief(
        heights=Table.over(float, heights.ravel()),
        rows=rows,
        columns=columns,
        west=x - 0.5 * width,
        east=x + 0.5 * width,
        south=y - 0.5 * length,
        north=y + 0.5 * length,
        columns_per_metre=(columns - 1) / width,
        rows_per_metre=(rows - 1) / length,
        lowest=heights.min(),
        highest=heights.max(),
        planar=unevenness < 1e-9,
        has_cliffs=steepest >= CLIFF_SLOPE,
    )


class GivenSoil(Struct):
    """A described soil, for a kernel."""

    n: float
    kc: float
    kphi: float
    cohesion: float
    friction_angle: float
    shear_modulus: float
    density: float
    repose_angle: float
    compressibility: float
    rft_modulus: float  # NaN for none
    gravity: float  # likewise
    is_reece: bool


for _law in (bearing_factors, weight_factor, bearing_ratio):
    kernel(_law)


@kernel
def derive_soil(given: GivenSoil, gravity: float, tread: float, soil: Soil) -> None:
    """All but its crust. `tread` is the fitted `tread_friction`."""
    friction, unit_weight, scale = math.tan(given.friction_angle), given.density * gravity, 1.0
    if not (math.isnan(given.gravity) or gravity == 0.0):
        scale = bearing_ratio(given.cohesion, given.friction_angle, given.density, gravity, given.gravity)
    soil.n, soil.width_exponent = given.n, 1.0 - given.n if given.is_reece else 0.0
    soil.kc = given.kc * (given.cohesion if given.is_reece else scale)
    soil.kphi = given.kphi * (unit_weight if given.is_reece else scale)
    soil.cohesion, soil.friction, soil.cotangent = given.cohesion, friction, 1.0 / max(friction, 1e-6)
    soil.shear_modulus, soil.shear_rate = given.shear_modulus, 1.0 / given.shear_modulus
    soil.density, soil.unit_weight, soil.compressibility = given.density, unit_weight, given.compressibility
    soil.passive, soil.repose = math.tan(0.25 * math.pi + 0.5 * given.friction_angle) ** 2, math.tan(given.repose_angle)
    soil.granular = 1.0 - clamp((math.degrees(given.repose_angle) - LOOSE) / (FIRM - LOOSE), 0.0, 1.0)
    rolled = tread * math.sin(min(given.friction_angle, given.repose_angle))
    soil.tread_friction = rolled / max(soil.granular, 1e-3)
    if math.isnan(given.rft_modulus):  # Agarwal et al. 2023
        soil.resistance = unit_weight * (894.0 * friction**3 - 386.0 * friction**2 + 89.0 * friction)
    else:
        soil.resistance = given.rft_modulus * gravity / (EARTH_GRAVITY * FLAT_PLATE)


def given_soils(soils: Sequence[data.Soil]) -> list[GivenSoil]:
    """Those of the map, then their crusts."""

    def given(soil: data.Soil) -> GivenSoil:
        values = {name: getattr(soil, name) for name in GivenSoil.__annotations__ if name != "is_reece"}
        return GivenSoil(**{k: math.nan if v is None else v for k, v in values.items()}, is_reece=soil.law == "reece")

    return [given(soil) for soil in (*soils, *(soil.crust.soil for soil in soils if soil.crust))]


def build_soils(soils: Iterable[data.Soil], gravity: float) -> Table[Soil]:
    described = list(soils)
    given = given_soils(described)
    rows = [Soil() for _ in given]
    for own, row in zip(given, rows, strict=True):
        derive_soil(own, gravity, FITTED["tread_friction"], row)
    crusted = ((row, soil.crust) for row, soil in zip(rows, described, strict=False) if soil.crust)
    for number, (row, crust) in enumerate(crusted, len(described)):
        row.crust, row.thickness = number, crust.thickness
    return Table.of(Soil, rows)


def _soil_map(terrain: data.Terrain) -> SoilMap:
    if terrain.soil_map is None:
        return SoilMap()
    (rows, columns), (width, length) = terrain.soil_map.shape, terrain.size
    indices = Table.of(Short, terrain.soil_map.ravel())
    return SoilMap(
        indices=indices, rows=rows, columns=columns, columns_per_metre=columns / width, rows_per_metre=rows / length
    )


def build_ground(terrain: data.Terrain | None, gravity: float) -> Ground:
    ground = Ground(kind=NO_GROUND, relief=Relief(), soil_map=SoilMap(), fitted=Fitted(**FITTED))
    if terrain is not None:
        ground.kind, ground.relief, ground.material = RIGID, _shared_relief(terrain), build_material(terrain.material)
        ground.depth = terrain.soil_depth
    if terrain is not None and terrain.continuum is not None and terrain.continuum.is_patch:
        west, east, south, north = terrain.continuum.bounds
        ground.has_pit, ground.pit_low, ground.pit_high = True, Vec3(west, south, 0.0), Vec3(east, north, 0.0)
        ground.first_continuum_soil = 1 + len(terrain.other_soils)
    if terrain is not None and (bed := terrain.grains) is not None:
        half = np.array([0.5 * bed.size[0] * math.cos(bed.slope), 0.5 * bed.size[1], 0.0])
        middle, half = np.array([*bed.position, 0.0]), half + (math.inf if terrain.model == "dem" else 0.0)
        ground.has_pit = True
        ground.pit_low, ground.pit_high = Vec3(*(middle - half)), Vec3(*(middle + half))
    if terrain is not None and terrain.soil is not None:
        ground.kind, ground.cell = SOIL_KINDS.get(terrain.model, BEKKER), terrain.cell
        ground.soils = build_soils((terrain.soil, *terrain.other_soils), gravity)
        ground.soil_map, ground.has_crust = _soil_map(terrain), bool(ground.soils.array["thickness"].any())
    if terrain is not None and (continuum := terrain.continuum) is not None:
        ground.has_continuum, ground.bare_floor = True, ground.first_continuum_soil + len(continuum.soils)
        ground.laid_soil = ground.first_continuum_soil if continuum.depth > 0.0 else ground.bare_floor
        if ground.kind < BEKKER:
            ground.cell = max(continuum.cell, math.sqrt(math.prod(terrain.size) / MOST_SHOWN_TILES) / TILE_SIDE)
    if terrain is not None and ground.cell > 0.0:
        ground.cell_columns, ground.cell_rows = (math.ceil(side / ground.cell - 1e-9) for side in terrain.size)
        ground.cells_per_metre = 1.0 / ground.cell
        ground.tile_columns = math.ceil(ground.cell_columns / TILE_SIDE)
    return ground
