"""What a sonar and an infrared ranger share: each gives one distance for a beam."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from ..data import Floats, Sensor
from ..fields import Noise, WrongKeyError, one_of
from .common import Distances, SensorKeys

MOST_RINGS = 180

Sees = Annotated[Literal["collisions", "visuals"], one_of("collisions", "visuals")]


@dataclass(frozen=True, eq=False)
class Ranger(Sensor):
    bias_keys = ("range",)

    directions: Floats  # (rays, 3), in its own frame
    field_of_view: float
    min_range: float
    max_range: float
    noise: float = 0.0  # m, standard deviation
    resolution: float = 0.0  # m
    loss: float = 0.0
    sees: Literal["collisions", "visuals"] = "collisions"

    @property
    def rays(self) -> int:
        return len(self.directions)

    def deviation(self, distance: float) -> float:
        """Of a reading, from its noise."""
        return self.noise

    def summary(self) -> list[str]:
        beam = f"{math.degrees(self.field_of_view):.3g} degrees wide, {self.min_range:g} to {self.max_range:g} m"
        return [beam, f"noise {self.noise:g}"] if self.noise else [beam]


def cone(width: float, spacing: float) -> Floats:
    """Directions about +x: the axis, and rings out to the rim."""
    rings = math.ceil(0.5 * width / spacing - 1e-9)
    counts = [1, *(6 * ring for ring in range(1, rings + 1))]
    off = np.repeat(np.linspace(0.0, 0.5 * width, rings + 1), counts)
    about = np.concatenate([math.tau * np.arange(each) / each for each in counts])
    return np.column_stack([np.cos(off), np.sin(off) * np.cos(about), np.sin(off) * np.sin(about)])


class RangerKeys(SensorKeys):
    usual_rate: ClassVar[float] = 20.0

    fov_deg: float
    ray_spacing_deg: float = Field(default=1.5, ge=0.001, le=45, description="A thinner thing may be missed.")
    range: Distances
    noise: Noise = Field(default=0.0, description="Standard deviation of a range, in m.")
    resolution: Noise = Field(default=0.0, description="A range is rounded to a multiple of this, in m.")
    loss: float = Field(default=0.0, ge=0, le=1, description="The chance that an echo is lost.")
    sees: Sees = "collisions"

    @model_validator(mode="after")
    def possible(self) -> "RangerKeys":
        if self.ray_spacing_deg < (least := 0.5 * self.fov_deg / MOST_RINGS):
            raise WrongKeyError(
                "ray_spacing_deg", f"{self.ray_spacing_deg:g} takes too many rays; give {least:g} or more"
            )
        return self

    def beam(self) -> dict[str, Any]:
        """The fields of a `Ranger`."""
        width = math.radians(self.fov_deg)
        return {key: getattr(self, key) for key in ("noise", "resolution", "loss", "sees")} | {
            "directions": cone(width, math.radians(self.ray_spacing_deg)),
            "field_of_view": width,
            "min_range": self.range[0],
            "max_range": self.range[1],
        }
