"""An IMU."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from ..data import Sensor
from ..fields import Noise
from .common import Mount, SensorKeys, Site


@dataclass(frozen=True, eq=False)
class Imu(Sensor):
    type = "imu"
    bias_keys = "accelerometer", "gyroscope"

    accelerometer_noise: float = 0.0  # standard deviation of one sample, m/s^2
    gyroscope_noise: float = 0.0  # rad/s

    def summary(self) -> list[str]:
        return [f"{name} {value:g}" for name, value in vars(self).items() if name.endswith("_noise") and value]


class ImuKeys(SensorKeys):
    usual_name: ClassVar[str] = "imu"
    usual_rate: ClassVar[float] = 100.0

    type: Literal["imu"]
    accelerometer_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in m/s^2.")
    gyroscope_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in rad/s.")

    def build(self, mount: Mount, site: Site) -> Imu:
        return Imu(**mount, accelerometer_noise=self.accelerometer_noise, gyroscope_noise=self.gyroscope_noise)
