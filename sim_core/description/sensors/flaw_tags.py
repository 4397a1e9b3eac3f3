"""Flaws from SDF's <noise>, with the meanings that gz-sensors gives its parts."""

import math

from ..gazebo_tags import Tag
from .flaws import NO_FLAWS, Flaws


def read_flaws(tag: Tag, path: str) -> Flaws:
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
