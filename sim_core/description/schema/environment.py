"""Where on its planet a world lies, and the air, magnetic field, weather and light there."""

import math
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ..data import AIR_DENSITIES, AIR_PRESSURES, Sun, Weather
from ..geometry.spatial import triple
from .fields import Section, Share, count

LIQUID = 500.0  # kg/m^3; a denser "air" is water or the like
STRONGEST_FIELD = 0.01  # T; so a number that was meant in microtesla or gauss is refused

MagneticField = Annotated[tuple[Annotated[float, Field(ge=-STRONGEST_FIELD, le=STRONGEST_FIELD)], ...], count(3)]


class LocationKeys(Section):
    """Where the world's origin is, on WGS 84."""

    latitude_deg: float = Field(default=0.0, ge=-90, le=90, description="Positive is north.")
    longitude_deg: float = Field(default=0.0, ge=-180, le=360, description="Positive is east.")
    altitude: float = Field(default=0.0, ge=-12_000, le=100_000, description="m above the ellipsoid.")
    heading_deg: float = Field(default=0.0, ge=-360, le=360, description="Of the x axis, from east towards north.")
    sky_time: float = Field(default=0.0, ge=0, le=1e9, description="s that the satellites have flown by time zero.")


class WeatherKeys(Section):
    """It is the same everywhere, and dims a lidar's echoes."""

    visibility: float | None = Field(default=None, ge=0.1, description="m, through dust or fog. Left out: clear.")
    rain_mm_per_hour: float = Field(default=0.0, ge=0, le=500, description="The rate of rain.")
    backscatter: float = Field(
        default=Weather.backscatter, ge=0, le=1, description="The reflectivity of the particles that a beam meets."
    )


def usual_pressure(planet: str, density: float | None) -> float:
    """Thinner or thicker air is taken to be as warm as the planet's own. A liquid lies under the planet's air."""
    if density is None or density > LIQUID:
        return AIR_PRESSURES[planet]
    like = planet if AIR_DENSITIES[planet] else "earth"
    return AIR_PRESSURES[like] * density / AIR_DENSITIES[like]


# By the named gravity; our own estimates. With no air, only the ground lights a shadow.
SKIES = {"moon": Sun(sky_light=0.04, sky_colour=(0.0, 0.0, 0.0)), "mars": Sun(sky_colour=(0.78, 0.62, 0.47))}

Tint = Annotated[tuple[Share, ...], count(3)]


class SunKeys(Section):
    """What is left out is as the SDF world has it, or as is usual under the named gravity."""

    azimuth_deg: float | None = Field(
        default=None, ge=-360, le=360, description="From north (+y) towards east (+x). Usually 200."
    )
    elevation_deg: float | None = Field(
        default=None, ge=-90, le=90, description="Above the horizon; below it there is no sunlight. Usually 45."
    )
    brightness: float | None = Field(default=None, ge=0, le=1e3, description="1 is usual.")
    colour: Tint | None = Field(default=None, description="[r, g, b]. Usually white.")
    shadows: bool | None = Field(default=None, description="Usually true.")
    sky_light: float | None = Field(
        default=None, ge=0, le=1e3, description="In the units of `brightness`. Usually 0.35, or 0.04 on the Moon."
    )
    sky_colour: Tint | None = Field(
        default=None, description="As it is seen. Usually blue, black on the Moon and tan on Mars."
    )


def build_sun(keys: SunKeys, described: Sun | None, planet: str) -> Sun:
    given = keys.model_dump(exclude_none=True)
    for angle in ("azimuth", "elevation"):
        if f"{angle}_deg" in given:
            given[angle] = math.radians(given.pop(f"{angle}_deg"))
    given |= {key: triple(given[key]) for key in ("colour", "sky_colour") if key in given}
    return replace(described or SKIES.get(planet, Sun()), **given)
