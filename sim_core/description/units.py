"""Units of measurement, as datasheets, spreadsheets and maps write them.

A key's value is parsed strictly, as in `0.3 deg/sqrt(h)` or `60 µg/√Hz`. A column's heading is matched loosely against
the few units that its quantity may have, as in `Sinkage (MM)`. Both take their sizes from one table.
"""

import math
import re
import unicodedata
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from .data import Floats
from .errors import suggest
from .schema.fields import count, shorthand

METRE, RADIAN, SECOND, TESLA, PASCAL = np.eye(5)  # dimensions, as exponents
PURE, NEWTON = np.zeros(5), PASCAL + 2 * METRE
STANDARD_GRAVITY = 9.80665  # m/s^2
INCH, POUND_FORCE = 0.0254, 4.4482216152605  # m and N
MU = "\N{GREEK SMALL LETTER MU}"
PREFIXES = {"": 1.0, "k": 1e3, "h": 1e2, "m": 1e-3, "u": 1e-6, MU: 1e-6, "n": 1e-9}
PREFIXED = {
    "m": (1.0, METRE),
    "g": (STANDARD_GRAVITY, METRE - 2 * SECOND),
    "rad": (1.0, RADIAN),
    **dict.fromkeys(("deg", "°"), (math.pi / 180, RADIAN)),
    "dps": (math.pi / 180, RADIAN - SECOND),
    "T": (1.0, TESLA),
    **dict.fromkeys(("G", "gauss"), (1e-4, TESLA)),
    "Pa": (1.0, PASCAL),
    "bar": (1e5, PASCAL),
    "N": (1.0, NEWTON),
    "Nm": (1.0, NEWTON + METRE),
}
UNITS: dict[str, tuple[float, Floats]] = {
    **dict.fromkeys(("s", "sec"), (1.0, SECOND)),
    "min": (60.0, SECOND),
    **dict.fromkeys(("h", "hr", "hour"), (3600.0, SECOND)),
    "Hz": (1.0, -SECOND),
    "%": (1e-2, PURE),
    "ppm": (1e-6, PURE),
    "LSB": (1.0, PURE),
    **{
        prefix + name: (factor * size, dimension)
        for name, (size, dimension) in PREFIXED.items()
        for prefix, factor in PREFIXES.items()
    },
    **{f"{prefix}s": (PREFIXES[prefix], SECOND) for prefix in ("m", "u", MU, "n")},
    "seconds": (1.0, SECOND),
    "cm": (1e-2, METRE),
    **dict.fromkeys(("in", "inch", "inches"), (INCH, METRE)),
    "ft": (0.3048, METRE),
    "ftUS": (1200 / 3937, METRE),
    "degrees": (math.pi / 180, RADIAN),
    "rpm": (6 * (math.pi / 180), RADIAN - SECOND),
    "MPa": (1e6, PASCAL),
    "psi": (POUND_FORCE / INCH**2, PASCAL),
    "kgf": (STANDARD_GRAVITY, NEWTON),
    "lbf": (POUND_FORCE, NEWTON),
    "Nmm": (1e-3, NEWTON + METRE),
    "Ncm": (1e-2, NEWTON + METRE),
    **dict.fromkeys(("percent", "pct"), (1e-2, PURE)),
}
QUANTITY = re.compile(r"±?\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,].*)?")
FACTOR = re.compile(r"(sqrt|√|rt)?\(?([^\d^()]+)\)?(?:\^?(\d(?:\.5)?))?")


def _parse(unit: str) -> tuple[float, Floats]:
    size, dimension = 1.0, PURE
    for operator, text in re.findall(r"([*/·])([^*/·]*)", "*" + unit.replace(" ", "")):
        if not (factor := FACTOR.fullmatch(text)):
            raise ValueError(f"{unit!r} is not a unit. Write one such as deg/s, m/s^2 or ug/sqrt(Hz).")
        if factor[2] not in UNITS:
            raise ValueError(f"{factor[2]!r} is not a known unit. {suggest(factor[2], UNITS)}")
        power = (-1 if operator == "/" else 1) * (0.5 if factor[1] else 1) * float(factor[3] or 1)
        size, dimension = size * UNITS[factor[2]][0] ** power, dimension + power * UNITS[factor[2]][1]
    return size, dimension


Units = dict[str, float]  # the size of each in SI, by its name


def sizes(*units: str) -> Units:
    """The empty name stands for a number that is in SI already."""
    return {unit: _parse(unicodedata.normalize("NFKC", unit))[0] if unit else 1.0 for unit in units}


def bare(text: str) -> str:
    """Only the letters, digits and unit signs, in lower case."""
    return re.sub(r"[^\w%°]|_", "", unicodedata.normalize("NFKC", text).casefold())


def unit_of(text: str, units: Units) -> float | None:
    """The size of the one that a heading names, whatever its case and punctuation."""
    return next((size for unit, size in units.items() if bare(text) in (bare(unit), f"in{bare(unit)}")), None)


def _in_si(given: Any, examples: tuple[str, ...]) -> float:
    """A bare number is in SI already. Any other must be of the same kind as the examples."""
    text, wanted = unicodedata.normalize("NFKC", str(given)).strip(), " or ".join(examples)
    if len(text) > 60 or not (quantity := QUANTITY.fullmatch(text)):
        raise ValueError(f"{text[:60]!r} must be a number with a decimal point, bare or with a unit such as {wanted}")
    if not quantity[2]:
        return float(quantity[1])
    size, dimension = _parse(quantity[2])
    if not np.array_equal(dimension, _parse(examples[0])[1]):
        raise ValueError(f"{quantity[2]!r} is the wrong kind of unit here, where it is one such as {wanted}")
    return float(quantity[1]) * size


def _bounded(examples: tuple[str, ...], least: float, most: float, given: Any) -> float:
    if not least <= (value := _in_si(given, examples)) <= most:
        raise ValueError(f"must be from {least:g} to {most:g} in SI units; found {given}")
    return value


def amount(*examples: str, least: float = 0.0, most: float = 1e4) -> BeforeValidator:
    """For a key that takes a number in SI, or one with a unit."""
    return shorthand(float | str, partial(_bounded, examples, least, most))


def per_axis(*examples: str, least: float = 0.0, most: float = 1e4) -> BeforeValidator:
    """For a key that takes one such number for all three axes, or a list of three."""

    def convert(given: Any) -> tuple[float, ...]:
        values = given if isinstance(given, list | tuple) else (given,) * 3
        if len(values) != 3:
            raise ValueError(f"must be one value, or three for x, y and z; found {len(values)}")
        return tuple(_bounded(examples, least, most, value) for value in values)

    return shorthand(float | str | Annotated[tuple[float | str, ...], count(3)], convert)
