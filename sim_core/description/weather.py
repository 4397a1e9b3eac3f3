"""Dust, fog and rain, which only a lidar's light feels."""

import math
from dataclasses import dataclass

import numpy as np

WAVELENGTH = 905.0  # nm, of most lidars


@dataclass(frozen=True)
class Weather:
    visibility: float = math.inf  # m, through dust or fog, to a contrast of 2%
    rain_mm_per_hour: float = 0.0
    backscatter: float = 0.002  # the reflectivity of a surface that would echo as the particles in a beam do

    @property
    def extinction(self) -> float:
        """In 1/m, by ITU-R P.1814: Kim's law for visibility, and the power law for rain with exponential drop sizes."""
        exponent = float(np.interp(self.visibility, (500.0, 1000.0, 6000.0), (0.0, 0.5, 1.3)))
        haze = math.log(50.0) / self.visibility * (550.0 / WAVELENGTH) ** exponent
        decibels_per_kilometre = 1.2924 * self.rain_mm_per_hour**0.6436
        return float(haze + decibels_per_kilometre * math.log(10.0) / 1e4)
