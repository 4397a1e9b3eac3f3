"""Which soil lies where, from a painted map and from typed patches."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..data import Note, Soil, Terrain
from ..errors import DescriptionError, Place
from ..files.packages import Packages
from ..geometry.grids import MOST_SIDE, edges
from ..soil import SoilKeys, build_soil
from .keys import PatchKeys, SoilMapKeys, TerrainKeys, parse_colour
from .painting import read_labels

SoilMap = NDArray[np.uint8]
Numbering = Callable[[SoilKeys, Place], int]

MOST_SOILS = 64
PATCH_PIXELS = 100  # across the smallest patch, if the cell and the limit allow


def build_soil_map(
    keys: TerrainKeys, soil: Soil, terrain: Terrain, place: Place, packages: Packages, notes: list[Note]
) -> tuple[tuple[Soil, ...], SoilMap | None]:
    """The soils beside the terrain's own, and the map of data.Terrain."""
    soils = [soil]

    def number(soil_keys: SoilKeys, where: Place) -> int:
        if (other := build_soil(soil_keys, keys.cell, where, packages, notes)) not in soils:
            soils.append(other)
        if len(soils) > MOST_SOILS:
            raise where.error(f"is past the limit of {MOST_SOILS} soils in a world")
        return soils.index(other)

    grid = np.zeros((1, 1), dtype=np.uint8)
    if keys.soil_map:
        grid = read_map(keys.soil_map, number, place / "soil_map", packages, notes)
    if keys.patches:
        pixel = max(keys.cell, min(min(patch.sides) for patch in keys.patches) / PATCH_PIXELS)
        for axis, side in enumerate(terrain.size[::-1]):
            parts = min(math.ceil(side / pixel / grid.shape[axis] - 1e-9), MOST_SIDE // grid.shape[axis])
            grid = grid.repeat(max(parts, 1), axis)
    for index, patch in enumerate(keys.patches):
        where = place / "patches" / index
        paint(grid, terrain, patch, number(patch.soil, where / "soil"), where)
    return (tuple(soils[1:]), grid) if len(soils) > 1 else ((), None)


def read_map(keys: SoilMapKeys, number: Numbering, place: Place, packages: Packages, notes: list[Note]) -> SoilMap:
    numbers = [number(soil, place / "soils" / colour) for colour, soil in keys.soils.items()]
    with (place / "file").blame():
        file = packages.locate(keys.file, place.file.parent)
        try:
            labels = read_labels(file, np.array([parse_colour(colour) for colour in keys.soils], dtype=float))
        except DescriptionError as error:
            raise DescriptionError(f"{file} cannot be used as a soil map: {error}") from None
    for label, colour in enumerate(keys.soils):
        if not (labels == label).any():
            notes.append(Note("ignored", f"terrain.soil_map.soils: {colour}, which is nowhere in {file.name}"))
    return np.array([*numbers, 0], dtype=np.uint8)[labels[::-1]]  # a transparent pixel's label is -1


def paint(grid: SoilMap, terrain: Terrain, patch: PatchKeys, number: int, place: Place) -> None:
    """Sets the pixels whose centres are in the patch."""
    size = terrain.size
    east, north = (
        ((np.arange(count) + 0.5) / count - 0.5) * side - centre
        for count, side, centre in zip(grid.shape[::-1], size, np.subtract(patch.position, terrain.centre), strict=True)
    )
    reach = math.hypot(*patch.sides) / 2
    columns, rows = (slice(*np.searchsorted(line, (-reach, reach))) for line in (east, north))
    x, y = east[columns].astype(np.float32), north[rows, None].astype(np.float32)
    if patch.circle is not None:
        inside = x**2 + y**2 <= patch.circle**2
    else:
        cos, sin = math.cos(math.radians(patch.yaw_deg)), math.sin(math.radians(patch.yaw_deg))
        inside = (np.abs(x * cos + y * sin) <= patch.sides[0] / 2) & (np.abs(y * cos - x * sin) <= patch.sides[1] / 2)
    if not inside.any():
        raise place.error(
            f"covers no ground. The terrain ends at {edges(terrain)}, and its soils are "
            f"mapped in squares of {size[0] / grid.shape[1]:.3g} m. Move the patch, or make it larger."
        )
    grid[rows, columns][inside] = number
