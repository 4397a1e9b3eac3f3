"""A Doppler radar."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..data import Sensor
from ..schema.fields import Decibels, whole
from .common import LIGHT_SPEED, Mount, Sees, SensorKeys, Site, Span

MOST_RAYS = 2**20
MOST_CELLS = 1e15
MOST_DETECTIONS = 10_000

Four = tuple[float, float, float, float]  # for range [m], azimuth, elevation and radial velocity [m/s]


@dataclass(frozen=True, eq=False)
class Radar(Sensor):
    type = "radar"
    bias_keys = ("range",)

    lows: Four
    highs: Four
    resolutions: Four
    columns: int  # of rays
    rows: int
    wavelength: float  # m
    power_dbm: float
    gain_dbi: float
    noise_floor_dbm: float
    false_alarm_probability: float  # of each cell
    fluctuates: bool
    max_detections: int
    sees: Sees

    @property
    def rays(self) -> int:
        return self.columns * self.rows

    @property
    def cells(self) -> float:
        spans = zip(self.lows, self.highs, self.resolutions, strict=True)
        return math.prod(max((high - low) / resolution, 1.0) for low, high, resolution in spans)

    @property
    def sensitivity(self) -> float:
        """The echo of 1 m^2 at 1 m on its axis, over the noise: P G^2 wavelength^2 / ((4 pi)^3 N)."""
        decibels = self.power_dbm + 2.0 * self.gain_dbi - self.noise_floor_dbm
        return 10.0 ** (0.1 * decibels) * self.wavelength**2 / (4.0 * math.pi) ** 3

    @property
    def threshold(self) -> float:
        """Over the noise's mean power, which is exponentially distributed."""
        return -math.log(self.false_alarm_probability)

    def summary(self) -> list[str]:
        return [
            f"{self.columns} x {self.rows} rays, {self.lows[0]:g} to {self.highs[0]:g} m",
            f"sees 1 m^2 to {(self.sensitivity / self.threshold) ** 0.25:.3g} m",
            f"{self.cells * self.false_alarm_probability:.2g} false alarms a reading",
        ]


class RadarKeys(SensorKeys):
    usual_name = "radar"
    usual_rate = 10.0

    type: Literal["radar"]
    range: Span = Field(default=(0.3, 100.0), description="m. Within the nearest, it sees through its own robot.")
    horizontal_fov_deg: float = Field(
        default=100.0, gt=0, le=180, description="The whole width. The gain is down 3 dB at its edges."
    )
    vertical_fov_deg: float = Field(default=20.0, gt=0, le=180, description="Likewise.")
    max_speed: float = Field(default=30.0, ge=0.01, le=1e4, description="In m/s. A greater radial speed wraps round.")
    range_resolution: float = Field(default=0.2, ge=1e-3, le=1e3, description="m")
    azimuth_resolution_deg: float = Field(default=5.0, ge=0.01, le=180, description="The width of a cell.")
    elevation_resolution_deg: float = Field(default=10.0, ge=0.01, le=180, description="The height of a cell.")
    velocity_resolution: float = Field(default=0.2, ge=1e-3, le=1e3, description="m/s")
    frequency: float = Field(default=77e9, ge=1e8, le=1e12, description="Hz")
    power_dbm: Decibels = Field(default=12.0, description="Sent.")
    gain_dbi: Decibels = Field(default=15.0, description="Of each antenna, on its axis.")
    noise_floor_dbm: Decibels = Field(default=-135.0, description="In one cell, after integration.")
    false_alarm_probability: float = Field(default=1e-7, ge=1e-30, le=0.1, description="Of a cell; sets the threshold.")
    fluctuates: bool = Field(default=True, description="Echoes fade from reading to reading, as in Swerling's case 1.")
    max_detections: Annotated[int, Field(ge=1, le=MOST_DETECTIONS), BeforeValidator(whole)] = Field(
        default=512, description="The strongest are kept."
    )
    ray_spacing_deg: float = Field(
        default=0.5, ge=0.001, le=45, description="A smaller target is hit only in some readings."
    )
    sees: Sees = Field(default="collisions", description="The shapes that its rays hit.")

    def build(self, mount: Mount, site: Site) -> Radar:
        widths = self.horizontal_fov_deg, self.vertical_fov_deg
        columns, rows = (math.ceil(width / self.ray_spacing_deg) for width in widths)
        across, up = (math.radians(0.5 * width) for width in widths)
        azimuth, elevation = math.radians(self.azimuth_resolution_deg), math.radians(self.elevation_resolution_deg)
        radar = Radar(
            **mount,
            **{key: getattr(self, key) for key in Radar.__annotations__ if key in RadarKeys.model_fields},
            lows=(self.range[0], -across, -up, -self.max_speed),
            highs=(self.range[1], across, up, self.max_speed),
            resolutions=(self.range_resolution, azimuth, elevation, self.velocity_resolution),
            columns=columns,
            rows=rows,
            wavelength=LIGHT_SPEED / self.frequency,
        )
        if radar.rays > MOST_RAYS:
            problem = f"{self.ray_spacing_deg:g} takes {radar.rays:,} rays, past the limit of {MOST_RAYS:,}"
            raise (site.place / "ray_spacing_deg").error(f"{problem}; give more")
        if radar.cells > MOST_CELLS:
            raise site.place.error(f"its resolutions make {radar.cells:.2g} cells, past the limit of {MOST_CELLS:g}")
        if (alarms := radar.cells * self.false_alarm_probability) > MOST_DETECTIONS:
            problem = f"{self.false_alarm_probability:g} in each of {radar.cells:.2g} cells is {alarms:,.0f} a reading"
            raise (site.place / "false_alarm_probability").error(f"{problem}, past {MOST_DETECTIONS:,}; give less")
        return radar
