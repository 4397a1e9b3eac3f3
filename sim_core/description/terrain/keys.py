"""The keys of a world's terrain."""

from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..schema.fields import (
    Coordinate,
    Length,
    Section,
    Text,
    WrongKeyError,
    ascending,
    count,
    named_file,
    one_of,
    shorthand,
    whole,
)
from ..schema.materials import SurfaceKeys
from ..soil import SoilSetting
from .grains import GrainKeys

SIDES = (0.01, 1e5)  # m, the least and the most

Model = Literal["rigid", "bekker", "rft", "dem"]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="Left out: the world's."), BeforeValidator(whole)]
Share = Annotated[float, Field(ge=0, le=1)]
Heading = Annotated[float, Field(ge=-360, le=360)]
Diameters = Annotated[tuple[Annotated[float, Field(ge=0.01, le=1e5)], ...], count(2), AfterValidator(ascending)]


class HeightmapKeys(Section):
    file: Text = Field(description="An image, GeoTIFF or .npy array, whose top is +y and whose left is -x.")
    height: float | None = Field(
        default=None,
        ge=0,
        le=1e4,
        description="Of the highest point above the lowest, in m. Left out: the file's own, or 1 for a picture.",
    )


class DuneKeys(Section):
    height: float = Field(default=1.0, ge=0.001, le=500, description="The most that a crest rises, in m.")
    wavelength: Length | None = Field(default=None, description="From crest to crest. Left out: 15 heights.")
    direction_deg: Heading = Field(default=0.0, description="Where the wind blows to, anticlockwise from +x.")
    lee_deg: float | None = Field(default=None, ge=1, le=50, description="Left out: the soil's angle of repose.")
    irregularity: Share = Field(default=0.5, description="0 gives straight ridges of one height.")
    seed: Seed | None = None


class CraterKeys(Section):
    density: float = Field(default=0.03, gt=0, le=1e3, description="Of craters wider than 1 m, per m^2.")
    count: Annotated[int, Field(ge=0), BeforeValidator(whole)] | None = Field(
        default=None, description="In place of density."
    )
    exponent: float = Field(default=2.0, ge=0.5, le=5, description="The number wider than D falls as D^-exponent.")
    diameter: Diameters | None = Field(default=None, description="The least and the most, from rim to rim.")
    depth_ratio: float = Field(default=0.15, gt=0, le=0.3, description="A fresh crater's depth over its diameter.")
    wear: Share = Field(default=1.0, description="Of the oldest. 0 leaves every crater fresh.")
    seed: Seed | None = None

    @model_validator(mode="after")
    def possible(self) -> "CraterKeys":
        if {"count", "density"} <= self.model_fields_set:
            raise WrongKeyError("count", "takes the place of `density`; keep one")
        return self


class RockKeys(SurfaceKeys):
    abundance: float = Field(default=0.05, ge=0.001, le=0.4, description="The share of the ground under rocks.")
    diameter: Diameters | None = Field(default=None, description="The least and the most.")
    buried: float = Field(default=0.3, ge=0, le=0.9, description="The share of a rock's height that is underground.")
    clearance: float = Field(default=0.5, ge=0, le=1e5, description="Left free around robots and loose objects, in m.")
    colour: Annotated[tuple[Share, ...], count(3, 4)] = (0.48, 0.42, 0.38)
    seed: Seed | None = None

    @model_validator(mode="after")
    def possible(self) -> "RockKeys":
        if self.diameter and self.diameter[0] == self.diameter[1]:
            raise WrongKeyError(
                "diameter", f"must be a range, such as [{self.diameter[0]:g}, {2 * self.diameter[0]:g}]"
            )
        return self


def parse_colour(text: str) -> tuple[int, ...]:
    from PIL import ImageColor

    if text.isdecimal() and len(text) <= 3 and int(text) <= 255:
        return (int(text),) * 3
    with suppress(ValueError):
        colour = ImageColor.getrgb(text.strip())[:3]
        if max(colour) <= 255:
            return colour
    raise WrongKeyError(text, 'is not a colour. Write "#ff8000", a name such as red, or a grey level up to 255')


def distinct_colours(soils: dict[str, Any]) -> dict[str, Any]:
    seen: dict[tuple[int, ...], str] = {}
    for text in soils:
        if (first := seen.setdefault(parse_colour(text), text)) != text:
            raise WrongKeyError(text, f"is the same colour as {first}; keep one")
    return soils


class SoilMapKeys(Section):
    file: Text = Field(description="An image that is stretched over the terrain, with +y at its top.")
    soils: Annotated[dict[str, SoilSetting], Field(max_length=32), AfterValidator(distinct_colours)] = Field(
        description='By colour: "#ff8000", a name such as red, or a grey level.'
    )

    @model_validator(mode="before")
    @classmethod
    def has_soils(cls, given: Any) -> Any:
        if isinstance(given, str) or (isinstance(given, dict) and "file" in given and not given.get("soils")):
            raise ValueError(
                'needs a `file` and its `soils`, such as {"#ff0000": clay}. Without the quotes, # starts a comment.'
            )
        return given


class PatchKeys(Section):
    soil: SoilSetting
    circle: Length | None = Field(default=None, description="Its radius.")
    rectangle: Annotated[tuple[Length, ...], count(2)] | None = Field(default=None, description="Full side lengths.")
    position: Annotated[tuple[Coordinate, ...], count(2)] = Field(default=(0.0, 0.0), description="Of its centre.")
    yaw_deg: Heading = 0.0

    @property
    def sides(self) -> tuple[float, ...]:
        return self.rectangle or (2 * (self.circle or 0.0),) * 2

    @model_validator(mode="after")
    def possible(self) -> "PatchKeys":
        if (self.circle is None) == (self.rectangle is None):
            raise ValueError("needs exactly one of `circle: radius` and `rectangle: [x, y]`")
        return self


class TerrainKeys(SurfaceKeys):
    model: Annotated[Model, one_of(*get_args(Model))] | None = Field(
        default=None, description="Left out: bekker if a soil is given, dem for grains with no size, otherwise rigid."
    )
    grains: GrainKeys | None = Field(default=None, description="For dem; with a `size`, a patch in other ground.")
    soil: SoilSetting | None = None
    soil_map: SoilMapKeys | None = None
    patches: tuple[PatchKeys, ...] = Field(default=(), max_length=200, description="Of other soils; later ones on top.")
    size: Annotated[tuple[Annotated[float, Field(ge=SIDES[0], le=SIDES[1])], ...], count(2)] | None = Field(
        default=None,
        description="Along x and y, centred on the origin. Left out: a GeoTIFF's own, [2, 1] for dem, or [50, 50].",
    )
    cell: float = Field(default=0.02, ge=0.001, le=10, description="The soil's resolution, in m.")
    heightmap: Annotated[HeightmapKeys, shorthand(str | HeightmapKeys, named_file)] | None = None
    slope_deg: float = Field(default=0.0, ge=-80, le=80, description="Rises towards +x.")
    dunes: DuneKeys | None = None
    craters: CraterKeys | None = None
    rocks: RockKeys | None = None
    spacing: Length | None = Field(default=None, description="Between the heights that dunes and craters are made of.")

    @property
    def ground_model(self) -> Model:
        only_grains = self.grains and not self.grains.model_fields_set & {"size", "position"}
        return self.model or ("bekker" if self.soil_keys else "dem" if only_grains else "rigid")

    @property
    def soil_keys(self) -> list[str]:
        return [key for key in ("soil", "soil_map", "patches") if getattr(self, key)]
