"""The noise, bias and quantisation of one axis of a sensor, and SDF's <noise>."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from ..files.tags import Tag
from ..schema.fields import Vector, count


@dataclass(frozen=True)
class Flaws:
    """In the unit of what is measured."""

    noise: float = 0.0  # standard deviation of one sample
    noise_density: float = 0.0  # per sqrt(Hz), of white noise that is averaged over the sample's period
    bias: float = 0.0
    turn_on_bias: float = 0.0  # standard deviation, drawn once
    unsigned_bias: float = 0.0  # its sign is drawn once
    random_walk: float = 0.0  # per sqrt(s)
    bias_correlation_time: float = math.inf  # s, over which the walk is forgotten
    bias_instability: float = 0.0  # the floor of the Allan deviation
    range: float = math.inf
    resolution: float = 0.0

    def variance(self, period: float) -> float:
        """Of the part of the error that is new in each sample."""
        return self.noise**2 + self.noise_density**2 / period + self.resolution**2 / 12


NO_FLAWS = Flaws()
Three = tuple[float, ...]  # for x, y and z
Triad = tuple[Flaws, ...]  # x, y and z
IDEAL = (NO_FLAWS,) * 3


def summarise(axes: Sequence[Flaws], prefix: str = "") -> list[str]:
    """By the keys of a world file."""
    lines = []
    for name, usual in vars(NO_FLAWS).items():
        values = [getattr(axis, name) for axis in axes]
        if any(value != usual for value in values):
            shown = f"{values[0]:g}" if len(set(values)) == 1 else f"[{', '.join(f'{v:g}' for v in values)}]"
            lines.append(f"{prefix}{name} {shown}")
    return lines


def triad(given: dict[str, Sequence[float]]) -> Triad:
    """From three values for each field that is given."""
    return tuple(Flaws(**{name: values[axis] for name, values in given.items()}) for axis in range(3))


def _invertible(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if abs(np.linalg.det(rows)) < 1e-6:
        raise ValueError("would lose an axis. Give the whole matrix, which is near the identity, and not its error.")
    return rows


Matrix = Annotated[tuple[Vector, ...], count(3), AfterValidator(_invertible)]
IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def read_flaws(tag: Tag, path: str) -> Flaws:
    """With the meanings that gz-sensors gives the parts of <noise>."""
    noise = tag.find(path)
    if noise is None:
        return NO_FLAWS
    mean, bias = (noise.number(name, least=-1e4, most=1e4) or 0.0 for name in ("mean", "bias_mean"))
    deviation, spread, walk, precision = (
        noise.number(name, least=0, most=1e4) or 0.0
        for name in ("stddev", "bias_stddev", "dynamic_bias_stddev", "precision")
    )
    time = noise.number("dynamic_bias_correlation_time", least=0) or 0.0
    if (noise.get("type") or noise.text("type")) == "none":
        return NO_FLAWS
    return Flaws(
        noise=deviation,
        bias=mean,
        turn_on_bias=spread,
        unsigned_bias=abs(bias),
        random_walk=walk if time else 0.0,  # despite its name, it is the density that drives the bias
        bias_correlation_time=time if walk and time else math.inf,
        resolution=precision,
    )


def deviation(tag: Tag, path: str) -> float:
    noise = tag.find(path)
    if noise is None:
        return 0.0
    value = noise.number("stddev", least=0, most=1e3) or 0.0
    return 0.0 if (noise.get("type") or noise.text("type")) == "none" else value


def plugin_noise(tag: Tag) -> float:
    return tag.number("plugin/gaussian_noise", least=0, most=1e3) or 0.0
