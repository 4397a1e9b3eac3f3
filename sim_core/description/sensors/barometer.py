"""A barometer."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ..data import Sensor
from ..files.tags import Tag
from ..units import amount
from .common import Mount, SensorKeys, Site, TagReader, TagSite
from .noise import NO_FLAWS, Flaws, read_flaws, summarise


@dataclass(frozen=True, eq=False)
class Barometer(Sensor):
    type = "barometer"
    bias_keys = ("offset",)

    flaws: Flaws = NO_FLAWS  # Pa
    reference_altitude: float | None = None  # m, of the world's origin; None: its location's

    def summary(self) -> list[str]:
        return summarise([self.flaws])


Pressure = Annotated[float, amount("Pa", "hPa")]


class BarometerKeys(SensorKeys):
    """A flaw is a number in SI or with a unit, such as 0.02 hPa."""

    usual_name = "pressure"
    usual_rate = 20.0

    type: Literal["barometer"]
    noise: Pressure = Field(default=0.0, description="Standard deviation of one sample, in Pa.")
    bias: Annotated[float, amount("Pa", "hPa", least=-1e4)] = Field(default=0.0, description="Pa")
    turn_on_bias: Pressure = Field(default=0.0, description="Standard deviation, in Pa.")
    random_walk: Annotated[float, amount("Pa/sqrt(s)", "hPa/sqrt(h)")] = Field(
        default=0.0, description="Of the bias, in Pa/sqrt(s)."
    )
    bias_correlation_time: Annotated[float, amount("s", "h", least=1e-3, most=1e9)] | None = Field(
        default=None, description="s. Left out: a pure walk."
    )
    resolution: Pressure = Field(default=0.0, description="One count, in Pa.")

    def build(self, mount: Mount, site: Site) -> Barometer:
        return Barometer(**mount, flaws=Flaws(**self.model_dump(include=set(vars(NO_FLAWS)), exclude_none=True)))


def read_barometer(tag: Tag, mount: Mount, site: TagSite) -> Barometer:
    altitude = tag.number("air_pressure/reference_altitude", least=-12_000, most=100_000)
    return Barometer(**mount, flaws=read_flaws(tag, "air_pressure/pressure/noise"), reference_altitude=altitude or None)


TAG_READERS = [TagReader(BarometerKeys, read_barometer, ["air_pressure"])]
