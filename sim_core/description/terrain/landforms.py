"""Seeded dunes and craters, as heights to add to a grid whose columns lie at x and whose rows lie at y."""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..data import Floats, Note
from ..errors import Place
from ..geometry.grids import steepest
from ..schema.fields import Heading, Length, Section, Seed, Share, WrongKeyError, ascending, count, whole

WAVES = 24  # summed to make smooth noise
LEAST_SQUARES = 4  # across a landform, for the grid to show it
LEAST_LEE, MOST_LEE = 0.02, 0.45  # of a wavelength, so that the lee stays the steeper side
ORIGIN_PHASE = 0.04  # of a wavelength past the trough, so that a robot there starts clear of the lee behind it
ROUNDING = 0.2  # of the lee's length, at its brink and at its foot

RIM_SHARE = 0.18  # of the depth from rim to floor: Pike's (1977) fresh craters have 0.036 D over 0.2 D
EJECTA_REACH = 3.0  # radii, where a blanket that thins as r^-3 (McGetchin et al. 1973) is down to 4%
MOST_WORN = 0.2  # the least share of its depth that a crater keeps
MOST_CRATERS = 50_000
MOST_COVER = 5.0  # the craters' summed area over the terrain's


OwnSeed = Annotated[Seed, Field(description="Left out: the world's.")]
Diameters = Annotated[tuple[Annotated[float, Field(ge=0.01, le=1e5)], ...], count(2), AfterValidator(ascending)]


class DuneKeys(Section):
    height: float = Field(default=1.0, ge=0.001, le=500, description="The most that a crest rises, in m.")
    wavelength: Length | None = Field(default=None, description="From crest to crest. Left out: 15 heights.")
    direction_deg: Heading = Field(default=0.0, description="Where the wind blows to, anticlockwise from +x.")
    lee_deg: float | None = Field(
        default=None, ge=1, le=50, description="The steepest slope. Left out: the soil's angle of repose, at most 34."
    )
    irregularity: Share = Field(default=0.5, description="0 gives straight ridges of one height.")
    seed: OwnSeed | None = Field(default=None, description="Left out: the world's.")


class CraterKeys(Section):
    density: float = Field(default=0.03, gt=0, le=1e3, description="Of craters wider than 1 m, per m^2.")
    count: Annotated[int, Field(ge=0), BeforeValidator(whole)] | None = Field(
        default=None, description="In place of density."
    )
    exponent: float = Field(default=2.0, ge=0.5, le=5, description="The number wider than D falls as D^-exponent.")
    diameter: Diameters | None = Field(
        default=None,
        description="The least and the most, from rim to rim. Those under 4 x spacing are dropped. Left out: from 6"
        " x spacing to a quarter of the shorter side.",
    )
    depth_ratio: float = Field(
        default=0.15, gt=0, le=0.3, description="A fresh crater's depth, from rim to floor, over its diameter."
    )
    wear: Share = Field(default=1.0, description="Of the oldest. 0 leaves every crater fresh.")
    seed: OwnSeed | None = Field(default=None, description="Left out: the world's.")

    @model_validator(mode="after")
    def possible(self) -> "CraterKeys":
        if {"count", "density"} <= self.model_fields_set:
            raise WrongKeyError("count", "takes the place of `density`; keep one")
        return self


def smooth_noise(random: np.random.Generator, wavelength: float, x: Floats, y: Floats) -> Floats:
    """Smooth noise of unit variance. It is a function of place, so a finer or larger grid shows the same ground."""
    heading, phase = random.uniform(0, math.tau, (2, WAVES))
    wavenumber = math.tau / wavelength * 2 ** random.uniform(-1, 1, WAVES)
    along_x = np.exp(1j * (np.outer(x, wavenumber * np.cos(heading)) + phase))
    along_y = np.exp(1j * np.outer(y, wavenumber * np.sin(heading)))
    return math.sqrt(2 / WAVES) * (along_y.real @ along_x.real.T - along_y.imag @ along_x.imag.T)


def dune_profile(phase: Floats, lee: float) -> Floats:
    """From 0 in the trough at phase 0, up the stoss side to 1, then down a straight lee in the last `lee`."""
    along = np.linspace(0, 1, 2049)
    stoss = 0.5 - 0.5 * np.cos(np.pi * along / (1 - lee))
    fall = np.cumsum(np.clip(np.minimum(along - (1 - lee), 1 - along) / (ROUNDING * lee), 0, 1))
    return np.interp(phase, along, np.where(along < 1 - lee, stoss, 1 - fall / fall[-1]))


def dunes(
    keys: DuneKeys, repose: float, random: np.random.Generator, x: Floats, y: Floats, place: Place, notes: list[Note]
) -> Floats:
    """Winding ridges across the wind, with the origin in a trough."""
    wavelength = keys.wavelength or 15 * keys.height
    if wavelength < LEAST_SQUARES * (spacing := max(x[1] - x[0], y[1] - y[0])):
        raise (place / "wavelength").error(
            f"{wavelength:g} m is too short for heights {spacing:.3g} m apart. Make it longer, or the terrain's "
            f"`spacing` at most {wavelength / LEAST_SQUARES:.3g}."
        )
    heading = math.radians(keys.direction_deg)
    wander = smooth_noise(random, 3 * wavelength, np.append(x, 0.0), np.append(y, 0.0))
    phase = ORIGIN_PHASE + 0.3 * keys.irregularity * (wander[:-1, :-1] - wander[-1, -1])
    phase += (x * math.cos(heading) + y[:, None] * math.sin(heading)) / wavelength
    phase %= 1.0
    crests = keys.height * (1 - 0.35 * keys.irregularity * (1 + np.tanh(smooth_noise(random, 2.5 * wavelength, x, y))))

    limit = math.tan(repose if keys.lee_deg is None else math.radians(keys.lee_deg))
    lee = float(np.clip(keys.height / (limit * wavelength), LEAST_LEE, MOST_LEE))
    while True:  # ridges that crowd together steepen, so the lee is lengthened until none is too steep
        heights = crests * dune_profile(phase, lee)
        if (excess := steepest(heights, x, y) / limit) <= 1:
            return heights
        if not math.isfinite(excess):
            raise place.error("their heights or slopes are not finite; check the terrain's size and the soil's repose")
        if lee == MOST_LEE:
            break
        lee = min(1.01 * excess * lee, MOST_LEE)
    text = (
        f"lowered to {keys.height / excess:.3g} m, to be no steeper than {math.degrees(math.atan(limit)):.3g} degrees"
    )
    notes.append(Note("repaired", f"terrain.dunes: {text}; a longer `wavelength` keeps their height"))
    return heights / excess


def crater_profile(radii: Floats, softness: float) -> Floats:
    """Height over depth: a parabolic bowl inside the rim, and ejecta outside, joined over `softness`."""
    bowl = RIM_SHARE - 1 + radii**2
    edge = EJECTA_REACH**-3
    ejecta = RIM_SHARE * np.maximum(np.maximum(radii, 0.9) ** -3 - edge, 0) / (1 - edge)
    return np.minimum(bowl, ejecta) - np.maximum(softness - np.abs(bowl - ejecta), 0) ** 2 / (4 * softness)


def crater_diameters(keys: CraterKeys, x: Floats, y: Floats, place: Place, notes: list[Note]) -> tuple[float, float]:
    visible = LEAST_SQUARES * max(x[1] - x[0], y[1] - y[0])
    least, most = keys.diameter or (1.5 * visible, max(1.5 * visible, min(x[-1], y[-1]) / 2))
    if most < visible:
        raise (place / "diameter").error(
            f"craters under {visible:.3g} m do not show on this grid. Make them larger, or the terrain's `spacing` at "
            f"most {least / LEAST_SQUARES:.3g}."
        )
    if least < visible:
        notes.append(Note("ignored", f"terrain.craters: those under {visible:.3g} m, which need a finer `spacing`"))
    return max(least, visible), most


def craters(
    keys: CraterKeys, random: np.random.Generator, x: Floats, y: Floats, place: Place, notes: list[Note]
) -> Floats:
    """On each square metre, density D^-exponent craters are wider than D metres."""
    least, most = crater_diameters(keys, x, y, place, notes)
    area, rarest, commonest = 4 * x[-1] * y[-1], most**-keys.exponent, least**-keys.exponent
    count = round(keys.density * area * (commonest - rarest)) if keys.count is None else keys.count
    if count > MOST_CRATERS:
        raise place.error(
            f"{count:,} craters are past the limit of {MOST_CRATERS:,}. Raise the least `diameter`, or lower `density`."
        )
    if count == 0 and keys.count is None:
        notes.append(Note("ignored", "terrain.craters: there are none at this density and these diameters; give count"))
    draws = random.random((count, 4))
    diameters = (rarest + draws[:, 0] * (commonest - rarest)) ** (-1 / keys.exponent)
    if (cover := np.minimum(math.pi / 4 * diameters**2 / area, 1).sum()) > MOST_COVER:
        raise place.error(
            f"these craters would cover the ground {cover:.3g} times, past the limit of {MOST_COVER:g}. "
            "Make them fewer or smaller."
        )
    heights = np.zeros((len(y), len(x)))
    for diameter, (_, across, up, age) in zip(diameters, draws, strict=True):
        east, north, radius = x - x[-1] * (2 * across - 1), y - y[-1] * (2 * up - 1), diameter / 2
        reach = (-EJECTA_REACH * radius, EJECTA_REACH * radius)
        columns, rows = slice(*np.searchsorted(east, reach)), slice(*np.searchsorted(north, reach))
        wear = keys.wear * age
        depth = keys.depth_ratio * diameter * MOST_WORN**wear
        radii = np.hypot(east[columns], north[rows, None]) / radius
        heights[rows, columns] += depth * crater_profile(radii, 0.1 + 0.5 * wear)
    return heights
