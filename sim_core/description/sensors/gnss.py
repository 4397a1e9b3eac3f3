"""A satellite receiver."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from ..data import Sensor
from ..files.tags import Tag
from ..schema.fields import Noise, count, listed, shorthand
from .common import Mount, Sees, SensorKeys, Site, TagReader, TagSite, refuse_keys
from .noise import NO_FLAWS, Flaws, read_flaws

System = Literal["gps", "galileo"]
SATELLITES = 24  # in each system
DEGREE = 111_320.0  # m, on the equator
SIZES = "noise", "bias", "turn_on_bias", "unsigned_bias", "random_walk"
FINEST = 1e-4  # m


@dataclass(frozen=True, eq=False)
class Gnss(Sensor):
    type = "gnss"
    bias_keys = ("vector",)

    systems: tuple[System, ...] = ("gps",)
    elevation_mask: float = math.radians(10)
    sees: Sees = "collisions"
    # The sizes of the errors are our own estimates, for a receiver with no corrections.
    range_error: float = 1.5  # m, standard deviation for a satellite overhead
    slow_share: float = 0.95  # of that error's variance
    correlation_time: float = 100.0  # s, of the slow share
    range_rate_error: float = 0.03  # m/s; likewise, and all of it white
    # Standard deviations under an open sky, on each horizontal axis and on the vertical, in place of those two sizes
    accuracy: tuple[float, ...] | None = None  # m
    velocity_accuracy: tuple[float, ...] | None = None  # m/s
    biases: tuple[Flaws, ...] = ()  # if it has any: of the position east, north and up, then of the velocity

    @property
    def rays(self) -> int:
        return SATELLITES * len(self.systems)

    def summary(self) -> list[str]:
        error = "accuracy [{:g}, {:g}]".format(*self.accuracy) if self.accuracy else f"range_error {self.range_error:g}"
        return [" and ".join(self.systems), error]


def _both(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else (given, given)


Pair = Annotated[tuple[Noise, ...], count(2)]
Accuracy = Annotated[Pair, shorthand(Noise | Pair, _both)]
Systems = Annotated[tuple[System, ...], count(1, 2)]


class GnssKeys(SensorKeys):
    usual_name = "fix"
    usual_rate = 5.0

    type: Literal["gnss"]
    systems: Annotated[Systems, shorthand(System | Systems, listed)] = Field(
        default=Gnss.systems, description="The constellations that it uses."
    )
    elevation_mask_deg: float = Field(default=10.0, ge=1, lt=90, description="Lower satellites are not used.")
    sees: Sees = Field(default="collisions", description="The shapes that hide satellites.")
    range_error: Noise = Field(default=Gnss.range_error, description="Standard deviation overhead, in m.")
    slow_share: float = Field(
        default=Gnss.slow_share, ge=0, le=1, description="Of that error's variance. The rest is new in each sample."
    )
    correlation_time: float = Field(default=Gnss.correlation_time, ge=1e-3, le=1e9, description="Of that share, in s.")
    range_rate_error: Noise = Field(default=Gnss.range_rate_error, description="Standard deviation overhead, in m/s.")
    accuracy: Accuracy | None = Field(
        default=None, description="In place of range_error: [horizontal, vertical] deviations in the open, in m."
    )
    velocity_accuracy: Accuracy | None = Field(default=None, description="Likewise for range_rate_error, in m/s.")

    def build(self, mount: Mount, site: Site) -> Gnss:
        for key, replaced in (("accuracy", "range_error"), ("velocity_accuracy", "range_rate_error")):
            if getattr(self, key):
                refuse_keys(self, site, f"`{key}` takes its place", replaced)
        same = self.model_dump(exclude={*SensorKeys.model_fields, "type", "systems", "elevation_mask_deg"})
        systems = tuple(dict.fromkeys(self.systems))
        return Gnss(**mount, **same, systems=systems, elevation_mask=math.radians(self.elevation_mask_deg))


def read_gnss(tag: Tag, mount: Mount, site: TagSite) -> Gnss:
    """SDF gives the noise in metres, but gz-sensors adds it to the degrees, and its users write it so."""
    block = "navsat" if tag.peek("navsat") else "gps"
    horizontal, vertical, *velocity = (
        read_flaws(tag, f"{block}/{quantity}_sensing/{way}/noise")
        for quantity in ("position", "velocity")
        for way in ("horizontal", "vertical")
    )
    if 0 < (degrees := horizontal.noise) < FINEST:
        horizontal = replace(horizontal, **{size: getattr(horizontal, size) * DEGREE for size in SIZES})
        site.remark(f"that its horizontal noise of {degrees:g} is in degrees, as in gz-sim: {horizontal.noise:.3g} m")
    axes = horizontal, horizontal, vertical, velocity[0], *velocity
    biases = tuple(replace(axis, noise=0.0, resolution=0.0) for axis in axes)
    return Gnss(
        **mount,
        slow_share=0.0,
        accuracy=(horizontal.noise, vertical.noise),
        velocity_accuracy=tuple(axis.noise for axis in velocity),
        biases=() if set(biases) == {NO_FLAWS} else biases,
    )


TAG_READERS = [TagReader(GnssKeys, read_gnss, ["gps", "navsat"])]
