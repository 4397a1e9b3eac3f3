"""A reader of passive UHF tags."""

import math
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..data import Sensor
from ..schema.fields import Decibels
from .common import LIGHT_SPEED, Mount, Sees, SensorKeys, Site


@dataclass(frozen=True, eq=False)
class Rfid(Sensor):
    type = "rfid"
    bias_keys = ("offset",)

    wavelength: float  # m
    beam_width: float  # between the directions of half power
    power_dbm: float
    gain_dbi: float
    sensitivity_dbm: float
    fading_db: float
    loss: float
    housing: float  # m, within which its own robot is no obstacle
    sees: Sees

    @property
    def rays(self) -> int:
        """For each tag in reach, and again for each obstacle."""
        return 1

    def summary(self) -> list[str]:
        return [f"{self.power_dbm:g} dBm into {self.gain_dbi:g} dBi, {math.degrees(self.beam_width):.3g} degrees wide"]


class RfidKeys(SensorKeys):
    usual_name = "rfid"
    usual_rate = 10.0

    type: Literal["rfid"]
    frequency: float = Field(default=915e6, ge=1e8, le=1e11, description="Hz")
    beam_width_deg: float = Field(default=70.0, ge=1, le=360, description="To half power; 360: alike all round.")
    power_dbm: Decibels = Field(default=30.0, description="Sent.")
    gain_dbi: Decibels = Field(default=6.0, description="Of the antenna, on its axis.")
    sensitivity_dbm: Decibels = Field(default=-80.0, description="The faintest answer that it hears.")
    fading_db: float = Field(default=2.0, ge=0, le=30, description="Standard deviation of the loss each way.")
    loss: float = Field(default=0.0, ge=0, le=1, description="The chance that any one answer is missed.")
    housing: float = Field(default=0.1, ge=0, le=1e5, description="Within this, its own robot is no obstacle; in m.")
    sees: Sees = Field(default="collisions", description="The shapes that are obstacles.")

    def build(self, mount: Mount, site: Site) -> Rfid:
        alike = {key: getattr(self, key) for key in Rfid.__annotations__ if key in RfidKeys.model_fields}
        return Rfid(
            **mount, **alike, wavelength=LIGHT_SPEED / self.frequency, beam_width=math.radians(self.beam_width_deg)
        )
