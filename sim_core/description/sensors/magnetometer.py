"""A magnetometer."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ..data import Sensor
from ..files.tags import Tag
from ..schema.environment import STRONGEST_FIELD
from ..schema.fields import ZERO
from ..units import per_axis
from .common import Mount, SensorKeys, Site, TagReader, TagSite
from .noise import IDEAL, IDENTITY, NO_FLAWS, Matrix, Three, Triad, read_flaws, summarise, triad


@dataclass(frozen=True, eq=False)
class Magnetometer(Sensor):
    type = "magnetometer"
    bias_keys = ("vector",)

    axes: Triad = IDEAL  # T; their bias is the hard iron
    soft_iron: tuple[Three, ...] = IDENTITY  # by rows, from the true field to the measured one

    def summary(self) -> list[str]:
        return summarise(self.axes) + ["soft iron"] * (self.soft_iron != IDENTITY)


Strength = Annotated[Three, per_axis("uT", "mgauss", most=STRONGEST_FIELD)]
SignedStrength = Annotated[Three, per_axis("uT", "mgauss", least=-STRONGEST_FIELD, most=STRONGEST_FIELD)]


class MagnetometerKeys(SensorKeys):
    """A flaw is a number in SI or with a unit, such as 0.3 uT, or a list of three for x, y and z."""

    usual_name = "mag"
    usual_rate = 50.0

    type: Literal["magnetometer"]
    noise: Strength = Field(default=ZERO, description="Standard deviation of one sample, in T.")
    hard_iron: SignedStrength = Field(default=ZERO, description="The robot's own field, in T.")
    soft_iron: Matrix = Field(default=IDENTITY, description="By rows, from the true field to the measured.")
    range: Annotated[Three, per_axis("uT", "gauss", least=1e-9, most=1)] | None = Field(
        default=None, description="Either way, in T."
    )
    resolution: Strength = Field(default=ZERO, description="One count, in T.")

    def build(self, mount: Mount, site: Site) -> Magnetometer:
        flaws = self.model_dump(include=set(vars(NO_FLAWS)), exclude_none=True) | {"bias": self.hard_iron}
        return Magnetometer(**mount, axes=triad(flaws), soft_iron=self.soft_iron)


def read_magnetometer(tag: Tag, mount: Mount, site: TagSite) -> Magnetometer:
    return Magnetometer(**mount, axes=tuple(read_flaws(tag, f"magnetometer/{axis}/noise") for axis in "xyz"))


TAG_READERS = [TagReader(MagnetometerKeys, read_magnetometer, ["magnetometer"])]
