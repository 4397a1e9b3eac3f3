"""An ultrasonic ranger."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from .common import Distances, Mount, Site
from .ranger import Ranger, RangerKeys


@dataclass(frozen=True, eq=False)
class Sonar(Ranger):
    type = "sonar"

    max_incidence: float = math.pi / 2  # from a surface's normal, beyond which no echo comes back
    bounces: int = 0

    @property
    def rays(self) -> int:
        return len(self.directions) * (1 + 2 * self.bounces)


class SonarKeys(RangerKeys):
    usual_name: ClassVar[str] = "sonar"

    type: Literal["sonar"]
    fov_deg: float = Field(default=30.0, ge=0, le=180, description="The cone's whole width.")
    range: Distances = (0.02, 4.0)
    max_incidence_deg: float = Field(
        default=20.0, gt=0, le=90, description="Sound that strikes more aslant glances off."
    )
    bounces: int = Field(default=2, ge=0, le=4, description="How often sound that glances off is followed.")

    def build(self, mount: Mount, site: Site) -> Sonar:
        return Sonar(**mount, **self.beam(), max_incidence=math.radians(self.max_incidence_deg), bounces=self.bounces)
