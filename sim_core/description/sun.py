"""The light that cameras see by."""

import math
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from .data import Sun
from .fields import Section, count
from .spatial import triple

# By the named gravity; our own estimates. With no air, only the ground lights a shadow.
SKIES = {"moon": Sun(sky_light=0.04, sky_colour=(0.0, 0.0, 0.0)), "mars": Sun(sky_colour=(0.78, 0.62, 0.47))}

Tint = Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], count(3)]


class SunKeys(Section):
    """What is left out is as the SDF world has it, or as is usual under the named gravity."""

    azimuth_deg: float | None = Field(default=None, ge=-360, le=360, description="From north (+y) towards east (+x).")
    elevation_deg: float | None = Field(default=None, ge=-90, le=90, description="Above the horizon.")
    brightness: float | None = Field(default=None, ge=0, le=1e3, description="1 is usual.")
    colour: Tint | None = None
    shadows: bool | None = None
    sky_light: float | None = Field(default=None, ge=0, le=1e3, description="In the units of `brightness`.")
    sky_colour: Tint | None = None


def build_sun(keys: SunKeys, described: Sun | None, planet: str) -> Sun:
    given = keys.model_dump(exclude_none=True)
    for angle in ("azimuth", "elevation"):
        if f"{angle}_deg" in given:
            given[angle] = math.radians(given.pop(f"{angle}_deg"))
    given |= {key: triple(given[key]) for key in ("colour", "sky_colour") if key in given}
    return replace(described or SKIES.get(planet, Sun()), **given)
