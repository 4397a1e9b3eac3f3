"""The ground of a world: its heights and its soils."""

import math
from dataclasses import replace

import numpy as np

from ..data import GRAVITIES, Floats, Note, Soil, Terrain
from ..errors import Place
from ..files.packages import Packages
from ..geometry.grids import MOST_POINTS, MOST_SIDE, Size, grid_lines, resample
from ..schema.materials import Materials, build_material
from ..soil import SoilKeys, build_soil
from .elevation import Elevation, read_elevation
from .keys import SIDES, TerrainKeys
from .landforms import craters, dunes
from .pit import whole_bed, with_patch
from .soil_map import build_soil_map

TILE_CELLS = 32
MOST_TILES = 4e6
USUAL_SIZE = (50.0, 50.0)
USUAL_SPACING = 0.2  # m
USUAL_SQUARES = (256, 1024)  # along the longer side, the least and the most; the viewer thins a finer grid
SAND_REPOSE = math.radians(34)  # the steepest that dunes stand, however sticky or rigid the ground
STREAMS = ("dunes", "craters", "rocks")


def feature_rng(keys: TerrainKeys, feature: str, world_seed: int) -> np.random.Generator:
    """Each feature has a stream of its own, so that adding one leaves the others as they were."""
    own = getattr(keys, feature).seed
    return np.random.default_rng([STREAMS.index(feature), world_seed if own is None else own])


def build_terrain(
    keys: TerrainKeys,
    place: Place,
    packages: Packages,
    materials: Materials,
    notes: list[Note],
    seed: int = 0,
    gravity: float = GRAVITIES["earth"],
    base: Terrain | None = None,
) -> Terrain:
    """`base` is rigid ground that the keys are laid over."""
    model = keys.ground_model
    if model == "dem":
        return whole_bed(keys, seed, gravity, place, notes)
    if base and keys.grains and keys.grains.size and (base.heights.any() or any(base.centre)):
        raise (place / "grains").error("a patch of grains needs the SDF world's ground to be a level plane at z = 0")
    base = base or base_ground(keys, place, packages, notes)
    heights, size = base.heights, base.size
    soil = None
    if model == "rigid":
        notes += [Note("ignored", f"terrain.{key}: the model is rigid") for key in keys.soil_keys]
    else:
        soil = build_soil(keys.soil or SoilKeys(), keys.cell, place / "soil", packages, notes)
        check_tiles(size, keys.cell, place)
        if "friction" in keys.model_fields_set:
            notes.append(Note("ignored", "terrain.friction: it is for rigid ground; soil has its friction angle"))

    if keys.dunes or keys.craters:
        heights = add_landforms(heights, size, keys, soil, seed, place, notes)
    elif keys.spacing:
        notes.append(Note("ignored", "terrain.spacing: it is for dunes and craters"))
    heights += math.tan(math.radians(keys.slope_deg)) * grid_lines(heights.shape, size)[0]
    material = build_material(keys, base.material, materials, place)
    terrain = Terrain(size, heights, material, soil, keys.cell, model, centre=base.centre)
    terrain = with_patch(terrain, keys, seed, gravity, place, notes)
    if soil is None:
        return terrain
    other_soils, soil_map = build_soil_map(keys.soil_map, keys.patches, terrain, place, packages, notes)
    return replace(terrain, other_soils=other_soils, soil_map=soil_map)


def base_ground(keys: TerrainKeys, place: Place, packages: Packages, notes: list[Note]) -> Terrain:
    elevation = Elevation(np.zeros((2, 2)), None)
    if keys.heightmap:
        with (place / "heightmap" / "file").blame():
            file = packages.locate(keys.heightmap.file, place.file.parent)
            elevation = read_elevation(file, keys.heightmap.height, notes, needs_size=keys.size is None)
        if not (keys.size or elevation.size):
            notes.append(Note("assumed", f"terrain.size: 50 x 50 m, since {file.name} has no scale of its own"))
    length, width = keys.size or elevation.size or USUAL_SIZE
    if not (SIDES[0] <= length <= SIDES[1] and SIDES[0] <= width <= SIDES[1]):
        raise (place / "heightmap" / "file").error(
            f"covers {length:g} x {width:g} m, and a side must be from {SIDES[0]:g} to {SIDES[1]:g} m. "
            "Crop it, or give `size`."
        )
    return Terrain((length, width), elevation.heights)


def check_tiles(size: Size, cell: float, place: Place) -> None:
    if math.prod(size) / (cell * TILE_CELLS) ** 2 > MOST_TILES:
        least = math.sqrt(math.prod(size) / MOST_TILES) / TILE_CELLS
        raise (place / "size").error(
            f"{size[0]:g} x {size[1]:g} m of soil in {cell:g} m cells is past the limit of {MOST_TILES:,.0f} "
            f"tiles of {TILE_CELLS} x {TILE_CELLS} cells. Make it smaller, or `cell` at least {least * 1.01:.3g}."
        )


def fine_shape(base: Floats, size: Size, keys: TerrainKeys, place: Place) -> tuple[int, int]:
    """The rows and columns that landforms are made on."""
    longest, (fewest, most) = max(size), USUAL_SQUARES
    spacing = keys.spacing or min(max(USUAL_SPACING, longest / most), longest / fewest)
    rows, columns = (math.ceil(side / spacing - 1e-9) for side in size[::-1])
    if keys.heightmap:  # dividing its squares alike both ways keeps its triangles as they are
        down, across = (count - 1 for count in base.shape)
        parts = math.ceil(max(rows / down, columns / across))
        if not keys.spacing:
            parts = max(min(parts, most // max(down, across)), 1)
        rows, columns = parts * down, parts * across
    if (rows + 1) * (columns + 1) > MOST_POINTS:
        raise (place / "spacing").error(
            f"{spacing:g} m needs {columns + 1} x {rows + 1} heights, past the limit of {MOST_SIDE} x {MOST_SIDE}. "
            "Make it larger."
        )
    return rows + 1, columns + 1


def add_landforms(
    base: Floats, size: Size, keys: TerrainKeys, soil: Soil | None, seed: int, place: Place, notes: list[Note]
) -> Floats:
    shape = fine_shape(base, size, keys, place)
    heights, (x, y) = base if shape == base.shape else resample(base, size, shape), grid_lines(shape, size)
    if keys.dunes:
        repose = min(soil.repose_angle, SAND_REPOSE) if soil else SAND_REPOSE
        heights += dunes(keys.dunes, repose, feature_rng(keys, "dunes", seed), x, y, place / "dunes", notes)
    if keys.craters:
        heights += craters(keys.craters, feature_rng(keys, "craters", seed), x, y, place / "craters", notes)
    return heights
