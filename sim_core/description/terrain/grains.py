"""A bed of grains: its keys, and the checks that refuse one that could not run and name the value that would."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sim_core.host.memory import memory_at_hand

from ..data import STABLE_SHARE, Grains
from ..errors import Place, suggest
from ..schema.fields import Length, Modest, Point, Section, Seed, WrongKeyError, count, in_metres, shorthand, whole
from .clumps import MOST_SPHERES, SHAPES, build_clump

SOFTEST = 3e5  # Pa; steel's modulus, in MPa, is just below it
BYTES_PER_SPHERE = 1250  # while it is awake, with what undoing a step needs
NARROWEST = 4  # of the largest grain's diameters
SHALLOWEST = 3
DEEP_OVERLAP = 0.015  # of the radius. At 0.04, a bed lay still at 0.3 of the Rayleigh time and trembled at 0.4.
MOST_OVERLAP = 0.1  # of the radius, between grains at rest


def in_pascals(value: float) -> float:
    if value < SOFTEST:
        raise ValueError(
            f"{value:g} is below {SOFTEST:g} Pa. The unit is Pa; for {value:g} MPa, write {value * 1e6:g}. "
            f"The usual value is {Grains.youngs_modulus:g}"
        )
    return value


def in_kilograms(value: float) -> float:
    if value < 25:
        raise ValueError(f"{value:g} is below 25 kg/m^3. For {value:g} g/cm^3, write {value * 1e3:g}")
    return value


def a_share(most: float) -> AfterValidator:
    def check(value: float) -> float:
        if value > most:
            advice = f". For {value:g}%, write {value / 100:g}" if 1 < value <= 100 * most else ""
            raise ValueError(f"must be at most {most:g}; found {value:g}{advice}")
        return value

    return AfterValidator(check)


def a_coefficient(value: float) -> float:
    if value > 5:
        advice = f". For {value:g} degrees, write {math.tan(math.radians(value)):.2g}" if value < 75 else ""
        raise ValueError(f"is a coefficient, and must be at most 5; found {value:g}{advice}")
    return value


def named_clump(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given not in SHAPES:
        raise ValueError(f"{given!r} is neither a list of [x, y, z, radius] nor a shape. {suggest(given, SHAPES)}")
    return SHAPES[given]


Coefficient = Annotated[float, Field(ge=0), AfterValidator(a_coefficient)]
Density = Annotated[float, Field(gt=0, le=25_000), AfterValidator(in_kilograms)]
Spheres = Annotated[tuple[Annotated[tuple[Modest, ...], count(4)], ...], count(1, MOST_SPHERES)]


class GrainKeys(Section):
    radius: Annotated[float, Field(ge=1e-5), in_metres(0.25)] = Field(
        default=Grains.radius, description="In m. A clump has the volume of a sphere of this radius."
    )
    spread: Annotated[float, Field(ge=0), a_share(0.6)] = Field(
        default=Grains.spread, description="Radii are drawn evenly from radius (1 - spread) to radius (1 + spread)."
    )
    clump: Annotated[Spheres, shorthand(Literal[tuple(SHAPES)] | Spheres, named_clump)] | None = Field(
        default=None, description="A grain's shape: a name, or spheres as [x, y, z, radius] at any scale."
    )
    density: Density = Field(default=Grains.density, description="Of a grain, in kg/m^3.")
    youngs_modulus: Annotated[float, Field(gt=0, le=2e12), AfterValidator(in_pascals)] = Field(
        default=Grains.youngs_modulus, description="In Pa. The substep shrinks as its square root."
    )
    poisson: float = Field(default=Grains.poisson, ge=0, le=0.5, description="Poisson's ratio.")
    friction: Coefficient = Field(default=Grains.friction, description="Among grains, and on the floor.")
    restitution: Annotated[float, Field(ge=0.01), a_share(1)] = Field(
        default=Grains.restitution, description="Rebound speed over impact speed."
    )
    rolling_friction: Coefficient = Field(
        default=Grains.rolling_friction, description="The greatest torque, over normal force times reduced radius."
    )
    cohesion: float = Field(default=Grains.cohesion, ge=0, description="The work of parting two grains, in J/m^2.")
    wall_friction: Coefficient | None = Field(default=None, description="Of the four sides. Left out: `friction`.")
    size: Annotated[tuple[Length, ...], count(2)] | None = Field(
        default=None, description="Of a patch of grains in other ground, along x and y."
    )
    position: Point = Field(default=(0.0, 0.0), description="Of its middle.")
    depth: Annotated[float, Field(ge=1e-4), in_metres(10)] = Field(default=Grains.depth, description="In m.")
    packing: Annotated[float, Field(ge=0.2), a_share(0.75)] | None = Field(
        default=None, description="The share of the bed that is solid. Left out: as the grains fall."
    )
    bulk_density: Density | None = Field(default=None, description="Of the bed, in kg/m^3; in place of packing.")
    seed: Seed | None = Field(default=None, description="Left out: the world's.")
    timestep: float | None = Field(
        default=None, ge=1e-10, description="The longest substep, in s. Left out: at most a fifth of the Rayleigh time."
    )
    sleep: bool = Field(default=Grains.sleep, description="Grains at rest cost nothing until something comes near.")
    threads: Annotated[int, Field(ge=1, le=64), BeforeValidator(whole)] | None = Field(
        default=None, description="Left out: one for each usable core, up to eight."
    )

    @model_validator(mode="after")
    def possible(self) -> "GrainKeys":
        if self.bulk_density is not None:
            if self.packing is not None:
                raise WrongKeyError("bulk_density", "takes the place of `packing`; keep one")
            if not 0.2 <= self.bulk_density / self.density <= 0.75:
                raise WrongKeyError(
                    "bulk_density",
                    f"{self.bulk_density:g} kg/m^3 is {self.bulk_density / self.density:.0%} of the grains' own "
                    f"`density`. They fill about 58% of a bed, which is {0.58 * self.density:.0f} kg/m^3",
                )
        return self


def build_grains(keys: GrainKeys, size: tuple[float, ...], seed: int, place: Place) -> Grains:
    """A level bed at the origin, which `check_grains` has yet to see. `seed` stands in where the keys have none."""
    with (place / "clump").blame():
        clump = build_clump(keys.clump) if keys.clump else None
    return Grains(
        **keys.model_dump(exclude={"clump", "size", "position", "packing", "bulk_density", "seed"}),
        clump=clump,
        size=(size[0], size[1]),
        packing=keys.bulk_density / keys.density if keys.bulk_density else keys.packing,
        seed=seed if keys.seed is None else keys.seed,
    )


def rounded(value: float, *, up: bool) -> str:
    """To two figures, on the side that works."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return f"{(math.ceil(value / unit - 1e-9) if up else math.floor(value / unit + 1e-9)) * unit:g}"


def memory_for(grains: Grains) -> float:
    return BYTES_PER_SPHERE * grains.count * grains.spheres_each


def check_grains(
    grains: Grains, gravity: float, place: Place, size_place: Place, depth_place: Place | None = None
) -> None:
    """`place` is that of the grains' keys."""
    _check_room(grains, size_place, depth_place or place / "depth")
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


def _check_room(grains: Grains, size_place: Place, depth_place: Place) -> None:
    diameter = 2 * grains.reach
    radius = grains.radius * min(min(grains.size) / NARROWEST, grains.depth / SHALLOWEST) / diameter
    sides = (("wide", min(grains.size), NARROWEST, size_place), ("deep", grains.depth, SHALLOWEST, depth_place))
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
