"""An infrared ranger."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from ..fields import Noise
from .common import Distances, Mount, Site
from .ranger import Ranger, RangerKeys


@dataclass(frozen=True, eq=False)
class Infrared(Ranger):
    type = "infrared"

    noise_at_1_m: float = 0.0  # m, of a further noise that grows with the square of the range
    range_at_10_percent: float | None = None  # m; None: no surface is too dark

    def deviation(self, distance: float) -> float:
        return math.hypot(self.noise, self.noise_at_1_m * distance**2)


class InfraredKeys(RangerKeys):
    usual_name: ClassVar[str] = "infrared"

    type: Literal["infrared"]
    fov_deg: float = Field(default=3.0, ge=0, le=180, description="The cone's whole width.")
    range: Distances = (0.1, 0.8)
    noise_at_1_m: Noise = Field(default=0.0, description="Of a triangulating sensor; it grows with the range squared.")
    range_at_10_percent: float | None = Field(
        default=None, ge=0.001, le=1e5, description="How far it sees a reflectivity of 0.1. Left out: none is too dark."
    )

    def build(self, mount: Mount, site: Site) -> Infrared:
        flaws = self.model_dump(include={"noise_at_1_m", "range_at_10_percent"})
        return Infrared(**mount, **self.beam() | flaws)
