"""Refuses a bed of grains that could not run, and names the value that would."""

import math

from sim_core.host.memory import memory_at_hand

from .errors import Place
from .grain_data import STABLE_SHARE, Grains

BYTES_PER_SPHERE = 950
NARROWEST = 4  # of the largest grain's diameters
SHALLOWEST = 3
DEEP_OVERLAP = 0.015  # of the radius. At 0.04, a bed lay still at 0.3 of the Rayleigh time and trembled at 0.4.
MOST_OVERLAP = 0.1  # of the radius, between grains at rest


def rounded(value: float, *, up: bool) -> str:
    """To two figures, on the side that works."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return f"{(math.ceil(value / unit - 1e-9) if up else math.floor(value / unit + 1e-9)) * unit:g}"


def memory_for(grains: Grains) -> float:
    return BYTES_PER_SPHERE * grains.count * grains.spheres_each


def check_grains(grains: Grains, gravity: float, place: Place, size_place: Place) -> None:
    """`place` is that of the grains' keys."""
    _check_room(grains, place, size_place)
    _check_memory(grains, place)
    _check_overlap(grains, gravity, place)
    if grains.timestep is not None and grains.timestep > (longest := stable_substep(grains, gravity)):
        raise (place / "timestep").error(
            f"{grains.timestep:g} s is unstable for these grains, whose Rayleigh time is {grains.rayleigh_time:.3g} s. "
            f"Make it at most {rounded(longest, up=False)}, or leave it out. Larger or softer grains allow more."
        )


def stable_substep(grains: Grains, gravity: float) -> float:
    """A contact rings faster as the fourth root of its overlap, which tells at the floor of a very soft bed."""
    overlap = (gravity * grains.column_mass(grains.depth) / grains.force_for(1.0)) ** (2 / 3)
    return grains.rayleigh_time * STABLE_SHARE / float(max(overlap / DEEP_OVERLAP, 1.0) ** 0.25)


def _check_room(grains: Grains, place: Place, size_place: Place) -> None:
    diameter = 2 * grains.reach
    radius = grains.radius * min(min(grains.size) / NARROWEST, grains.depth / SHALLOWEST) / diameter
    sides = (("wide", min(grains.size), NARROWEST, size_place), ("deep", grains.depth, SHALLOWEST, place / "depth"))
    for word, length, least, where in sides:
        if length < least * diameter * (1 - 1e-9):
            raise where.error(
                f"a bed {length:g} m {word} is less than {least} grains {word}, as they are {diameter:.3g} m across. "
                f"Make it at least {rounded(least * diameter, up=True)}, or the grains' `radius` at most "
                f"{rounded(radius, up=False)}. The unit is m."
            )


def _check_memory(grains: Grains, place: Place) -> None:
    needed, at_hand = memory_for(grains), memory_at_hand()
    if needed <= at_hand:
        return
    (length, width), excess = grains.size, needed / (0.9 * at_hand)  # what is available drifts
    narrowest, radius = NARROWEST * 2 * grains.reach, grains.radius * excess ** (1 / 3)
    short = max(min(length, width) / math.sqrt(excess), 1.1 * narrowest)
    sides = [short, length * width / excess / short][:: 1 if length <= width else -1]
    ways = []
    if (radius / grains.radius) * 2.2 * grains.reach <= min(min(grains.size) / NARROWEST, grains.depth / SHALLOWEST):
        ways.append(f"a `radius` of {rounded(radius, up=True)}")
    if min(sides) >= 1.1 * narrowest:
        ways.append(f"a `size` of [{', '.join(rounded(side, up=False) for side in sides)}]")
    raise place.error(
        f"{length:g} x {width:g} x {grains.depth:g} m holds about {grains.count:,} grains of radius "
        f"{grains.radius:g} m, which need {needed / 1e9:,.1f} GB, and {at_hand / 1e9:,.1f} GB of memory is at hand. "
        f"It would fit with {' or '.join(ways) or 'a lesser `depth`'}. "
        "Other ground can hold a patch of grains: give `grains.size`, and another `model`."
    )


def _check_overlap(grains: Grains, gravity: float, place: Place) -> None:
    """By Hertz's law between two grains, under the weight of a column of them, or their own cohesion."""
    bearable, weight = grains.force_for(MOST_OVERLAP), gravity * grains.column_mass(grains.depth)
    if weight > bearable:
        raise (place / "youngs_modulus").error(
            f"grains of {grains.youngs_modulus:g} Pa would be squashed by more than {MOST_OVERLAP:.0%} of their radius "
            f"under {grains.depth:g} m of the bed. Make it at least "
            f"{rounded(grains.youngs_modulus * weight / bearable, up=True)}. The unit is Pa."
        )
    if (pull := math.pi * grains.cohesion * grains.radius) > bearable:
        raise (place / "cohesion").error(
            f"{grains.cohesion:g} would pull grains into each other by more than {MOST_OVERLAP:.0%} of their radius. "
            f"Make it at most {rounded(grains.cohesion * bearable / pull, up=False)}, or raise `youngs_modulus`. "
            "The unit is J/m^2, not Pa."
        )
