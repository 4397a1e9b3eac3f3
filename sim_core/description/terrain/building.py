"""The ground of a world: its heights and its soils."""

import math
from dataclasses import replace

import numpy as np

from ..data import GRAVITIES, Continuum, Floats, Note, Soil, Terrain
from ..errors import Place
from ..files.packages import Packages
from ..geometry.grids import MOST_POINTS, MOST_SIDE, Size, grid_lines, resample
from ..schema.materials import Materials, build_material
from ..soil import SoilKeys, build_soil
from .continuum import SHARED_KEYS, USUAL_DEPTH, ContinuumKeys, Places, check_continuum, wave_speed
from .elevation import Elevation, read_elevation
from .keys import SIDES, TerrainKeys, is_patch
from .landforms import craters, dunes
from .piles import build_piles
from .pit import require_inside, whole_bed, with_patch
from .soil_map import build_soil_map

TILE_CELLS = 32
MOST_TILES = 4e6
USUAL_SIZE = (50.0, 50.0)
USUAL_SPACING = 0.2  # m
USUAL_SQUARES = (256, 1024)  # along the longer side, the least and the most; the viewer thins a finer grid
SAND_REPOSE = math.radians(34)  # the steepest that dunes stand, however sticky or rigid the ground
ONE_BED = "a world can have grains or continuum soil, but not both"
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
    *,
    is_sampled: bool = False,
) -> Terrain:
    """`base` is rigid ground that the keys are laid over. If it `is_sampled` from a mesh, it has their `spacing`."""
    model = keys.ground_model
    if keys.continuum and model != "mpm" and is_patch(keys.continuum) and (model == "dem" or is_patch(keys.grains)):
        raise (place / "continuum").error(f"{ONE_BED}; remove this patch, or the grains")
    if model == "mpm" and is_patch(keys.grains):
        raise (place / "grains").error(f"{ONE_BED}; remove this patch, or choose another model than mpm")
    if model == "dem":
        return whole_bed(keys, seed, gravity, place, packages, notes)
    if model == "mpm":
        keys = with_continuum_keys(keys, place)
    if base and (base.heights.any() or any(base.centre)) and keys.grains and keys.grains.size:
        raise (place / "grains").error("a patch of grains needs the SDF world's ground to be a level plane at z = 0")
    base = base or base_ground(keys, place, packages, notes)
    heights, size = base.heights, base.size
    soil = None
    if model == "rigid":
        unused = [*keys.soil_keys, *["depth"] * (keys.depth is not None)]
        if (patch := keys.continuum) and patch.size:  # which takes those that it lacks
            unused = [key for key in unused if key not in SHARED_KEYS or getattr(patch, key) is not None]
        notes += [Note("ignored", f"terrain.{key}: the model is rigid") for key in unused]
    else:
        soil = build_soil(keys.soil or SoilKeys(), keys.cell, place / "soil", packages, notes, model)
    if model in ("bekker", "rft"):
        check_tiles(size, keys.cell, place)
        if keys.depth == 0:
            raise (place / "depth").error("0 leaves no soil. Give more, or use `model: rigid`")
        if "friction" in keys.model_fields_set and keys.depth is None:
            notes.append(Note("ignored", "terrain.friction: it is for rigid ground; soil has its friction angle"))

    if keys.dunes or keys.craters:
        shape = heights.shape if is_sampled and heights.size > 4 else fine_shape(heights, size, keys, place)
        heights = add_landforms(heights, size, shape, keys, soil, seed, place, notes)
    elif keys.spacing and not is_sampled:
        notes.append(Note("ignored", "terrain.spacing: it is for dunes and craters"))
    heights += math.tan(math.radians(keys.slope_deg)) * grid_lines(heights.shape, size)[0]
    material = build_material(keys, base.material, materials, place)
    terrain = Terrain(size, heights, material, soil, keys.cell, model, centre=base.centre, bottom=base.bottom)
    if model in ("bekker", "rft"):
        terrain = replace(terrain, depth=keys.depth)
    terrain = with_patch(terrain, keys, seed, gravity, place, notes)
    if soil is not None:
        other_soils, soil_map = build_soil_map(keys.soil_map, keys.patches, terrain, place, packages, notes)
        terrain = replace(terrain, other_soils=other_soils, soil_map=soil_map)
    return with_continuum(terrain, keys, gravity, place, packages, notes)


def with_continuum_keys(keys: TerrainKeys, place: Place) -> TerrainKeys:
    """For mpm. What a patch would have of its own is the whole ground's, so that only `model` need change."""
    own, here = keys.continuum or ContinuumKeys(), place / "continuum"
    patch = "is for a patch in rigid, bekker or rft ground. With `model: mpm` the bed is all of the ground"
    if any(own.position):
        raise (here / "position").error(f"{patch}; remove it, or choose another model")
    given = {key: value for key in ("size", *SHARED_KEYS) if (value := getattr(own, key)) is not None}
    for key in sorted(given.keys() & keys.model_fields_set):
        if given[key] != getattr(keys, key):
            raise (here / key).error(f"{patch}, and has `terrain.{key}`; keep one")
    return keys.model_copy(update=given)


def with_continuum(
    terrain: Terrain, keys: TerrainKeys, gravity: float, place: Place, packages: Packages, notes: list[Note]
) -> Terrain:
    """The whole ground for mpm, or a patch in other ground."""
    own, here, is_whole = keys.continuum or ContinuumKeys(), place / "continuum", terrain.model == "mpm"
    if not (is_whole or own.size):
        if is_patch(own):
            raise (here / "size").error("is required for a patch of continuum soil, such as [2, 1]")
        advice = "choose mpm, or give `continuum` a `size` for a patch"
        unused = [key for key in ("continuum", "piles") if getattr(keys, key)]
        notes += [Note("ignored", f"terrain.{key}: the model is {terrain.model}; {advice}") for key in unused]
        return terrain
    cell, depth = own.cell or keys.cell, next(each for each in (own.depth, keys.depth, USUAL_DEPTH) if each is not None)
    if is_whole or (terrain.soil and not own.soil):
        soils = [soil for soil in (terrain.soil, *(terrain.other_soils if is_whole else ())) if soil]
    else:
        where = (here if own.soil else place) / "soil"
        soils = [build_soil(own.soil or keys.soil or SoilKeys(), cell, where, packages, notes, "mpm")]
    size, (x, y) = (terrain.size, terrain.centre) if is_whole or not own.size else (own.size, own.position)
    if not is_whole:
        require_inside(terrain, (size[0], size[1]), (x, y), here)
    crusts = [soil.crust for soil in soils if soil.crust]
    if crusts and (thinnest := min(crust.thickness for crust in crusts)) < 2.0 * cell:
        advice = f"is under two cells of the continuum, which blurs it; a `cell` of {thinnest / 2:.2g} would not"
        notes.append(Note("doubtful", f"terrain: a crust of {thinnest:g} m {advice}"))
    piles = build_piles(keys.piles, terrain, soils, cell, place / "piles", packages, notes)
    soils += dict.fromkeys(crust.soil for crust in crusts if crust.soil not in soils)
    continuum = Continuum(
        soils=tuple(soils),
        cell=cell,
        depth=depth,
        bounds=(x - size[0] / 2, x + size[0] / 2, y - size[1] / 2, y + size[1] / 2),
        wave_speed=wave_speed(own.youngs_modulus, soils, gravity),
        is_patch=not is_whole,
        piles=piles,
        **own.model_dump(include={"relative_density", "timestep", "most_particles", "sleep", "threads"}),
    )
    terrain = replace(terrain, continuum=continuum)
    check_continuum(terrain, gravity, Places(place, own))
    return terrain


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
    base: Floats,
    size: Size,
    shape: tuple[int, int],
    keys: TerrainKeys,
    soil: Soil | None,
    seed: int,
    place: Place,
    notes: list[Note],
) -> Floats:
    heights, (x, y) = base if shape == base.shape else resample(base, size, shape), grid_lines(shape, size)
    if keys.dunes:
        repose = min(soil.repose_angle, SAND_REPOSE) if soil else SAND_REPOSE
        heights += dunes(keys.dunes, repose, feature_rng(keys, "dunes", seed), x, y, place / "dunes", notes)
    if keys.craters:
        heights += craters(keys.craters, feature_rng(keys, "craters", seed), x, y, place / "craters", notes)
    return heights
