"""The keys of a robot's sensors."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .fields import ZERO, Noise, Section, SensorName, Text, Vector, WrongKeyError, ascending, count, shorthand, whole

MOST_SENSORS = 64


class SensorKeys(Section):
    name: SensorName | None = Field(default=None, description="Its topic and frame. Left out: imu or scan.")
    link: Text | None = Field(default=None, description="Left out: the root link.")
    position: Vector = ZERO
    rpy: Vector = ZERO
    rate: float | None = Field(default=None, ge=1e-3, description="Hz. Left out: 100 for an IMU, 10 for a lidar.")


class ImuKeys(SensorKeys):
    type: Literal["imu"]
    accelerometer_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in m/s^2.")
    gyroscope_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in rad/s.")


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
