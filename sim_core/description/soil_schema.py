"""The keys of a soil."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from .errors import suggest
from .fields import Label, Reflectivity, Section, Text, count, one_of, shorthand
from .soils import SOILS, UNITS


def name_or_file(given: str) -> str:
    if given not in SOILS and not re.search(r"/|\.(ya?ml|json)$", given, re.IGNORECASE):
        raise ValueError(f"there is no soil named {given!r}, and a file's name ends in .yaml. {suggest(given, SOILS)}")
    return given


SoilName = Annotated[Text, AfterValidator(name_or_file), Field(examples=list(SOILS))]


class SoilKeys(Section):
    """A soil's constants, in SI units. Those left out are the base's."""

    base: SoilName | None = Field(default=None, description="A library soil or a soil file. Left out: dry_sand.")
    name: Annotated[Text, Field(max_length=100)] | None = None
    law: Annotated[Literal["bekker", "reece"], one_of("bekker", "reece")] | None = Field(
        default=None, description="Of pressure against sinkage."
    )
    n: float | None = Field(default=None, ge=0.05, le=3, description="Sinkage exponent.")
    kc: float | None = Field(default=None, ge=-1e12, le=1e12, description="N/m^(n+1); a pure number in Reece's law.")
    kphi: float | None = Field(default=None, ge=-1e12, le=1e12, description="N/m^(n+2); a pure number in Reece's law.")
    cohesion: float | None = Field(default=None, ge=0, le=1e8, description="Pa")
    friction_angle_deg: float | None = Field(default=None, ge=0, le=80)
    shear_modulus: float | None = Field(default=None, ge=1e-5, description="Janosi and Hanamoto's K, in m.")
    density: float | None = Field(default=None, gt=0, description="Bulk, in kg/m^3.")
    repose_angle_deg: float | None = Field(default=None, gt=0, le=89, description="The steepest that a heap stands.")
    compressibility: float | None = Field(
        default=None, ge=0, le=1, description="The share of a rut's volume that is packed down and not heaped."
    )
    rft_modulus: float | None = Field(
        default=None, gt=0, le=1e12, description="N/m^3 on Earth. Left out: from the density and the friction angle."
    )
    colour: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], count(3, 4)] | None = None
    label: Label | None = Field(default=None, description="For segmentation. Left out: its name.")
    reflectivity: Reflectivity | None = None
    uncertainty: dict[Annotated[str, one_of(*UNITS)], Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict, description="Standard errors by key, as `grouser soil fit` records them."
    )


def named_soil(given: Any) -> Any:
    return {"base": name_or_file(given)} if isinstance(given, str) else given


SoilSetting = Annotated[SoilKeys, shorthand(SoilName | SoilKeys, named_soil)]
