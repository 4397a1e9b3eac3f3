"""Where on its planet a world lies, and the air pressure and magnetic field there."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from .fields import AIR_DENSITIES, Section, count

# Pa at altitude zero: the standard atmosphere's, and that of NASA Glenn's model of Mars
AIR_PRESSURES = {"earth": 101_325.0, "moon": 0.0, "mars": 699.0}
LIQUID = 500.0  # kg/m^3; a denser "air" is water or the like
EARTH_FIELD = 5.5645e-6, 22.8758e-6, -42.3884e-6  # T, east, north and up; the default of SDF's <magnetic_field>
STRONGEST_FIELD = 0.01  # T; so a number that was meant in microtesla or gauss is refused

MagneticField = Annotated[tuple[Annotated[float, Field(ge=-STRONGEST_FIELD, le=STRONGEST_FIELD)], ...], count(3)]


@dataclass(frozen=True)
class Location:
    """Of the world's origin, on WGS 84."""

    latitude_deg: float = 0.0
    longitude_deg: float = 0.0
    altitude: float = 0.0  # m
    heading_deg: float = 0.0  # of the world's x axis, from east towards north
    sky_time: float = 0.0  # s that the satellites have flown by time zero


class LocationKeys(Section):
    """Where the world's origin is, on WGS 84."""

    latitude_deg: float = Field(default=0.0, ge=-90, le=90)
    longitude_deg: float = Field(default=0.0, ge=-180, le=360)
    altitude: float = Field(default=0.0, ge=-12_000, le=100_000, description="m above the ellipsoid.")
    heading_deg: float = Field(default=0.0, ge=-360, le=360, description="Of the x axis, from east towards north.")
    sky_time: float = Field(default=0.0, ge=0, le=1e9, description="s that the satellites have flown by time zero.")


def usual_pressure(planet: str, density: float | None) -> float:
    """Thinner or thicker air is taken to be as warm as the planet's own. A liquid lies under the planet's air."""
    if density is None or density > LIQUID:
        return AIR_PRESSURES[planet]
    like = planet if AIR_DENSITIES[planet] else "earth"
    return AIR_PRESSURES[like] * density / AIR_DENSITIES[like]
