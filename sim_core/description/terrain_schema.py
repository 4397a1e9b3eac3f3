"""The keys of a world's terrain."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .errors import suggest
from .fields import Section, Text, count, named_file, one_of, shorthand
from .material_schema import SurfaceKeys
from .soils import SOILS

SAND = SOILS["dry_sand"]


class SoilKeys(Section):
    """Bekker-Wong and Janosi-Hanamoto constants in SI units. Those left out are dry_sand's."""

    n: float = Field(default=SAND.n, ge=0.05, le=3, description="Sinkage exponent.")
    kc: float = Field(default=SAND.kc, ge=-1e12, le=1e12, description="N/m^(n+1)")
    kphi: float = Field(default=SAND.kphi, ge=-1e12, le=1e12, description="N/m^(n+2)")
    cohesion: float = Field(default=SAND.cohesion, ge=0, le=1e8, description="Pa")
    friction_angle_deg: float = Field(default=SAND.friction_angle_deg, ge=0, le=80)
    shear_modulus: float = Field(
        default=SAND.shear_modulus, ge=1e-5, le=1, description="Janosi and Hanamoto's K, in m."
    )
    density: float = Field(default=SAND.density, ge=1, le=25_000, description="kg/m^3")


def named_soil(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given not in SOILS:
        raise ValueError(f"there is no soil named {given!r}. {suggest(given, SOILS)}")
    return {key: getattr(SOILS[given], key) for key in SoilKeys.model_fields}


class HeightmapKeys(Section):
    file: Text = Field(description="An image whose top is +y and whose left is -x.")
    height: float = Field(default=1.0, ge=0, le=1e4, description="Of the brightest pixel above the darkest, in m.")


class TerrainKeys(SurfaceKeys):
    model: Annotated[Literal["rigid", "bekker"], one_of("rigid", "bekker")] | None = Field(
        default=None, description="Left out: bekker if a soil is given, otherwise rigid."
    )
    soil: Annotated[SoilKeys, shorthand(Literal[tuple(SOILS)] | SoilKeys, named_soil)] | None = None
    size: Annotated[tuple[Annotated[float, Field(ge=0.01, le=1e5)], ...], count(2)] = Field(
        default=(50.0, 50.0), description="Along x and y, centred on the origin."
    )
    cell: float = Field(default=0.02, ge=0.001, le=10, description="The soil's resolution, in m.")
    heightmap: Annotated[HeightmapKeys, shorthand(str | HeightmapKeys, named_file)] | None = None
    slope_deg: float = Field(default=0.0, ge=-80, le=80, description="Rises towards +x.")
