"""A lidar."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..data import Sensor
from ..fields import Noise, WrongKeyError, ascending, count, shorthand, whole
from .common import Mount, SensorKeys, Site


@dataclass(frozen=True, eq=False)
class Lidar(Sensor):
    type = "lidar"
    bias_keys = ("range",)

    samples: int = 720
    first_angle: float = -math.pi  # about the sensor's z axis, from its x axis
    angle_step: float = math.pi / 360
    elevation: float = 0.0
    min_range: float = 0.1
    max_range: float = 100.0
    noise: float = 0.0  # standard deviation of a range, m

    @property
    def rays(self) -> int:
        return self.samples

    def summary(self) -> list[str]:
        fan = f"{self.samples} ray{'s' * (self.samples > 1)}, {self.min_range:g} to {self.max_range:g} m"
        return [fan, f"noise {self.noise:g}"] if self.noise else [fan]


Azimuths = Annotated[tuple[Annotated[float, Field(ge=-360, le=360)], ...], count(2), AfterValidator(ascending)]
Elevations = Annotated[tuple[Annotated[float, Field(ge=-90, le=90)], ...], count(2), AfterValidator(ascending)]
Ranges = Annotated[tuple[Annotated[float, Field(ge=0, le=1e5)], ...], count(2), AfterValidator(ascending)]


def centred(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        return (-float(given) / 2, float(given) / 2)
    except ValueError:
        raise ValueError(f"{given!r} must be a number of degrees, or [first, last]") from None


class LidarKeys(SensorKeys):
    usual_name: ClassVar[str] = "scan"
    usual_rate: ClassVar[float] = 10.0

    type: Literal["lidar"]
    samples: Annotated[int, Field(ge=1, le=100_000), BeforeValidator(whole)] = 720
    channels: int = Field(default=1, description="Must be 1.")
    horizontal_fov_deg: Annotated[Azimuths, shorthand(float | Azimuths, centred)] = Field(
        default=(-180.0, 180.0), description="The first and last ray, or the width of a fan centred on +x."
    )
    vertical_fov_deg: Elevations = Field(default=(0.0, 0.0), description="The channel lies at its middle.")
    range: Ranges = (0.1, 100.0)
    noise: Noise = Field(default=0.0, description="Standard deviation of a range, in m.")

    @model_validator(mode="after")
    def possible(self) -> "LidarKeys":
        width = self.horizontal_fov_deg[1] - self.horizontal_fov_deg[0]
        if self.channels != 1:
            raise WrongKeyError("channels", f"must be 1, not {self.channels}: lidars are two-dimensional")
        if width > 360 or (width == 0 and self.samples > 1):
            raise WrongKeyError("horizontal_fov_deg", f"must span more than 0 and at most 360 degrees, not {width:g}")
        if self.range[0] == self.range[1]:
            raise WrongKeyError("range", f"the farthest must be beyond the nearest, {self.range[0]:g}")
        return self

    def build(self, mount: Mount, site: Site) -> Lidar:
        first_angle, angle_step = fan(self)
        return Lidar(
            **mount,
            samples=self.samples,
            first_angle=first_angle,
            angle_step=angle_step,
            elevation=math.radians(sum(self.vertical_fov_deg) / 2),
            min_range=self.range[0],
            max_range=self.range[1],
            noise=self.noise,
        )


def fan(keys: LidarKeys) -> tuple[float, float]:
    """The first ray's angle and the step. A full turn stops one step short, since its ends are the same ray."""
    first, last = map(math.radians, keys.horizontal_fov_deg)
    if math.isclose(last - first, math.tau):
        return first, math.tau / keys.samples
    if keys.samples == 1:
        return (first + last) / 2, 0.0
    return first, (last - first) / (keys.samples - 1)
