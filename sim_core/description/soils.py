"""Named soils, in the keys and SI units of a world file. docs/worlds.md gives the same table."""

from typing import NamedTuple


class NamedSoil(NamedTuple):
    n: float
    kc: float
    kphi: float
    cohesion: float
    friction_angle_deg: float
    shear_modulus: float
    density: float
    assumed: tuple[str, ...]  # the values that the sources do not give


SOILS = {
    # Wong, Theory of Ground Vehicles, table 2.3, which has no K or density. Where K is not assumed it is the value
    # for loose sand or for clay after Ding et al. 2015.
    "dry_sand": NamedSoil(1.1, 990, 1528.43e3, 1040, 28, 0.025, 1600, ("density",)),  # Land Locomotion Laboratory
    "sandy_loam": NamedSoil(0.7, 5270, 1515.04e3, 1720, 29, 0.025, 1500, ("shear_modulus", "density")),  # 15% moist
    "clay": NamedSoil(0.5, 13190, 692.15e3, 4140, 13, 0.006, 1700, ("density",)),  # Thailand, 38% moist
    "snow": NamedSoil(1.6, 4370, 196.72e3, 1030, 19.7, 0.04, 300, ("shear_modulus", "density")),  # U.S.
    # Lunar Sourcebook, table 9.14
    "lunar": NamedSoil(1.0, 1400, 820e3, 170, 35, 0.018, 1500, ("density",)),
}
