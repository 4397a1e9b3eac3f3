"""What follows from a soil's density, friction and cohesion: its law of pressure, and how gravity changes that law.

A strip of width b at depth z bears c Nc + w z Nq + w b Ngamma / 2, for the cohesion c and the unit weight w. Nc and
Nq are Prandtl's (1920) and Reissner's (1924), and Ngamma is Vesic's (1973). Real soil reaches that only once it has
given way, so the law is the power of z that starts from nothing and meets it at z = b / 2. That depth, the exponent and
an added term for friction are empirical. They suit plate tests only: Bendix's, Pavlov's, Oravec's and Wong's table 2.3.
"""

import math
from dataclasses import replace

import numpy as np

from ..data import Soil

USUAL_WIDTH = 0.1  # m, about which Bekker's law matches Reece's
FULL_DEPTH = 0.5  # of the width
SHALLOW_FRICTION = 70.0  # times tan(phi), added to Nq. Sand near its surface is stronger than a shear box finds it.
USUAL_PRESSURE = 2e4  # Pa, at which the shares of friction and cohesion in the strength are judged
CLAY_EXPONENT = 0.1  # of a soil with no friction
SAND_EXPONENTS = (35.0, 47.5), (1.0, 0.5)  # by the friction angle in degrees; dense sand bears most of its load early
CLAY_SHEAR = 0.006  # m; this and the next are the values of K that Wong gives for clay, and for loose and firm sand
SAND_SHEARS = (28.0, 40.0), (0.025, 0.01)
STEEPEST = math.radians(50)  # where tables of the factors end; they grow without bound


def bearing_factors(friction_angle: float) -> tuple[float, float, float]:
    """Nc, Nq and Ngamma."""
    angle = min(max(friction_angle, 1e-6), STEEPEST)
    surcharge = math.exp(math.pi * math.tan(angle)) * math.tan(math.pi / 4 + angle / 2) ** 2
    return (surcharge - 1) / math.tan(angle), surcharge, 2 * (surcharge + 1) * math.tan(angle)


def bearing_capacity(soil: Soil, width: float, depth: float, gravity: float) -> float:
    """Pa, of a strip, by the theory alone."""
    cohesive, surcharge, weight = bearing_factors(soil.friction_angle)
    return soil.cohesion * cohesive + soil.density * gravity * (depth * surcharge + 0.5 * width * weight)


def weight_factor(friction_angle: float) -> float:
    """What a plate bears at half its width in soil with no cohesion, over the weight of the soil beside it."""
    _, surcharge, weight = bearing_factors(friction_angle)
    return surcharge + weight / (2 * FULL_DEPTH) + SHALLOW_FRICTION * math.tan(min(friction_angle, STEEPEST))


def gravity_factor(soil: Soil, gravity: float) -> float:
    """Bekker's pressure in this gravity, over that where it was measured. Only the part due to weight changes.

    Reece's law has the weight in it already. No soil would lie in a weightless world, so there it is taken as given.
    """
    if soil.law == "reece" or soil.gravity is None or gravity == 0.0:
        return 1.0
    return bearing_ratio(soil.cohesion, soil.friction_angle, soil.density, gravity, soil.gravity)


def bearing_ratio(cohesion: float, friction_angle: float, density: float, gravity: float, other: float) -> float:
    """What a plate bears in one gravity, over what it bears in another."""
    sticking = cohesion * bearing_factors(friction_angle)[0]
    mass = density * FULL_DEPTH * USUAL_WIDTH * weight_factor(friction_angle)
    return (sticking + mass * gravity) / (sticking + mass * other)


def _between(soil: Soil, sands: tuple[tuple[float, ...], tuple[float, ...]], clay: float) -> float:
    """From a sand's value, by its friction angle, towards a clay's, by the cohesion's share of the strength."""
    sand = float(np.interp(math.degrees(soil.friction_angle), *sands))
    strength = soil.cohesion + USUAL_PRESSURE * math.tan(soil.friction_angle)
    return sand + (clay - sand) * (soil.cohesion / strength if strength else 0.0)


def usual_shear_modulus(soil: Soil) -> float:
    return _between(soil, SAND_SHEARS, CLAY_SHEAR)


def with_bearing(soil: Soil) -> Soil:
    """With n, kc and kphi, for its own law and gravity, from its strength."""
    assert soil.gravity is not None
    n = _between(soil, SAND_EXPONENTS, CLAY_EXPONENT)
    kc = bearing_factors(soil.friction_angle)[0] / FULL_DEPTH**n
    kphi = weight_factor(soil.friction_angle) * FULL_DEPTH ** (1 - n)
    if soil.law == "bekker":  # c kc / b^n is split into a part that goes as 1 / b, and a part that is constant
        sticking, scale = soil.cohesion * kc, USUAL_WIDTH ** (1 - n)
        weighing = soil.density * soil.gravity * kphi
        kc, kphi = n * sticking * scale, ((1 - n) * sticking / USUAL_WIDTH + weighing) * scale
    return replace(soil, n=n, kc=kc, kphi=kphi)
