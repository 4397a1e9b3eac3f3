"""The keys of a world's terrain."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from ..data import TerrainModel
from ..schema.fields import Length, Section, Text, count, named_file, shorthand
from ..schema.materials import SurfaceKeys
from ..soil import SoilSetting
from .continuum import Cell, ContinuumKeys, Depth
from .grains import GrainKeys
from .landforms import CraterKeys, DuneKeys
from .piles import MOST_PILES, PileKeys
from .rocks import RockKeys
from .soil_map import PatchKeys, SoilMapKeys

SIDES = (0.01, 1e5)  # m, the least and the most


class HeightmapKeys(Section):
    file: Text = Field(description="An image, an elevation model or a .npy array. Its top is +y, and its left -x.")
    height: float | None = Field(
        default=None,
        ge=0,
        le=1e4,
        description="Of the highest point above the lowest, in m. Left out: the file's own, or 1 for a picture.",
    )


def is_patch(keys: GrainKeys | ContinuumKeys | None) -> bool:
    return keys is not None and bool(keys.model_fields_set & {"size", "position"})


def is_named(collision: str, ground: Collection[str]) -> bool:
    """Whether the key `ground` lists a collision, given as model::link::collision, or its link or its model."""
    return any(f"{collision}::".startswith(f"{each}::") for each in ground)


class TerrainKeys(SurfaceKeys):
    model: TerrainModel | None = Field(
        default=None,
        description="Left out: mpm for piles, or a continuum with no size; bekker if a soil is given; dem for grains "
        "with no size; otherwise rigid.",
    )
    grains: GrainKeys | None = Field(default=None, description="For dem; with a `size`, a patch in other ground.")
    continuum: ContinuumKeys | None = Field(
        default=None, description="For mpm; with a `size`, a patch of it in other ground."
    )
    piles: tuple[PileKeys, ...] = Field(
        default=(), max_length=MOST_PILES, description="Of continuum soil. Where they overlap, the first has the place."
    )
    soil: SoilSetting | None = Field(
        default=None, description="A library soil, a soil file or a mapping. Left out: dry_sand."
    )
    soil_map: SoilMapKeys | None = Field(default=None, description="An image of where other soils lie.")
    patches: tuple[PatchKeys, ...] = Field(default=(), max_length=200, description="Of other soils; later ones on top.")
    size: Annotated[tuple[Annotated[float, Field(ge=SIDES[0], le=SIDES[1])], ...], count(2)] | None = Field(
        default=None,
        description="Along x and y, about the origin. Left out: an elevation model's, [2, 1] for dem, or [50, 50].",
    )
    cell: Cell = Field(default=0.02, description="The soil's resolution, in m.")
    depth: Depth | None = Field(
        default=None,
        description="Of soil over rigid ground, in m. Left out: bottomless, but 0.3 for mpm and 0.15 for dem. "
        "For mpm, 0 leaves only the piles.",
    )
    heightmap: Annotated[HeightmapKeys, shorthand(str | HeightmapKeys, named_file)] | None = Field(
        default=None, description="A file, or a mapping. Left out: flat."
    )
    slope_deg: float = Field(default=0.0, ge=-80, le=80, description="Rises towards +x, through the origin.")
    dunes: DuneKeys | None = Field(default=None, description="{} takes every default.")
    craters: CraterKeys | None = Field(default=None, description="{} takes every default.")
    rocks: RockKeys | None = Field(default=None, description="{} takes every default.")
    spacing: Length | None = Field(
        default=None,
        description="m between the heights that dunes, craters or an SDF world's mesh are made into. Left out: 0.2, but"
        " giving the longer side 256 to 1,024 squares; for a mesh, what its triangles and size call for.",
    )

    @property
    def ground_model(self) -> TerrainModel:
        if self.model:
            return self.model
        if (self.piles or self.continuum) and not is_patch(self.continuum):
            return "mpm"
        return "bekker" if self.soil_keys else "dem" if self.grains and not is_patch(self.grains) else "rigid"

    @property
    def soil_keys(self) -> list[str]:
        return [key for key in ("soil", "soil_map", "patches") if getattr(self, key)]
