"""A sensor: a slow, noisy thermometer near a hot vent. It publishes sensor_msgs/Temperature."""

import math

from pydantic import Field

from sim_core.api.plugins import Sensor, Vec3, kernel, noise, norm


class Thermometer(Sensor):
    message_type = "sensor_msgs/msg/Temperature"

    vent: Vec3  # m, in the world frame
    ambient: float = 15.0  # degrees Celsius
    rise: float = 60.0  # K, at the vent
    reach: float = Field(default=2.0, gt=0)  # m, over which that falls to 1/e
    lag: float = Field(default=0.5, gt=0)  # s, the probe's time constant
    deviation: float = Field(default=0.1, ge=0)  # K

    class State:
        warming: float = 0.0  # K, of the probe

    class Reading:
        celsius: float

    @kernel
    def measure(self, state, site, reading):
        air = self.rise * math.exp(-norm(site.position - self.vent) / self.reach)
        state.warming += (air - state.warming) * (1.0 - math.exp(-site.period / self.lag))
        reading.celsius = self.ambient + state.warming + self.deviation * noise(site, 0)

    def message(self, reading):
        return {"temperature": reading.celsius, "variance": self.deviation**2}
