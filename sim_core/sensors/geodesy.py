"""Positions on the WGS 84 ellipsoid."""

import math
from typing import NamedTuple

import numpy as np

from sim_core.description.data import Floats, Location

RADIUS = 6_378_137.0  # m, at the equator
FLATTENING = 1 / 298.257223563
ECCENTRICITY_SQUARED = FLATTENING * (2 - FLATTENING)


class Geodetic(NamedTuple):
    latitude: float  # rad
    longitude: float  # rad
    altitude: float  # m

    def earth_fixed(self) -> Floats:
        up = self.axes()[2]
        normal = RADIUS / math.sqrt(1 - ECCENTRICITY_SQUARED * up[2] ** 2)
        return up * (np.array([normal, normal, normal * (1 - ECCENTRICITY_SQUARED)]) + self.altitude)

    def axes(self) -> Floats:
        """Rows for east, north and up, in the Earth's frame."""
        sine, cosine = math.sin(self.latitude), math.cos(self.latitude)
        x, y = math.cos(self.longitude), math.sin(self.longitude)
        return np.array([[-y, x, 0.0], [-sine * x, -sine * y, cosine], [cosine * x, cosine * y, sine]])


def geodetic(point: Floats) -> Geodetic:
    """Of a point in the Earth's frame. Each pass gains over two digits."""
    x, y, z = point.tolist()
    reach = math.hypot(x, y)
    latitude = math.atan2(z, reach * (1 - ECCENTRICITY_SQUARED))
    for _ in range(6):
        sine = math.sin(latitude)
        root = math.sqrt(1 - ECCENTRICITY_SQUARED * sine**2)
        latitude = math.atan2(z + ECCENTRICITY_SQUARED * RADIUS / root * sine, reach)
    return Geodetic(latitude, math.atan2(y, x), reach * math.cos(latitude) + z * math.sin(latitude) - RADIUS * root)


def compass_axes(location: Location) -> Floats:
    """Rows for east, north and up at the origin, in the world's frame."""
    sine, cosine = math.sin(math.radians(location.heading_deg)), math.cos(math.radians(location.heading_deg))
    return np.array([[cosine, -sine, 0.0], [sine, cosine, 0.0], [0.0, 0.0, 1.0]])


def world_on_earth(location: Location) -> tuple[Floats, Floats]:
    """The position and rotation of the world's frame in the Earth's. Its x and y axes lie level at its origin."""
    origin = Geodetic(math.radians(location.latitude_deg), math.radians(location.longitude_deg), location.altitude)
    return origin.earth_fixed(), origin.axes().T @ compass_axes(location)
